"""Write a review file, in which a person corrects a document's sentences with a spreadsheet or a translator's tool."""

import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from lxml import etree

from dragoman.data.bilingual_files import bilingual_file
from dragoman.data.parts import Contents
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Sides
from dragoman.formats.safe_xml import NOT_XML, Element
from dragoman.protect.markers import MARKER
from dragoman.review.keys import APPROVED, CONFIDENCE, CONTEXT, KEY, XLIFF_CONTEXT, Draft, row_key
from dragoman.review.rows import ReviewRow
from dragoman.runtime.files import check_writable, replacing
from dragoman.text.languages import Languages, spelled_tag

log = logging.getLogger(__name__)


MAX_CELL_CHARACTERS, MAX_SHEET_ROWS = 32_767, 1_048_575  # Excel's.
_XLIFF = "{urn:oasis:names:tc:xliff:document:1.2}"
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_review_file(path: Path, others: Iterable[Path], languages: Languages, force: bool) -> None:
    """Refuse a name that no format has, or that would cost another file or anyone's corrections."""
    if path.suffix.lower() not in _WRITERS:
        raise DragomanError(f"A review file is a spreadsheet or XLIFF, and {path} is neither. End it in .xlsx or .xlf.")
    if "und" in languages:
        raise DragomanError("A review file needs languages, which this model doesn't name. Give --from and --to.")
    if any(path.resolve() == other.resolve() for other in others):
        raise DragomanError(f"{path} is also an input or the output. Give --review another name.")
    if path.exists() and not force and not _is_untouched(path, languages):
        raise DragomanError(
            f"{path} holds corrections or other text, which would be lost. To use them, give it as --memory. "
            "Otherwise give --review another name, or add --force."
        )
    check_writable(path)


def write_review_file(path: Path, rows: Sequence[ReviewRow], languages: Languages) -> None:
    with replacing(path) as file:
        _WRITERS[path.suffix.lower()](file, rows, languages)
    log.info(f"The sentences are listed in {path}. Correct or approve them there, and then give it as --memory.")


def _is_untouched(path: Path, languages: Languages) -> bool:
    warnings: list[str] = []
    with suppress(DragomanError):
        entries = bilingual_file(path, Sides(*languages, verbatim=True)).entries(Contents(), warnings.append)
        return all(entry.draft and not Draft.parse(entry.draft).is_rejected for entry in entries) and not warnings
    return False


def _key(row: ReviewRow, target: str) -> str:
    return row_key(row.place, target, Draft(row.sentence.origin, row.sentence.confidence, row.sentence.review))


def _write_workbook(file: BinaryIO, rows: Sequence[ReviewRow], languages: Languages) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    source, target = map(spelled_tag, languages)
    widths = {"Line": 6, f"Source ({source})": 55, f"Target ({target})": 55, APPROVED: 12, "Review": 10, CONFIDENCE: 13}
    widths |= {CONTEXT: 14} if (has_contexts := any(row.context for row in rows)) else {}
    widths |= {"Warnings": 40, "Origin": 10, "Similarity": 12, "Nearest match": 45, "Its translation": 45, KEY: 46}
    if len(rows) > MAX_SHEET_ROWS or any(len(row.source + row.target) > MAX_CELL_CHARACTERS for row in rows):
        raise DragomanError(
            "The text has more rows, or longer ones, than a spreadsheet can hold. Use --review FILE.xlf."
        )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Review")
    for number, width in enumerate(widths.values(), start=1):
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.freeze_panes, sheet.auto_filter.ref = "A2", f"A1:{get_column_letter(len(widths))}{len(rows) + 1}"
    wrapped, bold, doubtful = (
        Alignment("left", "top", wrap_text=True),
        Font("Calibri", 11, bold=True),
        PatternFill("solid", "FFF2CC"),
    )

    def cell(value: str | int | None, **style: object) -> object:
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value) if isinstance(value, str) else value
        made = WriteOnlyCell(sheet, text)
        if isinstance(value, str):  # Text stays text even if it begins with =, now and when it is edited.
            style |= {"data_type": "s", "number_format": "@", "quotePrefix": value.startswith(tuple("=+-@'"))}
        for name, setting in {"alignment": wrapped, **style}.items():
            setattr(made, name, setting)
        return made

    sheet.append([cell(heading, font=bold) for heading in widths])
    for row in rows:
        sentence, match = row.sentence, row.sentence.match
        judged = "yes" if sentence.review else None, sentence.confidence, *[row.context or None] * has_contexts
        matched = (match.similarity, match.source, match.target) if match else (None,) * 3
        others = map(
            cell, (None, *judged, " ".join(sentence.warnings) or None, sentence.origin, *matched, _key(row, row.target))
        )
        shown = cell(row.target, fill=doubtful) if sentence.review else cell(row.target)
        sheet.append([cell(row.line), cell(row.source), shown, *others])
    workbook.save(file)


def _write_xliff(file: BinaryIO, rows: Sequence[ReviewRow], languages: Languages) -> None:
    root = etree.Element(f"{_XLIFF}xliff", version="1.2", nsmap={None: _XLIFF.strip("{}")})  # type: ignore[dict-item]
    declared = dict(zip(("source-language", "target-language"), map(spelled_tag, languages), strict=True))
    body = _child(_child(root, "file", "\n", original="review", datatype="plaintext", **declared), "body", "\n")
    for row in rows:
        sentence, target = row.sentence, row.target.translate(NOT_XML)
        unit = _child(body, "trans-unit", "\n", id=_key(row, target), resname=f"line {row.line}")
        unit.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        _add_sides(unit, row.source, target, state="needs-review-translation")
        if row.context:
            group = _child(unit, "context-group", "", purpose="information")
            _child(group, "context", row.context, **{"context-type": XLIFF_CONTEXT})
        verdict = f"{'Needs review. ' * sentence.review}Confidence {sentence.confidence}. Origin: {sentence.origin}."
        _child(unit, "note", " ".join([verdict, *sentence.warnings]), **{"from": "dragoman"})
        if match := sentence.match:
            _add_sides(
                _child(unit, "alt-trans", "\n", **{"match-quality": f"{match.similarity}"}), match.source, match.target
            )
    etree.ElementTree(root).write(file, encoding="UTF-8", xml_declaration=True)


def _add_sides(parent: Element, source: str, target: str, **state: str) -> None:
    """Add a source and a target, in which each marker is an inline code that a translator's tool protects."""
    ids: dict[str, str] = {}
    for name, text, attributes in (("source", source, {}), ("target", target, state)):
        first, *rest = MARKER.split(text)
        side = _child(parent, name, first, **attributes)
        for marker, after in zip(rest[::2], rest[1::2], strict=True):
            _child(side, "ph", marker, id=ids.setdefault(marker, f"{len(ids) + 1}")).tail = after.translate(NOT_XML)


def _child(parent: Element, name: str, text: str, /, **attributes: str) -> Element:
    child = etree.SubElement(parent, _XLIFF + name, attributes)
    child.text, child.tail = text.translate(NOT_XML), "\n"
    return child


_WRITERS = {".xlsx": _write_workbook, ".xlf": _write_xliff, ".xliff": _write_xliff}
