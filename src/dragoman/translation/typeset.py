"""Give a finished translation its memory's apostrophes and quote marks, and its language's way of writing an amount.

Approved sentences, protected spans and the user's prefix stay as they are.
"""

from bisect import bisect_right
from dataclasses import replace

from dragoman.protect.amounts import sign_edits
from dragoman.protect.numbers import is_numeric
from dragoman.protect.spans import find_spans
from dragoman.results import Translation
from dragoman.text.edits import Edit, EditedText
from dragoman.text.words import Range
from dragoman.translation.paragraph import Paragraph

_HIDDEN = "\0"  # It takes the place of each character that no edit may touch.


def typeset(translation: Translation, paragraph: Paragraph, language: str) -> Translation:
    """Return a paragraph's translation with its marks and signs put right."""
    if not _find_edits(translation.text, paragraph, language):  # That is so for most texts, and quick to tell.
        return translation
    edits = _find_edits(_hide_fixed_text(translation, paragraph), paragraph, language)
    return _apply(sorted(edits), translation)


def _find_edits(text: str, paragraph: Paragraph, language: str) -> list[Edit]:
    return paragraph.typography.edits(text) + sign_edits(text, language)


def _hide_fixed_text(translation: Translation, paragraph: Paragraph) -> str:
    """Return a translation's text at the same length, without what must stay. A span keeps its brackets."""
    text = translation.text
    fixed = []
    for span in find_spans(text):
        if text[span.start] in "<{":
            fixed.append(Range(span.start + 1, span.end - 1))
        elif not is_numeric(text[span.start : span.end]):
            fixed.append(Range(span.start, span.end))
    for sentence, translated in zip(paragraph.sentences, translation.sentences, strict=True):
        start, end = translated.target
        if not sentence.is_matched:
            end = min(end, start + len(sentence.prefix))
        fixed.append(Range(start, end))

    characters = list(text)
    for start, end in fixed:
        characters[start:end] = _HIDDEN * (end - start)
    return "".join(characters)


def _apply(edits: list[Edit], translation: Translation) -> Translation:
    """Edit a translation's text, and move the character ranges of its sentences and words."""
    ends = [edit.end for edit in edits]
    shifts = [0]
    for edit in edits:
        shifts.append(shifts[-1] + len(edit.text) - (edit.end - edit.start))

    def move(char_range: tuple[int, int]) -> tuple[int, int]:
        start, end = char_range
        return start + shifts[bisect_right(ends, start)], end + shifts[bisect_right(ends, end)]

    sentences = tuple(sentence._replace(target=move(sentence.target)) for sentence in translation.sentences)
    links = translation.alignment
    if links:
        moved = [link._replace(target=move(link.target)) for link in links]
        links = tuple(link for link in moved if link.target[0] < link.target[1])
    return replace(translation, text=EditedText(translation.text, edits).text, sentences=sentences, alignment=links)
