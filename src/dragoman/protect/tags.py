"""Project a text's tags and symbols onto its translation.

Between sentences a position carries over exactly. Within a sentence, the word alignment decides. Each pair of tags goes
inside the pair around it and clear of the pairs beside it, so they nest in the translation as they did in the source.

A cut is a position between the words of a translated sentence, given as the number of words before it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from dragoman.protect.masking import MASK, PLACEHOLDERS, Markup
from dragoman.text.alignment import Alignment
from dragoman.text.words import Range

_NOT_PUNCTUATION = re.compile(r'[^\s.,;:!?()\[\]"«»„“”]')
_NOTE = re.compile(r"<sup\b|<\w+>[^<]+</")  # A footnote or an index, which clings to its word.
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass(frozen=True)
class SplitText:
    """A text, and where its sentences are."""

    text: str
    sentences: list[Range]

    def sentence_around(self, at: int) -> int | None:
        """Return the number of the sentence that has characters on both sides of this position."""
        index = self.next_sentence(at) - 1
        if index >= 0 and at < self.sentences[index].end:
            return index
        return None

    def next_sentence(self, at: int) -> int:
        """Return the number of the first sentence that starts here or later. If none does, return their count."""
        return bisect_left(self.sentences, Range(at, 0))


@dataclass
class _Node:
    """A node is a pair of tags with the nodes inside it, or one tag or symbol alone."""

    opening: Markup
    closing: Markup | None = None
    children: list["_Node"] = field(default_factory=list)
    place: Range = Range(0, 0)  # noqa: RUF009  # Its character range in the translation.

    @property
    def start(self) -> int:
        """Return where the node starts in the source."""
        return self.opening.at

    @property
    def end(self) -> int:
        """Return where the node ends in the source."""
        return (self.closing or self.opening).at

    def content(self, source: SplitText) -> str:
        """Return the text between a pair's tags, without the space around it."""
        return source.text[self.start : self.end].strip()


class _Siblings(NamedTuple):
    """Neighbouring nodes that all lie within one sentence. If `sentence` is None, none of them does."""

    sentence: int | None
    nodes: list[_Node]


class TagProjection:
    """This places markup in a translation, given the alignment of each sentence that has some inside it."""

    def __init__(self, source: SplitText, target: SplitText, alignments: Mapping[int, Alignment]) -> None:
        self._source = source
        self._target = target
        self._alignments = alignments
        self.has_emptied_pair = False  # Whether a pair that held words in the source has been left with none.

    def place(self, marks: Sequence[Markup]) -> list[Markup]:
        """Return the markup at its positions in the target, in the order to write it."""
        return list(self._place_nodes(_build_trees(marks), room=Range(0, len(self._target.text))))

    def _place_nodes(self, nodes: list[_Node], room: Range) -> Iterator[Markup]:
        """Place sibling nodes within `room`, and yield their markup and that of their children.

        Nodes that aren't within one sentence go first, in the source's order. The alignment fits the rest between them.
        """
        groups = [_Siblings(sentence, list(group)) for sentence, group in groupby(nodes, self._enclosing_sentence)]
        self._place_in_order([node for group in groups if group.sentence is None for node in group.nodes], room)
        for index, group in enumerate(groups):
            if group.sentence is not None:
                alignment = self._alignments[group.sentence]
                group_room = _room_between_neighbours(groups, index, room)
                _SentencePlacer(self._source, self._target, group.sentence, alignment, group_room).place(group.nodes)
            for node in sorted(group.nodes, key=lambda node: node.place):
                if node.place.start == node.place.end and node.content(self._source):
                    self.has_emptied_pair = True
                yield node.opening._replace(at=node.place.start)
                if node.closing:
                    yield from self._place_nodes(node.children, room=node.place)
                    yield node.closing._replace(at=node.place.end)

    def _enclosing_sentence(self, node: _Node) -> int | None:
        """Return the sentence of which the node covers a part, and nothing else."""
        for edge in (node.start, node.end):
            index = self._source.sentence_around(edge)
            if index is not None:
                sentence = self._source.sentences[index]
                if sentence.start <= node.start and node.end <= sentence.end:
                    return index
        return None

    def _place_in_order(self, nodes: list[_Node], room: Range) -> None:
        """Place nodes that aren't all inside one sentence, each after the one before it."""
        earliest = room.start
        for node in nodes:
            start = _clamp(self._project_edge(node.start, is_opening=True), Range(earliest, room.end))
            end = _clamp(self._project_edge(node.end, is_opening=False), Range(start, room.end))
            node.place = Range(start, end)
            earliest = end

    def _project_edge(self, at: int, is_opening: bool) -> int:
        """Return the target position of one end of a node that isn't all inside one sentence."""
        index = self._source.sentence_around(at)
        if index is None:
            return self._project_in_gap(at)
        alignment = self._alignments[index]
        words = alignment.target
        source_offset = at - self._source.sentences[index].start
        if is_opening:  # It stands just before a word, and a closing tag just after one.
            cut = alignment.best_cut(source_offset, range(len(words)))
            target_offset = words[cut].start
        else:
            cut = alignment.best_cut(source_offset, range(1, len(words) + 1))
            target_offset = words[cut - 1].end
        return self._target.sentences[index].start + target_offset

    def _project_in_gap(self, at: int) -> int:
        """Return the target position for a source position that is between sentences, or at the edge of a sentence."""
        index = self._source.next_sentence(at)
        source_gap = _gap_before(self._source, index)
        target_gap = _gap_before(self._target, index)
        starts_sentence = index < len(self._source.sentences) and at == source_gap.end
        ends_sentence = index > 0 and at == source_gap.start
        if starts_sentence and not ends_sentence:
            return target_gap.end
        return min(target_gap.start + at - source_gap.start, target_gap.end)


