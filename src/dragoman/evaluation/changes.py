"""The page of a comparison: its verdict, its scores, and the sentences whose translation changed most."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex
from jinja2 import Environment, PackageLoader
from langcodes import tag_is_valid
from rapidfuzz.distance import Indel
from sacrebleu.metrics.chrf import CHRF

from dragoman.evaluation.significance import SIGNIFICANCE_LEVEL, Comparison
from dragoman.evaluation.verdicts import Verdict, judge
from dragoman.formats.pairs import Pair
from dragoman.text.languages import spell_tag, standard_code
from dragoman.text.words import WORD

SHOWN_CHANGES = 25  # The page shows this many of the sentences that got better, and as many that got worse.
_SPACED_WORD = regex.compile(rf"\s*(?:{WORD.pattern})", regex.VERSION1)  # A word, with any space before it.
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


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
    """The changes from the first system to another: what they show, how many there are, and the largest."""

    name: str
    verdict: Verdict
    better: int
    worse: int
    gains: list[Change]
    losses: list[Change]


def changes_page(comparison: Comparison, pairs: Sequence[Pair], systems: Sequence[list[str]], language: str) -> str:
    """Return the page as HTML.

    `systems` has each system's translations, and each later system is compared with the first.
    """
    baseline, *other_systems = systems
    baseline_scores, *other_scores = comparison.systems
    changes = []
    for scores, translations in zip(other_scores, other_systems, strict=True):
        differing = sum(old != new for old, new in zip(baseline, translations, strict=True))
        verdict = judge(baseline_scores, scores, differing)
        changes.append(_find_changes(scores.name, verdict, pairs, baseline, translations))
    environment = Environment(loader=PackageLoader("dragoman.evaluation", ""), autoescape=True)
    return environment.get_template("changes.html").render(
        comparison=comparison,
        changes=changes,
        significance_level=SIGNIFICANCE_LEVEL,
        language=_html_language(language),
        source_direction=_writing_direction(pair.source for pair in pairs),
        target_direction=_writing_direction(pair.target for pair in pairs),
    )


def _html_language(code: str) -> str:
    """Return a language's tag, or an empty string if the code is no language's, as the ending of `test.gold` isn't."""
    tag = spell_tag(standard_code(code))
    if not tag_is_valid(tag):
        return ""
    return tag


def _writing_direction(lines: Iterable[str]) -> str:
    """Return the direction of most letters. A browser would go by each line's first, which may be a foreign name's."""
    text = "".join(lines)
    if len(_RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text)):
        return "rtl"
    return "ltr"


def _find_changes(name: str, verdict: Verdict, pairs: Sequence[Pair], old: list[str], new: list[str]) -> Changes:
    score_changes = _score_changed_lines(pairs, old, new)
    gains = [change for change in score_changes if change.gain > 0]
    losses = [change for change in score_changes if change.gain < 0]
    return Changes(
        name,
        verdict,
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
