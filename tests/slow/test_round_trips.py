"""Documents lose their translations, and are filled again by a translator that copies. Nothing else may change."""

import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import polib
import pytest
from lxml import etree

from dragoman import Translator
from tests.slow.documents import real_files, rewriter, translate_content
from tests.toys import FORMAT_1, toy_pairs

pytestmark = pytest.mark.slow

PO_TRANSLATION = re.compile(r'^(?P<keyword>msgstr(?:\[\d\])?) ".*"(?:\n".*")*', re.MULTILINE)
PO_REVIEW_MARK = re.compile("# dragoman: .*\n|#, fuzzy\r?\n|, fuzzy")
PO_VARIABLE = re.compile(r"%(?:\(\w+\))?[sd]")
XLIFF_REVIEW_MARK = re.compile(rb' trgLang="de"| state="translated" subState="[^"]*"')

# Django is in the development environment, and its catalogues have plurals, contexts and variables.
DJANGO = Path(find_spec("django").origin).parent
CATALOGUES = [
    pytest.param(DJANGO / "conf/locale/de/LC_MESSAGES/django.po", id="django"),
    pytest.param(DJANGO / "contrib/admin/locale/de/LC_MESSAGES/django.po", id="django-admin"),
    *real_files("formats/*.po"),
]


def generated_xliff():
    units = []
    for number, pair in enumerate(toy_pairs()):
        source = f'<source><pc id="1">{pair.source}</pc> <ph id="2"/></source>'
        units.append(f'<unit id="{number}"><segment>{source}<target>{pair.target}</target></segment></unit>')
    head = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file id="1">'
    return "\n".join([head, *units, "</file></xliff>"]).encode()


def generated_subtitles():
    cues = []
    for number, pair in enumerate(toy_pairs()[:59], start=1):
        cues.append(f"{number}\r\n00:00:{number:02},000 --> 00:00:{number:02},900\r\n<i>{pair.source}</i>\r\n")
    return "\r\n".join(cues).encode()


def blank_po(content):
    """Empty every translation but the header."""
    header, entries = re.split(r"(?<=\n)\r?\n", content.decode(), maxsplit=1)
    return (header + "\n" + PO_TRANSLATION.sub(r'\g<keyword> ""', entries)).encode()


def messages_with_words(content):
    """Return a catalogue's entries, but for those of only variables and punctuation, which stay empty."""
    entries = []
    for entry in polib.pofile(content.decode()):
        has_words = any(map(str.isalpha, PO_VARIABLE.sub("", entry.msgid)))
        if has_words and not entry.obsolete:
            entries.append(entry)
    assert entries
    return entries


def without_review_marks(content):
    return PO_REVIEW_MARK.sub("", content.decode())


def blank_xliff(content):
    root = etree.fromstring(content)
    for target in list(root.iter("{*}target")):
        target.getprevious().tail = target.tail
        target.getparent().remove(target)
    return etree.tostring(root)


def inner_xml(element):
    return element.text, [etree.tostring(child) for child in element]


def check_xliff(content, tmp_path):
    blank = blank_xliff(content)
    filled = translate_content(rewriter(str), tmp_path / "blank.xlf", blank)
    sources = etree.fromstring(filled).xpath("//*[local-name()='source'][not(ancestor::*[@translate='no'])]")
    assert sources
    for source in sources:
        assert inner_xml(source.getnext()) == inner_xml(source)
    assert XLIFF_REVIEW_MARK.sub(b"", blank_xliff(filled)) == blank


def check_subtitles(content, tmp_path):
    assert translate_content(rewriter(str), tmp_path / "film.srt", content) == content


@pytest.mark.parametrize("path", CATALOGUES)
def test_a_catalogue_gets_its_sources_as_translations(path, tmp_path):
    blank = blank_po(path.read_bytes())
    filled = translate_content(rewriter(str), tmp_path / "blank.po", blank)
    for entry in messages_with_words(filled):
        if entry.msgid_plural:
            assert set(entry.msgstr_plural.values()) <= {entry.msgid, entry.msgid_plural}
        else:
            assert entry.msgstr == entry.msgid
    assert without_review_marks(blank_po(filled)) == without_review_marks(blank_po(blank))


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext's msgfmt isn't on the PATH.")
@pytest.mark.parametrize("path", CATALOGUES)
def test_a_catalogue_passes_msgfmt_however_poor_the_model(path, tmp_path):
    filled = translate_content(Translator.load(FORMAT_1), tmp_path / "blank.po", blank_po(path.read_bytes()))
    for entry in messages_with_words(filled):
        assert entry.msgstr or entry.msgstr_plural[0]
    command = ["msgfmt", "--check", "--use-fuzzy", "-"]
    msgfmt = subprocess.run(command, input=filled, cwd=tmp_path, capture_output=True)
    assert msgfmt.returncode == 0, msgfmt.stderr.decode()


def test_generated_xliff_gets_its_sources_as_targets(tmp_path):
    check_xliff(generated_xliff(), tmp_path)


@pytest.mark.parametrize("path", real_files("formats/*.xlf"))
def test_real_xliff_gets_its_sources_as_targets(path, tmp_path):
    check_xliff(path.read_bytes(), tmp_path)


def test_generated_subtitles_come_back_byte_for_byte(tmp_path):
    check_subtitles(generated_subtitles(), tmp_path)


@pytest.mark.parametrize("path", real_files("formats/*.srt"))
def test_real_subtitles_come_back_byte_for_byte(path, tmp_path):
    check_subtitles(path.read_bytes(), tmp_path)
