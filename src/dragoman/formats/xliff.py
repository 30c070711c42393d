"""Read XLIFF 1.1, 1.2 and 2, a segment at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.coded_pairs import coded_pair
from dragoman.formats.pairs import Entry, Order, OtherLanguagesError, Pair, Reason, Record, Sides
from dragoman.formats.safe_xml import Element, stream
from dragoman.formats.xliff_segments import (
    SEGMENT_NAMES,
    Progress,
    coded_pairs_of,
    declared_languages,
    has_gaps,
    is_approved,
    is_version_2,
    plain_pair,
    progress_of,
    unit_of,
    verdict_on,
)


class XliffSegment(NamedTuple):
    """A segment in the languages that were asked for. It is emptied when the next one is read."""

    element: Element
    order: Order
    progress: Progress

    @property
    def unit_id(self) -> str:
        return unit_of(self.element).get("id", "")

    @property
    def verdict(self) -> bool | None:
        """Return True if a person has confirmed the segment, False if they have rejected it, and otherwise None."""
        return verdict_on(self.element)

    def context(self, context_type: str) -> str:
        return self.element.findtext(f"{{*}}context-group/{{*}}context[@context-type='{context_type}']") or ""

    def undivided_pair(self) -> Pair:
        """Return the segment's text with its inline codes, whatever its state, and without any sentence marks."""
        source = self.element.find("{*}source")
        target = self.element.find("{*}target")
        return coded_pair(source, target, with_sentence_marks=False).in_order(self.order)

    def records(self, verbatim: bool) -> Iterator[Record]:
        """Yield its pair for training or, if `verbatim`, its entries for a memory."""
        if self.progress != "done":  # "untranslated" and "fuzzy" are also the reasons for giving no pair.
            yield self.progress
        elif not verbatim:
            yield plain_pair(self.element).in_order(self.order)
        elif not is_approved(self.element):
            yield "unreviewed"
        else:
            for pair in coded_pairs_of(self.element):
                source, target = pair.in_order(self.order)
                yield Entry(source, target)


class XliffReading(NamedTuple):
    """It is like a `Reading`, but has the segments that the records come from."""

    layout: str
    segments: Iterator[XliffSegment | Reason]
    names_languages: bool


def segments(path: Path, sides: Sides) -> XliffReading:
    names_languages = True
    if sides.verbatim:
        first = next(stream(path, "xliff", *SEGMENT_NAMES), None)
        names_languages = first is None or bool(declared_languages(first).target)
    return XliffReading("XLIFF, with a pair from each segment", _read_segments(path, sides), names_languages)


def _read_segments(path: Path, sides: Sides) -> Iterator[XliffSegment | Reason]:
    other_direction = ""
    has_our_languages = False
    has_unnamed_target = False
    for element in stream(path, "xliff", *SEGMENT_NAMES):
        if is_version_2(element) and element.find("{*}source") is None:
            continue  # It is another vocabulary's `<segment>`.
        languages = declared_languages(element)
        progress: Progress = "untranslated" if has_gaps(element) else progress_of(element)
        if progress == "done" and not languages.target:
            has_unnamed_target = True
        order = sides.order_of(languages.source, languages.target)
        if order:
            has_our_languages = True
            yield XliffSegment(element, order, progress)
        else:
            other_direction = " to ".join(language or "any language" for language in languages)
            yield "other_language"

    if has_unnamed_target and has_our_languages:
        sides.warn(f"{path} doesn't name its target language. If it has another than the one asked for, take it out.")
    if other_direction and not has_our_languages:
        raise OtherLanguagesError(
            f"{path} is from {other_direction}, not {sides.source} to {sides.target}. Check --from and --to."
        )
