"""Reach the candidates of many sentences as one collection, so that they can share the model's batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.translation.sentence import Candidate, Sentence


class Position(NamedTuple):
    """A candidate is known by the index of its sentence, and by its rank there."""

    sentence: int
    rank: int


def all_candidates(sentences: Sequence[Sentence]) -> Iterator[tuple[Position, Candidate]]:
    for index, sentence in enumerate(sentences):
        for rank, candidate in enumerate(sentence.candidates):
            yield Position(index, rank), candidate


def replace_candidates(sentences: Sequence[Sentence], replacements: Mapping[Position, Candidate]) -> list[Sentence]:
    sentences = list(sentences)
    for position, candidate in replacements.items():
        sentence = sentences[position.sentence]
        candidates = list(sentence.candidates)
        candidates[position.rank] = candidate
        sentences[position.sentence] = replace(sentence, candidates=candidates)
    return sentences
