"""The plurals of terms, and the determiners before them."""

import pytest

from dragoman.text.determiners import determiner_choices
from dragoman.text.edits import EditedText
from dragoman.text.noun_plurals import plural_forms


@pytest.mark.parametrize(
    ("language", "term", "plural"),
    [
        ("fr", "titulaire de permis", "titulaires de permis"),
        ("fr-CA", "personne morale", "personnes morales"),
        ("fr", "journal", "journaux"),
        ("fr", "matériau", "matériaux"),
        ("fr", "landau", "landaus"),
        ("fr", "avis", "avis"),
        ("de", "Mannschaft", "Mannschaften"),
        ("de", "Einspruch", "Einsprüche"),
        ("de", "Haus", "Häuser"),
        ("de", "Mantel", "Mäntel"),
        ("de", "PDF", "PDF"),
        ("es", "dirección de correo", "direcciones de correo"),
        ("en", "spare battery", "spare batteries"),
        ("ko", "파일", "파일"),
    ],
)
def test_the_plural_is_among_the_guesses(language, term, plural):
    assert plural in plural_forms(term, language)


@pytest.mark.parametrize(
    ("before", "noun", "expected"),
    [
        ("par la ", "Conseil", ["par le Conseil", "par la Conseil"]),
        ("Le ", "arrêté", ["L'arrêté"]),
        ("l’avis de l’", "Conseil", ["l’avis du Conseil", "l’avis de la Conseil"]),
        ("le ", "hangar", ["le hangar", "la hangar", "l'hangar"]),
        ("une belle ", "zone", []),
    ],
)
def test_a_determiner_may_change_its_gender_and_is_elided_as_it_must_be(before, noun, expected):
    text = before + noun
    assert [EditedText(text, [edit]).text for edit in determiner_choices(text, len(before), "fr")] == expected