class _SentencePlacer:
    """This shares out the words of one translated sentence among sibling nodes, as far as they lie in `room`."""

    def __init__(self, source: SplitText, target: SplitText, sentence: int, alignment: Alignment, room: Range) -> None:
        self._source = source
        self._target = target
        self._source_start = source.sentences[sentence].start
        self._target_sentence = target.sentences[sentence]
        self._alignment = alignment
        self._room = room
        offset = self._target_sentence.start
        self._words = [Range(offset + word.start, offset + word.end) for word in alignment.target]
        self._is_free = [room.start <= word.start and word.end <= room.end for word in self._words]
        self._cuts: set[int] = set()  # The cuts within the room, and inside no pair that has been placed.
        for index, is_free in enumerate(self._is_free):
            if is_free:
                self._cuts.update((index, index + 1))
        self._last_cut = 0  # The latest cut given to a node that holds no words. Such nodes keep their order.

    def place(self, nodes: list[_Node]) -> None:
        """Give each pair a run of words, and then put each node that got none between two words."""
        wordless_nodes: list[_Node] = []
        for node in sorted(nodes, key=lambda node: node.end - node.start):  # A long pair can better give way.
            run = self._find_run(node)
            if run:
                self._take_run(node, run)
            else:
                wordless_nodes.append(node)

        spaced_cuts = set(filter(self._has_space_at, self._cuts))
        for node in sorted(wordless_nodes, key=lambda node: node.start):
            at = _clamp(self._find_position(node, spaced_cuts), self._room)
            node.place = Range(at, at)

    def _find_run(self, node: _Node) -> range:
        """Return the free words that translate what a pair holds. The run is empty if there are none.

        A pair around part of a word takes the whole of that word's translation.
        """
        content = node.content(self._source)
        if not content:
            return range(0)
        run = self._find_copy(node, content)
        if not run:
            start = node.start - self._source_start
            end = node.end - self._source_start
            run = self._alignment.counterpart(start, end, self._is_free)
            run = self._fit_to_placeholders(run, node)
        return self._trim_punctuation(run, content)

    def _fit_to_placeholders(self, run: range, node: _Node) -> range:
        """Move a run's edges past placeholders that are on the wrong side. They are surer than the alignment."""
        first_number = self._source.text.count(MASK, self._source_start, node.start)
        numbers = range(first_number, first_number + self._source.text.count(MASK, node.start, node.end))
        held = {PLACEHOLDERS[number % len(PLACEHOLDERS)] for number in numbers}
        others = set(PLACEHOLDERS) - held

        while len(run) > 1 and self._word_at(run[0]) in others:
            run = run[1:]
        while len(run) > 1 and self._word_at(run[-1]) in others:
            run = run[:-1]
        if not run:
            return run
        while run.start > 0 and self._is_free[run.start - 1] and self._word_at(run.start - 1) in held:
            run = range(run.start - 1, run.stop)
        while run.stop < len(self._words) and self._is_free[run.stop] and self._word_at(run.stop) in held:
            run = range(run.start, run.stop + 1)
        return run

    def _word_at(self, index: int) -> str:
        word = self._words[index]
        return self._target.text[word.start : word.end]

    def _find_copy(self, node: _Node, content: str) -> range:
        """If a pair holds just a number or a placeholder, return the free words that are its only copy."""
        if content == MASK:
            masks_before = self._source.text.count(MASK, self._source_start, node.start)
            pattern = PLACEHOLDERS[masks_before % len(PLACEHOLDERS)]
        elif _NUMBER.fullmatch(content):
            with_any_separators = re.sub("[.,]", r"[.,\\s]?", content)
            pattern = rf"(?<!\d)(?<!\d[.,]){with_any_separators}(?![.,]?\d)"  # It is no part of a longer number.
        else:
            return range(0)
        sentence = self._target_sentence
        copies = list(re.compile(pattern).finditer(self._target.text, sentence.start, sentence.end))
        if len(copies) != 1:
            return range(0)
        start, end = copies[0].span()
        indexes = [index for index, word in enumerate(self._words) if start < word.end and word.start < end]
        if not indexes or not all(self._is_free[index] for index in indexes):
            return range(0)
        return range(indexes[0], indexes[-1] + 1)

    def _trim_punctuation(self, run: range, content: str) -> range:
        """Leave out of a pair's run of words the brackets and punctuation at its edges, unless it held some there."""
        real_words = [index for index in run if _NOT_PUNCTUATION.match(self._target.text, self._words[index].start)]
        if not real_words:
            return run
        if _NOT_PUNCTUATION.match(content[0]):
            run = range(real_words[0], run.stop)
        if _NOT_PUNCTUATION.match(content[-1]):
            run = range(run.start, real_words[-1] + 1)
        return run

    def _take_run(self, node: _Node, run: range) -> None:
        node.place = Range(self._words[run[0]].start, self._words[run[-1]].end)
        for index in run:
            self._is_free[index] = False
        self._cuts.difference_update(run[1:])

    def _has_space_at(self, cut: int) -> bool:
        return 0 < cut < len(self._words) and self._words[cut - 1].end < self._words[cut].start

    def _find_position(self, node: _Node, spaced_cuts: set[int]) -> int:
        """Return the position of a node that holds no words. If it had a space beside it, it gets one on that side."""
        at = node.start
        source_offset = at - self._source_start
        has_space_before = self._source.text[at - 1 : at].isspace()
        has_space_after = self._source.text[at : at + 1].isspace()
        if not has_space_before and _NOTE.match(node.opening.text):
            cut = self._cut_after_word(source_offset)
            if cut in self._cuts:
                return self._words[cut - 1].end

        if not self._cuts:
            return self._target_sentence.start
        preferred_cuts = spaced_cuts
        if not (has_space_before or has_space_after):
            preferred_cuts = self._cuts - {0}
        cut = max(self._last_cut, self._alignment.best_cut(source_offset, sorted(preferred_cuts or self._cuts)))
        self._last_cut = cut
        clings_to_next_word = has_space_before and not has_space_after and cut < len(self._words)
        if cut == 0 or clings_to_next_word:
            return self._words[cut].start
        return self._words[cut - 1].end

    def _cut_after_word(self, source_offset: int) -> int:
        """Return the cut after the translation of the word that ends here, wherever that has moved to."""
        all_free = [True] * len(self._words)
        return self._alignment.counterpart(source_offset - 1, source_offset, all_free).stop


