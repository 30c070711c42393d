"""Pairs as ids: encoded once, kept in the user's cache, and memory-mapped from there."""

import hashlib
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dragoman.corpus.cleaning import CleanCorpus, fingerprint_of, sentence_hash
from dragoman.corpus.pairs import Pair
from dragoman.files import cache_folder, replacing
from dragoman.text.lines import tidy_source
from dragoman.text.vocabulary import END, PAD, Vocabulary

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Batch:
    """`[sentences, length]` ids on each side. Every sentence closes with END, and PAD fills the rest."""

    source: Integers
    target: Integers

    @property
    def target_tokens(self) -> int:
        return int((self.target != PAD).sum())


class TokenStore:
    """All the ids in one array: source, END, target, END, and so on. The END marks are its only index."""

    def __init__(self, ids: NDArray[np.integer]) -> None:
        self._ids = ids
        ends = np.flatnonzero(ids == END) + 1
        self.lengths: Integers = np.diff(ends, prepend=0).reshape(-1, 2)  # [pairs, side], END included
        self._starts = ends.reshape(-1, 2) - self.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, pairs: Integers) -> Batch:
        return Batch(self._padded(pairs, side=0), self._padded(pairs, side=1))

    def _padded(self, pairs: Integers, side: int) -> Integers:
        starts, lengths = self._starts[pairs, side, None], self.lengths[pairs, side, None]
        columns = np.arange(lengths.max())
        ids = self._ids[starts + np.minimum(columns, lengths - 1)]
        return np.where(columns < lengths, ids, PAD).astype(np.int64)


def encode_pairs(
    pairs: Iterable[Pair], source: Vocabulary, target: Vocabulary, prefix: Sequence[int] = ()
) -> NDArray[np.integer]:
    ids = array("H" if max(len(source), len(target)) <= 1 << 16 else "I")
    for pair in pairs:
        ids.extend([*prefix, *source.encode(pair.source), END, *target.encode(pair.target), END])
    return np.asarray(ids)


def cached_store(corpus: CleanCorpus, source: Vocabulary, target: Vocabulary, prefix: Sequence[int] = ()) -> TokenStore:
    """The training pairs' ids. They are encoded only if the cache doesn't have them whole."""
    folder = _folder(corpus.fingerprint)
    recipe = f"{source.fingerprint} {target.fingerprint} {list(prefix)} {fingerprint_of(corpus.lessons)}"
    key = hashlib.sha256(recipe.encode()).hexdigest()[:32]
    path = folder / f"ids-{key}.npy"
    with suppress(OSError, ValueError, EOFError):
        if len(store := TokenStore(np.load(path, mmap_mode="r"))) == len(corpus.train):
            return store
    with replacing(folder / "sources.npy") as file:
        np.save(file, np.array([sentence_hash(pair.source) for pair in corpus.train]))
    with replacing(path) as file:
        np.save(file, encode_pairs(corpus.lessons, source, target, prefix))
    return TokenStore(np.load(path, mmap_mode="r"))


def count_seen(sources: Sequence[str], fingerprint: str) -> int | None:
    """How many of `sources` were in a training corpus, or None where this machine's cache doesn't know it."""
    try:
        seen = np.load(_folder(fingerprint) / "sources.npy", mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return None
    return int(np.isin([sentence_hash(tidy_source(source)) for source in sources], seen).sum())


def _folder(fingerprint: str) -> Path:
    return cache_folder() / "prepared" / fingerprint
