"""Guidance that breaks a sentence is given up, and a match is offered where the model is lost."""

from dataclasses import replace

import pytest

from dragoman import Translator
from dragoman.formats.pairs import Entry
from dragoman.inference.requests import Hypothesis
from dragoman.memory.memory import NearMatch
from dragoman.results import Match
from dragoman.storage.calibration import Calibration
from dragoman.text.plurals import TargetForm
from dragoman.translation.familiarity import familiar_hashes
from dragoman.translation.match_parts import divide_matches
from dragoman.translation.sentence import Sentence
from dragoman.translation.source_text import SourceText
from tests.scripted import TOY, Scripted, best, kinds, scripted

TARGET = TOY.vocabularies.target
APPROVED = ("The dog sings in the garden.", "Der Köter singt im Garten.")
TEXT = "The dog plays in the garden."
UNGUIDED = "Der Hund spielt im Garten."
POLICE = ("Police arrested three people.", "Die Polizei nahm drei Personen fest.")


class Guided(Scripted):
    """It writes `translation` when it is guided, and finds only a verb straight after "Der" unlikely."""

    def translate(self, requests, config):
        guided = Hypothesis(TARGET.encode(self.translation), -0.1, False)
        unguided = Hypothesis(TARGET.encode(UNGUIDED), self.score, False)
        return [[guided if request.examples else unguided] for request in requests]

    def log_probabilities(self, pairs):
        scores = []
        for _, target in pairs:
            starts = [TARGET.decode(target[: length + 1]) for length in range(len(target) - 1)]
            scores.append([-9.0 if start == "Der spielt" else -0.1 for start in starts] + [0.0])
        return scores


@pytest.mark.parametrize(
    ("guided", "unguided_score", "expected"),
    [
        ("Der Köter spielt im Garten.", -0.1, ("Der Köter spielt im Garten.", [])),
        ("Der spielt im Garten.", -0.1, (UNGUIDED, [])),
        ("Der spielt im Garten.", -30, ("Der spielt im Garten.", ["GUIDED_BADLY"])),
    ],
)
def test_guidance_never_drops_a_word_unmarked(guided, unguided_score, expected):
    backend = Guided(TOY, guided, unguided_score, likely=())
    translator = Translator(replace(TOY, backend=backend, calibration=Calibration()))
    translator.remember(*APPROVED)
    translation = best(translator, TEXT)
    assert (translation.text, kinds(translation)) == expected
    assert translation.match.target == APPROVED[1]


def lost_translator(score, pair=POLICE):
    familiar = familiar_hashes(f"Three or four people {letter}" for letter in "abcde")
    translator = scripted(
        "Der Hund wartet auf eine Katze.", replace(TOY, calibration=Calibration(familiar=familiar)), score
    )
    translator.remember(*pair)
    return translator


def test_a_match_is_offered_with_the_words_to_change_if_the_model_is_lost():
    translation = best(lost_translator(score=-30), "Police arrested four people.")
    assert (translation.text, translation.origin) == (POLICE[1], "guided")
    assert translation.warnings[0].words == ("three", "four")
    assert best(lost_translator(score=-0.1), "Police arrested four people.").text != POLICE[1]


@pytest.mark.parametrize(
    ("pair", "text"),
    [
        (POLICE, "Police never arrested three people."),
        (
            ("Police arrested 30 young people there.", "Dort: 30 Festnahmen."),
            "Police arrested many young people there.",
        ),
    ],
)
def test_a_match_with_another_negation_or_number_is_not_offered(pair, text):
    assert best(lost_translator(-30, pair), text).text != pair[1]


def test_a_plural_form_is_guided_by_the_same_form_of_its_match():
    entries = [Entry("The dogs sing here.", text, context) for context, text in [("few", "Hunde"), ("many", "Katzen")]]
    translator = scripted()
    memory = translator.memory.with_entries(entries, "a.po")
    best(translator, SourceText("The dogs play here.", "few", memory=memory, forms=(TargetForm((2,), "other"),)))
    assert set(translator.backend.examples) == {"Hunde"}


class Reversing(Scripted):
    def align(self, pairs, prefix, rough):
        return [matrix[::-1] for matrix in super().align(pairs, prefix, rough)]


@pytest.mark.parametrize(
    ("backend", "expected"),
    [(Scripted, ["Der Hund singt,", "die Katze wartet"]), (Reversing, ["die Katze wartet", "Der Hund singt,"])],
)
def test_each_part_of_a_sentence_gets_the_words_of_its_match_that_translate_it(backend, expected):
    match = Match("The dog sings, the cat waits", "Der Hund singt, die Katze wartet", 85, "")
    sentence = Sentence("The dog plays, the cat waits", matches=[NearMatch(match)])
    model = replace(TOY, backend=backend(TOY, None, 0, ()))
    halves = divide_matches(sentence, sentence.source.index("the cat"), model)
    assert [near.match.target for (near,) in halves] == expected
    assert [near.match.source for (near,) in halves] == ["The dog sings,", "the cat waits"]
