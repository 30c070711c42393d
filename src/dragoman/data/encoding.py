"""Learn a corpus's vocabulary and encode its pairs. Each is done once, and kept in the cache."""

import logging
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman.config import VocabularyConfig
from dragoman.data.augmentation import TrainingCorpus
from dragoman.data.blocks import BlockPool, ProgressLog
from dragoman.data.pair_file import Pairs, blocks_of, decode_lines, sample_of
from dragoman.data.placeholders import placeholder_masker
from dragoman.data.prepared import key_of, locked_cache_folder
from dragoman.data.sentence_alignment.paragraphs import split_paragraphs
from dragoman.data.token_store import Integers, TokenStore, encode_pairs, id_type
from dragoman.formats.pairs import Pair
from dragoman.runtime.files import atomic_writer, write_atomically
from dragoman.text.vocabulary import END, SAMPLE_LINES, Vocabulary, learn_vocabulary

log = logging.getLogger(__name__)

MAX_CACHED_WORDS = 250_000
MAX_CACHED_WORD_CHARACTERS = 30


def learn_corpus_vocabulary(pairs: Pairs, config: VocabularyConfig, masked_share: float) -> Vocabulary:
    """Learn one vocabulary for both sides from a sample of the pairs, as the model will see them."""
    mask = placeholder_masker(pairs, masked_share)
    lines: list[str] = []
    for pair in sample_of(pairs, SAMPLE_LINES // 2):
        lines.extend(mask(pair))
    return learn_vocabulary(lines, config)


def cached_vocabulary(corpus: TrainingCorpus, config: VocabularyConfig, masked_share: float) -> Vocabulary:
    """Return the corpus's vocabulary, learning it unless the cache has an undamaged copy."""
    with locked_cache_folder(corpus.fingerprint) as folder:
        path = folder / f"vocabulary-{key_of(config, masked_share)}.model"
        with suppress(OSError, RuntimeError):
            serialized = path.read_bytes()
            if serialized:
                return Vocabulary(serialized)
        log.info("Learning the vocabulary.")
        vocabulary = learn_corpus_vocabulary(corpus.train, config, masked_share)
        write_atomically(path, vocabulary.serialized)
        return vocabulary


class Task(NamedTuple):
    """A task is one direction of a corpus's pairs. Its `repr` is part of a key of the cache."""

    prefix: tuple[int, ...] = ()
    languages: tuple[str, str] = ("und", "und")


class Splits(NamedTuple):
    """What became of each pair that was split into its sentences. Both counts are zero for a pair that stayed whole."""

    table: Integers  # [pairs, 2]: the columns are `kept` and `left_out`.

    @property
    def kept(self) -> Integers:
        """For each pair, how many sentence pairs replace it."""
        return self.table[:, 0]

    @property
    def left_out(self) -> Integers:
        """For each pair, how many of its sentences were left out, as uncertainly aligned, unpaired or too long."""
        return self.table[:, 1]

    @property
    def rows(self) -> Integers:
        """For each pair, how many rows of the token store it has."""
        return np.maximum(self.kept, 1)

    def between(self, start: int, stop: int) -> "Splits":
        return Splits(self.table[start:stop])


class EncodedCorpus(NamedTuple):
    store: TokenStore
    splits: Splits


class Block(NamedTuple):
    """Some pairs of one direction, as the lines of a pair file."""

    task: Task
    lines: bytes


@dataclass(frozen=True)
class PairEncoder:
    """A pair encoder masks and encodes pairs. It splits pairs of over `split_above` tokens into their sentences."""

    source: Vocabulary
    target: Vocabulary
    mask: Callable[[Pair], Pair]
    split_above: int | None

    def __call__(self, block: Block) -> EncodedCorpus:
        pairs = decode_lines(block.lines)
        store = self._encode(pairs, block.task)
        splits = Splits(np.zeros((len(pairs), 2), np.int32))
        if not self.split_above:
            return EncodedCorpus(store, splits)
        long_indexes = np.flatnonzero(~store.fits(self.split_above)).tolist()
        if not long_indexes:
            return EncodedCorpus(store, splits)

        rows = [[pair] for pair in pairs]
        paragraphs = split_paragraphs([pairs[index] for index in long_indexes], block.task.languages)
        for index, sentences in zip(long_indexes, paragraphs, strict=True):
            kept = self._usable_sentences(sentences, block.task, self.split_above)
            if kept:
                rows[index] = kept
                splits.kept[index] = len(kept)
                splits.left_out[index] = len(sentences) - len(kept)
        if splits.kept.any():
            store = self._encode(list(chain.from_iterable(rows)), block.task)
        return EncodedCorpus(store, splits)

    def _usable_sentences(self, sentences: Sequence[Pair | None], task: Task, max_tokens: int) -> list[Pair]:
        """Return the sentence pairs that the aligner is sure of, and that are short enough."""
        sure = [pair for pair in sentences if pair]
        if not sure:
            return []
        return list(compress(sure, self._encode(sure, task).fits(max_tokens)))

    def _encode(self, pairs: Sequence[Pair], task: Task) -> TokenStore:
        return encode_to_store(map(self.mask, pairs), self.source, self.target, task.prefix)


class _StoreFiles(NamedTuple):
    ids: Path
    lengths: Path
    splits: Path


def cached_store(
    corpus: TrainingCorpus,
    source: Vocabulary,
    target: Vocabulary,
    tasks: Sequence[Task] = (Task(),),
    masked_share: float = 0.0,
    split_above: int | None = None,
) -> EncodedCorpus:
    """Return the training pairs' ids, encoding them unless the cache has a complete copy.

    A second task, if there is one, is for the reversed pairs.
    """
    pair_count = len(corpus.train)
    dtype = id_type(source, target)
    with locked_cache_folder(corpus.fingerprint) as folder:
        key = key_of(source.fingerprint, target.fingerprint, list(tasks), masked_share, split_above)
        # The file of splits is named "pieces" on disk. It has nothing to do with the vocabulary's pieces.
        files = _StoreFiles(folder / f"ids-{key}", folder / f"lengths-{key}", folder / f"pieces-{key}")
        with suppress(OSError, ValueError):
            return _open_store(files, dtype, pair_count)
        encoder = PairEncoder(source, target, placeholder_masker(corpus.train, masked_share), split_above)
        _write_store(files, encoder, _blocks(corpus, tasks), pair_count)
        return _open_store(files, dtype, pair_count)


def _blocks(corpus: TrainingCorpus, tasks: Sequence[Task]) -> Iterator[Block]:
    """Yield the corpus's blocks, each with its task. The block in which the reversed pairs begin is cut in two."""
    forward_pairs_left = sum(section.size for section in corpus.sections if not section.is_reversed)
    for lines in blocks_of(corpus.train):
        pair_count = lines.count(b"\n")
        if pair_count <= forward_pairs_left:
            yield Block(tasks[0], lines)
        elif forward_pairs_left <= 0:
            yield Block(tasks[1], lines)
        else:
            reversed_lines = lines.split(b"\n", forward_pairs_left)[-1]
            yield Block(tasks[0], lines.removesuffix(reversed_lines))
            yield Block(tasks[1], reversed_lines)
        forward_pairs_left -= pair_count


def _write_store(files: _StoreFiles, encoder: PairEncoder, blocks: Iterator[Block], pair_count: int) -> None:
    meter = ProgressLog("Encoding", pair_count)
    with (
        atomic_writer(files.ids) as ids_file,
        atomic_writer(files.lengths) as lengths_file,
        atomic_writer(files.splits) as splits_file,
        BlockPool() as pool,
    ):
        for store, splits in pool.map(encoder, blocks):
            ids_file.write(store.ids.data)
            lengths_file.write(store.lengths.data)
            splits_file.write(splits.table.data)
            meter.add(len(splits.table))


def _open_store(files: _StoreFiles, dtype: str, pair_count: int) -> EncodedCorpus:
    """Map a token store from disk, or raise ValueError unless all of its files are whole."""
    ids: Integers = np.memmap(files.ids, dtype, "r")
    splits = Splits(np.memmap(files.splits, np.int32, "r").reshape(pair_count, 2))
    lengths = np.fromfile(files.lengths, np.int32).reshape(int(splits.rows.sum()), 2)
    if lengths.sum(dtype=np.int64) != len(ids):
        raise ValueError(f"{files.ids} is cut short")
    return EncodedCorpus(TokenStore(ids, lengths), splits)


def encode_to_store(pairs: Iterable[Pair], source: Vocabulary, target: Vocabulary, prefix: Sequence[int]) -> TokenStore:
    """Encode pairs as `encode_pairs` does, but word by word from a cache where that gives the same ids.

    That doesn't help a script without spaces, and can't be done with a published model's vocabulary.
    """
    can_encode_by_word = source.serialized == target.serialized and source.pieces_end_at_spaces
    if not can_encode_by_word:
        return TokenStore(encode_pairs(pairs, source, target, prefix))
    dtype = id_type(source, target)
    word_ids = _word_cache(source.serialized).__getitem__
    start = array(dtype, prefix).tobytes()
    end = array(dtype, [END]).tobytes()
    rows = (
        b"".join([start, *map(word_ids, source_text.split(" ")), end, *map(word_ids, target_text.split(" ")), end])
        for source_text, target_text in pairs
    )
    return TokenStore(np.frombuffer(b"".join(rows), dtype))


class _WordCache(dict[str, bytes]):
    """A cache of each word's ids. Most words of a corpus recur, and a look-up is many times quicker than encoding."""

    def __init__(self, serialized: bytes) -> None:
        self._vocabulary = Vocabulary(serialized)
        self._dtype = id_type(self._vocabulary, self._vocabulary)

    def __missing__(self, word: str) -> bytes:
        ids = array(self._dtype, self._vocabulary.encode(word)).tobytes()
        if len(self) >= MAX_CACHED_WORDS:
            self.clear()
        if len(word) <= MAX_CACHED_WORD_CHARACTERS:
            self[word] = ids
        return ids


_word_cache = lru_cache(maxsize=1)(_WordCache)  # A process keeps its cache from block to block.
