"""Join the cues that a sentence runs over, and share its translation out among them again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from dragoman.documents.codes import Code, Fragment, readable
from dragoman.text.sentences import split_sentences
from dragoman.text.words import UNSPACED, has_letters

MAX_GAP_SECONDS, MAX_OVERLAP_SECONDS, MAX_CUES = 2.0, 0.1, 4

BOUNDARY = Code("wrap", "", "cue")
_ELLIPSIS = r"(?:\.\.\.|…)"
_LABEL = r"(?:\p{Lu}[\p{Lu}\d .'-]*|\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)?):\s"
_NEW_SPEAKER = regex.compile(rf"[-–—>\[(♪♫#]|{_LABEL}")
_CLOSED = regex.compile(r"(?:[\p{Sentence_Terminal}…][\"'”’»)]*|[\]♪♫#]|--|—|^\(.*\))$")
_WORD = regex.compile(rf"[{UNSPACED}]\p{{P}}*|[^\s{UNSPACED}]+|\s+")


@dataclass
class Cue:
    lines: range  # Those of its text.
    start: float
    end: float
    pieces: Fragment[str]
    before: str = ""  # In a group: what stands around all of its text, and isn't translated.
    after: str = ""


def groups(cues: Sequence[Cue], language: str) -> Iterator[list[Cue]]:
    """Yield runs of cues, in which each ends in mid-sentence but the last."""
    group, spanned = list(cues[:1]), 1  # `spanned` counts the cues of the sentence that is under way.
    for cue, following in pairwise(cues):
        if spanned < MAX_CUES and _goes_on(cue, following, language):
            group.append(following)
            spanned = 1 if len(_sentences(readable(following.pieces), language)) > 1 else spanned + 1
        else:
            yield group
            group, spanned = [following], 1
    yield from [group] if group else []


def is_apart(line: str, following: str) -> bool:
    """Tell whether two lines of one cue are of different speakers, or one is a sound or a line of a song."""
    return bool(regex.match(rf"[\[♪♫]|\(.*\)$|{_LABEL}", following) or regex.search(r"[\]♪♫]$|^\(.*\)$", line))


def joined(group: Sequence[Cue]) -> Fragment[str]:
    """Return the pieces of a group as one text. Each cue keeps its outer tags, and the dots that lead on from it."""
    if len(group) == 1:
        return group[0].pieces
    pieces: Fragment[str] = []
    for index, cue in enumerate(group):
        cue.before, inner, cue.after = _framed(cue.pieces)
        if index and isinstance(first := inner[0], str) and (dots := re.match(rf"{_ELLIPSIS} ?", first)):
            cue.before, inner[0] = cue.before + dots[0], first[dots.end() :]
        if index < len(group) - 1 and isinstance(last := inner[-1], str) and (dots := re.search(f"{_ELLIPSIS}$", last)):
            inner[-1], cue.after = last[: dots.start()], dots[0] + cue.after
        pieces += [BOUNDARY, *inner] if index else inner
    return pieces


def shared(pieces: Fragment[str], count: int) -> list[Fragment[str]]:
    """Cut a translation at its boundaries, moved so that each of `count` cues has a word, and has its tags in pairs."""
    if count == 1:
        return [pieces]
    atoms, words, cuts = list[str | Code[str]](), list[int](), list[int]()
    for atom in (each for piece in pieces for each in ([piece] if isinstance(piece, Code) else _WORD.findall(piece))):
        if atom is BOUNDARY:
            cuts.append(len(words))
            is_unspaced = atoms and isinstance(atoms[-1], str) and regex.match(f"[{UNSPACED}]", atoms[-1])
            atoms += [] if is_unspaced else [" "]
            continue
        is_glued = words and _is_glued(atoms[words[-1] :], atom)
        words += [len(atoms)] * bool(isinstance(atom, str) and any(map(str.isalnum, atom)) and not is_glued)
        atoms.append(atom)
    if len(words) < count:  # A short translation stays on the screen for all of them.
        return [atoms] * count
    for index in range(len(cuts)):
        cuts[index] = min(max(cuts[index], cuts[index - 1] + 1 if index else 1), len(words) - len(cuts) + index)
    starts = [0, *(_start_of_word(atoms, words[cut]) for cut in cuts), len(atoms)]
    return _balanced([atoms[start:stop] for start, stop in pairwise(starts)])


def _goes_on(cue: Cue, following: Cue, language: str) -> bool:
    text, next_text = readable(cue.pieces), readable(following.pieces)
    if not (has_letters(text) and has_letters(next_text)) or _NEW_SPEAKER.match(next_text):
        return False
    if (
        not -MAX_OVERLAP_SECONDS <= following.start - cue.end <= MAX_GAP_SECONDS + 1e-6
        or text.isupper() != next_text.isupper()
    ):
        return False
    if _manner(cue, last=True) != _manner(following, last=False):
        return False
    if re.search(f"{_ELLIPSIS}$", text):
        return bool(re.match(_ELLIPSIS, next_text)) or next_text[0].islower()
    if text.endswith("."):  # It may end an abbreviation.
        return len(_sentences(f"{text} {next_text}", language)) < len(
            _sentences(text, language) + _sentences(next_text, language)
        )
    return not _CLOSED.search(text)


def _manner(cue: Cue, last: bool) -> tuple[object, ...]:
    """Return what shows who is speaking at one end of a cue: the voice, and a colour or italics around it all."""
    codes = [piece for piece in cue.pieces if isinstance(piece, Code)]
    voices = [code.payload for code in codes if code.role == "open" and code.name == "v"] or [""]
    has_times = any(re.match(r"<\d", code.payload) for code in codes)  # Its words must stay between its own times.
    return (
        voices[-1 if last else 0],
        re.findall(r"<(?:i|font|c)\b[^>]*>|\\i1", _framed(cue.pieces)[0]),
        has_times and id(cue),
    )


def _sentences(text: str, language: str) -> list[str]:
    return split_sentences(text, language, fits=lambda _: True).sentences


def _framed(pieces: Fragment[str]) -> tuple[str, Fragment[str], str]:
    """Part a cue's text from the codes before it, and from the pairs of tags around all of it."""
    inner, before, after = [piece for piece in pieces if piece], "", ""
    while len(inner) > 1 and isinstance(first := inner[0], Code):
        closing = [
            index
            for index, each in enumerate(inner)
            if isinstance(each, Code) and each.role == "close" and each.name == first.name
        ]
        if first.role == "open" and closing:
            if closing != [len(inner) - 1]:
                break
            last = inner.pop()
            after = (last.payload if isinstance(last, Code) else "") + after
        before += first.payload
        del inner[0]
    return before, inner, after


