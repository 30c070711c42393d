"""Find what a person has put into a review file that is XLIFF."""

from collections import defaultdict
from pathlib import Path

from lxml import etree

from dragoman.formats.safe_xml import Element, local_name, parse
from dragoman.formats.xliff import XliffSegment
from dragoman.formats.xliff_segments import segments_in, unit_of
from dragoman.review.contents import ReviewContents
from dragoman.review.keys import RowKey, printed_checksum
from dragoman.review.returned import ReturnedRow
from dragoman.review.xliff import ORIGINAL
from dragoman.text.languages import Languages
from dragoman.text.lines import open_binary, read_whole, tidy


def inspect(path: Path) -> ReviewContents:
    with open_binary(path) as stream:
        root = parse(read_whole(stream, str(path)), str(path), "xliff")
    segments = [XliffSegment(element) for element in segments_in(root)]
    if not _is_review_file(root, segments):
        return ReviewContents()

    segments_by_languages: dict[Languages, list[XliffSegment]] = defaultdict(list)
    for segment in segments:
        segments_by_languages[segment.languages].append(segment)
    contents = ReviewContents(is_review_file=True)
    for languages, group in segments_by_languages.items():
        rows = [ReturnedRow.from_segment(segment) for segment in group]
        contents.add_rows(languages, rows, [f"on line {segment.element.sourceline}" for segment in group])
    contents.other_work += _find_remarks(root)
    return contents


def _is_review_file(root: Element, segments: list[XliffSegment]) -> bool:
    if segments:
        return any(RowKey.parse(segment.unit_id) for segment in segments)
    return any(file.get("original", "").startswith(ORIGINAL) for file in root.iter("{*}file"))


def _find_remarks(root: Element) -> list[str]:
    """Name the notes that aren't ours, and the comments, which some tools mark within a translation."""
    remarks = []
    for node in root.xpath("//* | //comment()"):  # type: ignore[union-attr]
        assert isinstance(node, Element)
        is_marked_comment = local_name(node) == "mrk" and (node.get("comment") or "comment" in node.get("mtype", ""))
        if isinstance(node, etree._Comment) or is_marked_comment:
            remarks.append(f"a comment on line {node.sourceline}")
        elif local_name(node) == "note" and not _is_our_note(node):
            remarks.append(f"a note on line {node.sourceline}")
    return remarks


def _is_our_note(note: Element) -> bool:
    unit = next(note.iterancestors("{*}trans-unit"), unit_of(note))
    key = RowKey.parse(unit.get("id", ""))
    if not key:
        return False
    text = tidy(note.text or "")
    if key.details_checksum:
        return printed_checksum([text]) == key.details_checksum
    if key.draft.review:  # Warnings may follow, and a key of release 778c690 doesn't say which.
        return text.startswith(key.draft.note_start)
    return text == key.draft.note_start
