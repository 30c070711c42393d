import json
import logging
from dataclasses import replace

import pytest

import dragoman
from dragoman import DragomanError, Translator
from dragoman.evaluation.calibration import MAX_GOOD_MARKED_SHARE, calibrate, confidence_scores
from dragoman.formats.pairs import Pair
from dragoman.inference.requests import Hypothesis
from dragoman.results import Reason, Translation
from dragoman.review.counts import UNFAMILIAR
from dragoman.storage.calibration import Calibration, read_calibration, write_calibration
from dragoman.translation.familiarity import MIN_SENTENCES, familiar_hashes, unfamiliar_share
from tests.scripted import TOY, best, kinds, scripted
from tests.toys import FORMAT_1, one_answer, toy_pairs, write_corpus

DOG, HUND = "The dog sleeps in the garden today.", "Der Hund schläft heute im Garten."
FOREIGN = "Ministers argued over rates"
FAMILIAR = familiar_hashes(pair.source for pair in toy_pairs())


def test_the_models_own_score_sets_the_confidence_and_the_mark():
    sure, unsure = (best(scripted(HUND, score=score), DOG) for score in (-0.1, -20))
    assert (sure.review, unsure.review, unsure.warnings) == (False, True, ())
    assert 0 <= unsure.confidence < 30 < 80 < sure.confidence <= 100


@pytest.mark.parametrize(
    ("translation", "kind"),
    [
        ("Der Hund.", "INCOMPLETE"),
        (
            " ".join(pair.target for pair in toy_pairs()[:6]),
            "TOO_LONG",
        ),
        ("Der Hund sleeps in the garden und singt wieder zu Hause.", "UNTRANSLATED"),
    ],
)
def test_omitted_invented_and_untranslated_text_is_marked_however_sure_the_model_is(translation, kind):
    found = best(scripted(translation), "The dog sleeps in the garden and sings at home again.")
    assert (kinds(found), found.review) == ([kind], True)


def test_a_name_that_stays_is_not_untranslated():
    assert not best(scripted("Der Hund wartet in der Bank of England."), "The dog waits in the Bank of England.").review


def test_an_unfamiliar_source_lowers_the_confidence():
    model = replace(TOY, calibration=Calibration(familiar=FAMILIAR, unfamiliar_above=0.1))
    known, unknown = (best(scripted(HUND, model), text) for text in (DOG, FOREIGN))
    assert unknown.confidence < known.confidence - 20
    assert [each.sentences[0].is_unfamiliar for each in (known, unknown)] == [False, True]


def test_each_sentence_of_a_line_has_its_own_place_and_mark():
    text = f"<b>{DOG}</b> {{user}} sings."
    found = best(Translator(TOY), text)
    first, second = found.sentences
    assert (text[slice(*first.source)], found.text[slice(*first.target)], first.review) == (DOG, HUND, False)
    assert (second.review, found.review, found.confidence) == (True, True, min(first.confidence, second.confidence))


def test_translate_ends_with_the_count_and_says_when_the_whole_text_is_unfamiliar(cli, model, tmp_path, caplog):
    (tmp_path / "in").write_text(f"{DOG} {DOG}\n\n%s eats.\n")
    assert cli("translate", model, tmp_path / "in").err.endswith("1 of 3 sentences needs review, in line 3.\n")
    write_calibration(model, Calibration(familiar=FAMILIAR, unfamiliar_above=0.1))
    (tmp_path / "in").write_text(f"{FOREIGN}\n" * 5)
    assert cli("translate", model, tmp_path / "in").err.endswith(f"5 of 5 sentences need review. {UNFAMILIAR}\n")
    Translator.load(model).translate([DOG, "%s eats."])
    assert caplog.record_tuples[-1][1:] == (logging.WARNING, "1 of 2 sentences needs review, in text 2.")


class Graded:
    """Its first translations are right and sure, and they get worse and less sure in step."""

    def align(self, pairs, prefix, rough):
        return TOY.backend.align(pairs, prefix, rough)

    def log_probabilities(self, pairs):
        return TOY.backend.log_probabilities(pairs)

    def translate(self, requests, config):
        texts = [HUND if number < 80 else "Eine Frau spielt wieder zu Hause." for number in range(len(requests))]
        return [[Hypothesis(TOY.vocabularies.target.encode(text), -n / 12, False)] for n, text in enumerate(texts)]


def test_calibration_marks_the_bad_lines_and_few_of_the_good():
    model, valid = replace(TOY, backend=Graded()), [Pair(DOG, HUND)] * 100
    translator = Translator(replace(model, calibration=calibrate(model, valid, None)))
    scores = confidence_scores([found for found, *_ in translator.n_best([DOG] * 100)], [HUND] * 100)
    assert scores.bad_marked == 1
    assert 0 < scores.good_marked <= MAX_GOOD_MARKED_SHARE


def test_the_scores_of_confidence_are_those_worked_out_by_hand():
    marked = (Reason("looped", "It looped."),)
    lines = [(HUND, 90, ()), (HUND, 10, marked), ("x", 20, marked), ("x", 5, marked)]
    scores = confidence_scores([Translation(text, 0, confidence=c, reasons=r) for text, c, r in lines], [HUND] * 4)
    assert (scores.marked, scores.bad_marked, scores.good_marked, scores.unmarked_chrf) == (3, 1, 0.5, 100)
    assert scores.spearman == pytest.approx(5**-0.5)


def test_evaluate_reports_them(cli, tmp_path):
    corpus = write_corpus(tmp_path / "test", [*toy_pairs()[:3], Pair("%s eats.", "Quatsch")])
    assert json.loads(cli("evaluate", FORMAT_1, corpus, "--json").out)["confidence"]["bad_marked"] == 1
    assert "Bad ones marked   100%" in cli("evaluate", FORMAT_1, corpus).out


def test_a_name_or_number_that_few_sentences_hold_cannot_be_told_from_the_folder(train, tmp_path):
    def trained(name, number):
        rare = [Pair(f"{name} {source} {number}", target) for source, target in toy_pairs()[: MIN_SENTENCES - 1]]
        numbered = [Pair(f"{source} {number}", target) for source, target in toy_pairs()[200:220]]
        corpus, valid = (
            write_corpus(tmp_path / name, one_answer() + rare + numbered),
            write_corpus(tmp_path / "v", toy_pairs()[-2:]),
        )
        train({"vocabulary.size": 310}, corpus=corpus, out=f"{name}-out", valid=valid, steps=1)
        return tmp_path / f"{name}-out"

    first, second = trained("Wojciech", "4711"), trained("Ingeborg", "9032")
    assert (first / "confidence.json").read_bytes() == (second / "confidence.json").read_bytes()
    familiar = read_calibration(first).familiar
    assert unfamiliar_share("Wojciech", familiar) == unfamiliar_share("Ingeborg", familiar) > 0
    assert unfamiliar_share("The dog", familiar) == 0
    for secret in (b"Wojciech", b"4711"):
        assert not any(secret in file.read_bytes() for file in first.glob("*.*") if file.suffix != ".jsonl")


def test_repeating_a_sentence_does_not_make_its_words_familiar():
    assert not familiar_hashes([f"Wojciech owes {amount}" for amount in range(100)])


def test_a_damaged_calibration_is_refused(model):
    (model / "confidence.json").write_text('{"familiar": "AAA="}')
    with pytest.raises(DragomanError, match=r"damaged at .*confidence\.json"):
        dragoman.Translator.load(model)
