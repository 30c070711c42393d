"""Keep tags that hold a variable such as %s in their order, since a program fills those variables in turn."""

import sys
from bisect import bisect_left
from collections.abc import Sequence

from dragoman.protect.masking import Markup, MaskedSpan, MaskedText


def keep_tags_in_order(placed: list[Markup], spans: Sequence[MaskedSpan], source: MaskedText) -> list[Markup]:
    """Keep a tag such as `<a href="%s">` in order among a text's other `%s`, which have kept their order.

    If such a tag has moved, all the markup goes back to its old order, as near to where it was placed as that allows.
    """
    source_variables = sorted(span.at for span in source.spans if span.keeps_order)
    target_variables = sorted(span.at for span in spans if span.keeps_order)
    source_order = _variables_before(source.markup, source_variables)
    if _variables_before(placed, target_variables) == source_order:
        return placed
    return _restore_order(placed, dict(source_order), target_variables)


def _variables_before(marks: list[Markup], variables: list[int]) -> list[tuple[int, int]]:
    """Return the number of each tag that must keep its order, and how many of these variables come before it."""
    return [(mark.number, bisect_left(variables, mark.at)) for mark in marks if mark.keeps_order]


def _restore_order(placed: list[Markup], variables_before: dict[int, int], variables: list[int]) -> list[Markup]:
    """Put markup in the source's order, and move each tag after the right number of variables.

    `variables_before` maps a tag's number to how many variables must precede it. `variables` has their positions.
    """
    marks = sorted(placed, key=lambda mark: mark.number)
    # Going forwards, push each mark past the one before it, and past the variables that must precede it.
    positions: list[int] = []
    earliest = 0
    for mark in marks:
        earliest = max(earliest, mark.at)
        count = variables_before.get(mark.number, 0)
        if count > 0:
            earliest = max(earliest, variables[count - 1] + 1)
        positions.append(earliest)
    # Going backwards, pull each mark before any variable that must follow it or a later mark.
    latest = sys.maxsize
    for index in reversed(range(len(marks))):
        count = variables_before.get(marks[index].number, len(variables))
        if count < len(variables):
            latest = min(latest, variables[count])
        positions[index] = min(positions[index], latest)
    return [mark._replace(at=at) for mark, at in zip(marks, positions, strict=True)]
