import pytest

from dragoman import Translator
from dragoman.inference.loading import load
from tests.published import write_t5
from tests.scripted import best, kinds, scripted
from tests.toys import FORMAT_1


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """A published model with only the toy corpus's letters: it has ä and ü's neighbours, but no Ä, í or Hebrew."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRAGOMAN_CACHE", str(tmp_path_factory.mktemp("cache")))
        return load(write_t5(tmp_path_factory.mktemp("t5") / "model"), "en", "de", "cpu", fast=False)


def test_a_capital_that_the_model_lacks_is_told_by_its_score_for_the_word_in_lower_case(narrow):
    found = best(scripted("Die Änderung", narrow, likely=["änderung"]), "The change")
    assert (found.text, found.warnings) == ("Die Änderung", ())


def test_a_letter_that_cannot_be_told_is_marked(narrow):
    found = best(scripted("Die Änderung", narrow), "The change")
    assert (found.text[5:], kinds(found), found.review) == ("nderung", ["LETTER_GUESSED"], True)


@pytest.mark.parametrize("written", ["Maria singt", "María singt"])
def test_a_name_is_read_in_its_nearest_form_and_gets_its_own_spelling_back(narrow, written):
    translator = scripted(written, narrow)
    assert best(translator, "María sings").text == "María singt"
    assert translator.backend.read == ["Maria sings"]


@pytest.mark.parametrize(("span", "warnings"), [("שלום", ["NOT_READ"]), ("10³", []), ("1½", []), ("20°", [])])
def test_what_has_no_nearest_form_is_carried_past_the_model(span, warnings):
    translator = scripted("Der Hund singt X1 heute.")
    found = best(translator, f"The dog sings {span} today.")
    assert (found.text, kinds(found)) == (f"Der Hund singt {span} heute.", warnings)
    assert translator.backend.read == ["The dog sings X1 today."]


@pytest.mark.parametrize("fast", [False, True])
def test_marks_for_line_breaks_change_nothing(fast):
    texts = [f"The dog sleeps in the gar{mark}den." for mark in ("", "\xad", "\u200b", "\u2060")]
    assert Translator.load(FORMAT_1, fast=fast).translate(texts) == ["Der Hund schläft im Garten."] * 4


@pytest.mark.hub
@pytest.mark.parametrize("fast", [False, True])
def test_t5_small_writes_the_countries_and_numbers_that_it_is_given(fast):
    wanted = {
        "Egypt and Ethiopia signed the treaty.": "Ägypten und Äthiopien",
        "Similar problems occurred in Austria.": "Österreich",
        "Do you want to discard the changes?": "Änderungen",
        "The fine is ¥500.": "500\xa0¥",
        "The tank holds 1,500.5 litres.": "1.500,5 Liter",
        "The tank holds 10³ litres.": "10³ Liter",
        "Add 1½ cups of milk.": "1½",
        "The company has 1,250,000 customers and 1,250 employees.": "1.250.000 Kunden und 1.250 ",
        "The server does not support TLS 1.2": "TLS 1.2",
    }
    found = Translator.load("google-t5/t5-small", target="de", fast=fast).translate(wanted)
    assert [text for text, part in zip(found, wanted.values(), strict=True) if part not in text] == []


def test_another_name_that_begins_alike_keeps_its_own_spelling(narrow):
    text = "Martí sings at Martina in Martinien"
    assert best(scripted("Marti singt Martina in Martinien", narrow), text).text == "Martí singt Martina in Martinien"


def test_marks_that_the_model_lacks_do_not_become_letters(narrow):
    found = best(scripted("Der {Hund} singt", narrow), "The dog sings")
    assert (found.text, found.review) == ("Der Hund singt", True)
