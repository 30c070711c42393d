"""Convert T5 models, and their gated successors with an output layer of their own: Flan-T5, mT5 and MADLAD."""

import re
from pathlib import Path

import torch

from dragoman.config import ModelConfig
from dragoman.errors import DragomanError
from dragoman.interop import hf_format
from dragoman.interop.families import marian
from dragoman.interop.hf_format import ModuleNames, Prompt, Setting
from dragoman.interop.repository import Json, Repository
from dragoman.interop.tokenizer_files import FIRST_PIECES, number_pieces, read_segmenter, renumber
from dragoman.runtime.files import write_atomically
from dragoman.storage.calibration import Calibration
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import ANY_LANGUAGE, MANIFEST, Direction, damaged_file_error
from dragoman.storage.tensors import Tensors
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.language_tags import TAG, tag_language
from dragoman.text.languages import base_language, language_code
from dragoman.text.vocabulary import END, PAD, Vocabulary

NAME = "T5"
MODEL_TYPES = ["t5", "mt5"]
# This was measured for t5-small on newstest2013. Unlike ours, that model was trained without label smoothing.
CALIBRATION = Calibration(exponent=2, review_below=44)

_KEYS = {
    "d_model": Setting("d_model", 512),
    "d_ff": Setting("d_ff", 2048),
    "d_kv": Setting("d_k", 64),
    "num_heads": Setting("heads", 8),
    "num_layers": Setting("encoder_layers", 6),
    "num_decoder_layers": Setting("decoder_layers", None),  # None means as many as the encoder has.
    "dropout_rate": Setting("dropout", 0.1),
}
_FIXED = {
    "relative_attention_num_buckets": 32,
    "relative_attention_max_distance": 128,
    "layer_norm_epsilon": 1e-6,
}
_SETTINGS: Json = {"positions": "relative", "norm": "pre", "norm_kind": "rms", "biases": False, "start": "learned"}
# This matches the names of the tensors of T5's layers, except the relative biases, since the original T5 files have an
# unused relative bias for cross-attention.
_LAYER_WEIGHT = r"\.block\.(?!.*relative)"

_SENTINELS = [f"<extra_id_{index}>" for index in reversed(range(100))]  # They follow SentencePiece's own pieces.
_TOKENIZER_CONFIG = {"tokenizer_class": "T5Tokenizer", "extra_ids": len(_SENTINELS)}
_TOKENIZER_FILES = ("spiece.model", "tokenizer.json", "source.spm")
_NON_ENGLISH_SHARE = 1 / 3  # One vocabulary covers four languages, and most of its words are English.

_TASK_NAME = re.compile("translation_(?P<source>.+)_to_(?P<target>.+)")
_MADLAD_TAG = re.compile(r"<2(?P<language>[a-z]{2,3}(?:[-_]\w+)?)>")
_FLAN_TASKS = {
    "translation_en_to_de": {"prefix": "translate English to German: "},
    "translation_en_to_fr": {"prefix": "translate English to French: "},
    "translation_en_to_ro": {"prefix": "translate English to Romanian: "},
}


def import_model(repository: Repository) -> StoredModel:
    architecture = _read_architecture(repository)
    vocabulary, rows = _read_vocabulary(repository)
    directions = _read_directions(repository, vocabulary, architecture)
    weights = _import_weights(repository, architecture, rows)
    architecture = architecture.model_copy(update={"tied_output": "output_embedding.weight" not in weights})
    return hf_format.build_model(repository, architecture, weights, Vocabularies(vocabulary, vocabulary), directions)


def required_settings(architecture: ModelConfig) -> Json:
    return _SETTINGS | {"d_v": architecture.d_k, "output_bias": False}


def export_model(model: StoredModel, folder: Path) -> None:
    vocabulary = model.vocabularies.target
    uses_t5_tokenizer = _is_t5_vocabulary(vocabulary)
    pieces = vocabulary.pieces
    if uses_t5_tokenizer:  # It puts the sentinels after all of SentencePiece's pieces, even the pieces that we added.
        segmenter_pieces = Vocabulary(vocabulary.serialized).pieces
        pieces = list(dict.fromkeys([*segmenter_pieces, *pieces]))
    hf_format.write_model(folder, model, _export_config(model), _export_weights(model, pieces), pieces)

    if uses_t5_tokenizer:
        hf_format.write_tokenizer_config(folder, model, _TOKENIZER_CONFIG)
        write_atomically(folder / "spiece.model", vocabulary.serialized)
    else:  # T5Tokenizer has neither the BPE nor the byte fallback of other vocabularies.
        marian.write_tokenizer(folder, model, pieces, pieces)


def prompt(model: StoredModel, direction: Direction) -> Prompt:
    return hf_format.text_prompt(model, direction)


def shortlist_share(vocabulary: Vocabulary, language: str) -> float:
    if _is_t5_vocabulary(vocabulary) and base_language(language) != "en":
        return _NON_ENGLISH_SHARE
    return 1.0


def _is_t5_vocabulary(vocabulary: Vocabulary) -> bool:
    """Return whether a vocabulary is that of T5 or Flan-T5, and has no tag that T5's tokenizer would misread."""
    return _SENTINELS[-1] in vocabulary.pieces and not any(map(TAG.fullmatch, vocabulary.pieces))