def _build_trees(marks: Sequence[Markup]) -> list[_Node]:
    """Return the outermost nodes of some markup, with the inner nodes nested in them."""
    roots: list[_Node] = []
    open_pairs: list[_Node] = []
    for mark in marks:
        if mark.partner is not None and mark.partner < mark.number:
            open_pairs.pop().closing = mark
            continue
        node = _Node(mark)
        siblings = open_pairs[-1].children if open_pairs else roots
        siblings.append(node)
        if mark.partner is not None:
            open_pairs.append(node)
    return roots


def _room_between_neighbours(groups: list[_Siblings], index: int, room: Range) -> Range:
    """Narrow the room of one group to what is left by the groups beside it that have been placed in order."""
    start, end = room
    if index > 0 and groups[index - 1].sentence is None:
        start = groups[index - 1].nodes[-1].place.end
    if index + 1 < len(groups) and groups[index + 1].sentence is None:
        end = groups[index + 1].nodes[0].place.start
    return Range(start, end)


def _gap_before(text: SplitText, index: int) -> Range:
    """Return the gap before a sentence, or the gap after the last one if `index` is the count of sentences."""
    start = 0
    end = len(text.text)
    if index > 0:
        start = text.sentences[index - 1].end
    if index < len(text.sentences):
        end = text.sentences[index].start
    return Range(start, end)


def _clamp(at: int, room: Range) -> int:
    return min(max(at, room.start), room.end)
