import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.protect.masking import mask
from dragoman.text.sentences import MAX_CHARACTERS, respace_gaps, split_sentences


def test_an_abbreviation_does_not_end_a_sentence():
    assert split_sentences("Dr. Oh sings. The cat sleeps.", "en").sentences == [
        "Dr. Oh sings.",
        "The cat sleeps.",
    ]


@given(st.text() | st.text('Ab .!?,\n\r\t*。下\u2028"', max_size=80), st.sampled_from(["en", "zh", "xx"]))
def test_nothing_is_lost(text, language):
    segments = split_sentences(text, language)
    assert "".join(map(str.__add__, segments.gaps, [*segments.sentences, ""])) == text
    assert not any(map(str.isalpha, "".join(segments.gaps)))


@pytest.mark.parametrize("gap", [" ", "   ", "\t", " \u00a0"], ids=repr)
def test_cuts_stay_between_sentences_to_the_end_of_a_long_line(gap):
    sentences = [f"The café has  {number} owls 🦉 today." for number in range(1000)]
    assert split_sentences(gap + gap.join(sentences), "en").sentences == sentences


def test_an_endless_sentence_is_cut_after_a_clause():
    clause = "we stay at home " * (MAX_CHARACTERS // 30)
    segments = split_sentences(f"{clause}for now, and {clause}", "en")
    assert segments.sentences == [f"{clause}for now,", f"and {clause}".strip()]
    assert segments.was_cut


def test_sentences_are_spaced_as_the_target_language_does():
    assert respace_gaps(split_sentences("It rains. We go.", "en").gaps, "zh") == ["", "", ""]
    assert respace_gaps(split_sentences("下雨了。走吧。", "zh").gaps, "en") == ["", " ", ""]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    "sentences",
    [
        ["비가 온다.", "우산을 가져가라!", "버전은 3.5입니다."],
        ['"가자." 라고 그가 말했다.', "“배고파요.”라고 했다."],
        ["회의는 2024. 3. 5. 서울에서 열렸다.", "끝났다."],
    ],
)
def test_korean_sentences_go_on_after_a_quotation_and_through_a_date(sentences, form):
    sentences = [unicodedata.normalize(form, sentence) for sentence in sentences]
    assert split_sentences(" ".join(sentences), "ko").sentences == sentences


def test_a_sentence_may_end_and_begin_with_a_span():
    assert len(split_sentences(mask("Call `a.b`. `c` is next. It costs %d. Go.").text, "en").sentences) == 4


def test_the_stop_of_a_name_ends_no_sentence():
    sentences = ["I like .NET a lot.", "She has ASP.NET and (.NET Core) too."]
    assert split_sentences(" ".join(sentences), "en").sentences == sentences


def test_a_line_longer_than_the_splitters_window_is_split_as_its_parts_would_be():
    sentences = [f"Dr. Oh has {number} dogs." for number in range(1000)]
    assert split_sentences(" ".join(sentences), "en").sentences == sentences
