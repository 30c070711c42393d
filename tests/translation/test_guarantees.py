"""Spans, tags and terms must survive any model, so the model here is one that writes and aligns at random."""

import random
import re
from dataclasses import replace

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from dragoman import Translator
from dragoman.inference.loading import load
from dragoman.inference.requests import Hypothesis
from dragoman.protect.masking import ANY_PLACEHOLDER, mask
from dragoman.protect.numbers import is_numeric
from dragoman.protect.spans import find_spans
from dragoman.warnings import WarningKind
from tests.marked_texts import SPANS, any_texts, outline, sound_texts
from tests.toys import FORMAT_1

MODEL = load(FORMAT_1, None, None, "cpu", fast=False)
BABBLE = [
    "Der",
    "Hund",
    "Köter",
    "singt",
    "비",
    "雨",
    ".",
    ",",
    "X1",
    "X2",
    "X9",
    "X1X1",
    "%X1",
    "%s",
    "{user}",
    "</b>",
    "<i>",
    "2",
    "47.3",
    "Euro",
]


class Babbler:
    def __init__(self, seed):
        self.chance = random.Random(seed)

    def translate(self, requests, search_config):
        def babble(rank):
            text = " ".join(self.chance.choices(BABBLE, k=self.chance.randint(0, 8)))
            return Hypothesis(MODEL.vocabularies.target.encode(text), -rank, hit_limit=False)

        return [list(map(babble, range(search_config.n_best))) for _ in requests]

    def align(self, pairs, prefix, rough):
        chance = np.random.default_rng(self.chance.randrange(1000))
        return [chance.random((len(target) - 1, len(source) - 1)) ** 9 for source, target in pairs]

    def log_probabilities(self, pairs):
        return [[-self.chance.random() for _ in target] for _, target in pairs]


def translations(text, seed, **options):
    direction = MODEL.direction.model_copy(update={"target": ("de", "ja")[seed % 2]})
    return Translator(replace(MODEL, backend=Babbler(seed), direction=direction)).n_best([text], 2, **options)[0]


@given(sound_texts, st.integers(0, 1000))
@example("<p>sings. in {user} %d</p> sings. in {user} %d", 1)
def test_each_span_comes_out_as_often_as_it_went_in_and_tags_nest_as_they_did(text, seed):
    for found in translations(text, seed):
        assert {span: found.text.count(span) for span in SPANS} == {span: text.count(span) for span in SPANS}
        assert re.findall("%[sdi]", found.text) == re.findall("%[sdi]", text)
        assert outline(found.text) == outline(text)


@given(sound_texts, st.integers(0, 1000))
def test_each_term_comes_out_or_is_named_as_missing(text, seed):
    terms = {"dog": "Köter", "the garden": "hinterm Haus"}
    plain = mask(text).text
    for found in translations(text, seed, glossary=terms):
        # The toy vocabulary lacks those two marks, so they are put back as tags are, between any two words.
        written = mask(found.text).text.lower().replace(",", "").replace("?", "")
        missing = [warning.words for warning in found.warnings if warning.kind is WarningKind.TERM_MISSING]
        for term, translation in terms.items():
            if re.search(rf"\b{term}\b", plain):
                assert translation.lower() in written or any(translation in words for words in missing)


@given(any_texts, st.integers(0, 1000))
def test_any_text_keeps_its_lines_and_spans_and_its_alignment_points_at_words(text, seed):
    spans = [text[start:end] for start, end, _ in find_spans(text) if not is_numeric(text[start:end])]
    for found in translations(text, seed, align=True, glossary={"dog": "Köter"}):
        assert found.text.count("\n") == text.count("\n")
        assert sorted(ANY_PLACEHOLDER.findall(found.text)) == sorted(ANY_PLACEHOLDER.findall(text))
        assert all(span in found.text for span in spans)
        for source, target in found.alignment:
            assert text[slice(*source)].strip()
            assert found.text[slice(*target)].strip()


class Stutterer(Babbler):
    """It writes each placeholder twice, except in its tenth best translation."""

    def translate(self, requests, search_config):
        texts = ["Der X1 singt" if rank == 9 else "X1 Hund X1" for rank in range(search_config.n_best)]
        found = [Hypothesis(MODEL.vocabularies.target.encode(text), -rank, False) for rank, text in enumerate(texts)]
        return [found] * len(requests)


def test_a_wider_beam_is_tried_before_a_span_is_forced():
    ((found,),) = Translator(replace(MODEL, backend=Stutterer(0))).n_best(["The %s sings"])
    assert (found.text, found.warnings) == ("Der %s singt", ())


def test_a_sentence_with_no_span_gets_no_wider_beam():
    assert Translator(replace(MODEL, backend=Stutterer(0))).translate("The dog sings") == "Hund"


QUANTITIES = {"47.30 kg": "47,30", "1,500.5 litres": "1.500,5", "1,250,000 cats": "1.250.000", "-3.5 km": "-3,5"}
QUANTITIES |= {"version 1.25": "1.25", "section 129.06": "129.06", "port 8443": "8443", "10³": "10³", "¥500": "500"}


@given(st.lists(st.sampled_from(list(QUANTITIES)), min_size=1, max_size=4, unique=True), st.integers(0, 500))
def test_each_number_keeps_its_value_and_only_a_quantity_changes_its_separators(parts, seed):
    for found in translations(f"The dog has {' and '.join(parts)}.", 2 * seed):
        assert [part for part in parts if QUANTITIES[part] not in found.text] == []
        assert ("¥" in found.text) == ("¥500" in parts)


@given(
    st.lists(st.sampled_from(["The dog", "sings.", "\t", "______", "שלום", "÷", "\xad"]), max_size=9),
    st.integers(0, 1000),
)
def test_tabs_rules_and_characters_that_the_model_cannot_read_all_come_out(parts, seed):
    text = " ".join(parts)
    for found in translations(text, seed):
        assert {each: found.text.count(each) for each in "\t_שם÷"} == {each: text.count(each) for each in "\t_שם÷"}


@given(any_texts, st.integers(0, 1000))
def test_every_sentence_has_a_place_and_a_confidence_and_a_warning_always_marks(text, seed):
    for found in translations(text, seed):
        places = [at for sentence in found.sentences for at in sentence.target]
        assert places == sorted(places)
        assert all(text[slice(*each.source)].strip() and found.text[slice(*each.target)] for each in found.sentences)
        assert all(0 <= found.confidence <= sentence.confidence <= 100 for sentence in found.sentences)
        assert found.review == (bool(found.warnings) or any(sentence.review for sentence in found.sentences))
