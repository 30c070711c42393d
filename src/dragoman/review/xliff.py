"""Write a review file as XLIFF 1.2, for a translator's tool."""

from collections.abc import Mapping, Sequence
from typing import BinaryIO

from lxml import etree

from dragoman.formats.inline_codes import XML_SPACE
from dragoman.formats.safe_xml import NOT_XML, Element
from dragoman.protect.markers import MARKER
from dragoman.review.keys import XLIFF_CONTEXT
from dragoman.review.rows import ReviewRow
from dragoman.text.languages import Languages, spell_tag

ORIGINAL = "review"  # The name of each `<file>` begins with this.

_NAMESPACE = "urn:oasis:names:tc:xliff:document:1.2"
_STATES = {"approved": "translated", "confirmed": "translated", "rejected": "x-rejected"}


def write_rows(file: BinaryIO, rows_by_languages: Mapping[Languages, Sequence[ReviewRow]]) -> None:
    """Write a `<file>` for each direction."""
    root = etree.Element(f"{{{_NAMESPACE}}}xliff", version="1.2", nsmap={None: _NAMESPACE})  # type: ignore[dict-item]
    for languages, rows in rows_by_languages.items():
        source, target = map(spell_tag, languages)
        name = ORIGINAL
        if len(rows_by_languages) > 1:
            name += f" {source} to {target}"
        attributes = {"original": name, "datatype": "plaintext", "source-language": source, "target-language": target}
        body = _add_child(_add_child(root, "file", "\n", attributes), "body", "\n")
        for row in rows:
            _add_unit(body, row)
    etree.ElementTree(root).write(file, encoding="UTF-8", xml_declaration=True)


def _add_unit(body: Element, row: ReviewRow) -> None:
    sentence = row.sentence
    row = row._replace(target=row.target.translate(NOT_XML))  # The key's checksum is of the text that is shown.
    note = f"{row.draft.note_start} {row.explanation}".strip()
    location = f"{row.place_noun} {row.line}"
    if row.file:
        location = f"{row.file.translate(NOT_XML)}, {location}"

    attributes = {"id": str(row.key([note])), "resname": location, XML_SPACE: "preserve"}
    unit = _add_child(body, "trans-unit", "\n", attributes)
    _add_pair(unit, row.source, row.target, {"state": _STATES.get(row.carried, "needs-review-translation")})
    if row.context:
        group = _add_child(unit, "context-group", "", {"purpose": "information"})
        _add_child(group, "context", row.context, {"context-type": XLIFF_CONTEXT})
    _add_child(unit, "note", note, {"from": "dragoman"})
    if sentence.match:
        alternative = _add_child(unit, "alt-trans", "\n", {"match-quality": str(sentence.match.similarity)})
        _add_pair(alternative, sentence.match.source, sentence.match.target, {})


def _add_pair(parent: Element, source: str, target: str, target_attributes: dict[str, str]) -> None:
    code_ids: dict[str, str] = {}
    _write_coded_text(_add_child(parent, "source", ""), source, code_ids)
    _write_coded_text(_add_child(parent, "target", "", target_attributes), target, code_ids)


def _write_coded_text(element: Element, text: str, code_ids: dict[str, str]) -> None:
    """Write each marker as an inline code, which a translator's tool protects. Equal markers share an id."""
    strings = MARKER.split(text)
    element.text = strings[0].translate(NOT_XML)
    markers = strings[1::2]
    texts_after = strings[2::2]
    for marker, text_after in zip(markers, texts_after, strict=True):
        code_id = code_ids.setdefault(marker, str(len(code_ids) + 1))
        code = _add_child(element, "ph", marker, {"id": code_id})
        code.tail = text_after.translate(NOT_XML)


def _add_child(parent: Element, name: str, text: str, attributes: dict[str, str] | None = None) -> Element:
    child = etree.SubElement(parent, f"{{{_NAMESPACE}}}{name}", attributes or {})
    child.text = text.translate(NOT_XML)
    child.tail = "\n"
    return child
