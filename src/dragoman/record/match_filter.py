"""Tell cheaply that a memory has no exact match for a unit, which is so for most units in most runs."""

import re

from dragoman.documents.coded_text import CodedText
from dragoman.memory.keys import Keys, keys_of
from dragoman.memory.memory import Memory
from dragoman.record.units import Unit
from dragoman.text.languages import Languages
from dragoman.translation.split import split

# Such a text is one sentence with no list marker, so it needn't be split.
_PLAIN_SENTENCE = re.compile(r"[A-Za-z]+(?:,? (?![_-])[\w'{}%-]+)*+[.!?]?")


class MatchFilter:
    """It finds the keys of each source once, for all the languages that a project has."""

    def __init__(self) -> None:
        self._keys: dict[tuple[str, str], set[Keys]] = {}

    def may_match(self, unit: Unit, format: str, memory: Memory) -> bool:
        if memory.reviewed:
            return True
        if (format, unit.source) not in self._keys:
            self._keys[format, unit.source] = set(map(keys_of, looked_up_texts(unit, memory.languages)))
        return any(map(memory.has_any, self._keys[format, unit.source]))


def looked_up_texts(unit: Unit, languages: Languages) -> set[str]:
    """Return each text that a memory is asked for when a unit is translated."""
    wholes = set()
    for segment in unit.segments:
        wholes.add(CodedText(segment).text)
        if segment.message:
            wholes.add(segment.message.typed)
    texts = set(wholes)
    for text in wholes:
        if not _PLAIN_SENTENCE.fullmatch(text):
            texts.update(split(text, languages).sentence_texts())
    return texts
