"""Make the corpus that a model trains on: the user's pairs, then any made pairs, then the user's pairs reversed.

Made pairs are synthetic: one side is a model's translation, as in back-translation or distillation.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dragoman.data import prepared
from dragoman.data.blocks import in_blocks
from dragoman.data.filtering import sentence_hash
from dragoman.data.pair_file import PairFile, Pairs, encode_lines, fingerprint_of
from dragoman.data.prepared import CleanCorpus
from dragoman.formats.pairs import Pair


@dataclass(frozen=True)
class Section:
    """A section is a stretch of a training corpus whose pairs have one origin, one direction and one weight."""

    origin: Literal["user", "made"]  # Made pairs are a model's translations.
    size: int  # In pairs.
    weight: float = 1.0  # Its share of an epoch's batches, relative to the other sections.
    is_reversed: bool = False
    corpus: int = 0  # Which of the user's corpora it is, if they have weights of their own.

    @property
    def is_original(self) -> bool:
        """Whether these are the user's pairs in the direction that they were given."""
        return self.origin == "user" and not self.is_reversed


@dataclass(frozen=True)
class TrainingCorpus:
    """All the pairs that a model trains on. `train` has the pairs of each section in turn."""

    original: CleanCorpus  # The user's pairs alone, with the validation set.
    train: Pairs
    fingerprint: str
    sections: tuple[Section, ...]

    @property
    def has_both_directions(self) -> bool:
        return any(section.is_reversed for section in self.sections)

    def with_weights(self, weights: Sequence[float] | None) -> "TrainingCorpus":
        """Give each of the user's corpora a section of its own, with its weight. Made pairs keep their share."""
        if not weights:
            return self
        sizes = self.original.sizes
        sections = []
        for section in self.sections:
            if section.origin == "made":
                sections.append(replace(section, weight=section.weight * sum(weights)))
                continue
            for number, weight in enumerate(weights):
                sections.append(replace(section, corpus=number, size=sizes.get(number, 0), weight=weight))
        return replace(self, sections=tuple(sections))


def training_corpus(
    corpus: CleanCorpus, made_pairs: Sequence[Pair] = (), both_directions: bool = False
) -> TrainingCorpus:
    """Return the user's pairs, followed by any made pairs, and then by the user's pairs reversed if that is asked."""
    size = len(corpus.train)
    sections = [Section("user", size)]
    if not made_pairs and not both_directions:
        return TrainingCorpus(corpus, corpus.train, corpus.fingerprint, tuple(sections))

    if made_pairs:
        sections.append(Section("made", len(made_pairs), weight=_weight_of_made_pairs(len(made_pairs) / size)))
    if both_directions:
        sections.append(Section("user", size, is_reversed=True))

    def all_pairs() -> Iterator[Pair]:
        yield from corpus.train
        yield from made_pairs
        if both_directions:
            yield from reverse_pairs(corpus.train)

    fingerprint = prepared.key_of(corpus.fingerprint, (fingerprint_of(list(made_pairs)), both_directions))
    train = _cache_pairs(fingerprint, all_pairs, count=sum(section.size for section in sections))
    return TrainingCorpus(corpus, train, fingerprint, tuple(sections))


def _weight_of_made_pairs(ratio: float) -> float:
    """Weigh made pairs by `ratio`, their number over the user's.

    Above 1, its square root is used, so that they don't drown the user's pairs.
    """
    return min(ratio, math.sqrt(ratio))


def reverse_pairs(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Yield each pair with its source and target swapped."""
    return (Pair(target, source).tidy() for source, target in pairs)


def reverse_corpus(corpus: CleanCorpus) -> CleanCorpus:
    """Return the corpus from its target language to its source, with the same pairs held out."""
    fingerprint = prepared.key_of(corpus.fingerprint, "reversed")
    train = _cache_pairs(fingerprint, lambda: reverse_pairs(corpus.train), count=len(corpus.train))
    return replace(corpus, train=train, valid=list(reverse_pairs(corpus.valid)), fingerprint=fingerprint)


def _cache_pairs(fingerprint: str, pairs: Callable[[], Iterable[Pair]], count: int) -> PairFile:
    """Write pairs to the cache, unless it has them already. They are read twice, so as never to be all in memory."""
    path = prepared.text_path(fingerprint)
    if not path.exists():
        source_hashes = np.fromiter((sentence_hash(pair.source) for pair in pairs()), np.int64, count)
        prepared.store_text(fingerprint, map(encode_lines, in_blocks(pairs())), source_hashes)
    return PairFile(path, count)
