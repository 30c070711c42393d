"""Join the cues that a sentence runs over, so that it is translated whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import regex

from dragoman.documents.codes import Code, Fragment, readable_text
from dragoman.documents.subtitles.cue_text import SPEAKER_LABEL, TIME_STAMP
from dragoman.documents.subtitles.cues import Cue
from dragoman.text.sentences import split_sentences
from dragoman.text.words import has_letters

MAX_GAP_SECONDS = 2.0
MAX_OVERLAP_SECONDS = 0.1
MAX_CUES = 4  # The most cues that one sentence may run over.
_ROUNDING_SECONDS = 1e-6

CUE_BOUNDARY = Code("wrap", "", name="cue")

_LEADING_ELLIPSIS = re.compile(r"(?:\.\.\.|…) ?")
_TRAILING_ELLIPSIS = re.compile(r"(?:\.\.\.|…)$")
_NEW_SPEAKER = regex.compile(rf"[-–—>\[(♪♫#]|{SPEAKER_LABEL}")
_FINISHED = regex.compile(
    r"""
    (?: [\p{Sentence_Terminal}…] ["'”’»)]*    # The end of a sentence,
      | [\]♪♫\#]                              # or of a sound or a song,
      | -- | —                                # or an interruption,
      | ^ \( .* \)                            # or a remark in brackets.
    ) $
    """,
    regex.VERBOSE,
)
_SPEAKER_STYLE = re.compile(r"<(?:i|font|c)\b[^>]*>|\\i1")  # Italics or a colour.


class Frame(NamedTuple):
    """A frame is what is written around a cue's share of a translation, and isn't translated."""

    prefix: str = ""
    suffix: str = ""


_NO_FRAME = Frame()


@dataclass
class _FramedText:
    """A cue's text, apart from the markup that stands before and after all of it."""

    prefix: str
    fragment: Fragment[str]
    suffix: str


def group_cues(cues: Sequence[Cue], language: str) -> Iterator[list[Cue]]:
    """Yield groups of consecutive cues, in which every cue except the last ends in mid-sentence."""
    if not cues:
        return
    group = [cues[0]]
    cues_in_sentence = 1  # How many cues the sentence that is under way has run over.
    for cue, next_cue in pairwise(cues):
        if cues_in_sentence < MAX_CUES and _continues(cue, next_cue, language):
            group.append(next_cue)
            cues_in_sentence += 1
            if _count_sentences(readable_text(next_cue.fragment), language) > 1:  # A new sentence begins in this cue.
                cues_in_sentence = 1
        else:
            yield group
            group = [next_cue]
            cues_in_sentence = 1
    yield group


def join_cues(cue_fragments: Sequence[Fragment[str]]) -> tuple[Fragment[str], list[Frame]]:
    """Return a group's text as one fragment, with a `CUE_BOUNDARY` between the cues, and a frame for each cue.

    The frames keep each cue's outer tags, and the dots that lead from one cue to the next.
    """
    if len(cue_fragments) == 1:
        return cue_fragments[0], [_NO_FRAME]
    fragment: Fragment[str] = []
    frames = []
    for index, cue_fragment in enumerate(cue_fragments):
        text = _separate_frame(cue_fragment)
        if index > 0:
            _move_leading_ellipsis(text)
            fragment.append(CUE_BOUNDARY)
        if index < len(cue_fragments) - 1:
            _move_trailing_ellipsis(text)
        fragment += text.fragment
        frames.append(Frame(text.prefix, text.suffix))
    return fragment, frames


def _continues(cue: Cue, next_cue: Cue, language: str) -> bool:
    """Tell whether a cue's last sentence goes on in the next cue."""
    text = readable_text(cue.fragment)
    next_text = readable_text(next_cue.fragment)
    if not has_letters(text) or not has_letters(next_text):
        return False
    gap = next_cue.timing.start - cue.timing.end
    if not -MAX_OVERLAP_SECONDS <= gap <= MAX_GAP_SECONDS + _ROUNDING_SECONDS:
        return False
    if _NEW_SPEAKER.match(next_text) or text.isupper() != next_text.isupper() or _look_different(cue, next_cue):
        return False
    if _has_time_stamps(cue) or _has_time_stamps(next_cue):  # The words must stay between their own times.
        return False

    if _TRAILING_ELLIPSIS.search(text):
        return bool(_LEADING_ELLIPSIS.match(next_text)) or next_text[0].islower()
    if text.endswith("."):  # It may end an abbreviation.
        count_apart = _count_sentences(text, language) + _count_sentences(next_text, language)
        return _count_sentences(f"{text} {next_text}", language) < count_apart
    return not _FINISHED.search(text)


def _look_different(cue: Cue, next_cue: Cue) -> bool:
    """Tell whether markup shows a change of speaker: another voice, or another colour or italics around the text."""
    last_voice = _voice_tags(cue)[-1:]
    next_voice = _voice_tags(next_cue)[:1]
    return last_voice != next_voice or _speaker_styles(cue) != _speaker_styles(next_cue)


def _voice_tags(cue: Cue) -> list[str]:
    return [code.payload for code in _codes_of(cue) if code.role == "open" and code.name == "v"]


def _speaker_styles(cue: Cue) -> list[str]:
    return _SPEAKER_STYLE.findall(_separate_frame(cue.fragment).prefix)


def _has_time_stamps(cue: Cue) -> bool:
    return any(TIME_STAMP.match(code.payload) for code in _codes_of(cue))


def _codes_of(cue: Cue) -> list[Code[str]]:
    return [part for part in cue.fragment if isinstance(part, Code)]


def _count_sentences(text: str, language: str) -> int:
    return len(split_sentences(text, language).sentences)


def _separate_frame(fragment: Fragment[str]) -> _FramedText:
    """Separate a cue's text from the codes before it, and from the pairs of tags around all of it."""
    parts = [part for part in fragment if part != ""]
    prefix = ""
    suffix = ""
    while len(parts) > 1 and isinstance(parts[0], Code):
        first = parts[0]
        closing_tags = _closing_tags(parts, first)
        if closing_tags:
            last_index = len(parts) - 1
            if list(closing_tags) != [last_index]:  # The pair holds only some of the text.
                break
            suffix = closing_tags[last_index].payload + suffix
            del parts[last_index]
        prefix += first.payload
        del parts[0]
    return _FramedText(prefix, parts, suffix)


def _closing_tags(fragment: Fragment[str], code: Code[str]) -> dict[int, Code[str]]:
    """Return the closing tags that match a code, by their indices. There are none unless the code is an opening tag."""
    tags = {}
    if code.role == "open":
        for index, part in enumerate(fragment):
            if isinstance(part, Code) and part.role == "close" and part.name == code.name:
                tags[index] = part
    return tags


def _move_leading_ellipsis(text: _FramedText) -> None:
    first = text.fragment[0]
    if not isinstance(first, str):
        return
    ellipsis = _LEADING_ELLIPSIS.match(first)
    if ellipsis:
        text.prefix += ellipsis.group()
        text.fragment[0] = first[ellipsis.end() :]


def _move_trailing_ellipsis(text: _FramedText) -> None:
    last = text.fragment[-1]
    if not isinstance(last, str):
        return
    ellipsis = _TRAILING_ELLIPSIS.search(last)
    if ellipsis:
        text.suffix = ellipsis.group() + text.suffix
        text.fragment[-1] = last[: ellipsis.start()]
