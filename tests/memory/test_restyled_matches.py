"""A match is used for a text that differs from it only in its frame, its closing mark or its capitals."""

import pytest

from tests.scripted import best, kinds, scripted

TANK = ("The tank is full.", "Der Behälter ist randvoll.")


def remembering(*pairs, **direction):
    translator = scripted("MODEL", **direction)
    for pair in pairs:
        translator.remember(*pair)
    return translator


@pytest.mark.parametrize(
    ("pair", "language", "text", "expected"),
    [
        (TANK, "de", "The tank is full?", "Der Behälter ist randvoll?"),
        (TANK, "de", "The tank is full", "Der Behälter ist randvoll"),
        (TANK, "de", "the tank is full.", "Der Behälter ist randvoll."),
        (TANK, "de", "The Tank Is Full.", "Der Behälter ist randvoll."),
        (TANK, "de", "# The tank is full.", "# Der Behälter ist randvoll."),
        (TANK, "de", "“The tank is full!”", "„Der Behälter ist randvoll!“"),
        (("“Stop.”", "„Halt.“"), "de", "Stop.", "Halt."),
        (("“Stop.”", "„Halt.“"), "de", "“Stop!”", "„Halt!“"),
        (("Open %s now", "Öffne %s jetzt"), "de", "OPEN %s NOW", "Öffne %s jetzt"),
        (("Close the road", "Straße sperren"), "de", "CLOSE THE ROAD", "STRASSE SPERREN"),
        (("Maximum", "Max."), "de", "Maximum:", "Max.:"),
        (("Open", "Ouvrir"), "fr", "open:", "ouvrir\xa0:"),
        (("Paris is far", "Paris est loin"), "fr", "Paris is far…", "Paris est loin…"),
        (("It is full.", "Está lleno."), "es", "It is full?", "¿Está lleno?"),
        (("It is full?", "¿Está lleno?"), "es", "It is full.", "Está lleno."),
        (("It is full.", "満杯です。"), "ja", "It is full!", "満杯です！"),
    ],
)
def test_the_match_takes_the_texts_style_and_is_marked(pair, language, text, expected):
    translation = best(remembering(pair, target=language), text)
    assert (translation.text, translation.origin, kinds(translation)) == (expected, "memory", ["MATCH_DIFFERS"])


def test_numbers_are_replaced_as_well():
    translator = remembering(("Wait 20 days.", "Warte 20 Tage."))
    assert best(translator, "(2) Wait 30 days!").text == "(2) Warte 30 Tage!"


def test_a_match_in_capitals_only_guides_since_its_nouns_are_unknown():
    assert best(remembering(("THE TANK IS FULL", "DER TANK IST VOLL")), "The tank is full").origin != "memory"


def test_a_match_in_the_same_style_wins_over_a_newer_one_in_another():
    translator = remembering(("Page 20", "Seite 20"), ("Page 20:", "Blatt 20:"), ("Open", "Offen"), ("open", "auf"))
    assert [best(translator, text).text for text in ("Page 30", "Open")] == ["Seite 30", "Offen"]


def test_a_translation_that_is_only_a_mark_is_not_restyled():
    assert best(remembering(("More…", "…")), "more").origin != "memory"
