"""The model reads only words. What stands around them, and what has none, is kept."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.frames import remove_frame
from tests.punctuated import PUNCTUATED
from tests.scripted import best, scripted

DOG = "The dog sings."
HUND = "Der Hund singt."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# The dog sings.", "# Der Hund singt."),
        ("> The dog sings.", "> Der Hund singt."),
        ("(iv) The dog sings.", "(iv) Der Hund singt."),
        ('"The dog sings."', '"Der Hund singt."'),
        ('"The dog sings".', '"Der Hund singt".'),
        ("“The dog sings.”", "„Der Hund singt.“"),
        ("“The dog sings.", "„Der Hund singt."),
        ("The dog sings.”", "Der Hund singt.“"),
        ("## (“The dog sings.”)", "## („Der Hund singt.“)"),
    ],
)
def test_a_frame_stays_and_the_model_does_not_read_it(text, expected):
    translator = scripted(HUND, PUNCTUATED)
    assert best(translator, text).text == expected
    assert translator.backend.read == [DOG]


@pytest.mark.parametrize("leader", ["# ", "> ", "(iv) "])
def test_a_leader_stays_even_if_the_model_lacks_its_characters(leader):
    assert best(scripted(HUND), leader + DOG).text == leader + HUND


def test_straight_quotes_become_guillemets_in_french():
    assert best(scripted(HUND, PUNCTUATED, target="fr"), f'"{DOG}"').text == f"«\xa0{HUND}\xa0»"


@pytest.mark.parametrize("text", ['"Yes" or "no"', "(one) and (two)", 'It is 5"', "#1 dog", "a)", '"!"'])
def test_marks_that_belong_to_words_are_no_frame(text):
    assert remove_frame(text).text == text


@given(st.text('"()[]#> a.?', max_size=9))
def test_a_frame_goes_back_as_it_came_off(text):
    frame, framed = remove_frame(text)
    assert frame.around(framed, "en").replace(" ", "") == text.replace(" ", "")


def test_tags_spans_and_links_find_their_words_inside_a_frame():
    text = '"The <b>dog</b> sings %s today."'
    translation = best(scripted("Der Hund singt X1 heute.", PUNCTUATED), text, align=True)
    assert translation.text == '"Der <b>Hund</b> singt %s heute."'
    links = {translation.text[slice(*link.target)]: text[slice(*link.source)] for link in translation.alignment}
    assert links["Hund"] == "dog"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Er: „Der Hund singt.", "Er: „Der Hund singt.“"),
        ("Er: « Der Hund singt.", "Er: « Der Hund singt. »"),
        ('Er: Der Hund singt".', 'Er: Der Hund singt".'),
    ],
)
def test_a_quotation_that_the_model_left_open_is_closed(written, expected):
    assert best(scripted(written, PUNCTUATED), 'He: "The dog sings."').text == expected


@pytest.mark.parametrize(("text", "expected"), [("x", "x"), ("A", "A"), ("(b)", "(b)"), ("y = 0.5 z", "y = 0,5 z")])
def test_a_formula_is_left_alone_and_unmarked(text, expected):
    translator = scripted(HUND, PUNCTUATED)
    translation = best(translator, text)
    assert (translation.text, translation.review, translator.backend.read) == (expected, False, [])


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("y", "es"),
        ("S.C. 2002, c. 29", "en"),
        ("I'm", "en"),
        ("c b a", "en"),
        ("N/A", "en"),
        ("O", "tr"),
        ("(a + b)", "fw"),
    ],
)
def test_a_word_of_one_letter_and_an_abbreviation_are_no_formulas(text, language):
    translator = scripted(HUND, PUNCTUATED, source=language)
    best(translator, text)
    assert text in translator.backend.read


@pytest.mark.parametrize(
    ("text", "expected"), [(f"# {DOG}", f"# {HUND}"), (f'"{DOG}"', f'"{HUND}"'), (f"y = 2x. {DOG}", f"y = 2x. {HUND}")]
)
def test_a_prefix_begins_the_words_within_the_frame(text, expected):
    translator = scripted(HUND, PUNCTUATED)
    assert best(translator, text, prefix="Der").text == expected
    assert translator.backend.read == [DOG]


def test_a_count_that_begins_a_sentence_in_capitals_is_followed_by_a_small_letter():
    translator = scripted("17 Hunde singen.", PUNCTUATED)
    assert best(translator, "%d DOGS SING HERE.").text == "%d HUNDE SINGEN."
    assert translator.backend.read == ["17 dogs sing here."]
