"""What an XLIFF file says of the translations that it has, and what we write in their place."""

import re

import pytest
from lxml import etree

from dragoman.documents.coded_text import CodedText
from dragoman.documents.segments import EarlierTranslation, FileMark
from tests.documents.xliff_files import capitals, marked, marks, read, texts_of, translations, unit, write, xliff

DIVIDED = '<trans-unit id="1"><source>Cold. Shut it.</source><seg-source>{}</seg-source>{}</trans-unit>'
SENTENCES = marked("Cold.", "Shut it.")
TRADOS_STATES = '<sdl:seg-defs><sdl:seg id="1"/><sdl:seg id="2"/></sdl:seg-defs>'
TWO_SEGMENTS = "<segment><source>Cold.</source></segment><segment><source>Shut it.</source></segment>"
HALF_DONE = xliff(DIVIDED.format(SENTENCES, f'<target state="translated">{marked("Kalt.", "")}</target>'))
BLANK_FILES = {
    "1": xliff(unit(1, '<g id="1">Go</g><x id="2"/> <bx id="3"/>on<ex id="3"/>'), unit(2, " Name: ")),
    "2": xliff(unit(1, '<pc id="1"><ph id="2"/> go</pc>', version=2), version=2),
    "wrapped": xliff(unit(1, "\n  Go on,\n  and on.\n ")),
    "two segments": xliff(f'<unit id="1">{TWO_SEGMENTS}</unit>', version=2),
    "divided": xliff(DIVIDED.format(SENTENCES, "")),
    "an empty sentence": xliff(DIVIDED.format(marked("Cold. Shut it.", ""), "")),
    "trados": xliff(DIVIDED.format(SENTENCES, TRADOS_STATES)),
}
each_blank_file = pytest.mark.parametrize("blank", BLANK_FILES.values(), ids=BLANK_FILES)

# Release 778c690 wrote the checksum.
OLD_FILL = (
    '<trans-unit xmlns:dragoman="urn:dragoman:xliff:1" id="1" dragoman:filled="86d92508+memory">'
    '<source>Open it.</source><target state="needs-review-translation">Mach auf.</target></trans-unit>'
)


def indented(content):
    root = etree.fromstring(content)
    etree.indent(root)
    return etree.tostring(root, encoding="unicode")


def keys(document):
    return [segment.key for segment in document.segments]


def test_every_unlocked_slot_has_a_segment_with_its_name_and_mark():
    named = unit(1, "Open", "Öffnen").replace('id="1"', 'id="1" resname="menu.open"')
    locked = unit(4, "Fixed", "Fest").replace('id="4"', 'id="4" translate="no"')
    document = read(xliff(named, unit(2, "Shut", "Zu", "needs-review-l10n"), unit(3, "Go"), locked, unit(5, "")))
    assert [segment.name for segment in document.segments] == ["menu.open", "2", "3"]
    assert translations(document) == ["Öffnen", "Zu", None]
    assert marks(document) == [FileMark.APPROVED, FileMark.UNREVIEWED, None]
    assert document.kept_count == 1
    assert keys(document)[0] == "('app', '1', 0, 'Open')"


def test_a_translation_into_another_language_is_not_approved():
    assert marks(read(xliff(unit(1, "Open", "Ouvrir")).replace('"de"', '"fr"'))) == [FileMark.UNREVIEWED]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ('<g id="1">A</g> <g id="2">B</g>', '<g id="2">b</g> <g id="1">a</g>', "<m2>b</m2> <m0>a</m0>"),
        ('<x id="1"/> of <x id="2"/>', '<x id="2"/>の<x id="1"/>', "{m1}の{m0}"),
        ('<g id="1">A</g> B', '<mrk mtype="x-comment">a</mrk> b', "a b"),
        ('{n, plural, other {<x id="n"/> B}}', '{n, plural, one {<x id="n"/>} other {<x id="n"/>}}', None),
    ],
    ids=["reordered", "touching a word", "annotated", "repeated"],
)
def test_a_code_of_a_target_finds_its_own_marker(source, target, expected):
    expected = expected or target.replace('<x id="n"/>', "{m0}")
    assert translations(read(xliff(unit(1, source, target)))) == [expected]


@each_blank_file
def test_a_fill_reads_back_as_the_translator_wrote_it_and_a_second_run_changes_nothing(blank):
    document = read(blank)
    expected = [capitals(CodedText(segment).text) for segment in document.segments]
    filled = write(document)
    assert "urn:dragoman" not in filled
    assert "mtc" not in filled
    for again in (read(blank, filled), read(filled), read(filled, filled)):
        assert translations(again) == expected
        assert keys(again) == keys(document)
        assert set(marks(again)) == {FileMark.UNREVIEWED}
        assert write(again) == filled
    saved = indented(filled).replace("<file ", "<file  date='2020-01-01T00:00:00Z' ")
    assert translations(read(blank, saved)) == expected


