"""Word's .docx: the body, tables, headers, footers, notes, comments and text boxes. Other parts stay byte for byte."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from langcodes import Language
from langcodes.tag_parser import LanguageTagError
from lxml import etree

from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.documents.segments import Segment
from dragoman.documents.word.paragraphs import Payload, is_code, pieces_of, rebuild
from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import Element, local_name, parse
from dragoman.text.languages import spelled_tag, standard_code
from dragoman.warnings import TranslationWarning, WarningKind

MAX_UNPACKED_BYTES, MAX_XML_BYTES, MAX_MEMBERS = 512 << 20, 128 << 20, 20_000

# The root element of each kind of part that has text, in the order in which they are translated.
_ROOTS = {"document.main": "document", "footnotes": "footnotes", "endnotes": "endnotes", "comments": "comments"}
_ROOTS |= {"header": "hdr", "footer": "ftr"}
_UNREAD = {"diagramData": "SmartArt", "drawingml.chart+": "charts"}
_UNREAD_ELEMENTS = {"altChunk": "embedded documents", "dataBinding": "fields that show the document's properties"}
_TRACKED = "{*}ins", "{*}del", "{*}moveFrom", "{*}moveTo"
_AFTER_LANGUAGE = {
    "eastAsianLayout",
    "specVanish",
    "oMath",
    "rPrChange",
}  # In the schema's order of a run's properties.
_ATTRIBUTE_OF_SCRIPT = dict.fromkeys(("Hans", "Hant", "Jpan", "Kore"), "eastAsia")
_ATTRIBUTE_OF_SCRIPT |= dict.fromkeys(("Arab", "Hebr", "Thai", "Deva", "Beng", "Taml"), "bidi")


class _Paragraph(NamedTuple):
    part: str
    element: Element
    usual: Element | None  # The properties of its plain text.


class Skeleton(NamedTuple):
    roots: dict[str, Element]
    paragraphs: list[_Paragraph]


def extract(file: InputFile) -> Document[Payload, Skeleton]:
    """Take a document apart. A unit's line is its paragraph's number, counted from the body on."""
    with _opened(file) as archive:
        listed = parse(archive.read("[Content_Types].xml"), file.name, "Types").iter("{*}Override")
        types = {each.get("PartName", "").lstrip("/"): each.get("ContentType", "") for each in listed}
        present = set(archive.namelist())
        roots = {
            part: parse(archive.read(part), f"{file.name}: {part}", root)
            for kind, root in _ROOTS.items()
            for part in types
            if types[part].endswith(f"wordprocessingml.{kind}+xml") and part in present
        }
    if not any(local_name(root) == "document" for root in roots.values()):
        raise DragomanError(f"{file.name} is an archive, but no Word document. Save it as .docx.")
    units, paragraphs = list[Segment[Payload]](), []
    for part, root in roots.items():
        if next(root.iter(*_TRACKED), None) is not None:
            raise DragomanError(f"{file.name} has tracked changes. Accept or reject them all, and save it again.")
        for element in (each for each in root.iter("{*}p") if each.prefix == root.prefix):
            pieces, usual = ([], None) if is_code(element.find("{*}pPr"), "pStyle") else pieces_of(element)
            units.append(Segment(len(units) + 1, pieces))
            paragraphs.append(_Paragraph(part, element, usual))
    unread = [name for mark, name in _UNREAD.items() if any(mark in each for each in types.values())]
    unread += [
        name
        for tag, name in _UNREAD_ELEMENTS.items()
        if any(root.find(f".//{{*}}{tag}") is not None for root in roots.values())
    ]
    warnings = [DocumentWarning(TranslationWarning(WarningKind.PARTS_UNREAD, *unread))] if unread else []
    return Document(file, units, Skeleton(roots, paragraphs), warnings=warnings)


def render(document: Document[Payload, Skeleton]) -> bytes:
    (roots, paragraphs), changed, language = document.skeleton, set(), _proofing_language(document.file.target)
    for (part, element, usual), unit in zip(paragraphs, document.segments, strict=True):
        if unit.is_translated:
            rebuild(element, unit.target, usual)
        if unit.was_attempted:
            changed.add(part)
            for text in element.iter(str(element.tag).removesuffix("p") + "t") if language else ():
                _set_language(text, language)
    with _opened(document.file) as old, ZipFile(result := BytesIO(), "w", ZIP_DEFLATED) as new:
        for member in old.infolist():
            content = old.read(member)
            if member.filename in changed:
                tree = roots[member.filename].getroottree()
                content = etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=True)
            new.writestr(member, content)
    return result.getvalue()


def unpacked_sizes(archive: ZipFile) -> tuple[int, int]:
    """Return the bytes that an archive unpacks to, and those of its XML. No member can be read past its stated size."""
    sizes = [(each.file_size, each.filename.endswith((".xml", ".rels"))) for each in archive.infolist()]
    return sum(size for size, _ in sizes), sum(size for size, is_xml in sizes if is_xml)


@contextmanager
def _opened(file: InputFile) -> Iterator[ZipFile]:
    if file.content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DragomanError(f"{file.name} has a password, or is of Word's old format. Save it as .docx with none.")
    try:
        with ZipFile(BytesIO(file.content)) as archive:
            total, xml = unpacked_sizes(archive)
            if total > MAX_UNPACKED_BYTES or xml > MAX_XML_BYTES or len(archive.infolist()) > MAX_MEMBERS:
                raise DragomanError(
                    f"{file.name} unpacks to {total >> 20:,} MiB. The most is {MAX_UNPACKED_BYTES >> 20} MiB, with "
                    f"{MAX_XML_BYTES >> 20} MiB of XML and {MAX_MEMBERS:,} parts. Divide it."
                )
            yield archive
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError) as error:
        raise DragomanError(
            f"{file.name} is damaged, or isn't a Word document: {error}. Save it again as .docx."
        ) from error


def _proofing_language(code: str) -> dict[str, str]:
    """Return the attributes of `w:lang` for a language. Word wants a country, and has an attribute for some scripts."""
    with suppress(LanguageTagError):
        language = Language.get(spelled_tag(standard_code(code))).maximize()
        if code != "und":
            return {_ATTRIBUTE_OF_SCRIPT.get(language.script or "", "val"): f"{language.language}-{language.territory}"}
    return {}


def _set_language(text: Element, language: dict[str, str]) -> None:
    run, namespace = text.getparent(), str(text.tag).removesuffix("t")
    assert run is not None
    if (properties := run.find(f"{namespace}rPr")) is None:
        run.insert(0, properties := etree.Element(f"{namespace}rPr"))
    if (element := properties.find(f"{namespace}lang")) is None:
        is_later = (
            local_name(each) in _AFTER_LANGUAGE or not str(each.tag).startswith(namespace) for each in properties
        )
        at = next((index for index, later in enumerate(is_later) if later), len(properties))
        properties.insert(at, element := etree.Element(f"{namespace}lang"))
    element.attrib.update({namespace + name: value for name, value in language.items()})
