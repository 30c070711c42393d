"""These functions generate the corpora and models of `--toy`, each on first use, in a temporary folder."""

import itertools
import random
import tempfile
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path

from sentencepiece import SentencePieceTrainer

import dragoman
from benchmarks.common.files import write_pairs
from dragoman.formats.pairs import Pair

# Which of the toy pairs belong to each split.
SPLITS = {"train": slice(24, None), "valid": slice(0, 12), "test": slice(12, 24)}
SETTINGS = {
    "model.d_model": 32,
    "model.d_ff": 64,
    "model.heads": 2,
    "model.encoder_layers": 1,
    "model.decoder_layers": 1,
    "vocabulary.size": 500,
    "training.batch_tokens": 256,
    "training.precision": "float32",
    "decoding.length_margin": 4,
}
STEPS = 3
T5_PREFIX = "translate English to German: "

SUBJECTS = {
    "The dog": "Der Hund",
    "The cat": "Die Katze",
    "The child": "Das Kind",
    "The bird": "Der Vogel",
    "A woman": "Eine Frau",
}
VERBS = {"sleeps": "schläft", "sings": "singt", "waits": "wartet", "plays": "spielt"}
PLACES = {"here": "hier", "outside": "draußen", "in the garden": "im Garten", "at the station": "am Bahnhof"}
TIMES = {"today": "heute", "often": "oft", "again": "wieder", "rarely": "selten"}
GERMAN = SUBJECTS | VERBS | PLACES | TIMES


def settings(toy: bool) -> dict[str, object]:
    """Return the settings that make a model tiny, or no settings if `toy` is false."""
    if toy:
        return dict(SETTINGS)
    return {}


def pairs() -> list[Pair]:
    """Return 320 pairs of English and German, translated phrase for phrase."""
    sentences = list(itertools.product(SUBJECTS, VERBS, PLACES, TIMES))
    random.Random(0).shuffle(sentences)
    translated = []
    for phrases in sentences:
        english = " ".join(phrases)
        german = " ".join(GERMAN[phrase] for phrase in phrases)
        translated.append(Pair(f"{english}.", f"{german}."))
    return translated


@cache
def _root() -> tempfile.TemporaryDirectory:
    """Return the folder of all toys, which lasts until this process exits. Forked processes share it."""
    return tempfile.TemporaryDirectory()


def empty_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_root().name))


def as_corpus(pairs: list[Pair]) -> str:
    """Write pairs of English and German into a new folder, and return the prefix of the two files."""
    prefix = empty_folder() / "corpus"
    write_pairs(prefix, pairs)
    return str(prefix)


def corpus(split: str) -> str:
    """Return the toy corpus's `train`, `valid` or `test`."""
    return as_corpus(pairs()[SPLITS[split]])


def training_set() -> str:
    return corpus("train")


def validation_set() -> str:
    return corpus("valid")


def test_set() -> str:
    return corpus("test")


def _generated_once(fill: Callable[[Path], None]) -> Callable[[], str]:
    """Turn a function that fills a folder into one that returns the folder, filling it the first time."""

    @wraps(fill)
    def folder() -> str:
        path = Path(_root().name, fill.__name__)
        if not path.exists():
            path.mkdir()
            fill(path)
        return str(path)

    return folder


@_generated_once
def model(folder: Path) -> None:
    """Train a model just long enough that it translates the toy corpus."""
    options = {"source": "en", "target": "de", "steps": 150, "settings": SETTINGS, "device": "cpu"}
    dragoman.train(training_set(), valid=validation_set(), out=folder, **options)


@_generated_once
def t5(folder: Path) -> None:
    """Write a tiny T5 with the files and task prefix of t5-small, trained just enough to end its translations."""
    import torch
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    _learn_t5_vocabulary(folder)
    tokenizer = T5Tokenizer.from_pretrained(folder)
    config = T5Config(
        vocab_size=len(tokenizer),
        d_model=16,
        d_kv=8,
        d_ff=32,
        num_layers=1,
        num_heads=2,
        dropout_rate=0,
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": T5_PREFIX}},
    )
    torch.manual_seed(0)
    network = T5ForConditionalGeneration(config)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.03)

    examples = pairs()[SPLITS["train"]][:8]
    sources = [T5_PREFIX + pair.source for pair in examples]
    targets = [pair.target for pair in examples]
    batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    for _ in range(60):
        network(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _learn_t5_vocabulary(folder: Path) -> None:
    texts = itertools.chain.from_iterable(pairs())
    SentencePieceTrainer.train(
        sentence_iterator=(T5_PREFIX + text for text in texts),
        model_prefix=folder / "spiece",
        vocab_size=100,
        hard_vocab_limit=False,
        minloglevel=2,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
    )
