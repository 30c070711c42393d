"""A translation has its memory's apostrophes and quote marks, and its language's amounts."""

import html

import pytest

from dragoman import translate_file
from tests.scripted import best, scripted

APPROVED = ('Say "yes" to the owner.', "Dites «\xa0oui\xa0» à l’exploitant.")


def in_french(written):
    translator = scripted(written, target="fr")
    translator.remember(*APPROVED)
    return translator


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("C'est l'eau.", "C’est l’eau."),
        ('Le mot "eau" et le mot „feu“.', "Le mot «\xa0eau\xa0» et le mot «\xa0feu\xa0»."),
        ("Le mot « eau “pure” ».", "Le mot «\xa0eau “pure”\xa0»."),
        ('Un mot a="b" et un autre.', 'Un mot a="b" et un autre.'),
    ],
)
def test_the_model_is_given_the_memorys_marks(written, expected):
    assert best(in_french(written), "The dog sings today.").text == expected


def test_without_a_memory_the_models_marks_stay():
    assert best(scripted("C'est l’eau.", target="fr"), "The dog sings.").text == "C'est l’eau."


def test_code_a_prefix_and_approved_text_keep_their_marks():
    translator = in_french("C'est X1 et l'eau.")
    translator.remember("Go on.", "Qu'on aille.")
    translator.remember("Stop it.", "Qu’on l’arrête.")
    text = 'It is `it\'s "x"` there. Go on.'
    assert best(translator, text).text == "C’est `it's \"x\"` et l’eau. Qu'on aille."
    assert best(translator, text, prefix="C'est").text.startswith("C'est `")


def test_the_ranges_of_sentences_and_words_follow_the_changed_text():
    translation = best(in_french('Le "chien" chante.'), "The dog sings. The cat sings.", align=True)
    sentences = [translation.text[slice(*sentence.target)] for sentence in translation.sentences]
    assert sentences == ["Le «\xa0chien\xa0» chante."] * 2
    words = [translation.text[slice(*link.target)] for link in translation.alignment]
    assert words.count("chante") == 2


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("en", "fr", "$2,500.00", "2\u202f500,00\xa0$"),
        ("en", "fr", "-$3,300,223", "-3\u202f300\u202f223\xa0$"),
        ("en", "de", "€5 + €10.50", "5\xa0€ + 10,50\xa0€"),
        ("en", "ja", "$2,500.00", "$2,500.00"),
        ("fr", "en", "2 500,00 $", "$2,500.00"),
        ("de", "nl", "12,50 €", "€\xa012,50"),
        ("en", "fr", "$1", "$1"),
        ("en", "fr", "$10-20", "$10-20"),
    ],
)
def test_an_amount_alone_has_its_sign_where_the_language_puts_it(source, target, text, expected):
    assert best(scripted(source=source, target=target), text).text == expected


def test_an_amount_in_a_sentence_has_its_sign_moved_too():
    translation = best(scripted("Der Hund kostet $X1 heute."), "The dog costs $3,300,223 today.")
    assert translation.text == "Der Hund kostet 3.300.223\xa0$ heute."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<table><tr><td>Dog</td><td><b>$2,500.00</b></td><td>3.1</td></tr></table>"),
        ("a.md", "| Dog | Cat | Bird |\n| --- | --- | --- |\n| Dog | **$2,500.00** | 3.1 |\n"),
    ],
)
def test_an_amount_alone_in_a_cell_is_localised(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    output = tmp_path / f"de-{name}"
    for _ in range(2):
        translate_file(scripted(), tmp_path / name, output)
        assert html.unescape(output.read_text()) == content.replace("$2,500.00", "2.500,00\xa0$")
