"""Cut a text and its translation into stretches, so that linked words can be shown in one colour."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dragoman.text.alignment import Link

GOLDEN_ANGLE = 137.5  # Hues that are this many degrees apart stay distinct for longest.


class Stretch(NamedTuple):
    text: str
    hue: int | None = None  # None for text that has no link.
    gloss: str = ""  # The source word that a word of the translation comes from.


def aligned_stretches(source: str, target: str, links: Iterable[Link]) -> tuple[list[Stretch], list[Stretch]]:
    """Return the stretches of each side. Those of a side add up to its whole text."""
    links = list(links)
    source_words = {}
    for index, (start, end) in enumerate(sorted({link.source for link in links})):
        source_words[start, end] = Stretch(source[start:end], hue=round(index * GOLDEN_ANGLE) % 360)
    target_words = {}
    for link in links:
        start, end = link.target
        origin = source_words[link.source]
        target_words[start, end] = Stretch(target[start:end], origin.hue, gloss=origin.text)
    return _with_gaps(source, source_words), _with_gaps(target, target_words)


def _with_gaps(text: str, words: Mapping[tuple[int, int], Stretch]) -> list[Stretch]:
    """Return the words in order, with the text between them. A word that overlaps an earlier one gets no link."""
    stretches = []
    position = 0
    for (start, end), word in sorted(words.items()):
        if start >= position:
            stretches += [Stretch(text[position:start]), word]
            position = end
    stretches.append(Stretch(text[position:]))
    return [stretch for stretch in stretches if stretch.text]
