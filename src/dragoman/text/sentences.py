"""Split a text into sentences that a model can translate."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import sentencex

from dragoman.text import korean
from dragoman.text.clauses import cut_to_length
from dragoman.text.languages import base_language, spaces_sentences
from dragoman.text.rules import RULE
from dragoman.text.words import has_letters

WINDOW_CHARACTERS = 5000  # The splitter can take quadratic time, so it is given at most this much at once.
# A longer run with no sentence end counts as several sentences, as an alignment grows with the square of its length.
MAX_CHARACTERS = 2000

_DIVIDER = re.compile(f"([\n\t]|{RULE})")  # With the group, `split` returns the dividers too.
_BULLET = re.compile(r"\s*(?:[-–—*+•◦‣·]|\d{1,3}\)) +(?!\d)")
_BULLET_OR_NUMBER = re.compile(rf"{_BULLET.pattern}|\s*\d{{1,3}}\. +")
# The languages in which "3." means "third".
_DOTTED_ORDINALS = frozenset("bs cs da de et eu fi hr hu is lv nb nn no pl sk sl sr tr".split())  # noqa: SIM905
_DOTTED_NAME = re.compile(r"(?<=(?<![^ (])\.)\w|(?<=[A-Z]\.)[A-Z]{2}")  # After the stop of .NET or ASP.NET.
_PLACEHOLDER = re.compile("[\ufdd0-\ufdd9]")  # See `protect.masking`.


@dataclass(frozen=True)
class Sentences:
    """The text is `gaps[0] + sentences[0] + gaps[1] + ... + gaps[-1]`. Gaps hold no letters, and aren't translated."""

    sentences: list[str]
    gaps: list[str]
    was_cut: bool  # A sentence had over `MAX_CHARACTERS`, and its parts count as sentences.


def respace_gaps(gaps: list[str], language: str) -> list[str]:
    """Return a text's gaps, with the spaces that another language puts between its sentences."""
    gaps = list(gaps)
    for index in range(1, len(gaps) - 1):
        if gaps[index] in ("", " "):
            gaps[index] = _sentence_separator(language)
    return gaps


def split_sentences(text: str, language: str, split: bool = True) -> Sentences:
    """Split at line ends, tabs and rules, and at sentence ends if `split`.

    A list's marker is no part of a sentence, unless it is a number and a full stop and the language writes ordinals so.
    """
    parts, was_cut = _split_into_parts(text, language, split)
    sentences: list[str] = []
    gaps: list[str] = []
    gap_parts: list[str] = []
    for part in parts:
        if has_letters(part):
            space_before, sentence, space_after = part.partition(part.strip())
            gaps.append("".join(gap_parts) + space_before)
            sentences.append(sentence)
            gap_parts = [space_after]
        else:
            gap_parts.append(part)
    gaps.append("".join(gap_parts))
    return Sentences(sentences, gaps, was_cut)


def sentences_of(text: str, language: str) -> list[str]:
    """Return a tidy text's sentences, however long. Gaps stay attached to them, except a list's marker."""
    split_text = split_sentences(text, language)
    if not split_text.sentences:
        return [text]
    leading_gap, *following_gaps = split_text.gaps
    marker = _list_marker(language).match(leading_gap)
    if marker:
        leading_gap = leading_gap[marker.end() :]
    sentences = [sentence + gap for sentence, gap in zip(split_text.sentences, following_gaps, strict=True)]
    sentences[0] = leading_gap + sentences[0]
    return list(map(str.strip, sentences))


def join_sentences(sentences: Iterable[str], language: str) -> str:
    """Join sentences as the language does, with spaces or without."""
    return _sentence_separator(language).join(sentences)


def _sentence_separator(language: str) -> str:
    return " " if spaces_sentences(language) else ""


def _list_marker(language: str) -> re.Pattern[str]:
    if base_language(language) in _DOTTED_ORDINALS:
        return _BULLET
    return _BULLET_OR_NUMBER


def _split_into_parts(text: str, language: str, split: bool) -> tuple[list[str], bool]:
    """Return a text's dividers, list markers and sentences in order, and whether a sentence had to be cut."""
    parts: list[str] = []
    was_cut = False
    for line in _DIVIDER.split(text):
        marker = _list_marker(language).match(line)
        if marker:
            parts.append(marker[0])
            line = line[marker.end() :]
        sentences = [line]
        if split and has_letters(line):
            sentences = _split_line(line, language)
        for sentence in sentences:
            if has_letters(sentence):
                pieces = cut_to_length(sentence, language, MAX_CHARACTERS)
                was_cut = was_cut or len(pieces) > 1
                parts += pieces
            else:
                parts.append(sentence)
    return parts, was_cut


def _split_line(line: str, language: str) -> list[str]:
    """Split a line at its sentence ends."""
    language = base_language(language)
    # The splitter would end a sentence at a stray CR or U+2028.
    plain_line = re.sub(r"\s", " ", line)
    # It is shown a placeholder as a capital that is no initial, so that one can both begin and end a sentence.
    plain_line = _PLACEHOLDER.sub("Ω", plain_line)
    ends = [end for end in _sentence_ends(plain_line, language) if not _DOTTED_NAME.match(plain_line, end)]
    if language == "ko":
        ends = korean.true_sentence_ends(line, ends)
    return [line[start:end] for start, end in pairwise([0, *ends, len(line)])]


def _sentence_ends(line: str, language: str) -> Iterator[int]:
    """Yield where each sentence but the last ends. A long line is read a window at a time."""
    start = 0
    while start < len(line):
        stop = start + WINDOW_CHARACTERS
        finished_sentences = sentencex.segment(language, line[start:stop])[:-1]
        ends = [start + length for length in accumulate(map(len, finished_sentences))]
        yield from ends
        # The next window begins with the unfinished sentence, unless that would read half of this window again.
        start = stop
        if ends and stop < len(line) and stop - ends[-1] < WINDOW_CHARACTERS // 2:
            start = ends[-1]
