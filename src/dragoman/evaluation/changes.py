"""A page of the sentences whose translation changed most from one system to another."""

from collections.abc import Sequence
from typing import NamedTuple

import regex
from jinja2 import Environment, PackageLoader
from rapidfuzz.distance import Indel
from sacrebleu.metrics.chrf import CHRF

from dragoman.evaluation.significance import Comparison
from dragoman.formats.pairs import Pair
from dragoman.text.languages import spelled_tag
from dragoman.text.words import WORD

SHOWN = 25  # Of the sentences that got better, and of those that got worse.
_SPACED_WORD = regex.compile(rf"\s*(?:{WORD.pattern})", regex.VERSION1)

Marked = list[tuple[str, bool]]  # The stretches of a translation, each with whether the other lacks it.


class Change(NamedTuple):
    number: int
    pair: Pair
    old: Marked
    new: Marked
    old_chrf: float
    new_chrf: float


class Changes(NamedTuple):
    """The changes from the first system to another: how many there are, and the largest."""

    name: str
    better: int
    worse: int
    gains: list[Change]
    losses: list[Change]


def changes_page(comparison: Comparison, pairs: Sequence[Pair], systems: Sequence[list[str]], language: str) -> str:
    others = zip(comparison.systems[1:], systems[1:], strict=True)
    changes = [_changes(scores.name, pairs, systems[0], translations) for scores, translations in others]
    template = Environment(loader=PackageLoader("dragoman.evaluation", ""), autoescape=True).get_template(
        "changes.html"
    )
    return template.render(comparison=comparison, changes=changes, language=spelled_tag(language) if language else "")


def _changes(name: str, pairs: Sequence[Pair], old: list[str], new: list[str]) -> Changes:
    chrf = CHRF()
    scores = {
        index: [chrf.sentence_score(side[index], [pair.target]).score for side in (old, new)]
        for index, pair in enumerate(pairs)
        if old[index] != new[index]
    }

    def largest(sign: int) -> list[int]:
        gains = {index: sign * (after - before) for index, (before, after) in scores.items()}
        return sorted((index for index in gains if gains[index] > 0), key=gains.__getitem__, reverse=True)

    def change(index: int) -> Change:
        return Change(index + 1, pairs[index], *_marked(old[index], new[index]), *scores[index])

    better, worse = largest(1), largest(-1)
    return Changes(name, len(better), len(worse), list(map(change, better[:SHOWN])), list(map(change, worse[:SHOWN])))


def _marked(old: str, new: str) -> tuple[Marked, Marked]:
    first, second = (_SPACED_WORD.findall(text) for text in (old, new))
    blocks = list(Indel.opcodes(list(map(str.strip, first)), list(map(str.strip, second))))
    return (
        [("".join(first[each.src_start : each.src_end]), each.tag != "equal") for each in blocks],
        [("".join(second[each.dest_start : each.dest_end]), each.tag != "equal") for each in blocks],
    )