def _is_mt5(config: Json) -> bool:
    return bool(config["model_type"] == "mt5")


def _read_architecture(repository: Repository) -> ModelConfig:
    config = repository.json(MANIFEST)
    default_feed_forward = "gated-gelu" if _is_mt5(config) else "relu"
    gate, _, activation = config.get("feed_forward_proj", default_feed_forward).rpartition("-")
    if gate and activation == "gelu":  # In transformers, "gated-gelu" means the approximation by tanh.
        activation = "gelu_new"
    keys = _KEYS | {"dense_act_fn": Setting("activation", default=activation)}
    settings = hf_format.read_settings(repository, keys, _FIXED)
    settings["d_v"] = settings["d_k"]
    settings["decoder_layers"] = settings["decoder_layers"] or settings["encoder_layers"]
    return ModelConfig(**settings, **_SETTINGS, gated=bool(gate))


def _read_vocabulary(repository: Repository) -> tuple[Vocabulary, list[int]]:
    """Return the vocabulary in our order of ids, and the published id for each of our ids."""
    config = repository.json(MANIFEST)
    segmenter = read_segmenter(repository, *_TOKENIZER_FILES)
    size = config["vocab_size"]
    path = repository.require(*_TOKENIZER_FILES)
    if path.name == "source.spm":  # It is an export of our own.
        return renumber(segmenter, repository.json("vocab.json"), size, repository.require("vocab.json"))

    pieces = list(Vocabulary(segmenter).pieces)
    pieces[config.get("pad_token_id", PAD)] = "<pad>"  # MADLAD pads with <s>.
    has_special_pieces = set(FIRST_PIECES) <= set(pieces) and pieces[config.get("eos_token_id", END)] == "</s>"
    if not has_special_pieces or len(pieces) > size:
        raise damaged_file_error(path, "it isn't this T5's tokenizer")
    has_room_for_sentinels = len(pieces) + len(_SENTINELS) <= size
    if has_room_for_sentinels and _SENTINELS[0] not in pieces:
        pieces += _SENTINELS
    return renumber(segmenter, number_pieces(pieces), size, path)


def _read_directions(repository: Repository, vocabulary: Vocabulary, architecture: ModelConfig) -> list[Direction]:
    """Return a direction for each task of translation that the model lists, or else for each of MADLAD's tags."""
    directions = _task_directions(repository, vocabulary) or _tag_directions(vocabulary)
    if directions:
        return directions
    if architecture.gated:  # mT5 and T5 v1.1 are published with no task, to be tuned.
        return [Direction(source=ANY_LANGUAGE, target=ANY_LANGUAGE)]
    raise DragomanError(
        f"{repository.name} names no direction. Add one to task_specific_params in its {MANIFEST}, as in "
        '"translation_en_to_de": {"prefix": "translate English to German: "}.'
    )


def _task_directions(repository: Repository, vocabulary: Vocabulary) -> list[Direction]:
    tasks = repository.json(MANIFEST).get("task_specific_params") or {}
    is_flan = "flan" in repository.name.lower() and _is_t5_vocabulary(vocabulary)
    if is_flan and not tasks:  # Not all sizes of Flan-T5 list their tasks.
        tasks = _FLAN_TASKS

    directions = []
    for name, task in tasks.items():
        match = _TASK_NAME.fullmatch(name)
        if match:
            prefix = _encode_prefix(task.get("prefix", "").strip(), vocabulary)
            source = language_code(match["source"])
            target = language_code(match["target"])
            directions.append(Direction(source=source, target=target, prefix=prefix))
    return directions


def _encode_prefix(text: str, vocabulary: Vocabulary) -> tuple[int, ...]:
    if text.startswith(">>"):  # A tag such as `>>de<<` is one piece, which the segmenter wouldn't give.
        return (vocabulary.pieces.index(text),)
    return tuple(vocabulary.encode(text))


def _tag_directions(vocabulary: Vocabulary) -> list[Direction]:
    """Return a direction from any language for each of MADLAD's tags, such as `<2de>`."""
    by_target: dict[str, Direction] = {}
    for piece in vocabulary.pieces:
        match = _MADLAD_TAG.fullmatch(piece)
        if not match:
            continue
        target = tag_language(piece) or ""
        if target in by_target:  # An earlier tag has the same standard code, so this tag keeps its own spelling.
            target = language_code(match["language"])
        by_target[target] = Direction(source=ANY_LANGUAGE, target=target, prefix=tuple(vocabulary.encode(piece)))
    return list(by_target.values())


