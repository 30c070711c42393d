"""Learn a cleaned corpus's vocabulary and encode its pairs. Each is done once, and kept in the cache."""

import logging
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.config import VocabularyConfig
from dragoman.data.blocks import BlockPool, Meter
from dragoman.data.pair_file import Pairs, blocks_of, from_lines, sample_of
from dragoman.data.placeholders import placeholder_masker
from dragoman.data.prepared import CleanCorpus, exclusively, key_of
from dragoman.data.sentence_alignment.paragraphs import split_paragraphs
from dragoman.data.token_store import Integers, TokenStore, encode_pairs, id_type
from dragoman.formats.pairs import Pair
from dragoman.runtime.files import replacing, write_whole
from dragoman.text.vocabulary import END, SAMPLE_LINES, Vocabulary, learn_vocabulary

log = logging.getLogger(__name__)

MAX_WORDS, MAX_WORD_CHARACTERS = 250_000, 30


def learn_corpus_vocabulary(pairs: Pairs, config: VocabularyConfig, masked_share: float) -> Vocabulary:
    """Learn one vocabulary for both sides from a sample of the pairs, as the model will see them."""
    masked = map(placeholder_masker(pairs, masked_share), sample_of(pairs, SAMPLE_LINES // 2))
    return learn_vocabulary([side for pair in masked for side in pair], config)


def cached_vocabulary(corpus: CleanCorpus, config: VocabularyConfig, masked_share: float) -> Vocabulary:
    with exclusively(corpus.fingerprint) as folder:
        path = folder / f"vocabulary-{key_of(config, masked_share)}.model"
        with suppress(OSError, RuntimeError):
            if serialized := path.read_bytes():
                return Vocabulary(serialized)
        log.info("Learning the vocabulary.")
        vocabulary = learn_corpus_vocabulary(corpus.train, config, masked_share)
        write_whole(path, vocabulary.serialized)
        return vocabulary


class Task(NamedTuple):
    """A task is one direction of a corpus's pairs."""

    prefix: tuple[int, ...] = ()
    languages: tuple[str, str] = ("und", "und")


class EncodedCorpus(NamedTuple):
    store: TokenStore
    pieces: Integers  # [pairs, 2]: how many pieces of each pair have taken its place, and how many were left out.

    def rows_before(self, pairs: int) -> int:
        """Return how many of the store's rows come from the first pairs."""
        return int(np.maximum(self.pieces[:pairs, 0], 1).sum())


@dataclass(frozen=True)
class PairEncoder:
    """A pair encoder splits pairs of over `split_above` tokens into their sentences, where it can."""

    source: Vocabulary
    target: Vocabulary
    mask: Callable[[Pair], Pair]
    split_above: int | None

    def __call__(self, block: tuple[Task, bytes]) -> EncodedCorpus:
        task, pairs = block[0], from_lines(block[1])
        store, pieces = self._store(pairs, task), np.zeros((len(pairs), 2), np.int32)
        if not self.split_above or not (long := np.flatnonzero(~store.fits(self.split_above)).tolist()):
            return EncodedCorpus(store, pieces)
        rows = [[pair] for pair in pairs]
        for index, found in zip(long, split_paragraphs([pairs[each] for each in long], task.languages), strict=True):
            sure = [piece for piece in found if piece]
            if kept := sure and list(compress(sure, self._store(sure, task).fits(self.split_above))):
                rows[index], pieces[index] = kept, (len(kept), len(found) - len(kept))
        return EncodedCorpus(self._store(list(chain(*rows)), task) if pieces.any() else store, pieces)

    def _store(self, pairs: Sequence[Pair], task: Task) -> TokenStore:
        return _encoded(map(self.mask, pairs), self.source, self.target, task.prefix)


def cached_store(
    corpus: CleanCorpus,
    source: Vocabulary,
    target: Vocabulary,
    tasks: Sequence[Task] = (Task(),),
    masked_share: float = 0.0,
    split_above: int | None = None,
) -> EncodedCorpus:
    """Return the training pairs' ids, encoding them unless the cache has them whole. A second task is the reverse."""
    with exclusively(corpus.fingerprint) as folder:
        key = key_of(source.fingerprint, target.fingerprint, list(tasks), masked_share, split_above)
        paths, dtype = [folder / f"{name}-{key}" for name in ("ids", "lengths", "pieces")], id_type(source, target)
        with suppress(OSError, ValueError):
            return _open_store(paths, dtype, len(corpus.train))
        encoder = PairEncoder(source, target, placeholder_masker(corpus.train, masked_share), split_above)
        meter = Meter("Encoding", len(corpus.train))
        with ExitStack() as stack:
            files = [stack.enter_context(replacing(path)) for path in paths]
            for store, pieces in stack.enter_context(BlockPool()).map(encoder, _blocks(corpus, tasks)):
                for file, numbers in zip(files, (store.ids, store.lengths, pieces), strict=True):
                    file.write(numbers.data)
                meter.add(len(pieces))
        return _open_store(paths, dtype, len(corpus.train))


def _blocks(corpus: CleanCorpus, tasks: Sequence[Task]) -> Iterator[tuple[Task, bytes]]:
    forwards = len(corpus.train) - corpus.backwards
    for block in blocks_of(corpus.train):
        rest = block.split(b"\n", max(0, forwards))[-1] if forwards < (count := block.count(b"\n")) else b""
        yield from (each for each in zip(tasks, (block[: len(block) - len(rest)], rest), strict=False) if each[1])
        forwards -= count


def _encoded(pairs: Iterable[Pair], source: Vocabulary, target: Vocabulary, prefix: Sequence[int]) -> TokenStore:
    dtype = id_type(source, target)
    if not (source.serialized == target.serialized and source.pieces_end_at_spaces):
        return TokenStore(encode_pairs(pairs, source, target, prefix))
    word_ids = _word_cache(source.serialized).__getitem__
    start, end = array(dtype, prefix).tobytes(), array(dtype, [END]).tobytes()
    parts = (
        b"".join([start, *map(word_ids, first.split(" ")), end, *map(word_ids, second.split(" ")), end])
        for first, second in pairs
    )
    return TokenStore(np.frombuffer(b"".join(parts), dtype))


class _WordCache(dict[str, bytes]):
    """A cache of each word's ids. Most words of a corpus recur, and a look-up is many times quicker than encoding."""

    def __init__(self, serialized: bytes) -> None:
        self._vocabulary = Vocabulary(serialized)
        self._dtype = id_type(self._vocabulary, self._vocabulary)

    def __missing__(self, word: str) -> bytes:
        ids = array(self._dtype, self._vocabulary.encode(word)).tobytes()
        if len(self) >= MAX_WORDS:
            self.clear()
        if len(word) <= MAX_WORD_CHARACTERS:
            self[word] = ids
        return ids


_word_cache = lru_cache(maxsize=1)(_WordCache)  # A process keeps its cache from block to block.


def _open_store(paths: Sequence[Path], dtype: str, pairs: int) -> EncodedCorpus:
    """Map a token store from disk, or raise ValueError unless all of its files are whole."""
    ids: Integers = np.memmap(paths[0], dtype, "r")
    pieces = np.memmap(paths[2], np.int32, "r").reshape(pairs, 2)
    lengths = np.fromfile(paths[1], np.int32).reshape(int(np.maximum(pieces[:, 0], 1).sum()), 2)
    if lengths.sum(dtype=np.int64) != len(ids):
        raise ValueError(f"{paths[0]} is cut short")
    return EncodedCorpus(TokenStore(ids, lengths), pieces)
