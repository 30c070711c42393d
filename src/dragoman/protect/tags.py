"""Project a text's tags and symbols onto its translation.

Between sentences a place carries over exactly. Within one, the word alignment decides. Each pair of tags is placed
inside the pair around it and clear of those beside it, so they nest in the translation as they did in the source.
"""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from dragoman.protect.masking import MASK, PLACEHOLDERS, Markup, MaskedSpan, MaskedText
from dragoman.text.alignment import Alignment
from dragoman.text.words import Range

_WORDLIKE = re.compile(r'[^\s.,;:!?()\[\]"«»„“”]')
_NOTE = re.compile(r"<sup\b|<\w+>[^<]+</")  # A footnote or an index, which clings to its word.


@dataclass(frozen=True)
class SplitText:
    text: str
    sentences: list[Range]

    def sentence_around(self, at: int) -> int | None:
        """Return the number of the sentence that has characters on both sides of this place."""
        index = bisect_left(self.sentences, (at, 0)) - 1
        return index if index >= 0 and at < self.sentences[index].end else None


@dataclass
class _Node:
    """A node is a pair of tags with those inside it, or one tag or symbol alone."""

    marks: list[Markup]
    children: list["_Node"] = field(default_factory=list)
    place: Range = Range(0, 0)  # noqa: RUF009


class TagProjection:
    """This places markup in a translation, given the alignment of each sentence that has some inside it."""

    def __init__(self, source: SplitText, target: SplitText, alignments: Mapping[int, Alignment]) -> None:
        self._source, self._target, self._alignments = source, target, alignments
        self.emptied = False  # Whether a pair that had words around found none left for it.

    def place(self, marks: Sequence[Markup]) -> list[Markup]:
        """Return the markup at its places in the target, in the order to write it."""
        path = [_Node([])]
        for mark in marks:
            if mark.partner is not None and mark.partner < mark.number:
                path.pop().marks.append(mark)
                continue
            path[-1].children.append(node := _Node([mark]))
            if mark.partner is not None:
                path.append(node)
        return list(self._placed(path[0].children, Range(0, len(self._target.text))))

    def _placed(self, nodes: list[_Node], room: Range) -> Iterator[Markup]:
        """Place sibling tags: in the source's order if they reach a sentence's edge, and otherwise by alignment."""
        groups = [(sentence, list(group)) for sentence, group in groupby(nodes, self._only_sentence)]
        floor = room.start
        for node in (node for sentence, group in groups if sentence is None for node in group):
            start = min(max(floor, self._edge(node.marks[0].at, opening=True)), room.end)
            floor = min(max(start, self._edge(node.marks[-1].at, opening=False)), room.end)
            node.place = Range(start, floor)
        for index, (sentence, group) in enumerate(groups):
            if sentence is not None:
                before = [each[-1].place.end for number, each in groups[max(0, index - 1) : index] if number is None]
                after = [each[0].place.start for number, each in groups[index + 1 : index + 2] if number is None]
                self._share_out(sentence, group, Range(*(before or [room.start]), *(after or [room.end])))
            for node in sorted(group, key=lambda node: node.place):
                first, last = node.marks[0], node.marks[-1]
                self.emptied |= node.place.start == node.place.end and self._has_text(node)
                yield first._replace(at=node.place.start)
                if len(node.marks) == 2:
                    yield from self._placed(node.children, node.place)
                    yield last._replace(at=node.place.end)

    def _has_text(self, node: _Node) -> bool:
        return bool(self._source.text[node.marks[0].at : node.marks[-1].at].strip())

    def _only_sentence(self, node: _Node) -> int | None:
        """Return the sentence of which the node covers a part, and nothing else."""
        start, end = node.marks[0].at, node.marks[-1].at
        for index in map(self._source.sentence_around, (start, end)):
            if index is not None and (whole := self._source.sentences[index]).start <= start and end <= whole.end:
                return index
        return None

    def _edge(self, at: int, opening: bool) -> int:
        """Return the place of one end of a node that isn't all inside one sentence."""
        source, target = self._source.sentences, self._target.sentences
        if (index := self._source.sentence_around(at)) is not None:
            alignment = self._alignments[index]
            choices = range(not opening, len(alignment.target) + (not opening))
            cut = alignment.cut(at - source[index].start, choices)
            return target[index].start + (alignment.target[cut].start if opening else alignment.target[cut - 1].end)
        index = bisect_left(source, (at, 0))  # The gap before this sentence.
        if index < len(source) and at == source[index].start and not (index and at == source[index - 1].end):
            return target[index].start
        start, new_start = (source[index - 1].end, target[index - 1].end) if index else (0, 0)
        return min(new_start + at - start, target[index].start if index < len(target) else len(self._target.text))

    def _share_out(self, sentence: int, nodes: list[_Node], room: Range) -> None:
        alignment, begins = self._alignments[sentence], self._source.sentences[sentence].start
        whole = self._target.sentences[sentence]
        words = [Range(whole.start + start, whole.start + end) for start, end in alignment.target]
        free = [room.start <= start and end <= room.end for start, end in words]
        cuts = {cut for index, is_free in enumerate(free) if is_free for cut in (index, index + 1)}
        points = []
        for node in sorted(nodes, key=lambda node: node.marks[-1].at - node.marks[0].at):  # A long one can give way.
            start, end = (mark.at - begins for mark in (node.marks[0], node.marks[-1]))
            held = self._source.text[node.marks[0].at : node.marks[-1].at]
            same = self._same_number(sentence, node, words, free)
            if self._has_text(node) and (run := same or alignment.counterpart(start, end, free)):
                run = _without_new_marks(run, [self._target.text[slice(*words[index])] for index in run], held)
                node.place = Range(words[run[0]].start, words[run[-1]].end)
                free[run.start : run.stop] = [False] * len(run)
                cuts -= set(run[1:])
            else:
                points.append(node)

        spaced = {cut for cut in cuts if 0 < cut < len(words) and words[cut - 1].end < words[cut].start}
        floor = 0
        for node in sorted(points, key=lambda node: node.marks[0].at):
            at = node.marks[0].at
            space_before, space_after = (self._source.text[index : index + 1].isspace() for index in (at - 1, at))
            choices = (spaced if space_before or space_after else cuts - {0}) or cuts
            place = whole.start
            if (
                not space_before
                and _NOTE.match(node.marks[0].text)
                and (cut := self._end_of_word(alignment, at - begins)) in cuts
            ):
                place = words[cut - 1].end
            elif choices:
                floor = cut = max(floor, alignment.cut(at - begins, sorted(choices)))
                leans_right = cut == 0 or (space_before and not space_after and cut < len(words))
                place = words[cut].start if leans_right else words[cut - 1].end
            node.place = Range(*[min(max(place, room.start), room.end)] * 2)

    def _same_number(self, sentence: int, node: _Node, words: list[Range], free: list[bool]) -> range:
        """Return the free words of the translation that are the number or placeholder which a pair of tags held."""
        start, whole = node.marks[0].at, self._target.sentences[sentence]
        held = self._source.text[start : node.marks[-1].at].strip()
        if held == MASK:
            turn = self._source.text.count(MASK, self._source.sentences[sentence].start, start)
            pattern = PLACEHOLDERS[turn % len(PLACEHOLDERS)]
        elif re.fullmatch(r"\d+(?:[.,]\d+)*", held):
            pattern = r"(?<!\d)(?<!\d[.,])" + re.sub("[.,]", r"[.,\\s]?", held) + r"(?![.,]?\d)"
        else:
            return range(0)
        found = list(re.compile(pattern).finditer(self._target.text, *whole))
        run = [
            i
            for i, word in enumerate(words)
            if len(found) == 1 and found[0].start() < word.end and word.start < found[0].end()
        ]
        return range(run[0], run[-1] + 1) if run and all(free[index] for index in run) else range(0)

    @staticmethod
    def _end_of_word(alignment: Alignment, at: int) -> int:
        """Return the cut after the translation of the word that ends here, wherever that has moved to."""
        return alignment.counterpart(at - 1, at, [True] * len(alignment.target)).stop


