"""What a PO file shows the record, and how it writes what the record decides."""

from dataclasses import replace

import pytest

from dragoman.documents import extract, render
from dragoman.documents.coded_text import with_typed_translation
from dragoman.documents.document import InputFile
from dragoman.documents.segments import EarlierTranslation, FileMark, Provenance, State

HEADER = """msgid ""
msgstr ""
"Language: de\\n"
"Content-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\\n"

"""
DOGS = 'msgid "One dog"\nmsgid_plural "%d dogs"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\n'
# Release 778c690 wrote this entry.
SIGNED = """# dragoman: Needs review. Confidence 93. The model lost, added or reordered a
# placeholder or another protected span, and it was forced right. Check its
# place. The translation has a number that the source doesn't: '7'.
# dragoman: From the model (7f0b514d).
#, fuzzy, c-format
msgid "The dog eats %s."
msgstr "Modell %s 7"
"""


def extracted(entries, earlier=None):
    file = InputFile((HEADER + entries).encode(), "a.po", "po", "en", "de")
    if earlier is not None:
        file = file._replace(earlier=file._replace(content=(HEADER + earlier).encode()))
    return extract(file)


def rewritten(entries, text, index=0, **provenance):
    """Give one segment a translation, and return the file's entries."""
    document = extracted(entries)
    segment = with_typed_translation(document.segments[index], text)
    segment = replace(segment, provenance=Provenance(**provenance))
    return render(document.with_segments([segment])).decode().removeprefix(HEADER)


def test_every_form_of_every_text_has_a_segment_with_its_mark():
    entries = [
        'msgctxt "verb"\nmsgid "Open"\nmsgstr "Öffnen"\n',
        '#, fuzzy\nmsgid "Shut"\nmsgstr "Zu"\n',
        SIGNED,
        DOGS.format("Ein Hund", ""),
        'msgid "translator-credits"\nmsgstr "Ada"\n',
    ]
    document = extracted("\n".join(entries))
    assert [(segment.name, segment.earlier) for segment in document.segments] == [
        ("Open", EarlierTranslation("Öffnen", FileMark.APPROVED)),
        ("Shut", EarlierTranslation("Zu", FileMark.UNREVIEWED)),
        ("The dog eats %s.", EarlierTranslation("Modell %s 7", FileMark.OURS)),
        ("One dog", EarlierTranslation("Ein Hund", FileMark.APPROVED)),
        ("One dog", None),
    ]
    assert [segment.state for segment in document.segments] == [State.KEPT] * 4 + [State.NEW]
    assert (document.segments[0].key, document.kept_count) == ("('verb', 'Open', 0)", 1)


def test_an_edit_voids_the_checksum_of_release_778c690():
    (segment,) = extracted(SIGNED.replace("Modell", "Mensch")).segments
    assert segment.earlier.mark is FileMark.UNREVIEWED


def test_a_finished_entry_gets_no_form_that_it_lacks():
    entry = 'msgid "One dog"\nmsgid_plural "%d dogs"\nmsgstr[0]  "Hunde"\n'
    assert render(extracted(entry)).decode() == HEADER + entry


@pytest.mark.parametrize("translation", ["Modell", "Mensch"])
@pytest.mark.parametrize("place", ["# dragoman: Needs", "# dragoman: From", "#, fuzzy"])
def test_our_old_comments_go_and_nobody_elses(translation, place):
    entry = SIGNED.replace("Modell", translation).replace(place, f"# Ask Ada about the dog.\n{place}")
    assert rewritten(entry, "Neu %s").splitlines() == [
        "# Ask Ada about the dog.",
        "# dragoman: From the model.",
        "#, fuzzy, c-format",
        'msgid "The dog eats %s."',
        'msgstr "Neu %s"',
    ]


