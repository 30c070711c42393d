"""Divide the translation of a group of cues among those cues. Each cue's part is called its share."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import regex

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.subtitles.cue_groups import CUE_BOUNDARY
from dragoman.text.words import UNSPACED

_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")  # It is of a script without spaces, and counts as a word.
_ATOM = regex.compile(rf"[{UNSPACED}]\p{{P}}*|[^\s{UNSPACED}]+|\s+")
_OPENING_PUNCTUATION = regex.compile(r"[\p{Ps}\p{Pi}\"¿¡]+")


class _Atoms(NamedTuple):
    """A translation in its smallest parts, each of which is a code, white space, or text without white space."""

    parts: Fragment[str]  # The boundaries of cues aren't among them.
    word_starts: list[int]  # The index of the part at which each word begins.
    cuts: list[int]  # How many words come before each boundary.


def share_among_cues(translation: Fragment[str], cue_count: int) -> list[Fragment[str]]:
    """Cut a translation into one fragment for each cue, at its `CUE_BOUNDARY` codes.

    The cuts are moved so that each cue has a word, and tags that cross a cut are closed and opened again.
    """
    if cue_count == 1:
        return [translation]
    atoms = _find_words(translation)
    if len(atoms.word_starts) < cue_count:  # So short a translation stays on the screen for all of the cues.
        return [atoms.parts] * cue_count
    cuts = _spread_cuts(atoms.cuts, word_count=len(atoms.word_starts))
    cue_starts = [_include_openers(atoms.parts, atoms.word_starts[cut]) for cut in cuts]
    shares = [atoms.parts[start:stop] for start, stop in pairwise([0, *cue_starts, len(atoms.parts)])]
    _balance_tags(shares)
    return shares


def _find_words(translation: Fragment[str]) -> _Atoms:
    parts: Fragment[str] = []
    word_starts: list[int] = []
    cuts = []
    for part in _split_text(translation):
        if part == CUE_BOUNDARY:
            cuts.append(len(word_starts))
            if not _ends_in_unspaced_letter(parts):
                parts.append(" ")  # It keeps the words apart if the cut is moved.
            continue
        if isinstance(part, str) and any(map(str.isalnum, part)):
            is_rest_of_word = word_starts and _continues_word(parts[word_starts[-1] :], part)
            if not is_rest_of_word:
                word_starts.append(len(parts))
        parts.append(part)
    return _Atoms(parts, word_starts, cuts)


def _split_text(fragment: Fragment[str]) -> Iterator[str | Code[str]]:
    for part in fragment:
        if isinstance(part, Code):
            yield part
        else:
            yield from _ATOM.findall(part)


def _ends_in_unspaced_letter(parts: Fragment[str]) -> bool:
    return bool(parts and isinstance(parts[-1], str) and _UNSPACED_LETTER.match(parts[-1]))


def _continues_word(last_word: Fragment[str], text: str) -> bool:
    """Tell whether a text continues the last word, as in `un<i>real</i>`. `last_word` is every part since it began."""
    if any(_separates_words(part) for part in last_word):
        return False
    return not _UNSPACED_LETTER.search(f"{last_word[0]}{text}")


def _separates_words(part: str | Code[str]) -> bool:
    if isinstance(part, str):
        return part.isspace()
    return part.role in ("wrap", "divider")


def _spread_cuts(cuts: list[int], word_count: int) -> list[int]:
    """Move the cuts as little as will leave a word before the first, between any two, and after the last."""
    new_cuts = []
    earliest = 1
    for index, cut in enumerate(cuts):
        cues_after = len(cuts) - index
        latest = word_count - cues_after
        new_cuts.append(min(max(cut, earliest), latest))
        earliest = new_cuts[-1] + 1
    return new_cuts


def _include_openers(parts: Fragment[str], word_start: int) -> int:
    """Move back from the start of a word over the tags, dash and quote mark that open it."""
    index = word_start
    while index > 0 and _is_opener(parts[index - 1]):
        index -= 1
    return index


def _is_opener(part: str | Code[str]) -> bool:
    if isinstance(part, Code):
        return part.role in ("open", "point")
    return bool(_OPENING_PUNCTUATION.fullmatch(part))


def _balance_tags(shares: list[Fragment[str]]) -> None:
    """At each cue's end, close the tags that close only in a later cue, and open them again in the next cue."""
    for index, share in enumerate(shares[:-1]):
        unclosed = _unpaired_tags(share, "open")
        if not unclosed:
            continue
        later_parts = list(chain.from_iterable(shares[index + 1 :]))
        closing_tags = {tag.name: tag for tag in _unpaired_tags(later_parts, "close")}
        crossing = [tag for tag in unclosed if tag.name in closing_tags]
        if not crossing:
            continue
        while isinstance(share[-1], str) and share[-1].isspace():
            share.pop()
        share += [closing_tags[tag.name] for tag in reversed(crossing)]
        shares[index + 1][:0] = crossing


def _unpaired_tags(fragment: Fragment[str], role: CodeRole) -> list[Code[str]]:
    """Return the opening or the closing tags that have no partner within a fragment."""
    unpaired: list[Code[str]] = []
    for part in fragment:
        if isinstance(part, str) or part.role not in ("open", "close"):
            continue
        open_namesakes = [tag for tag in unpaired if tag.role == "open" and tag.name == part.name]
        if part.role == "close" and open_namesakes:
            unpaired.remove(open_namesakes[-1])
        else:
            unpaired.append(part)
    return [tag for tag in unpaired if tag.role == role]
