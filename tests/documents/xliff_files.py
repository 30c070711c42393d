"""Write small XLIFF files, and take them through `extract` and `render` with no model."""

from dataclasses import replace

from lxml import etree

from dragoman.documents import extract, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import InputFile
from dragoman.documents.segments import Provenance
from dragoman.protect.markers import MARKER
from tests.documents.xliff_schemas import assert_still_valid

ROOTS = {
    1: '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="urn:sdl" version="1.2">{}</xliff>',
    2: '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="de">{}</xliff>',
}
FILES = {
    1: '<file original="{0}" source-language="en" target-language="de" datatype="plaintext"><body>{1}</body></file>',
    2: '<file id="{0}">{1}</file>',
}


def xliff(*units, version=1, name="app"):
    return ROOTS[version].format(FILES[version].format(name, "\n".join(units)))


def unit(unit_id, source, target="", state="final", note="", version=1):
    if note:
        note = f"<note>{note}</note>"
    if version == 1:
        target = target and f'<target state="{state}">{target}</target>'
        return f'<trans-unit id="{unit_id}"><source>{source}</source>{target}{note}</trans-unit>'
    notes = note and f"<notes>{note}</notes>"
    attribute = target and f' state="{state}"'
    target = target and f"<target>{target}</target>"
    return f'<unit id="{unit_id}">{notes}<segment{attribute}><source>{source}</source>{target}</segment></unit>'


def marked(*texts, first=1):
    return " ".join(f'<mrk mtype="seg" mid="{number}">{text}</mrk>' for number, text in enumerate(texts, first))


def read(content, earlier=None):
    file = InputFile(content.encode(), "a.xlf", "xliff", "en", "de")
    if earlier:
        file = file._replace(earlier=file._replace(content=earlier.encode()))
    return extract(file)


def capitals(text):
    parts = MARKER.split(text)
    parts[0::2] = map(str.upper, parts[0::2])
    return "".join(parts)


def write(document, segments=None, change=capitals, **provenance):
    """Render a document, having translated these segments, or else those with no translation."""
    if segments is None:
        segments = [segment for segment in document.segments if not segment.earlier]
    translated = []
    for coded in map(CodedText, segments):
        segment = coded.with_translation(change(coded.text))
        translated.append(replace(segment, provenance=Provenance(**provenance)))
    content = render(document.with_segments(translated))
    assert_still_valid(document.file, content)
    return content.decode()


def translations(document):
    return [segment.earlier and segment.earlier.text for segment in document.segments]


def marks(document):
    return [segment.earlier and segment.earlier.mark for segment in document.segments]


def texts_of(content, name):
    return ["".join(element.itertext()) for element in etree.fromstring(content).iter("{*}" + name)]
