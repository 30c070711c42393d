import re
from dataclasses import replace

import pytest
from lxml import etree

from dragoman.data.locate import locate
from dragoman.documents import extract, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import InputFile
from dragoman.documents.segments import Provenance

ONE = """<?xml version='1.0' encoding='UTF-8'?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
  <file source-language="en" target-language="de"><body><!-- keep -->
    <trans-unit id="1">
      <source>Go <g id="1">the <x id="2"/> way</g> <bpt id="3">&lt;b&gt;</bpt>now<ept id="3">&lt;/b&gt;</ept></source>{}
      <note>keep</note>
    </trans-unit>
    <trans-unit id="2"><source>Rain</source><target state="needs-review-l10n">keep</target></trans-unit>
    <trans-unit id="3"><source>Tea &amp; <mrk mtype="protected">keep</mrk></source>{}</trans-unit>
    <group translate="no"><trans-unit id="4"><source>keep</source></trans-unit></group>
  </body></file>
</xliff>
"""
TWO = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"{}><file id="f"><unit id="1">
<segment{}><source><sc id="1"/>One <pc id="2">two<ec startRef="1"/> three</pc>
    four <ph id="3"/></source>{}</segment></unit></file></xliff>"""
REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


@pytest.mark.parametrize("blank", ["", "<target/>", '<target state="new">Tea &amp; keep</target>'])
def test_version_1_gets_targets_marked_for_review(through, blank):
    first = 'GO <g id="1">THE <x id="2"/> WAY</g> <bpt id="3">&lt;b&gt;</bpt>NOW<ept id="3">&lt;/b&gt;</ept>'
    second = 'TEA &amp; <mrk mtype="protected">keep</mrk>'
    expected = ONE.format(f"\n      <target {REVIEW}>{first}</target>", f"<target {REVIEW}>{second}</target>")
    assert through("xliff", ONE.format("", blank)) == expected
    assert through("xliff", ONE.format("", blank).replace("UTF-8", "UTF-16").encode("utf-16")) == expected


def test_version_2_keeps_codes_that_overlap(through):
    target = '<target><sc id="1"/>ONE <pc id="2">TWO<ec startRef="1"/> THREE</pc> FOUR <ph id="3"/></target>'
    states = ' state="translated" subState="dragoman:needs-review"'
    assert through("xliff", TWO.format("", "", "")) == TWO.format(' trgLang="de"', states, target)


@pytest.mark.parametrize("blank", [ONE.format("", ""), TWO.format("", "", "")], ids=["1", "2"])
def test_an_identity_translator_copies_sources_and_its_output_is_never_trained_on(through, blank, tmp_path):
    done = through("xliff", blank, str)
    filled = re.findall(r"<source>((?:(?!</source>).)*)</source>\s*<target[^>]*>(.*?)</target>", done, re.DOTALL)
    assert [source for source, target in filled if source != target] == ["Rain"] * ("Rain" in blank)
    (tmp_path / "a.xlf").write_text(done)
    contents = locate(tmp_path / "a.xlf", "en", "de")[0].contents()
    assert (contents.pairs, contents.skipped["fuzzy"]) == ([], len(filled))


SDL = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="urn:sdl">
<file source-language="en" target-language="de"><body><trans-unit id="1"><source>-</source>
<seg-source><g id="1">{}</g></seg-source>{}<sdl:seg-defs><sdl:seg id="1"{}/><sdl:seg id="2"/>
<sdl:seg id="3" locked="true"/></sdl:seg-defs></trans-unit></body></file></xliff>"""


def marked(*texts):
    return " ".join(f'<mrk mtype="seg" mid="{number}">{text}</mrk>' for number, text in enumerate(texts, start=1))


@pytest.mark.parametrize(
    ("target", "state", "expected"),
    [
        (f'<target><g id="1">{marked("Kalt.", "", "")}</g></target>', ' conf="Translated"', ["Kalt.", "SHUT.", None]),
        (f'<target><g id="1">{marked("Cold.", "Shut.", "Go.")}</g></target>', "", ["COLD.", "SHUT.", "Go."]),
        ("", "", ["COLD.", "SHUT.", None]),
    ],
    ids=["partial", "copied", "blank"],
)
def test_sdlxliff_is_filled_sentence_by_sentence_and_locked_ones_stay(through, target, state, expected):
    done = through("xliff", SDL.format(marked("Cold.", "Shut.", "Go."), target, state))
    root = etree.fromstring(done)
    assert [each.text for each in root.iterfind(".//{*}target/{*}g/{*}mrk")] == expected
    assert [each.get("conf") for each in root.iter("{*}seg")] == ["Translated" if state else "Draft", "Draft", None]
    assert (through("xliff", done), through.seen) == (done, [])


def test_angulars_placeholders_are_a_pair(through):
    source = '<source>You <x id="START_LINK"/>can<x id="CLOSE_LINK"/> go</source>'
    through("xliff", f'<xliff><file><trans-unit id="1">{source}</trans-unit></file></xliff>')
    assert through.seen == ["You <m0>can</m0> go"]


@pytest.mark.parametrize(
    "content",
    [ONE.format("", ""), TWO.format("", "", ""), SDL.format(marked("Cold.", "Shut.", "Go."), "", "")],
    ids=["1", "2", "sdl"],
)
def test_a_render_leaves_no_notes_states_or_matches_in_the_document(content):
    file = InputFile(content.encode(), "a.xlf", "xliff", "en", "de")
    document = extract(file)
    provenance = Provenance("memory", similarity=90, doubt="A doubt.", has_approved=True)
    segments = [CodedText(segment).with_translation(CodedText(segment).text + "!") for segment in document.segments]
    translated = document.with_segments(replace(segment, provenance=provenance) for segment in segments)
    assert b"A doubt." in render(translated)
    assert render(document) == render(extract(file))
    assert etree.tostring(document.skeleton.root) == etree.tostring(etree.fromstring(file.content))


def test_what_stands_around_the_root_stays(through):
    before = '<!--first--><!DOCTYPE xliff SYSTEM "xliff.dtd">\n<?tool a?>'
    result = through("xliff", before + TWO.format("", "", "") + "<!--last-->")
    assert result.startswith(before)
    assert result.endswith("<!--last-->")
