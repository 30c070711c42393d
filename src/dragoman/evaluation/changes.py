"""A page of the sentences whose translation changed most from one system to another."""

from collections.abc import Sequence
from typing import NamedTuple

import regex
from jinja2 import Environment, PackageLoader
from rapidfuzz.distance import Indel
from sacrebleu.metrics.chrf import CHRF

from dragoman.evaluation.significance import Comparison
from dragoman.formats.pairs import Pair
from dragoman.text.languages import spell_tag
from dragoman.text.words import WORD

SHOWN_CHANGES = 25  # The page shows this many of the sentences that got better, and as many that got worse.
_SPACED_WORD = regex.compile(rf"\s*(?:{WORD.pattern})", regex.VERSION1)  # A word, with any space before it.


class Stretch(NamedTuple):
    """Some neighbouring words of a translation."""

    text: str
    differs: bool  # The other translation lacks them.


class _ScoreChange(NamedTuple):
    line_index: int
    old_chrf: float
    new_chrf: float

    @property
    def gain(self) -> float:
        return self.new_chrf - self.old_chrf


class Change(NamedTuple):
    """One sentence's two translations, as the page shows them."""

    number: int
    pair: Pair
    old: list[Stretch]
    new: list[Stretch]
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
    """Return the page as HTML.

    `systems` has each system's translations, and each later system is compared with the first.
    """
    baseline, *other_systems = systems
    _, *other_scores = comparison.systems
    changes = []
    for scores, translations in zip(other_scores, other_systems, strict=True):
        changes.append(_find_changes(scores.name, pairs, baseline, translations))
    environment = Environment(loader=PackageLoader("dragoman.evaluation", ""), autoescape=True)
    language_tag = spell_tag(language) if language else ""
    return environment.get_template("changes.html").render(
        comparison=comparison, changes=changes, language=language_tag
    )


def _find_changes(name: str, pairs: Sequence[Pair], old: list[str], new: list[str]) -> Changes:
    score_changes = _score_changed_lines(pairs, old, new)
    gains = [change for change in score_changes if change.gain > 0]
    losses = [change for change in score_changes if change.gain < 0]
    return Changes(
        name,
        better=len(gains),
        worse=len(losses),
        gains=_show_largest(gains, pairs, old, new),
        losses=_show_largest(losses, pairs, old, new),
    )


def _score_changed_lines(pairs: Sequence[Pair], old: list[str], new: list[str]) -> list[_ScoreChange]:
    metric = CHRF()
    score_changes = []
    for index, pair in enumerate(pairs):
        if old[index] != new[index]:
            old_chrf = metric.sentence_score(old[index], [pair.target]).score
            new_chrf = metric.sentence_score(new[index], [pair.target]).score
            score_changes.append(_ScoreChange(index, old_chrf, new_chrf))
    return score_changes


def _show_largest(
    score_changes: list[_ScoreChange], pairs: Sequence[Pair], old: list[str], new: list[str]
) -> list[Change]:
    largest_first = sorted(score_changes, key=lambda change: abs(change.gain), reverse=True)
    changes = []
    for index, old_chrf, new_chrf in largest_first[:SHOWN_CHANGES]:
        old_stretches, new_stretches = _mark_differences(old[index], new[index])
        changes.append(
            Change(
                number=index + 1,
                pair=pairs[index],
                old=old_stretches,
                new=new_stretches,
                old_chrf=old_chrf,
                new_chrf=new_chrf,
            )
        )
    return changes


def _mark_differences(old: str, new: str) -> tuple[list[Stretch], list[Stretch]]:
    """Cut two translations into the stretches that they share and the stretches in which they differ."""
    old_words = _SPACED_WORD.findall(old)
    new_words = _SPACED_WORD.findall(new)
    blocks = Indel.opcodes([word.strip() for word in old_words], [word.strip() for word in new_words])
    old_stretches = []
    new_stretches = []
    for block in blocks:
        differs = block.tag != "equal"
        old_stretches.append(Stretch("".join(old_words[block.src_start : block.src_end]), differs))
        new_stretches.append(Stretch("".join(new_words[block.dest_start : block.dest_end]), differs))
    return old_stretches, new_stretches
