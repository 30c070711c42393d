"""Terms, blanks, cells and long lines, through every stage."""

import pytest

from dragoman.protect.glossary import Glossary
from dragoman.protect.term_finder import find_occurrences
from tests.scripted import best, kinds, scripted

TERMS = {"charging pad": "Ladefläche", "store": "Shop", "battery": "Akku", "Desk Lamp": "Desk Lamp", "new": "neu"}


@pytest.mark.parametrize(
    ("language", "terms", "text", "found"),
    [
        ("en", TERMS, "Charging pads, batteries and Desk Lamps", ["Charging pads", "batteries", "Desk Lamps"]),
        ("en", TERMS, "TWO DESK LAMPS", ["DESK LAMPS"]),
        ("en", TERMS, "It is stored with desk lamps, says the news", []),
        ("en", TERMS, "You can store it in the store", ["store"]),
        ("en", TERMS | {"it": "IT", "gate": "Tor"}, "Its owner, Bill Gates, says: please store this", []),
        ("de", {"rotes Haus": "red house"}, "in den roten Häusern", ["roten Häusern"]),
        ("fr", {"cheval": "horse"}, "les chevaux et la chevalerie", ["chevaux"]),
        ("ru", {"файл": "file"}, "нет файлов", ["файлов"]),
    ],
)
def test_a_term_matches_its_regular_inflections(language, terms, text, found):
    assert [text[start:end] for start, end, _ in Glossary(terms, language).find(text)] == found


def test_a_plural_that_is_listed_wins():
    assert Glossary({"cart": "Wagen", "carts": "Fuhrpark"}, "en").find("carts")[0].translation == "Fuhrpark"


def test_an_inflected_translation_counts_as_present_but_another_word_does_not():
    found = best(scripted("Zwei Ladeflächen sind dabei."), "Two charging pads are included.", glossary=TERMS)
    assert (found.text, found.warnings) == ("Zwei Ladeflächen sind dabei.", ())
    assert not list(find_occurrences("Leuchte", "Die Sterne leuchten, Beleuchtung", "de"))


def test_a_forced_term_is_marked_and_named():
    found = best(scripted("Sie können es trocken aufbewahren."), "Store it in a dry place.", glossary=TERMS)
    assert found.review
    assert "the glossary's 'Shop'" in found.warnings[0]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Name: ____________ Date: ____________", ["Name", "Date"]),
        ("Name\tAge\t\tCity", ["Name", "Age", "City"]),
        ("Chapter one . . . . . . 12", ["Chapter one"]),
        ("==== Notes ====", ["Notes"]),
        ("The ________ sleeps.", ["The X1 sleeps."]),
        ("The dog --- a cat --- sings", ["The dog a cat sings"]),
        ("Wait... what", ["Wait... what"]),
    ],
)
def test_rules_and_tabs_stay_as_they_are_and_never_reach_the_model(text, read):
    translator = scripted()
    assert (best(translator, text).text, translator.backend.read) == (text, read)


def test_a_sentence_of_many_placeholders_is_searched_once():
    translator, text = scripted("Der X1 Hund X1"), " a ".join(f"{{{number}}}" for number in range(12))
    found = best(translator, text)
    assert all(found.text.count(f"{{{number}}}") == 1 for number in range(12))
    assert "SPAN_FORCED" in kinds(found)
    assert max(translator.backend.beams) == translator.manifest.decoding.beam


def test_numbers_that_are_put_in_side_by_side_do_not_read_as_one():
    assert "18, 110" in best(scripted("Der Hund."), "The dog sings at 18 or 110").text
