"""What results show in a notebook. tests/slow/test_notebook.py runs a real kernel."""

import base64
from dataclasses import replace

import pytest
from lxml import html

import dragoman
from dragoman.results import Reason, Translation
from dragoman.text.alignment import Link
from tests.toys import BRIEF, FORMAT_1, toy_pairs, write_corpus

MARKUP = '<img src=x onerror="alert(1)"> {{7*7}} &amp; $a$'


def shown(result):
    return html.fromstring(result._repr_html_())


def sides(translation):
    """Return the text of each side, and each glossed word with its gloss."""
    output = shown(translation)
    glosses = [(gloss.getparent().text, gloss.text) for gloss in output.iter("small")]
    for gloss in output.findall(".//small"):
        gloss.drop_tree()
    return *(line.text_content() for line in output.findall("div[@title]")), glosses


def test_each_word_is_shown_with_its_source_word_and_in_its_colour():
    translation = dragoman.Translator.load(FORMAT_1).align("The dog sleeps in the garden today.")
    source, target, glosses = sides(translation)
    assert (source, target) == ("The dog sleeps in the garden today.", "Der Hund schläft heute im Garten.")
    assert glosses == [(target[slice(*link.target)], source[slice(*link.source)]) for link in translation.alignment]
    assert len(glosses) == 7

    source_line, target_line = shown(translation).findall("div[@title]")
    styles = {word.text: word.get("style") for word in source_line.findall("span[@style]")}
    assert len(set(styles.values())) == len(styles) > 1
    assert all(word.get("style") == styles[word[0].text] for word in target_line.findall("span[@style]"))


@pytest.mark.parametrize("links", [None, (), (Link((0, 4), (5, 9)), Link((2, 30), (0, 7)), Link((0, 4), (31, 44)))])
def test_text_stays_whole_and_stays_text_whatever_the_links(links):
    text = f"{MARKUP}\n 비 😀"
    translation = Translation(text, 0.0, alignment=links, source=text[::-1], reasons=(Reason("any", MARKUP),))
    assert sides(translation)[:2] == (text[::-1], text)
    assert {element.tag for element in shown(translation).iter()} <= {"div", "span", "small"}
    assert "mathjax_ignore" in shown(translation).classes


def test_scores_and_comparisons_are_tables(tmp_path):
    corpus = write_corpus(tmp_path / "test", toy_pairs()[:4])
    model = dragoman.load(FORMAT_1)
    model.name = MARKUP
    scores = dragoman.evaluate(model, corpus)
    names, figures = ([cell.text for cell in row] for row in shown(scores).iter("tr"))
    assert names == ["BLEU", "chrF", "Perplexity", "Sentences"]
    assert list(map(float, figures)) == pytest.approx([scores.bleu, scores.chrf, scores.perplexity, 4], abs=0.01)

    _, first, second = shown(dragoman.compare(corpus, FORMAT_1, model)).iter("tr")
    assert (first[3].text, second[3].text) == (None, "1.000")
    assert (second[0].text, second[1].text_content()) == (f"{MARKUP} (live)", f"{scores.bleu:.1f}")


def test_a_run_shows_its_scores_and_the_curve_that_it_drew(train, tmp_path, monkeypatch):
    monkeypatch.setattr("dragoman.training.trainer.can_draw", lambda: True)
    report = train(BRIEF | {"corpus.valid_pairs": 2}, steps=2)
    _, picture = shown(report).find(".//img").get("src").split(",")
    assert base64.b64decode(picture) == (tmp_path / "out" / "learning-curve.png").read_bytes()
    assert f"perplexity {report.valid_perplexity:.2f}" in shown(report).text_content()

    moved = shown(replace(report, out=MARKUP))
    assert moved.find(".//img") is None
    assert MARKUP in moved.text_content()