def _import_weights(repository: Repository, architecture: ModelConfig, rows: list[int]) -> Tensors:
    """Return the weights under our names. `rows` has the published id for each of our ids."""
    config = repository.json(MANIFEST)
    theirs = hf_format.read_weights(repository, architecture)
    table_name = "shared.weight" if "shared.weight" in theirs else "decoder.embed_tokens.weight"
    table = theirs[table_name].float()
    output_table = theirs.get("lm_head.weight", table).float()
    ours = hf_format.stack_weights(theirs, _module_names(architecture), biases=False, must_use=_LAYER_WEIGHT)

    # Our decoder starts from padding's row, but MADLAD's decoder starts from another row.
    start_row = config.get("decoder_start_token_id", rows[PAD])
    # The original T5 scales its output down by √d_model where we scale our input up, so one smaller table does both.
    scale = architecture.d_model**0.5
    ours["embedding.weight"] = table[[start_row, *rows[1:]]] / scale

    is_tied = start_row == rows[PAD] and torch.equal(output_table, table)
    scales_output = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)) and not _is_mt5(config)
    if not is_tied:
        ours["output_embedding.weight"] = output_table[rows]
        if scales_output:
            ours["output_embedding.weight"] /= scale
    elif not scales_output:
        ours["decoder_norm.weight"] *= scale
    return _scale_queries(ours, architecture, architecture.d_k**0.5)


def _export_weights(model: StoredModel, pieces: list[str]) -> Tensors:
    """Return the weights under transformers' names, with the embeddings in the order of `pieces`."""
    architecture = model.manifest.model
    ours = _scale_queries(model.network.state_dict(), architecture, architecture.d_k**-0.5)
    theirs = hf_format.split_weights(ours, _module_names(architecture))
    our_ids = number_pieces(model.vocabularies.target.pieces)
    rows = torch.tensor([our_ids[piece] for piece in pieces])
    theirs["shared.weight"] = ours["embedding.weight"][rows] * architecture.d_model**0.5
    if not architecture.tied_output:
        theirs["lm_head.weight"] = ours["output_embedding.weight"][rows]
    return theirs


def _export_config(model: StoredModel) -> Json:
    architecture = model.manifest.model
    activation = hf_format.activation_name(architecture)
    feed_forward = activation
    if architecture.gated:
        feed_forward = f"gated-{activation.removesuffix('_new')}"
    tasks = {
        f"translation_{direction.source}_to_{direction.target}": {"prefix": prompt(model, direction).prefix}
        for direction in model.manifest.directions
    }
    return {
        **hf_format.shape_config(architecture, _KEYS),
        **_FIXED,
        "feed_forward_proj": feed_forward,
        "dense_act_fn": activation,
        "tie_word_embeddings": architecture.tied_output,
        "scale_decoder_outputs": architecture.tied_output,
        "model_type": "t5",
        "architectures": ["T5ForConditionalGeneration"],
        "vocab_size": len(model.vocabularies.target),
        "task_specific_params": tasks,
    }


def _scale_queries(weights: Tensors, architecture: ModelConfig, factor: float) -> Tensors:
    """Return the weights with the query projections scaled, since T5 doesn't divide its scores by √d_k."""
    # In self-attention, the keys' and the values' rows follow the queries' rows.
    query_rows = architecture.heads * architecture.d_k
    projections = {name: tensor.clone() for name, tensor in weights.items() if ".query" in name}
    for tensor in projections.values():
        tensor[:query_rows] *= factor
    return weights | projections


def _module_names(architecture: ModelConfig) -> ModuleNames:
    """Yield each of our module names, with transformers' names for the modules whose weights it stacks.

    For example, our single `query_key_value` projection is three modules in T5: `q`, `k` and `v`.
    """
    expand_names = ("wi_0", "wi_1") if architecture.gated else ("wi",)  # The gate and then the value, if gated.
    for stack, layer_count in hf_format.layer_counts(architecture).items():
        for index in range(layer_count):
            ours = f"{stack}.{index}"
            # T5 numbers a block's sublayers: self-attention is 0, then come cross-attention (in the decoder only) and
            # the feed-forward layer.
            theirs = f"{stack}.block.{index}.layer"
            yield f"{ours}.self_attention.query_key_value", [f"{theirs}.0.SelfAttention.{part}" for part in "qkv"]
            yield f"{ours}.self_attention.output", [f"{theirs}.0.SelfAttention.o"]
            yield f"{ours}.around_self_attention.norm", [f"{theirs}.0.layer_norm"]
            feed_forward = f"{theirs}.1"
            if stack == "decoder":
                yield f"{ours}.cross_attention.query", [f"{theirs}.1.EncDecAttention.q"]
                yield f"{ours}.cross_attention.key_value", [f"{theirs}.1.EncDecAttention.{part}" for part in "kv"]
                yield f"{ours}.cross_attention.output", [f"{theirs}.1.EncDecAttention.o"]
                yield f"{ours}.around_cross_attention.norm", [f"{theirs}.1.layer_norm"]
                feed_forward = f"{theirs}.2"
            yield f"{ours}.feed_forward.expand", [f"{feed_forward}.DenseReluDense.{name}" for name in expand_names]
            yield f"{ours}.feed_forward.contract", [f"{feed_forward}.DenseReluDense.wo"]
            yield f"{ours}.around_feed_forward.norm", [f"{feed_forward}.layer_norm"]
        yield f"{stack}_norm", [f"{stack}.final_layer_norm"]
        # T5 stores the relative position biases in the first block, and all the blocks of the stack share them.
        yield f"{stack}_bias.table", [f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"]
