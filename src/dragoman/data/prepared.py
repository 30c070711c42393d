"""Keep a cleaned corpus in the user's cache, where it is found again while its files are unchanged."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from filelock import FileLock
from pydantic import BaseModel

from dragoman.config import CorpusConfig
from dragoman.data import blocks
from dragoman.data.filtering import Hashes, sentence_hash
from dragoman.data.pair_file import PairFile, Pairs, fingerprint_of
from dragoman.data.parts import Part
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.protect.spans import KINDS
from dragoman.runtime.cache import cache_section
from dragoman.runtime.files import remove_drafts, replacing, write_whole
from dragoman.text.lines import tidy_source

log = logging.getLogger(__name__)

PREPARATION = 1  # Raise it when the same files would be read, cleaned or encoded differently.
TEXT, SOURCES = "train.tsv", "sources.npy"


@dataclass(frozen=True)
class CleanCorpus:
    name: str
    train: Pairs
    valid: list[Pair]
    held_out: int  # How many pairs of the training files went to `valid`.
    dropped: Counter[str]
    fingerprint: str  # It changes when the training or validation text does.
    part_hashes: dict[str, str] = field(default_factory=dict)  # Of each file's text, by its name.
    ends: dict[int, int] = field(default_factory=dict)  # Where each corpus's pairs end in `train`, by its number.
    valid_sets: dict[int, int] = field(default_factory=dict)  # If each corpus has its own: their sizes, in order.
    made: int = 0  # So many pairs of `train` are a model's translations. They come after the user's own.
    backwards: int = 0  # So many at its end are the user's own again, turned round.

    def only(self, train: list[Pair]) -> "CleanCorpus":
        """Return the corpus with just these training pairs."""
        return replace(self, train=train, fingerprint=fingerprint_of(train, self.valid), ends={})


class _Entry(BaseModel):
    corpus: CleanCorpus
    text_bytes: int
    warnings: list[str]


def cached_corpus(
    groups: Sequence[Sequence[Part]], config: CorpusConfig, clean: Callable[[], CleanCorpus], warnings: list[str]
) -> CleanCorpus:
    """Return what `clean` gave last time for these parts, or else call it. Either way, `warnings` gets its warnings."""
    stamps = [[(part.name, part.corpus, part.stamp()) for part in parts] for parts in groups]
    if not all(stamp for parts in stamps for *_, stamp in parts):
        return clean()
    path = (
        cache_section("prepared")
        / f"{key_of(stamps, config.max_length_ratio, config.valid_pairs, config.validate_each)}.json"
    )
    with suppress(OSError, ValueError):
        entry = _Entry.model_validate_json(path.read_bytes())
        text = folder_of(entry.corpus.fingerprint) / TEXT
        if text.stat().st_size == entry.text_bytes:
            log.info("The corpus is unchanged, so its cleaned text comes from the cache.")
            warnings += entry.warnings
            return replace(entry.corpus, train=PairFile(text, len(entry.corpus.train)))
    corpus = clean()
    size = (folder_of(corpus.fingerprint) / TEXT).stat().st_size
    with suppress(ValueError):  # A file's name may not be Unicode.
        write_whole(path, _Entry(corpus=corpus, text_bytes=size, warnings=warnings).model_dump_json())
    return corpus


def key_of(*recipe: object) -> str:
    """Return a key for the cache. It changes with the kinds of spans too, since training masks those."""
    return hashlib.sha256(repr((PREPARATION, KINDS, recipe)).encode()).hexdigest()[:32]


def folder_of(fingerprint: str) -> Path:
    return cache_section("prepared") / fingerprint


@contextmanager
def writing() -> Iterator[Path]:
    folder = cache_section("prepared")
    try:
        yield cache_section("prepared", create=True)
    except OSError as error:
        raise DragomanError(
            f"Can't prepare the corpus in {folder}: {error.strerror}. Make room, or set DRAGOMAN_CACHE."
        ) from error


@contextmanager
def exclusively(fingerprint: str) -> Iterator[Path]:
    """Lock a corpus's folder against other runs, and remove what a killed one left half written."""
    folder = folder_of(fingerprint)
    with writing():
        folder.mkdir(exist_ok=True)
        with FileLock(folder / "lock"):
            remove_drafts(folder)
            yield folder


def store_text(fingerprint: str, lines: Iterable[bytes], sources: Hashes) -> Path:
    with exclusively(fingerprint) as folder:
        with replacing(folder / SOURCES) as file:
            np.save(file, sources)
        with replacing(folder / TEXT) as file:
            file.writelines(lines)
    return folder / TEXT


def count_seen(sources: Sequence[str], fingerprint: str) -> int | None:
    """Count the `sources` that were in a training corpus, or return None if this machine's cache doesn't have it."""
    try:
        return count_overlap(sources, np.load(folder_of(fingerprint) / SOURCES, mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        return None


def count_overlap(sources: Sequence[str], known: Hashes) -> int:
    """Count the `sources` whose hashes are among the `known` ones, which are read a slice at a time."""
    asked = np.array([sentence_hash(tidy_source(source)) for source in sources], np.int64)
    seen, step = np.zeros(len(asked), bool), 50 * blocks.BLOCK_PAIRS
    for start in range(0, len(known) if len(asked) else 0, step):
        seen |= np.isin(asked, known[start : start + step])
    return int(seen.sum())
