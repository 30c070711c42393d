"""A translation that a format's writer gets wrong never reaches the file."""

import json
from dataclasses import replace

import pytest

from dragoman import DragomanError
from dragoman.documents import extract, render, verifying
from dragoman.documents.document import InputFile
from dragoman.results import Translation
from dragoman.translation.documents import translate_documents
from tests.scripted import kinds, scripted

WORDS = ["one", "two", "three", "four", "five"]


def translate(content, format, damage, monkeypatch):
    """Translate into capitals, with a writer that damages some translations."""

    def faulty_render(document):
        text = render(document).decode()
        for word, replacement in damage.items():
            text = text.replace(word, replacement)
        return text.encode()

    monkeypatch.setattr(verifying, "render", faulty_render)
    translator = scripted()
    translator.n_best = lambda texts: [[Translation(source.text.upper(), 0.0)] for source in texts]
    document = extract(InputFile(content.encode(), "a", format, "en", "de"))
    (result,) = translate_documents(translator, [replace(document, warnings=())])
    return faulty_render(result.document).decode(), result


@pytest.mark.parametrize("damage", ["TWO\n\nMORE", "# TWO", "`TWO`", "", "![x](y.png) TWO"])
def test_a_paragraph_that_would_change_the_structure_keeps_its_source(monkeypatch, damage):
    text, result = translate("\n\n".join(WORDS), "markdown", {"TWO": damage, "FIVE": "# FIVE"}, monkeypatch)
    assert text.split() == ["ONE", "two", "THREE", "FOUR", "five"]
    assert [report.line for report in result.reports if kinds(report) == ["MARKUP_LOST"]] == [3, 9]
    assert result.count.review == 2


def test_a_string_that_would_make_its_file_unreadable_keeps_its_source(monkeypatch):
    content = json.dumps({f"key{index}": word for index, word in enumerate(WORDS)})
    text, _ = translate(content, "json", {"THREE": 'TH"REE'}, monkeypatch)
    assert list(json.loads(text).values()) == ["ONE", "TWO", "three", "FOUR", "FIVE"]


def test_the_search_is_bounded_and_still_leaves_a_sound_file(monkeypatch):
    monkeypatch.setattr(verifying, "MAX_TRIALS", 3)
    text, _ = translate("\n\n".join(WORDS), "markdown", {"FIVE": "# FIVE"}, monkeypatch)
    assert text.split() == ["ONE", "TWO", "three", "four", "five"]


def test_a_file_that_is_malformed_even_with_its_sources_is_refused(monkeypatch):
    with pytest.raises(DragomanError, match="would be malformed"):
        translate('{"a": "one"}', "json", {"}": ""}, monkeypatch)
