"""Every mark has reasons, which say where to look, and reach every kind of output."""

import json
from dataclasses import replace

import openpyxl
import pytest

from dragoman import Translator, translate_file
from dragoman.inference.requests import Request, SearchConfig
from dragoman.results import Reason
from dragoman.storage.calibration import Calibration
from dragoman.translation.familiarity import familiar_hashes
from dragoman.translation.letters import source_ids
from dragoman.translation.word_scores import Reading, score_words
from dragoman.warnings import TranslationWarning, WarningKind
from tests.scripted import TOY, Scripted, best
from tests.toys import FORMAT_1

DOG = "The dog sleeps in the garden."
HUND = "Der Hund schläft im Garten."
UNSURE = Reason("unsure_words", "The model is least sure of 'schläft'.")
FILES = {
    "a.po": f'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\nmsgid "{DOG}"\nmsgstr ""\n',
    "a.xlf": '<xliff version="1.2"><file source-language="en" original="a" datatype="plaintext"><body>'
    f'<trans-unit id="1"><source>{DOG}</source></trans-unit></body></file></xliff>',
}


class Unsure(Scripted):
    """It finds the `likely` words unlikely instead."""

    def log_probabilities(self, pairs):
        vocabulary = self.model.vocabularies.target
        doubted = {token for word in self.likely for token in vocabulary.encode(word)}
        return [[-5.0 if token in doubted else -0.01 for token in target] for _, target in pairs]


def unsure_of(*words, score=-30, familiar=None):
    calibration = Calibration(familiar=familiar, unfamiliar_above=0)
    return Translator(replace(TOY, backend=Unsure(TOY, HUND, score, words), calibration=calibration))


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["schläft"], "'schläft'"),
        (["im"], "'im Garten'"),
        (["Der", "Garten"], "'Der Hund', 'Garten'"),
        (["Hund", "im"], "'Hund schläft im Garten'"),
    ],
)
def test_a_low_confidence_names_the_least_sure_words_and_is_no_warning(words, named):
    translation = best(unsure_of(*words), DOG)
    assert translation.reasons == (Reason("unsure_words", f"The model is least sure of {named}."),)
    assert (translation.review, translation.warnings) == (True, ())


def test_an_unfamiliar_source_names_its_unfamiliar_words():
    familiar = familiar_hashes(f"The dog sleeps in the {letter}" for letter in "abcde")
    (reason,) = best(unsure_of(familiar=familiar), DOG).reasons
    assert (reason.kind, reason.message[-9:]) == ("unfamiliar_words", "'garden'.")


def test_the_scores_that_the_search_kept_are_those_of_a_second_reading():
    source = source_ids("The cat waits at home today.", TOY)
    ((hypothesis,),) = TOY.backend.translate([Request(source, 30)], SearchConfig(beam=4, alpha=0.6))
    text = TOY.vocabularies.target.decode(hypothesis.ids)
    (kept,) = score_words([Reading(source, text, hypothesis)], replace(TOY, backend=None))
    (read,) = score_words([Reading(source, text)], TOY)
    assert [word.log_probability for word in kept] == pytest.approx([word.log_probability for word in read], abs=1e-4)


def test_a_sure_translation_has_no_reasons():
    translation = best(unsure_of("schläft", score=-0.1), DOG)
    assert (translation.review, translation.reasons, translation.sentences[0].reasons) == (False, (), ())


def test_each_sentence_has_its_own_reasons():
    translator = unsure_of("schläft")
    translator.remember("Go on.", "Weiter.")
    translation = best(translator, f"Go on. {DOG}")
    assert [sentence.reasons for sentence in translation.sentences] == [(), (UNSURE,)]


@pytest.mark.parametrize("name", FILES)
def test_reasons_reach_a_bilingual_file_and_its_report(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    report = translate_file(unsure_of("schläft"), tmp_path / name, tmp_path / f"de-{name}")
    assert UNSURE.message in (tmp_path / f"de-{name}").read_text()
    assert report.segments[0].reasons == (UNSURE,)


def test_reasons_reach_both_kinds_of_review_file(tmp_path):
    (tmp_path / "a.txt").write_text(DOG)
    for name in ("review.xlsx", "review.xlf"):
        translate_file(unsure_of("schläft"), tmp_path / "a.txt", tmp_path / "de.txt", review=tmp_path / name)
    headings, row = openpyxl.load_workbook(tmp_path / "review.xlsx").active.values
    assert row[headings.index("Reasons")] == UNSURE.message
    assert UNSURE.message in (tmp_path / "review.xlf").read_text()


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_json_has_reasons_exactly_where_it_has_a_mark(cli, tmp_path, name):
    (tmp_path / name).write_text("The dog sleeps today.\n\nQuantum chromodynamics puzzles everybody.\n")
    arguments = ["-o", tmp_path / "de.md"] if name == "a.md" else []
    lines = [
        json.loads(line) for line in cli("translate", FORMAT_1, tmp_path / name, "--json", *arguments).out.splitlines()
    ]
    assert [bool(line["reasons"]) for line in lines] == [line["review"] for line in lines]
    assert (lines[0]["reasons"], lines[-1]["reasons"][0].keys()) == ([], {"kind", "message"})


def test_a_reason_has_plain_spaces_and_no_escapes():
    assert TranslationWarning(WarningKind.UNSURE_WORDS, "2\u202f500") == "The model is least sure of '2 500'."


def test_a_message_counts_the_words_that_it_has_no_room_for():
    keys = [f"menu.item{number:03}" for number in range(100)]
    message = TranslationWarning(WarningKind.LEFT_UNTRANSLATED, *keys)
    assert message.endswith("'menu.item005', 'menu.item006' and 93 more.")


def test_a_message_shows_the_start_of_one_long_word():
    assert TranslationWarning(WarningKind.LEFT_UNTRANSLATED, "k" * 500).endswith(f"'{'k' * 120}…'.")
