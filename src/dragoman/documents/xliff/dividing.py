"""Find the sentences of a target from which a tool has removed the marks that its source has."""

from typing import NamedTuple

from dragoman.documents.codes import Code, Fragment
from dragoman.formats.inline_codes import Inline
from dragoman.text.sentences import sentences_of


class _Bounds(NamedTuple):
    start: int
    end: int


def is_sentence_mark(part: str | Code[Inline]) -> bool:
    return isinstance(part, Code) and part.payload.element.get("mtype") == "seg"


def divide_like(translation: Fragment[Inline], source: Fragment[Inline], language: str) -> Fragment[Inline]:
    """Put the source's sentence marks around the sentences of a translation, if it has as many sentences."""
    marks = list(filter(is_sentence_mark, source))
    if not marks:
        return translation
    characters = _characters_of(translation)
    sentences = _find_sentences(characters, len(marks) // 2, language)
    if not sentences:
        return translation

    inner_codes = _codes_within_marks(source)
    divided: Fragment[Inline] = []
    position = 0
    for (start, end), opening, closing in zip(sentences, marks[0::2], marks[1::2], strict=True):
        while start > position and id(characters[start - 1]) in inner_codes:
            start -= 1
        while end < len(characters) and inner_codes.get(id(characters[end]), "open") != "open":
            end += 1
        divided += [*characters[position:start], opening, *characters[start:end], closing]
        position = end
    return divided + characters[position:]


def _characters_of(fragment: Fragment[Inline]) -> Fragment[Inline]:
    """Return a fragment in which each string is one character."""
    characters: Fragment[Inline] = []
    for part in fragment:
        if isinstance(part, str):
            characters.extend(part)
        else:
            characters.append(part)
    return characters


def _find_sentences(characters: Fragment[Inline], count: int, language: str) -> list[_Bounds]:
    """Return where each sentence is among the characters, or an empty list if there aren't `count` sentences."""
    positions = []
    letters = []
    for position, character in enumerate(characters):
        if isinstance(character, str) or character.role == "word":
            positions.append(position)
            letters.append(character if isinstance(character, str) else "X")
    text = "".join(letters)
    sentences = [text.strip()] if count == 1 else sentences_of(text, language)
    if len(sentences) != count or not text.strip():
        return []

    bounds = []
    end = 0
    for sentence in sentences:
        start = text.index(sentence, end)
        end = start + len(sentence)
        bounds.append(_Bounds(positions[start], positions[end - 1] + 1))
    return bounds


def _codes_within_marks(source: Fragment[Inline]) -> dict[int, str]:
    """Return the role of each code that stands within a sentence of the source, by the code's `id`."""
    roles: dict[int, str] = {}
    is_within = False
    for part in source:
        if is_sentence_mark(part):
            is_within = not is_within
        elif is_within and isinstance(part, Code) and part.role != "word":
            roles[id(part)] = part.role
    return roles
