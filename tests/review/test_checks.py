"""The checks on finished text, as plain functions."""

import pytest

from dragoman.review.checks import check_translation
from dragoman.review.checks.consistency import Occurrence, check_consistency
from dragoman.review.checks.negation_words import NEGATION_WORDS


def faults(source, translation, target="de", source_language="en"):
    warnings = check_translation(source, translation, (source_language, target))
    return {warning.kind.name: list(warning.words) for warning in warnings}


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("Pay within 60 days.", "Zahle binnen 90 Tagen.", {"NUMBER_MISSING": ["60"], "NUMBER_ADDED": ["90"]}),
        ("Add 1.5 litres.", "Gib 15 Liter dazu.", {"NUMBER_MISSING": ["1.5"], "NUMBER_ADDED": ["15"]}),
        ("It is 50 feet high.", "Es ist 25 Meter hoch.", {"NUMBER_MISSING": ["50"], "NUMBER_ADDED": ["25"]}),
        ("Call 7700055.", "Wähle 7700056.", {"NUMBER_MISSING": ["7700055"], "NUMBER_ADDED": ["7700056"]}),
        ("Wait 20 minutes.", "Warte kurz.", {"NUMBER_MISSING": ["20"]}),
        ("It is 50 feet high.", "Es ist 50 Meter hoch.", {"NUMBER_DOUBTED": ["50"]}),
        ("It costs 5 million.", "Es kostet 5.", {"NUMBER_DOUBTED": ["5"]}),
        ("Delete %s now.", "Lösche %d jetzt.", {"MATCH_SPANS": ["%s", "%d"]}),
        ("Open <b>it</b>.", "Öffne es.", {"MATCH_SPANS": ["<b>", "</b>"]}),
        ("See https://example.org/a now.", "Siehe dort nach.", {"MATCH_SPANS": ["https://example.org/a"]}),
        ("I strongly disagree with him.", "Ich stimme ihm voll zu.", {"NEGATION_LOST": ["disagree"]}),
        ("He isn’t sitting.", "Er sitzt.", {"NEGATION_LOST": ["isn't"]}),
        ("She is not unhappy.", "Sie ist unglücklich.", {"NEGATION_LOST": ["not", "unhappy"]}),
        ("Leave with a key.", "Geh ohne Schlüssel.", {"NEGATION_ADDED": ["ohne"]}),
        ("Is the tank full?", "Der Tank ist voll.", {"QUESTION_LOST": ["the tank full?"]}),
        ('He said "<b>Go?</b>"', "Er sagte „<b>Geh.</b>“", {"QUESTION_LOST": ['He said "Go?"']}),
        ("Close the lid first.", "Schließe zuerst den", {"END_LOST": ["Schließe zuerst den"]}),
    ],
)
def test_a_fault_is_found_with_the_words_to_look_at(source, translation, expected):
    assert faults(source, translation) == expected


@pytest.mark.parametrize(
    ("source", "translation", "target"),
    [
        ("Add 1,200.5 litres in 2 steps.", "Gib 1.200,5 Liter in zwei Schritten dazu.", "de"),
        ("It is 50 feet high.", "Es ist 15 Meter hoch.", "de"),
        ("It ends on 2024-03-05.", "Es endet am 05.03.2024.", "de"),
        ("Copy %s to %s.", "Nach %2$s wird %1$s kopiert.", "de"),
        ("Give a <file> to read.", "Gib eine <Datei> zum Lesen an.", "de"),
        ("file_name", "Dateiname", "de"),
        ("Use --no-color here.", "Nimm hier --no-color.", "de"),
        ("He is not happy.", "Er ist unglücklich.", "de"),
        ("It fails to start.", "Es startet nicht.", "de"),
        ("See No. 5.", "Siehe Nr. 5.", "de"),
        ("It is cold, isn't it?", "Es ist kalt, oder?", "de"),
        ("Bring pencils, notebooks etc.", "Bring Stifte, Hefte u. a", "de"),
        ("New rules.", "Neue Regeln", "de"),
        ("Stop!", "Halt.", "de"),
        ("Which one? Pick it.", "Wähle: welches?", "de"),
        ("He has only one key.", "Il n’a qu’une clé.", "fr"),
        ("Go before it rains.", "Pars avant qu’il ne pleuve.", "fr"),
        ("Stay unless it rains.", "Reste à moins qu’il ne pleuve.", "fr"),
        ("It is not valid unless you sign.", "Il n’est valide que si vous signez.", "fr"),
        ("Pay no later than May.", "Payez au plus tard en mai.", "fr"),
        ("You must not smoke.", "Il est interdit de fumer.", "fr"),
        ("He never says anything.", "Il ne dit jamais rien.", "fr"),
        ("Nobody ever came.", "No vino nunca nadie.", "es"),
        ("Is it full?", "Είναι γεμάτο;", "el"),
        ("Is it full?", "満杯ですか。", "ja"),
        ("It is not full.", "Se ei ole täynnä.", "fi"),
    ],
)
def test_a_right_translation_passes(source, translation, target):
    assert faults(source, translation, target) == {}


def test_an_expletive_ne_answers_for_no_negation():
    assert list(faults("Do not go before it rains.", "Pars avant qu’il ne pleuve.", "fr")) == ["NEGATION_LOST"]


SLEEPING = {
    "de": ("Der Hund schläft.", "Der Hund schläft nicht."),
    "en": ("The dog sleeps.", "The dog doesn't sleep."),
    "es": ("El perro duerme.", "El perro no duerme."),
    "fr": ("Le chien dort.", "Le chien ne dort pas."),
    "it": ("Il cane dorme.", "Il cane non dorme."),
    "ko": ("개가 잔다.", "개가 자지 않는다."),
    "nl": ("De hond slaapt.", "De hond slaapt niet."),
    "pt": ("O cão dorme.", "O cão não dorme."),
    "ro": ("Câinele doarme.", "Câinele nu doarme."),
    "ru": ("Собака спит.", "Собака не спит."),
}


@pytest.mark.parametrize("language", NEGATION_WORDS)
def test_each_listed_language_shows_its_negations(language):
    plain, negated = SLEEPING[language]
    german_plain, german_negated = SLEEPING["de"]
    assert list(faults(negated, german_plain, source_language=language)) == ["NEGATION_LOST"]
    assert list(faults(german_plain, negated, language, source_language="de")) == ["NEGATION_ADDED"]
    assert faults(negated, german_negated, source_language=language) == {}
    assert faults(plain, german_plain, source_language=language) == {}


def test_each_of_two_translations_is_told_of_the_other():
    warnings = check_consistency(
        [
            Occurrence("Open", "Öffnen", line=1),
            Occurrence("Open", "Offen", line=2, context="state"),
            Occurrence("Close", "Schließen", line=3),
            Occurrence("Open", "Aufmachen", line=4),
            Occurrence("Close", " Schließen", line=5),
        ]
    )
    assert {index: warning.words for index, warning in warnings.items()} == {
        0: ("line 4: Aufmachen",),
        3: ("line 1: Öffnen",),
    }