def _without_new_marks(run: range, words: list[str], held: str) -> range:
    """Leave out of a pair's run of words the brackets and punctuation at its edges, unless it held some there."""
    is_word = [bool(_WORDLIKE.match(word)) for word in words]
    if not any(is_word):
        return run
    first = is_word.index(True) if _WORDLIKE.match(held.strip()[0]) else 0
    last = is_word[::-1].index(True) if _WORDLIKE.match(held.strip()[-1]) else 0
    return run[first : len(run) - last]


def kept_in_order(placed: list[Markup], spans: Sequence[MaskedSpan], source: MaskedText) -> list[Markup]:
    """Keep a tag such as `<a href="%s">` in order among a text's other `%s`, which have kept theirs.

    If one has moved, all the markup goes back to its old order, as near to where it was placed as that allows.
    """
    old, new = (sorted(span.at for span in side if span.keeps_order) for side in (source.spans, spans))
    turns = {mark.number: bisect_left(old, mark.at) for mark in source.markup if mark.keeps_order}
    if [(mark.number, bisect_left(new, mark.at)) for mark in placed if mark.keeps_order] == list(turns.items()):
        return placed
    marks = sorted(placed, key=lambda mark: mark.number)
    floors = [new[turn - 1] + 1 if (turn := turns.get(mark.number)) else 0 for mark in marks]
    ceilings = [new[turn] if (turn := turns.get(mark.number, len(new))) < len(new) else sys.maxsize for mark in marks]
    raised = accumulate((max(mark.at, floor) for mark, floor in zip(marks, floors, strict=True)), max)
    lowered = reversed(list(accumulate(reversed(ceilings), min)))
    return [mark._replace(at=min(places)) for mark, *places in zip(marks, raised, lowered, strict=True)]