def test_a_file_that_a_tool_has_saved_again_stays_byte_for_byte():
    blank = xliff(unit(1, "Open it,\n  and go."))
    saved = indented(write(read(blank))).replace("<file ", "<file  tool='x' ").replace("it,\n  and", "it, and")
    assert write(read(blank, saved)) == saved


@pytest.mark.parametrize("sentences", [["Cold. Shut it."], ["Cold.", 'Shut <g id="1">it.</g>']])
def test_a_translation_is_the_same_without_its_sentence_marks(sentences):
    blank = xliff(DIVIDED.format(marked(*sentences), "")).replace("Shut it.</source>", sentences[-1] + "</source>")
    filled = write(read(blank))
    before, target = filled.split("<target")
    undivided = before + "<target" + re.sub("</?mrk[^>]*>", "", target)
    assert translations(read(blank, undivided)) == translations(read(blank, filled))


def test_a_translation_is_the_same_when_a_tool_has_added_sentence_marks():
    blank = xliff(unit(1, "Cold. Shut it."))
    divided = xliff(DIVIDED.format(SENTENCES, f"<target>{marked('Kalt.', 'Mach zu.')}</target>"))
    document = read(blank, divided)
    assert translations(document) == ["Kalt. Mach zu."]
    assert CodedText(document.segments[0]).text == "Cold. Shut it."
    assert write(document) == divided


def test_a_unit_with_a_gap_keeps_its_slots_when_the_gap_is_filled():
    document = read(HALF_DONE)
    assert marks(document) == [FileMark.APPROVED, None]
    filled = read(write(document))
    assert keys(filled) == keys(document)
    assert translations(filled) == ["Kalt.", "SHUT IT."]
    assert FileMark.APPROVED not in marks(filled)
    assert marks(read(write(document, is_approved=True))) == [FileMark.APPROVED] * 2
    assert FileMark.APPROVED not in marks(read(write(filled, filled.segments[:1], is_approved=True)))


def test_a_unit_keeps_its_one_slot_when_a_fill_leaves_a_sentence_empty():
    document = read(BLANK_FILES["divided"])
    assert keys(read(write(document, change=lambda text: "<m0>Kalt, zu.</m0> <m2></m2>"))) == keys(document)


def test_a_trados_unit_with_an_undivided_target_becomes_a_draft_when_it_is_filled():
    states = TRADOS_STATES.replace('"/>', '" conf="Translated"/>')
    document = read(xliff(DIVIDED.format(SENTENCES, "<target>Kalt. Zu.</target>" + states)))
    filled = write(document, document.segments)
    assert keys(read(filled)) == keys(document)
    assert "Translated" not in filled


@each_blank_file
def test_an_approved_fill_is_confirmed_and_has_none_of_our_notes(blank):
    draft = write(read(blank), origin="memory", similarity=90, doubt="A doubt.")
    document = read(blank, draft)
    approved = write(document, document.segments, origin="memory", doubt="A doubt.", is_approved=True)
    assert set(marks(read(blank, approved))) == {FileMark.APPROVED}
    assert not re.search("dragoman|mtc|note|alt-trans", approved, re.IGNORECASE)


@pytest.mark.parametrize("name", ["two segments", "trados"])
def test_a_slot_that_is_written_again_loses_only_its_own_review_note(name):
    document = read(write(read(BLANK_FILES[name]), origin="guided", doubt="First."))
    notes = texts_of(write(document, document.segments[1:], doubt="Second."), "note")
    assert notes == ["dragoman: Needs review. Segment 1: First.", "dragoman: Needs review. Segment 2: Second."]


def test_what_others_have_added_stays_when_a_slot_is_written_again():
    others = (
        '<note from="Ann">dragoman: Needs review. Why?</note><alt-trans origin="tm"><target>Auf</target></alt-trans>'
    )
    draft = write(read(xliff(unit(1, "Open"))), origin="memory", doubt="A doubt.")
    document = read(draft.replace("</trans-unit>", others + "</trans-unit>"))
    again = write(document, document.segments, change=lambda text: "Offen", replaces_person=True)
    assert texts_of(again, "target") == ["Offen", "Auf"]
    assert texts_of(again, "note") == [
        "dragoman: Needs review. Why?",
        "dragoman: Earlier, “Open” was translated as “OPEN”.",
    ]


def test_a_checksum_of_release_778c690_is_honoured_and_goes_with_its_fill():
    blank = xliff(unit(7, "Open it."))
    document = read(blank, xliff(OLD_FILL))
    assert document.segments[0].earlier == EarlierTranslation("Mach auf.", FileMark.OURS, has_approved=True)
    assert marks(read(write(document))) == [FileMark.OURS]
    assert "dragoman" not in write(document, document.segments)
    assert marks(read(blank, xliff(OLD_FILL.replace("Mach", "Mache")))) == [FileMark.UNREVIEWED]
    assert marks(read(blank, xliff(OLD_FILL.replace("review-translation", "l10n")))) == [FileMark.UNREVIEWED]
