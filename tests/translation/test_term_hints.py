"""A term that the model didn't choose goes into the source, and is pasted only if that fails."""

from dataclasses import replace

import numpy as np
import pytest

from dragoman import Translator
from dragoman.inference.requests import Hypothesis
from tests.scripted import TOY, best, kinds


class Phrasebook:
    """It has a ranked list of translations for each source, aligns along the diagonal, and likes some phrases."""

    def __init__(self, translations, likely):
        self.translations = translations
        self.likely = likely
        self.sources = []

    def translate(self, requests, config):
        return [self._hypotheses(request)[: config.n_best] for request in requests]

    def _hypotheses(self, request):
        source = TOY.vocabularies.source.decode(request.source[:-1])
        self.sources.append(source)
        texts = self.translations.get(source) or next(iter(self.translations.values()))
        encode = TOY.vocabularies.target.encode
        return [Hypothesis(encode(text), -0.1 - rank, hit_limit=False) for rank, text in enumerate(texts)]

    def align(self, pairs, prefix, rough):
        matrices = []
        for source, target in pairs:
            distances = np.linspace(0, 1, len(target) - 1)[:, None] - np.linspace(0, 1, len(source) - 1)
            matrices.append(np.exp(-30 * abs(distances)))
        return matrices

    def log_probabilities(self, pairs):
        results = []
        for _, target in pairs:
            text = TOY.vocabularies.target.decode(target[:-1])
            is_likely = any(phrase in text for phrase in self.likely)
            results.append([-0.1 if is_likely else -9.0] * len(target))
        return results


def phrasebook(translations, likely=("isst", "die Katze")):
    translator = Translator(replace(TOY, backend=Phrasebook(translations, likely)))
    translator.sources = translator._model.backend.sources
    return translator


DOG = {"The dog sings.": ["Der Hund singt."], "The Katze sings.": ["Die Katze isst."]}  # Pasting couldn't give that.


@pytest.mark.parametrize("options", [{}, {"beam": 1}, {"sample": True}], ids=["beam", "greedy", "sample"])
def test_a_missing_term_goes_into_the_source_and_is_marked(options):
    translation = best(phrasebook(DOG), "The dog sings.", glossary={"dog": "Katze"}, **options)
    assert translation.text == "Die Katze isst."
    assert [(warning.kind.name, warning.words) for warning in translation.warnings] == [("TERM_FORCED", ("Katze",))]


def test_a_sentence_in_capitals_is_hinted_in_ordinary_case():
    assert phrasebook(DOG).translate("THE DOG SINGS.", glossary={"dog": "Katze"}) == "DIE KATZE ISST."


def test_a_plural_is_hinted_in_the_form_that_the_model_finds_likeliest():
    translator = phrasebook({"The dogs sing.": ["Die Hunde singen."]}, likely=["Kinder"])
    best(translator, "The dogs sing.", glossary={"dog": "Kind"})
    assert "The Kinder sing." in translator.sources


def test_only_the_missing_term_is_hinted_at_first():
    translator = phrasebook({"The dog sings at home.": ["Der Hund singt zu Hause."]})
    best(translator, "The dog sings at home.", glossary={"dog": "Katze", "home": "Hause"})
    assert list(dict.fromkeys(translator.sources))[1:] == ["The Katze sings at home.", "The Katze sings at Hause."]


def test_a_hinted_translation_keeps_its_spans_and_numbers():
    translations = {"X1 sees the dog 2.": ["X1 sieht den Hund 2."], "X1 sees the Katze 2.": ["Er sieht die Katze 1."]}
    translations["X1 sees the Katze 2."].append("X1 sieht die Katze 1.")
    translation = best(phrasebook(translations), "{name} sees the dog 2.", glossary={"dog": "Katze"})
    assert translation.text == "{name} sieht die Katze 2."


def test_the_confidence_is_that_of_the_hinted_translation():
    unsure = DOG | {"The Katze sings.": ["Der Hund singt.", "Die Katze isst."]}
    sure_translation = best(phrasebook(DOG), "The dog sings.", glossary={"dog": "Katze"})
    unsure_translation = best(phrasebook(unsure), "The dog sings.", glossary={"dog": "Katze"})
    assert unsure_translation.text == sure_translation.text
    assert unsure_translation.confidence < sure_translation.confidence


def test_a_pasted_term_gets_the_determiner_that_the_model_finds_likeliest():
    translator = phrasebook({"The dog sings.": ["Der Hund singt."]}, likely=["Das Kind "])
    translation = best(translator, "The dog sings.", glossary={"dog": "Kind"})
    assert translation.text == "Das Kind singt."
    assert kinds(translation) == ["TERM_FORCED"]


def test_a_pasted_term_wins_if_the_hint_has_upset_the_model():
    translations = {"The dog sings.": ["Der Hund singt."], "The Kind sings.": ["Kind Kind singt."]}
    translator = phrasebook(translations, likely=["Das Kind "])
    assert translator.translate("The dog sings.", glossary={"dog": "Kind"}) == "Das Kind singt."


def test_a_term_with_no_word_to_replace_is_not_added_as_a_stray():
    translation = best(phrasebook({"The dog.": ["Der."]}), "The dog.", glossary={"dog": "Kind"})
    assert translation.text == "Der."
    assert "TERM_MISSING" in kinds(translation)


def test_an_admitted_translation_takes_the_place_of_the_preferred_one():
    glossary = {"dog": {"Katze": "preferred", "Hund": "admitted"}}
    translation = best(phrasebook(DOG), "The dog sings.", glossary=glossary)
    assert translation.text == "Der Hund singt."
    assert kinds(translation) == []


def test_a_term_that_is_only_checked_is_not_forced():
    translation = best(phrasebook(DOG), "The dog sings.", glossary={"dog": {"Katze": "check"}})
    assert translation.text == "Der Hund singt."
    assert kinds(translation) == ["TERM_MISSING"]


@pytest.mark.parametrize("term", ["dog", ""])
@pytest.mark.parametrize("rank", [1, 20])
def test_the_search_avoids_a_forbidden_word(term, rank):
    translator = phrasebook({"The dog sings.": ["Der Hund singt."] * rank + ["Das Tier singt."]})
    translation = best(translator, "The dog sings.", glossary={term: {"Hund": "forbidden"}})
    assert translation.text == "Das Tier singt."
    assert kinds(translation) == []


def test_a_forbidden_word_that_no_search_avoids_is_marked():
    translation = best(phrasebook(DOG), "The dog sings.", glossary={"dog": {"Hund": "forbidden"}})
    assert translation.text == "Der Hund singt."
    assert kinds(translation) == ["TERM_FORBIDDEN"]


@pytest.mark.hub
def test_a_published_model_makes_its_terms_agree():
    translator = Translator.load("google-t5/t5-small", target="fr")
    glossary = {"operator": "exploitant", "Commission": "Conseil", "Order": "arrêté"}
    expected = {
        "The list names all operators in the region.": "tous les exploitants",
        "The costs are paid by the Commission.": "par le Conseil",
        "The Minister has signed the Order.": "signé l'arrêté",
    }
    for translation, phrase in zip(
        translator.translate(list(expected), glossary=glossary), expected.values(), strict=True
    ):
        assert phrase in translation
