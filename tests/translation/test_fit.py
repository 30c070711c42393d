"""A text is split once, and `fit` then suits its unmatched sentences to the model. The model here copies."""

import re
from unittest.mock import patch

from hypothesis import example, given
from hypothesis import strategies as st

from dragoman.text import sentences
from tests.scripted import TOY, best, kinds, scripted

LONG = "The cat sleeps " * TOY.manifest.max_source_tokens + "and a man eats."
PARTS = ["The cat sleeps", "A man eats", ". ", ". ", " ", "שלום", "中文。", "%s", "<b>", "</b>", "~", "🐶", "\n", "- "]


def test_a_text_is_split_once_whatever_the_model_and_the_memory_make_of_it():
    translator = scripted()
    translator.remember("The dog sings שלום.", "APPROVED.")
    with patch.object(sentences.sentencex, "segment", wraps=sentences.sentencex.segment) as segment:
        translation = best(translator, f"The dog sings שלום. A man eats שלום. {LONG}")
    assert segment.call_count == 1
    assert translation.text.startswith("APPROVED. A man eats שלום. The cat")
    assert {"NOT_READ", "WAS_SPLIT"} <= set(kinds(translation))


def test_a_term_that_runs_across_the_end_of_a_sentence_joins_the_two():
    translator = scripted()
    translation = best(translator, "The cat eats Yum! Max 3.11.2 today.", glossary={"Yum! Max 3.11.2": "Lecker 3.11.2"})
    assert translation.text == "The cat eats Lecker 3.11.2 today."
    assert translator.backend.read[0] == "The cat eats X1 today."


@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
@example("The cat sleeps<b>. ~</b>")
def test_nothing_is_lost_around_approved_sentences_and_unreadable_words(text):
    translator = scripted()
    for approved in ("The cat sleeps.", "A man eats%s.", "中文。"):
        translator.remember(approved, approved)

    def characters(text):
        return sorted(re.sub(r"\s", "", text))

    assert characters(best(translator, text).text) == characters(text)