def test_a_review_note_is_one_line_and_goes_when_the_entry_is_approved():
    doubt = "Confidence 3. " + "It is long.\n" * 20
    draft = rewritten('#: a.c:1\nmsgid "Open"\nmsgstr ""\n', "Auf", doubt=doubt, origin="memory")
    note, origin, *rest = draft.splitlines()
    assert note == "# dragoman: Needs review. Confidence 3." + " It is long." * 20
    assert (origin, rest[:2]) == ("# dragoman: From the memory.", ["#: a.c:1", "#, fuzzy"])
    commented = draft.replace(origin, f"# Mine\n{origin}")
    assert rewritten(commented, "Öffnen", is_approved=True) == '# Mine\n#: a.c:1\nmsgid "Open"\nmsgstr "Öffnen"\n'


@pytest.mark.parametrize(
    ("flags", "is_approved", "is_fuzzy"),
    [("c-format", True, False), ("c-format", False, True), ("fuzzy, c-format", True, True)],
)
def test_an_entry_is_fuzzy_unless_all_its_forms_are_approved(flags, is_approved, is_fuzzy):
    entry = rewritten(f"#, {flags}\n" + DOGS.format("Ein Hund", ""), "%d Hunde", index=1, is_approved=is_approved)
    assert entry.endswith("c-format\n" + DOGS.format("Ein Hund", "%d Hunde"))
    assert ("fuzzy" in entry, "dragoman" in entry) == (is_fuzzy, is_fuzzy)


def test_a_persons_replaced_translation_stays_through_later_rewrites():
    note = "# dragoman: Earlier, “Open” was translated as “Mach\\nauf”.\n"
    first = rewritten('msgid "Open"\nmsgstr "Mach\\nauf"\n', "Offen", replaces_person=True)
    assert first.startswith(note + "# dragoman: From the model.\n#, fuzzy\n")
    assert rewritten(first, "Öffnen", is_approved=True) == note + 'msgid "Open"\nmsgstr "Öffnen"\n'


def test_orphans_stay_live_until_they_are_removed():
    earlier = 'msgctxt "verb"\nmsgid "_Open"\nmsgstr "_Auf"\n\n#, fuzzy\n' + DOGS.format("Ein Hund", "%d Hunde")
    document = extracted("", earlier)
    assert [(orphan.line, orphan.source, orphan.context, *orphan.translation[:2]) for orphan in document.orphans] == [
        (7, "_Open", "verb", "_Auf", FileMark.APPROVED),
        (12, "One dog", "", "Ein Hund", FileMark.UNREVIEWED),
        (12, "%d dogs", "", "%d Hunde", FileMark.UNREVIEWED),
    ]
    assert (document.segments, document.kept_count, render(document).decode()) == ([], 0, HEADER + earlier)

    ids = [orphan.id for orphan in document.orphans]
    without_first = render(replace(document, removed_orphans=ids[:2])).decode().removeprefix(HEADER)
    assert without_first == earlier.replace("msg", "#~ msg", 3)
    assert [orphan.id for orphan in extracted("", without_first).orphans] == ids[1:]


def test_the_translations_of_a_changed_plural_are_orphans_that_must_go():
    document = extracted(DOGS.format("", "").replace("%d dogs", "%d cats"), DOGS.format("Ein Hund", "%d Hunde"))
    assert [segment.earlier for segment in document.segments] == [None, None]
    assert [(orphan.source, orphan.must_go) for orphan in document.orphans] == [("One dog", True), ("%d dogs", True)]
    assert "“Ein Hund / %d Hunde”" in render(document).decode()


def test_a_plural_form_may_have_the_placeholders_of_either_source():
    entry = '#, c-format\nmsgid "One dog in %s"\nmsgid_plural "%d dogs in %s"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    singular, _ = extracted(entry).segments
    assert not singular.message.breaks_program("%d Hund in %s")
    assert singular.message.breaks_program("%s Hund in %d")


def test_a_translation_that_would_break_the_program_is_no_memory():
    entry = '#, c-format\nmsgid "{}"\nmsgstr "{}"\n\n'
    document = extracted(entry.format("%s has %d dogs", "%d Hunde hat %s") + entry.format("Open %s", "%s öffnen"))
    assert [approved.target for approved in document.approved] == ["%s öffnen"]
