"""Read XLIFF 1.1, 1.2 and 2, a segment at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.formats.coded_pairs import coded_pair
from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Record, Sides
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
from dragoman.text.languages import Languages


class XliffSegment(NamedTuple):
    """A segment of a file. If the file is streamed, the segment is emptied when the next one is read."""

    element: Element

    @property
    def languages(self) -> Languages:
        """Return the languages that it declares. A language that it doesn't declare is an empty string."""
        source, target = declared_languages(self.element)
        return source or "", target or ""

    @property
    def progress(self) -> Progress:
        if has_gaps(self.element):
            return "untranslated"
        return progress_of(self.element)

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
        return coded_pair(source, target, with_sentence_marks=False)

    def records(self, sides: Sides) -> Iterator[Record]:
        """Yield its pair for training or, if the sides are `verbatim`, its entries for a memory."""
        order = sides.order_of(*self.languages)
        progress = self.progress
        if not order:
            yield "other_language"
        elif progress != "done":  # "untranslated" and "fuzzy" are also the reasons for giving no pair.
            yield progress
        elif not sides.verbatim:
            yield plain_pair(self.element).in_order(order)
        elif not is_approved(self.element):
            yield "unreviewed"
        else:
            for pair in coded_pairs_of(self.element):
                source, target = pair.in_order(order)
                yield Entry(source, target)


class XliffReading(NamedTuple):
    """It is like a `Reading`, but has the segments that the records come from."""

    layout: str
    segments: Iterator[XliffSegment]  # In every language that the file has.
    names_languages: bool
    sides: Sides


def segments(path: Path, sides: Sides) -> XliffReading:
    names_languages = True
    if sides.verbatim:
        first = next(stream(path, "xliff", *SEGMENT_NAMES), None)
        names_languages = first is None or bool(declared_languages(first).target)
    return XliffReading("XLIFF, with a pair from each segment", _read_segments(path, sides), names_languages, sides)


def _read_segments(path: Path, sides: Sides) -> Iterator[XliffSegment]:
    other_direction = ""
    has_our_languages = False
    has_unnamed_target = False
    for element in stream(path, "xliff", *SEGMENT_NAMES):
        if is_version_2(element) and element.find("{*}source") is None:
            continue  # It is another vocabulary's `<segment>`.
        segment = XliffSegment(element)
        source, target = segment.languages
        if not target and segment.progress == "done":
            has_unnamed_target = True
        if not has_our_languages:
            has_our_languages = bool(sides.order_of(source, target))
            other_direction = f"{source or 'any language'} to {target or 'any language'}"
        yield segment

    if has_unnamed_target and has_our_languages:
        sides.warn(f"{path} doesn't name its target language. If it has another than the one asked for, take it out.")
    if other_direction and not has_our_languages:
        raise OtherLanguagesError(
            f"{path} is from {other_direction}, not {sides.source} to {sides.target}. Check --from and --to."
        )
