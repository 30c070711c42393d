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
from dragoman.runtime.cache import cache_section, delete_if_abandoned, locked_entry
from dragoman.runtime.files import atomic_writer, remove_drafts, write_atomically
from dragoman.text.lines import tidy_source

log = logging.getLogger(__name__)

PREPARATION = 1  # Raise it when the same files would be read, cleaned or encoded differently.
TEXT = "train.tsv"
SOURCES = "sources.npy"
BLOCKS_IN_A_SLICE = 50  # A corpus's hashes are compared in slices of this many blocks, to bound the memory.


@dataclass(frozen=True)
class CleanCorpus:
    """The user's pairs after filtering, divided into training and validation.

    A command may name several corpora. They are numbered from 0, and their pairs follow each other in both sets.
    """

    name: str
    train: Pairs
    valid: list[Pair]
    held_out: int  # How many pairs of the training files went to `valid`.
    dropped: Counter[str]
    fingerprint: str  # It changes when the training or validation text does.
    part_hashes: dict[str, str] = field(default_factory=dict)  # The hash of each file's text, by the file's name.
    ends: dict[int, int] = field(default_factory=dict)  # Where each corpus's pairs end in `train`, by its number.
    # How many pairs each corpus has in `valid`, if each corpus has its own validation set.
    valid_sets: dict[int, int] = field(default_factory=dict)

    @property
    def sizes(self) -> dict[int, int]:
        """The number of training pairs of each corpus, by its number."""
        sizes = {}
        start = 0
        for number, end in self.ends.items():
            sizes[number] = end - start
            start = end
        return sizes

    def with_training_pairs(self, train: list[Pair]) -> "CleanCorpus":
        """Return the corpus with just these training pairs."""
        return replace(self, train=train, fingerprint=fingerprint_of(train, self.valid), ends={})


class _CacheEntry(BaseModel):
    corpus: CleanCorpus
    text_bytes: int
    warnings: list[str]


def cached_corpus(
    groups: Sequence[Sequence[Part]], config: CorpusConfig, clean: Callable[[], CleanCorpus], warnings: list[str]
) -> CleanCorpus:
    """Return what `clean` gave last time for these parts, or else call it. Either way, `warnings` gets its warnings."""
    path = _entry_path(groups, config)
    if path is None:
        return clean()

    entry = _read_entry(path)
    if entry:
        log.info("The corpus is unchanged, so its cleaned text comes from the cache.")
        warnings += entry.warnings
        return replace(entry.corpus, train=PairFile(text_path(entry.corpus.fingerprint), len(entry.corpus.train)))

    corpus = clean()
    text_bytes = text_path(corpus.fingerprint).stat().st_size
    with writable_cache(), locked_entry(path), suppress(ValueError):  # A file's name may not be Unicode.
        write_atomically(path, _CacheEntry(corpus=corpus, text_bytes=text_bytes, warnings=warnings).model_dump_json())
    return corpus


def _entry_path(groups: Sequence[Sequence[Part]], config: CorpusConfig) -> Path | None:
    """Return where the cache describes these parts, or None if a change to one of them couldn't be noticed."""
    stamps = []
    for parts in groups:
        group_stamps = []
        for part in parts:
            stamp = part.stamp()
            if not stamp:
                return None
            group_stamps.append((part.name, part.corpus, stamp))
        stamps.append(group_stamps)
    key = key_of(stamps, config.max_length_ratio, config.valid_pairs, config.validate_each)
    return cache_section("prepared") / f"{key}.json"


def _read_entry(path: Path) -> _CacheEntry | None:
    """Return an entry of the cache, or None if it or its text is missing or damaged."""
    with suppress(OSError, ValueError):
        entry = _CacheEntry.model_validate_json(path.read_bytes())
        if text_path(entry.corpus.fingerprint).stat().st_size == entry.text_bytes:
            return entry
    return None


def key_of(*recipe: object) -> str:
    """Return a key for the cache. It changes with the kinds of spans too, since training masks those."""
    return hashlib.sha256(repr((PREPARATION, KINDS, recipe)).encode()).hexdigest()[:32]


def folder_of(fingerprint: str) -> Path:
    return cache_section("prepared") / fingerprint


def text_path(fingerprint: str) -> Path:
    """Return where the cache keeps a corpus's training pairs."""
    return folder_of(fingerprint) / TEXT


@contextmanager
def writable_cache() -> Iterator[Path]:
    """Yield the cache's folder for corpora, and explain any failure to write there."""
    folder = cache_section("prepared")
    try:
        yield cache_section("prepared", create=True)
    except OSError as error:
        raise DragomanError(
            f"Can't prepare the corpus in {folder}: {error.strerror}. Make room, or set DRAGOMAN_CACHE."
        ) from error


@contextmanager
def locked_cache_folder(fingerprint: str) -> Iterator[Path]:
    """Lock a corpus's folder against other runs, and remove what a killed run left half written."""
    folder = folder_of(fingerprint)
    with writable_cache():
        folder.mkdir(exist_ok=True)
        with FileLock(folder / "lock"):
            remove_drafts(folder)
            _remove_other_drafts(folder)
            yield folder


def _remove_other_drafts(own_folder: Path) -> None:
    """Remove what killed runs left of other corpora. A corpus that has been edited since has another folder."""
    for draft in own_folder.parent.glob("*/.*.part"):
        lock_file = draft.parent / "lock"
        if lock_file.exists():  # Otherwise the folder isn't ours.
            delete_if_abandoned(draft, lock_file)


def store_text(fingerprint: str, lines: Iterable[bytes], source_hashes: Hashes) -> Path:
    """Write a corpus's training pairs and the hashes of their sources, and return the path of the pairs."""
    with locked_cache_folder(fingerprint) as folder:
        with atomic_writer(folder / SOURCES) as file:
            np.save(file, source_hashes)
        with atomic_writer(folder / TEXT) as file:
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
    if not sources:
        return 0
    hashes = np.array([sentence_hash(tidy_source(source)) for source in sources], np.int64)
    is_seen = np.zeros(len(hashes), bool)
    slice_size = BLOCKS_IN_A_SLICE * blocks.BLOCK_PAIRS
    for start in range(0, len(known), slice_size):
        is_seen |= np.isin(hashes, known[start : start + slice_size])
    return int(is_seen.sum())
