"""A sentence is translated whole. The models here copy their source, but stop early, skip words or add a full stop."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import Translator
from dragoman.inference.requests import Hypothesis
from dragoman.interop.early_stops import T5_SOURCE_TOKENS, T5_TARGET_TOKENS
from dragoman.storage.calibration import Calibration
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.vocabulary import END
from dragoman.warnings import WarningKind
from tests.scripted import TOY, best, kinds

FIRST = "The owner keeps the records at home,"
SECOND = "because the office asks for every one of them."
SENTENCE = f"{FIRST} {SECOND}"
OFFSET = 10  # The first ids are special.


class Characters:
    """This vocabulary has a token for each character."""

    banned_ids = ()

    def __init__(self, pieces=()):
        self.pieces = list(pieces)

    def encode(self, text):
        return [ord(character) + OFFSET for character in text]

    def decode(self, ids):
        return "".join(chr(token - OFFSET) for token in ids)

    def locate(self, text):
        return self.encode(text), [(index, index + 1) for index in range(len(text))]

    def has_character(self, character):
        return True

    def flattens(self, text):
        return False

    def unknown_parts(self, text):
        return []


class Rewriter:
    """It writes what `rewrite` makes of a source, and attends to where each word is in that source."""

    def __init__(self, rewrite, likely):
        self.rewrite = rewrite
        self.likely = likely
        self.read = []
        self.aligned = []

    def translate(self, requests, config):
        results = []
        for request in requests:
            source = Characters().decode(request.source[:-1])
            self.read.append(source)
            ids = [*request.prefix, *Characters().encode(self.rewrite(source))[len(request.prefix) :]]
            hit_limit = len(ids) > request.limit
            variants = [ids[: request.limit], *([*ids[:2], *[ids[1]] * rank, *ids[2:]] for rank in range(1, 9))]
            scored = [Hypothesis(variant, -0.1 * rank, hit_limit) for rank, variant in enumerate(variants, start=1)]
            results.append(scored[: config.n_best])
        return results

    def align(self, pairs, prefix, rough):
        matrices = []
        for source_ids, target_ids in pairs:
            source = Characters().decode(source_ids[:-1]).lower()
            target = Characters().decode(target_ids[:-1]).lower()
            self.aligned.append(source)
            matrices.append(attention_of_copy(source, target))
        return matrices

    def log_probabilities(self, pairs):
        assert all(target[-1] == END for _, target in pairs)
        texts = [Characters().decode(target[:-1]) for _, target in pairs]
        return [[0.0 if self.likely in text else -1.0] * (len(text) + 1) for text in texts]


def attention_of_copy(source, target):
    attention = np.zeros((len(target), len(source)))
    row = 0
    column = 0
    for word in target.split(" "):
        found = source.find(word.rstrip(".,"), column)
        if found >= 0:
            column = found
            for offset in range(len(word.rstrip(".,"))):
                attention[row + offset, column + offset] = 1
        row += len(word) + 1
    return attention


def rewriting(rewrite, max_tokens=500, likely="", pieces=(), target="en"):
    backend = Rewriter(rewrite, likely)
    model = replace(
        TOY,
        manifest=TOY.manifest.model_copy(update={"max_source_tokens": max_tokens}),
        direction=TOY.direction.model_copy(update={"source": "en", "target": target, "prefix": ()}),
        vocabularies=Vocabularies(Characters(pieces), Characters(pieces)),
        backend=backend,
        calibration=Calibration(length_ratio=1.0, review_below=0),
    )
    translator = Translator(model)
    translator.backend = backend
    return translator


def stopping_early(source):
    if len(source) <= 50:
        return source
    return source[:50].rpartition(" ")[0]


def making_a_sentence(source):
    return source[0].upper() + source[1:].rstrip(".,;") + "."


def test_a_whole_translation_costs_no_second_look():
    translator = rewriting(str)
    assert best(translator, SENTENCE).warnings == ()
    assert (translator.backend.read, translator.backend.aligned) == ([SENTENCE], [])


def test_a_translation_that_stops_early_is_made_again_in_clauses_as_one_sentence():
    translator = rewriting(stopping_early)
    translation = best(translator, SENTENCE)
    assert translator.backend.read == [SENTENCE, FIRST, SECOND]
    assert translation.text == SENTENCE
    assert len(translation.sentences) == 1
    assert kinds(translation) == ["WAS_SPLIT"]


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("The owner, who lives far away from here, keeps the records.", " who lives far away from here,"),
        ("A girl sings while riding a little horse.", " while riding a little horse"),
        ("As everyone there knows, the owner keeps the records.", "As everyone there knows, "),
    ],
)
def test_a_skipped_clause_comes_back(text, skipped):
    translator = rewriting(lambda source: source.replace(skipped, "") if source == text else source)
    assert best(translator, text).text == text


def test_a_sentence_that_is_lost_from_a_quotation_comes_back_unmarked():
    translation = best(
        rewriting(lambda source: source.partition(". ")[0].rstrip(".") + "."), '"A dog runs. A cat sleeps."'
    )
    assert (translation.text, translation.warnings) == ('"A dog runs. A cat sleeps."', ())


def test_what_no_try_translates_is_named():
    def rewrite(source):
        return " ".join(word for word in source.split() if not word.startswith("ex")) or "."

    translation = best(rewriting(rewrite), "The owner keeps the extraordinarily exasperating records.")
    assert translation.text == "The owner keeps the records."
    assert translation.warnings[-1].kind == WarningKind.INCOMPLETE
    assert "exasperating" in translation.warnings[-1].words[0]
    assert "TOO_SHORT" not in kinds(translation)


def test_a_second_try_that_invents_is_not_kept():
    def rewrite(source):
        if source == SENTENCE:
            return FIRST
        return source + " It is followed by a story that nobody has ever told before now."

    translation = best(rewriting(rewrite), SENTENCE)
    assert (translation.text, kinds(translation)) == (FIRST, ["INCOMPLETE"])
    assert translation.warnings[0].words == (SECOND.rstrip("."),)


def test_a_translation_that_runs_to_its_limit_is_made_again():
    endless = SENTENCE + " ".join(f"w{chr(ord('a') + index % 26) * (index % 7)}" for index in range(99))
    translation = best(rewriting(lambda source: endless if source == SENTENCE else source), SENTENCE)
    assert (translation.text, kinds(translation)) == (SENTENCE, ["WAS_SPLIT"])


def test_without_the_guard_nothing_is_checked_but_a_long_sentence_is_still_cut():
    translator = rewriting(stopping_early)
    best(translator, SENTENCE, guard=False)
    assert (translator.backend.read, translator.backend.aligned) == ([SENTENCE], [])
    assert best(rewriting(stopping_early, max_tokens=50), SENTENCE, guard=False).text == SENTENCE


def test_the_original_t5_is_given_parts_from_the_start():
    assert len(SENTENCE) > T5_SOURCE_TOKENS
    translator = rewriting(stopping_early, pieces=["<extra_id_0>"])
    best(translator, SENTENCE)
    assert translator.backend.read == [FIRST, SECOND]


def test_a_translation_that_ends_where_t5_always_does_is_made_again():
    text = "The owner keeps the records at home, because the office asks for them"
    stopped = f"{text} {text[::-1]}"[: T5_TARGET_TOKENS - 1]
    for pieces, expected in ((["<extra_id_0>"], text), ([], stopped.strip())):
        assert (
            best(rewriting(lambda source: stopped if source == text else source, pieces=pieces), text).text == expected
        )


@pytest.mark.parametrize(
    ("text", "likely", "expected"),
    [
        (SENTENCE, "", SENTENCE),
        (SENTENCE, "Because", SENTENCE.replace("because", "Because")),  # As a German noun would be.
        (SENTENCE.replace(",", ""), "", SENTENCE.replace(",", "")),
        (SENTENCE.replace(",", ""), ", because", SENTENCE),  # As German wants a comma.
        (f"{FIRST} Canada asks for every one of them.", "", f"{FIRST} Canada asks for every one of them."),
        (SENTENCE.upper(), "", SENTENCE.upper()),
    ],
)
def test_a_seam_has_no_stop_and_only_the_capital_or_comma_that_the_model_wants(text, likely, expected):
    assert best(rewriting(making_a_sentence, max_tokens=50, likely=likely), text).text == expected


def test_a_cut_at_a_stop_keeps_the_stop_and_needs_no_review():
    translator = rewriting(making_a_sentence, max_tokens=50)
    for text in (SENTENCE.replace(",", ";"), SENTENCE.replace(", b", ". B")):
        translation = best(translator, text, split=False)
        assert (translation.text, translation.warnings) == (text, ())


def test_an_unspaced_script_is_joined_without_spaces():
    text = "如果明天下雨，我们就留在家里看书和写信给远方的朋友们。"
    translator = rewriting(lambda source: source.rstrip("，。") + "。", max_tokens=12, target="zh")
    assert best(translator, text).text == text


def test_spans_tags_and_terms_keep_their_places():
    clauses = [f"{{user{number}}} keeps the <b>old red</b> book" for number in range(12)]
    text = ", and ".join(clauses) + "."
    translator = rewriting(str, max_tokens=60)
    translation = best(translator, text, glossary={"book, and": "book, and"}, align=True)
    assert translation.text == text
    assert all(link.source == link.target for link in translation.alignment if text[link.target[0]].isalpha())
    assert not any(source.startswith("and") for source in translator.backend.read)
    assert not any("X3" in source for source in translator.backend.read)


def test_a_prefix_begins_the_first_part_and_nothing_that_it_translates_is_cut_off():
    prefix = f"{FIRST} because"
    text = f"{SENTENCE[:-1]}, or the owner has died."
    translator = rewriting(lambda source: source[:60] if source == text else source)
    assert best(translator, text, prefix=prefix).text == text
    assert translator.backend.read[1].startswith(prefix)


def test_alternatives_and_samples_are_whole_sentences():
    translator = rewriting(stopping_early)
    (alternatives,) = translator.n_best([SENTENCE], 3)
    assert alternatives[0].text == SENTENCE
    assert len({translation.text for translation in alternatives}) == 3
    assert all(translation.text.endswith("of them.") for translation in alternatives)
    (samples,) = translator.n_best([SENTENCE], 2, sample=True)
    assert [sample.text for sample in samples] == [SENTENCE, SENTENCE]


def test_a_part_with_no_letters_is_copied_into_every_sample():
    text = "The readings were " + ", ".join(map(str, range(100, 130)))
    translator = rewriting(str, max_tokens=50)
    (samples,) = translator.n_best([text], 2, sample=True)
    assert [sample.text for sample in samples] == [text, text]
    assert not any("129" in source for source in translator.backend.read)


def test_a_sentence_in_parts_keeps_its_near_match():
    translator = rewriting(str, max_tokens=50)
    translator.remember(SENTENCE.replace("owner", "keeper"), "Near.")
    (sentence,) = best(translator, SENTENCE).sentences
    assert (sentence.match.target, sentence.origin) == ("Near.", "guided")


WORDS = ["cat ", "and ", "dog, ", "that ", "12 ", "%s ", "(", ") ", "下雨", "，", "- ", "; ", "etc., ", "a" * 30]


@given(st.lists(st.sampled_from(WORDS), max_size=25).map("".join))
def test_no_letter_digit_or_span_is_lost_wherever_the_cuts_fall(text):
    def kept(text):
        return [character for character in text if character.isalnum() or character == "%"]

    assert kept(best(rewriting(str, max_tokens=16), text).text) == kept(text)