def _is_glued(since_word: Sequence[str | Code[str]], atom: str | Code[str]) -> bool:
    """Tell whether only tags stand between the last word and this atom, so that the two are one word."""
    has_gap = any(each.isspace() if isinstance(each, str) else each.role in ("wrap", "divider") for each in since_word)
    return isinstance(atom, str) and not has_gap and not regex.search(f"[{UNSPACED}]", f"{since_word[0]}{atom}")


def _start_of_word(atoms: Sequence[str | Code[str]], index: int) -> int:
    """Move back from a word over the tags, dash and quote mark that open it."""
    while index and (
        last.role in ("open", "point")
        if isinstance(last := atoms[index - 1], Code)
        else regex.fullmatch(r"[\p{Ps}\p{Pi}\"¿¡]+", last)
    ):
        index -= 1
    return index


def _balanced(cues: list[Fragment[str]]) -> list[Fragment[str]]:
    """Close at each cue's end the tags that close in a later one, and open them again in the next."""
    for index, pieces in enumerate(cues[:-1]):
        unclosed = _unpartnered(pieces, "open")
        later = (
            {code.name: code for code in _unpartnered([each for own in cues[index + 1 :] for each in own], "close")}
            if unclosed
            else {}
        )
        crossing = [code for code in unclosed if code.name in later]
        while crossing and isinstance(pieces[-1], str) and pieces[-1].isspace():
            pieces.pop()
        pieces += (later[code.name] for code in reversed(crossing))
        cues[index + 1][:0] = crossing
    return cues


def _unpartnered(pieces: Fragment[str], role: str) -> list[Code[str]]:
    alone: list[Code[str]] = []
    for code in (each for each in pieces if isinstance(each, Code) and each.role in ("open", "close")):
        partner = next((each for each in reversed(alone) if each.role == "open" and each.name == code.name), None)
        alone.remove(partner) if partner and code.role == "close" else alone.append(code)
    return [code for code in alone if code.role == role]
