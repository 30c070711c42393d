"""Each stage, called alone."""

import copy
import json
import pickle
from dataclasses import replace

import pytest

from dragoman import Translator
from dragoman.inference.loading import load
from dragoman.inference.requests import SearchConfig
from dragoman.protect.glossary import Glossary
from dragoman.protect.masking import read_placeholders, write_placeholders
from dragoman.translation.decode import decode
from dragoman.translation.fit import fit
from dragoman.translation.options import complete_options
from dragoman.translation.protect import protect
from dragoman.translation.repair import repair
from dragoman.translation.restore import restore
from dragoman.translation.sentence import Candidate, Sentence
from dragoman.translation.split import split
from dragoman.warnings import WarningKind
from tests.toys import FORMAT_1

MODEL, DEFAULTS, GREEDY = load(FORMAT_1, None, None, "cpu", fast=False), complete_options({}), SearchConfig(1, 0.6)


def protected(text, terms=None):
    return protect(Sentence(text), MODEL, terms and Glossary(terms), protected=True)


def test_split_gives_plain_sentences_and_fit_gives_the_prefix_to_the_first():
    paragraph = split("<b>See</b> www.a.org/b. Then %s and %d.", ("en", "de"))
    paragraph = fit(paragraph, MODEL, None, protect=True, prefix="Siehe")
    assert [(write_placeholders(each.source), each.prefix) for each in paragraph.sentences] == [
        ("See X1.", "Siehe"),
        ("Then X1 and X2.", ""),
    ]
    assert [span.text for span in paragraph.sentences[1].spans] == ["%s", "%d"]


def test_protect_finds_terms_and_lets_the_model_read_capitals_in_ordinary_case():
    sentence = protected("THE  DOG SINGS.", {"dog": "Köter"})
    assert sentence.constraints.terms == [(4, 7, "Köter")]
    assert sentence.request == protected("The dog sings.").request


def test_decode_gives_candidates_and_repair_makes_them_keep_the_constraints():
    (free,) = decode([protected("The dog sings.", {"dog": "Köter"})], MODEL, GREEDY, guard=True)
    (forced,) = repair([free], MODEL, GREEDY, guard=True)
    assert [each.text for each in free.candidates] == ["Der Hund singt."]
    assert "Köter" in forced.candidates[0].text
    assert [(each.kind, each.words) for each in forced.candidates[0].warnings] == [
        (WarningKind.TERM_FORCED, ("Köter",))
    ]


def test_restore_joins_the_sentences_and_puts_spans_and_markup_back():
    paragraph = split("<p>{a} likes {b}.  Yes.</p>", ("en", "de"))
    sentences = [
        replace(protect(sentence, MODEL, None, True), candidates=[Candidate(read_placeholders(text), -1.0)])
        for sentence, text in zip(paragraph.sentences, ["X2 gefällt X1.", "Ja."], strict=True)
    ]
    ((found,),) = restore([replace(paragraph, sentences=sentences)], MODEL, 1, DEFAULTS)
    assert (found.text, found.score) == ("<p>{b} gefällt {a}.  Ja.</p>", -2.0)


def test_a_warning_is_a_string_that_keeps_its_kind_and_words_and_is_not_logged_by_n_best(caplog):
    ((found,),) = Translator(MODEL).n_best(["The dog sings. The cat eats."], glossary={"dog": "Köter", "cat": "Mieze"})
    assert json.loads(json.dumps(found.warnings)) == [WarningKind.TERM_FORCED.format(words="'Köter', 'Mieze'")]
    for (warning,) in (found.warnings, copy.deepcopy(found.warnings), pickle.loads(pickle.dumps(found.warnings))):
        assert (warning.kind, warning.words) == (WarningKind.TERM_FORCED, ("Köter", "Mieze"))
    assert not caplog.records


@pytest.mark.parametrize(
    ("text", "term", "translation", "expected"),
    [
        ("The cat sleeps in ISO 27001.", "ISO 27001", "DIN EN ISO 27001", "DIN EN ISO 27001"),
        ("The cat sleeps in ISO\xa0 27001.", "ISO 27001", "ISO-Norm 27001", "ISO-Norm 27001"),
        ("ISO 27001", "ISO 27001", "Norm 27001", "Norm 27001"),
        ("ISO 27001을 sings.", "ISO 27001", "Norm 27001", "Norm 27001"),
        ("Python 3.11.2 sings.", "python 3.11.2", "version 3.11.2", "ersion 3.11.2"),
        ("The Acme® Cloud sings.", "Acme® Cloud", "Acme®-Wolke", "Acme®-Wolke"),
        ("The cat sings at example.com today.", "example.com", "example.de", "example.de"),
        ("The cat sings at `example.com` today.", "example.com", "example.de", "`example.com`"),
        ("The cat sings at ISO 27001-2.", "ISO 27001", "Norm 27001", "27001-2"),
    ],
)
def test_a_term_that_holds_whole_spans_is_honoured(text, term, translation, expected):
    found = Translator(MODEL).translate(text, glossary={term: translation})
    assert found.count(expected) == 1
    assert (translation[1:] in found) == (expected in translation)


def test_an_unknown_option_is_refused_as_a_keyword_would_be():
    with pytest.raises(TypeError, match="no option 'beams'"):
        Translator(MODEL).translate("Go.", beams=2)
    with pytest.raises(TypeError, match="no option 'quick'"):
        Translator.load(FORMAT_1, quick=True)
