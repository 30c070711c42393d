"""What was approved comes back. The model here writes MODEL, so that nothing of its own can pass for a match."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError
from dragoman.translation.source_text import SourceText
from tests.marked_texts import any_texts
from tests.scripted import best, kinds, scripted, with_memory


def remembering(*pairs, **direction):
    translator = scripted("MODEL", **direction)
    for pair in pairs:
        translator.remember(*pair)
    return translator


def tmx(*units):
    tus = "".join(
        f'<tu {attributes}><tuv xml:lang="en"><seg>{en}</seg></tuv><tuv xml:lang="de"><seg>{de}</seg></tuv></tu>'
        for attributes, en, de in units
    )
    return f'<tmx version="1.4"><header/><body>{tus}</body></tmx>'


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("Save", "Speichern  …\u00a0!"),
        ("WARNING", "Achtung"),
        ("One. Two. Three.", "Eins, zwei und drei."),
        ("Press <b>Save</b> now.", "Jetzt <b>Speichern</b> drücken."),
        ("%s of %d", "%2$d von %1$s"),
        ("%s: %d", "%s : %d"),
        ("Pay 3 dollars 🐶", "🐶 Zahle drei Dollar"),
        ("Line one\nLine two", "Zeile eins\n\nZeile zwei"),
        ("Use X1 here", "Nimm X1"),
    ],
)
def test_an_equal_text_comes_back_to_the_letter_and_needs_no_review(source, target):
    translator = remembering((source, target))
    found = best(translator, f" {source}\t")
    assert (found.text, found.origin, found.confidence, found.review) == (f" {target}\t", "memory", 100, False)
    assert (found.match.source, found.match.target, found.match.similarity) == (source, target, 100)
    assert translator.backend.read == []


@given(any_texts, st.text(min_size=1).filter(str.strip))
def test_any_pair_comes_back(source, target):
    if source.strip() and "\0" not in source + target and "m" not in target:
        assert best(remembering((source, target)), source.strip()).text == target.strip()


def test_sentences_are_matched_one_by_one_with_their_tags():
    translator = remembering(("<b>Save</b> it first.", "Zuerst <b>speichern</b>."), ("Go home.", "Geh heim!"))
    text = "<p><i>Save</i> it first. Birds sing all day. <u>Go home.</u></p>"
    found = best(translator, text)
    assert found.text == "<p>Zuerst <i>speichern</i>. MODEL <u>Geh heim!</u></p>"
    assert [each.origin for each in found.sentences] == ["memory", "model", "memory"]
    assert [each.review for each in found.sentences[::2]] == [False, False]
    assert text[slice(*found.sentences[0].source)] == "<i>Save</i> it first."
    assert found.origin == "guided"


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("Wait 30 days.", "Warte 30 Tage.", "Wait 60 days.", "Warte 60 Tage."),
        ("From 2 to 5.", "Bis 5, ab 2.", "From 5 to 7.", "Bis 7, ab 5."),
        ("It costs $1,500.50.", "Es kostet 1.500,50 $.", "It costs $2,750,000.25.", "Es kostet 2.750.000,25 $."),
        ("It weighs 3 kg.", "Es wiegt 3 kg.", "It weighs 2.5 kg.", "Es wiegt 2,5 kg."),
        ("See section 3.1.", "Siehe Abschnitt 3.1.", "See section 4.2.", "Siehe Abschnitt 4.2."),
        ("{a} sent {b}.", "{b} kam von {a}.", "{who} sent {what}.", "{what} kam von {who}."),
        ("Mail a@b.org now.", "Schreib an a@b.org.", "Mail c@d.org now.", "Schreib an c@d.org."),
        ("Add 2 and 2.", "Addiere 2 und 2.", "Add 3 and 3.", "Addiere 3 und 3."),
    ],
)
def test_numbers_and_placeholders_are_replaced_and_marked(source, target, text, expected):
    found = best(remembering((source, target)), text)
    assert (found.text, found.origin, found.review, kinds(found)) == (expected, "memory", True, ["MATCH_REPLACED"])
    assert found.match.similarity < 100


@pytest.mark.parametrize(
    ("source", "target", "text", "language"),
    [
        ("Add 2 to 2.", "Zu 2 kommt 2.", "Add 3 to 4.", "de"),
        ("Come at 3 pm.", "Komm um 15 Uhr.", "Come at 4 pm.", "de"),
        ("Wait 30 days.", "Attendez trente (30) jours.", "Wait 60 days.", "fr"),
        ("On May 1.", "Le 1er mai.", "On May 2.", "fr"),
        ("Found 2 files.", "Найдено 2 файла.", "Found 5 files.", "ru"),
        ("Found 2 files.", "2 Dateien, 2 Ordner.", "Found 5 files.", "de"),
        ("Found 2 files.", "2 Dateien gefunden.", "Found %d files.", "de"),
        ("Copy %s:%d now.", "Kopiere %s:%d.", "Copy %s/%d now.", "de"),
        ("Delete <file> now.", "Lösche <file>.", "Delete now.", "de"),
    ],
)
def test_what_is_ambiguous_goes_to_the_model(source, target, text, language):
    translator = scripted("MODEL", target=language)
    translator.remember(source, target)
    assert best(translator, text).origin != "memory"


@pytest.mark.parametrize(
    ("source", "target", "text", "expected", "warnings"),
    [
        ("Open the door.", "Öffne die Tür.", "<b>Open</b> the door.", "<b>Öffne</b> die Tür.", ["MATCH_TAGS"]),
        ("Open the <b>door</b>.", "Öffne die <b>Tür</b>.", "Open the door.", "Öffne die Tür.", []),
        ("Delete %s now.", "Jetzt löschen.", "Delete %s now.", "Jetzt löschen.", ["MATCH_SPANS"]),
        ("It's late.", "Es ist spät.", "It’s late.", "Es ist spät.", ["MATCH_DIFFERS"]),
        ("Well done 👍", "Gut 👍", "Well done 👎", "Gut 👎", ["MATCH_DIFFERS"]),
        ("It is late. We go home.", "Es ist spät. Wir gehen.", "We go home.", "Wir gehen.", ["MATCH_PART"]),
        (
            '<a href="1">Ann</a> sees <a href="2">Bo</a>.',
            '<a href="2">Bo</a> wird von <a href="1">Ann</a> gesehen.',
            "<m0>Ann</m0> sees <m2>Bo</m2>.",
            "<m2>Bo</m2> wird von <m0>Ann</m0> gesehen.",
            [],
        ),
    ],
)
def test_a_match_says_why_it_needs_review(source, target, text, expected, warnings):
    found = best(remembering((source, target)), text)
    assert (found.text, kinds(found), found.review) == (expected, warnings, bool(warnings))


def test_an_approved_translation_outranks_the_glossary_but_is_marked():
    found = best(remembering(("The dog barks.", "Der Hund bellt.")), "The dog barks.", glossary={"dog": "Dackel"})
    assert (found.text, kinds(found)) == ("Der Hund bellt.", ["TERM_MISSING"])


def test_a_prefix_that_it_lacks_sets_a_match_aside_and_samples_repeat_it():
    translator = remembering(("The dog barks.", "Der Hund bellt."))
    assert [best(translator, "The dog barks.", prefix=start).origin for start in ("Der", "Ein")] == ["memory", "guided"]
    (samples,) = translator.n_best(["The dog barks. Birds sing."], 3, sample=True)
    assert [each.text for each in samples] == ["Der Hund bellt. MODEL"] * 3


def test_the_newest_entry_wins_by_date_and_else_by_order_and_a_later_memory_over_all(tmp_path):
    dated, plain = tmp_path / "a.tmx", tmp_path / "b.tsv"
    new, old = 'creationdate="20010101T000000Z" changedate="20240101T000000Z"', 'creationdate="20200101T000000Z"'
    dated.write_text(tmx((new, "Open", "Neu"), (old, "Open", "Alt"), ('creationid="MT!"', "Close", "Maschine")))
    plain.write_text("en\tde\nOpen\tErst\nOpen\tDann\nOpen\tErst\nSave\tSichern\nSave\tSichern\n")
    for corpora, expected in (([dated], "Neu"), ([dated, plain], "Erst"), ([plain, dated], "Neu")):
        found = best(with_memory(scripted("MODEL"), *corpora), "Open")
        assert (found.text, kinds(found), found.match.file) == (expected, ["MATCH_RIVALS"], str(corpora[-1]))
    translator = with_memory(scripted("MODEL"), dated, plain)
    assert (best(translator, "Close").text, best(translator, "Save").review) == ("MODEL", False)
    for correction in ("Auf", "Öffnen"):
        translator.remember("Open", correction)
        assert (best(translator, "Open").text, best(translator, "Open").review) == (correction, False)


def test_an_equal_text_wins_over_a_later_one_with_other_numbers(tmp_path):
    (tmp_path / "a.tsv").write_text("en\tde\nWait 7 days.\tWarte eine Woche.\n")
    translator = with_memory(scripted("MODEL"), tmp_path / "a.tsv")
    translator.remember("Wait 5 days.", "Warte 5 Tage.")
    assert translator.translate(["Wait 7 days.", "Wait 9 days."]) == ["Warte eine Woche.", "Warte 9 Tage."]


def test_a_corrected_sentence_shows_through_an_approved_paragraph(tmp_path):
    (tmp_path / "a.tsv").write_text("en\tde\nIt is late. We go home.\tEs ist spät. Wir gehen.\n")
    translator = with_memory(scripted("MODEL"), tmp_path / "a.tsv")
    translator.remember("We go home.", "Wir gehen heim.")
    assert translator.translate("It is late. We go home.") == "Es ist spät. Wir gehen heim."


def test_context_chooses_and_fuzzy_entries_are_never_approved(tmp_path, caplog):
    entries = [("verb", "Open", "Öffnen"), ("state", "Open", "Offen")]
    text = "".join(f'msgctxt "{context}"\nmsgid "{en}"\nmsgstr "{de}"\n\n' for context, en, de in entries)
    (tmp_path / "de.po").write_text(f'{text}#, fuzzy\nmsgid "Close"\nmsgstr "Zu"\n')
    translator = with_memory(scripted("MODEL"), tmp_path / "de.po")
    found = [best(translator, SourceText("Open", context)) for context in ("verb", "state", "menu", "")]
    assert [(each.text, each.review) for each in found] == [("Öffnen", 0), ("Offen", 0), ("Offen", 1), ("Offen", 1)]
    assert best(translator, "Close").text == "MODEL"
    assert "1 fuzzy" in caplog.text


def test_the_codes_of_a_tmx_stand_for_a_texts_own_tags(tmp_path):
    source = 'Press <bpt i="1" x="1">{\\b </bpt>Save<ept i="1">}</ept> for <ph x="2">{0}</ph>.'
    target = 'Für <ph x="2">{0}</ph> <bpt i="7" x="1">{\\b </bpt>Sichern<ept i="7">}</ept> <hi>drücken</hi>.'
    (tmp_path / "a.tmx").write_text(tmx(("", source, target)))
    translator = with_memory(scripted("MODEL"), tmp_path / "a.tmx")
    found = [best(translator, text) for text in ("Press <b>Save</b> for {0}.", "Press Save for {0}.")]
    assert [each.text for each in found] == ["Für {0} <b>Sichern</b> drücken.", "Für {0} Sichern drücken."]
    assert not any(each.review for each in found)


def test_a_correction_holds_from_the_next_call_in_any_thread():
    translator = scripted("MODEL")

    def correct(number):
        source = f"Word {'abcdefghij'[number % 10] * (1 + number // 10)}"
        translator.remember(source, f"Wort {number}")
        return translator.translate(source)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(correct, range(100))) == [f"Wort {number}" for number in range(100)]


@pytest.mark.parametrize("pair", [("", "a"), ("a", " "), ("a", "b" * 100_001), ("a", "\ud800")], ids=range(4))
def test_an_impossible_correction_is_refused(pair):
    with pytest.raises(DragomanError, match="correction"):
        scripted().remember(*pair)


@pytest.mark.parametrize(
    "sentence", ["¿Really 한국어?", "Bad!", "The dog" + " and the cat" * 60 + " sleep."], ids=range(3)
)
def test_a_sentence_is_found_even_if_the_model_could_not_read_it_whole(sentence):
    assert remembering((sentence, "Richtig.")).translate(f"Birds sing! {sentence} Go.").count(" Richtig. ") == 1


def test_a_later_correction_of_a_sentence_shows_through_one_of_its_paragraph():
    translator = remembering(("Open it. Shut it.", "Öffne es. Schließe es."), ("Shut it.", "Mach zu."))
    assert translator.translate("Open it. Shut it.") == "Öffne es. Mach zu."
    translator.remember("Open it. Shut it.", "Auf und zu.")
    assert translator.translate("Open it. Shut it.") == "Auf und zu."


def test_a_pair_of_markers_around_a_hyphen_is_no_footnote():
    pair = "Use <m0>home</m0> cinema <m2>now</m2>.", "Nutze <m2>jetzt</m2> das Heim<m0>-</m0>Kino."
    assert remembering(pair).translate(pair[0]) == pair[1]
