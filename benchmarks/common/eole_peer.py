"""This module runs Eole 0.6.4 from a virtual environment of its own. README.md says how to make one."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from benchmarks.common.files import write_lines
from benchmarks.common.measuring import Measurement, run, seconds_of
from dragoman.runtime.devices import has_bfloat16

# Dragoman raises these thresholds of the memory allocator for itself, so Eole gets them too.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(1 << 30)}
QUICKEST_DTYPE = "bf16" if has_bfloat16(torch.device("cpu")) else "fp32"  # For training.
SPECIAL_PIECES = 3  # SentencePiece's first ids. Eole adds special tokens of its own.


@dataclass(frozen=True)
class Recipe:
    """Eole's settings. Of the settings that we tried, the defaults reach 30 BLEU on the validation set soonest."""

    encoder_layers: int = 2
    decoder_layers: int = 2
    d_ff: int = 512
    vocabulary: int = 4000
    steps: int = 1400
    batch_tokens: int = 1024
    learning_rate: float = 0.003
    dropout: float = 0.0
    dtype: str = QUICKEST_DTYPE
    seed: int = 1


TINY_RECIPE = Recipe(encoder_layers=4, decoder_layers=4, d_ff=256, vocabulary=8000, learning_rate=0.002)
TOY_RECIPE = Recipe(encoder_layers=1, decoder_layers=1, d_ff=64, vocabulary=500, steps=3, batch_tokens=256)


@dataclass(frozen=True)
class Eole:
    """This class runs Eole's commands in a folder that `write_multi30k` has filled."""

    environment: Path
    folder: Path
    recipe: Recipe

    def run(self, program: str, *arguments: object) -> Measurement:
        return run(self.environment / "bin" / program, *arguments, folder=self.folder, environment=ALLOCATOR)

    def train(self) -> Measurement:
        """Go from raw text to a saved model. The time includes learning the vocabulary, as Dragoman's does."""
        vocabulary_seconds = seconds_of(self.learn_vocabulary)
        training = self.run("eole", "train", "-config", self.write_config())
        return replace(training, seconds=vocabulary_seconds + training.seconds)

    def translate(self, source: str, output: str, batch_sentences: int = 64, dtype: str = "fp32") -> Measurement:
        options = {
            "-model_path": "eole-model",
            "-src": source,
            "-output": output,
            "-beam_size": 4,
            "-batch_size": batch_sentences,
            "-batch_type": "sents",
            "-compute_dtype": dtype,
            "-self_attn_backend": "pytorch",
            "-max_length": 80,
        }
        arguments = []
        for flag, value in options.items():
            arguments += [flag, value]
        return self.run("eole", "predict", *arguments)

    def learn_vocabulary(self) -> None:
        SentencePieceTrainer.train(
            input=[self.folder / "train.en", self.folder / "train.de"],
            model_prefix=self.folder / "pieces",
            model_type="bpe",
            vocab_size=self.recipe.vocabulary,
            hard_vocab_limit=False,
            character_coverage=1.0,
            minloglevel=2,
        )
        processor = SentencePieceProcessor(model_file=str(self.folder / "pieces.model"))
        pieces = processor.id_to_piece(list(range(SPECIAL_PIECES, len(processor))))
        # A toy corpus has too few pieces to fill the vocabulary.
        pieces += [f"unused-{index}" for index in range(len(processor), self.recipe.vocabulary)]
        write_lines(self.folder / "pieces.txt", (f"{piece}\t1" for piece in pieces))

    def write_config(self) -> Path:
        config = {
            "seed": self.recipe.seed,
            "save_data": "eole-data",
            "overwrite": True,
            "src_vocab": "pieces.txt",
            "tgt_vocab": "pieces.txt",
            "share_vocab": True,
            "vocab_size_multiple": 1,
            "report_every": 100,
            "transforms": ["sentencepiece"],
            "transforms_configs": {
                "sentencepiece": {"src_subword_model": "pieces.model", "tgt_subword_model": "pieces.model"}
            },
            "data": {"multi30k": {"path_src": "train.en", "path_tgt": "train.de"}},
            "training": _training_config(self.recipe),
            "model": _model_config(self.recipe),
        }
        path = self.folder / "eole.yaml"
        path.write_text(json.dumps(config))  # JSON is YAML.
        return path


def _training_config(recipe: Recipe) -> dict[str, object]:
    return {
        "model_path": "eole-model",
        "train_steps": recipe.steps,
        "save_checkpoint_steps": recipe.steps,
        "batch_type": "tokens",
        "batch_size": recipe.batch_tokens,
        "bucket_size": 29_000,
        "normalization": "tokens",
        "num_workers": 0,
        "compute_dtype": recipe.dtype,
        "self_attn_backend": "pytorch",
        "log_attention_entropy": False,
        "optim": "adam",
        "adam_beta2": 0.98,
        "decay_method": "cosine",
        "learning_rate": recipe.learning_rate,
        "warmup_steps": max(1, recipe.steps // 7),
        "max_grad_norm": 0,
        "label_smoothing": 0.1,
        "dropout": [recipe.dropout],
        "attention_dropout": [0.0],
        "param_init_method": "normal",
        "param_init": 0.03,
    }


def _model_config(recipe: Recipe) -> dict[str, object]:
    return {
        "architecture": "transformer",
        "encoder": {"layers": recipe.encoder_layers},
        "decoder": {"layers": recipe.decoder_layers},
        "hidden_size": 128,
        "heads": 4,
        "transformer_ff": recipe.d_ff,
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {"word_vec_size": 128, "position_encoding_type": "SinusoidalInterleaved"},
    }
