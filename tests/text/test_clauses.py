import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.clauses import cut_to_length, find_cut
from dragoman.text.words import Range


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "When it rains all day we stay, |and then we read a long book"),
        ("en", "We stay at home, and we read; |the others walk"),
        ("en", "The owner keeps every one of the records |unless the office says otherwise"),
        ("en", "The rule began on December 31, 2023 in every town |that had agreed to it"),
        ("en", "The owners of the old house |(a teacher, and her son who is ill) sold it all last year"),
        ("en", "We bought apples, pears, plums, figs, red grapes |because the shop was about to close"),
        ("en", "They packed the boxes quickly or, if it rained hard, |waited inside the old barn"),
        ("en", "They sold goods |under the Food and Drugs Act last year as well"),
        ("fr", "Le propriétaire garde tous les registres |lorsque le bureau le lui demande"),
        ("zh", "如果明天下雨，|我们就留在家里看书"),
        ("ja", "あいうえおかき|くけこさしすせ"),
        ("xx", "uno duo tres |quat quin sex"),
    ],
)
def test_the_cut_goes_to_the_strongest_break_near_the_middle(language, marked):
    text = marked.replace("|", "")
    assert find_cut(text, language, len(text) // 2) == marked.index("|")


def test_a_range_that_is_kept_whole_is_not_cut():
    text = "They wrote to Food, Drugs and Health about it"
    name = Range(text.index("Food"), text.index(" about"))
    assert name.start < find_cut(text, "en", len(text) // 2) < name.end
    assert not name.start < find_cut(text, "en", len(text) // 2, [name]) < name.end
    assert find_cut(text, "en", len(text) // 2, [Range(0, len(text))]) is None


@given(st.text('ab ,;.("下。\u0301', min_size=1, max_size=80))
def test_any_text_is_cut_into_parts_that_fit(text):
    parts = cut_to_length(text, "en", 7)
    assert "".join(parts) == text
    assert all(0 < len(part) <= 7 for part in parts)
