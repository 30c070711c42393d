"""Fields, whose results a word processor works out from their instructions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.documents.word.inventory import field_keyword
from dragoman.documents.word.markup import Atom, attribute_of
from dragoman.documents.word.untranslated import Untranslated
from dragoman.formats.safe_xml import Element, local_name

_PROSE_FIELD = re.compile(r"\s*(HYPERLINK|REF|FORMTEXT|TOC)\b")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")
_CITING_KEYWORDS = ("ADDIN", "BIBLIOGRAPHY", "CITATION", "TOA")  # EndNote, Zotero and the like write ADDIN.
# The letters in these fields' results are Roman numerals, or the names of variables and files.
_WORDLESS_KEYWORDS = ("PAGE", "PAGEREF", "NOTEREF", "NUMPAGES", "SECTION", "SEQ", "MERGEFIELD", "FILENAME")


class _OpenField(NamedTuple):
    begin: Element
    instructions: list[str]


def is_prose_field(instruction: str, result: str) -> bool:
    """Tell whether a field's result is text to translate, as a link's is, and a page number's or a citation's isn't."""
    return bool(_PROSE_FIELD.match(instruction) and _TWO_LETTERS.search(result))


def untranslated_in_field(instruction: str, result: str) -> Untranslated | None:
    """Return what kind of text stays in a field that isn't prose, or None if it has no words."""
    keyword = field_keyword(instruction)
    if keyword == "XE":
        return Untranslated.INDEX_ENTRY
    if keyword in _WORDLESS_KEYWORDS or not _TWO_LETTERS.search(result):
        return None
    if keyword in _CITING_KEYWORDS:
        return Untranslated.CITATION
    return Untranslated.FIELD


def find_fields(atoms: Sequence[Atom]) -> dict[int, int]:
    """Map the index of each field's first atom to the index of its last.

    A field is the mark "begin", an instruction, optionally the mark "separate" and a result, and the mark "end".
    """
    ends = {}
    open_fields = []
    for index, atom in enumerate(atoms):
        mark = field_mark(atom)
        if mark == "begin":
            open_fields.append(index)
        elif mark == "end" and open_fields:
            ends[open_fields.pop()] = index
    return ends


def field_mark(atom: Atom) -> str | None:
    if atom.name != "fldChar":
        return None
    return attribute_of(atom.element, "fldCharType")


def instruction_of(field: Sequence[Atom]) -> str:
    return "".join(atom.element.text or "" for atom in field if atom.name == "instrText")


def find_bibliographies(root: Element) -> set[Element]:
    """Return all the elements that lie within a field that lists works, and that runs over several paragraphs."""
    ends = _find_bibliography_ends(root)
    within: set[Element] = set()
    if not ends:
        return within
    end = None
    for element in root.iter():
        if end is None:
            end = ends.get(element)
        if end is not None:
            within.add(element)
        if element is end:
            end = None
    return within


def _find_bibliography_ends(root: Element) -> dict[Element, Element]:
    """Map the mark "begin" of each such field to its mark "end". A damaged field, which never ends, is left out."""
    ends = {}
    open_fields: list[_OpenField] = []
    for element in root.iter("{*}fldChar", "{*}instrText"):
        mark = attribute_of(element, "fldCharType")
        if mark == "begin":
            open_fields.append(_OpenField(element, instructions=[]))
        elif open_fields and local_name(element) == "instrText":
            open_fields[-1].instructions.append(element.text or "")
        elif open_fields and mark == "end":
            begin, instructions = open_fields.pop()
            is_citing = field_keyword("".join(instructions)) in _CITING_KEYWORDS
            if is_citing and _paragraph_of(begin) is not _paragraph_of(element):
                ends[begin] = element
    return ends


def _paragraph_of(element: Element) -> Element | None:
    return next(element.iterancestors("{*}p"), None)
