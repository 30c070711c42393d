"""Give a plan's kept translations the texts that a person has approved for them elsewhere."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from dragoman.documents.coded_text import with_text
from dragoman.documents.segments import State
from dragoman.formats.pairs import Entry
from dragoman.memory.keys import keys_of
from dragoman.memory.memory import Memory
from dragoman.memory.written import WrittenMemory
from dragoman.record.entries import Status
from dragoman.record.plan import FilePlan
from dragoman.record.units import SegmentPair, Unit
from dragoman.review.keys import DOCUMENT_DIGITS, text_checksum
from dragoman.review.places import sentence_place
from dragoman.text.lines import tidy
from dragoman.translation.document_jobs import segment_sources
from dragoman.translation.look_up import unused_match_warning, whole_match

_LINE_BREAK = re.compile(r"<br m+\d+/>")
_SPACE_OUTSIDE_MARKERS = re.compile(r" (?![^<>]*>)")

Verdict = Callable[[SegmentPair], str | None]
"""It returns the text that a person has approved in place of a pair's translation, which may be the same, or None."""


def apply_review_memories(plan: FilePlan, memory: Memory) -> None:
    """Apply the rows of the review files that `translate` was given. Machine text gets them from the memory."""
    sources = segment_sources(plan.view.document, memory)

    def verdict(pair: SegmentPair) -> str | None:
        source = sources[pair.segment.id].typed
        placed = memory.reviewed.row_at(sentence_place(source.place, 0), keys_of(source.text).text)
        if not placed or placed.rows[0].entry.shown_checksum != text_checksum(pair.target):
            return None
        match = whole_match(source, memory)
        if match and match.is_approved and match.rank.is_in_place:
            return match.translation.text
        if not placed.draft and memory.lost_markers(source.text):  # It is no match, and is to be refused.
            return placed.rows[0].entry.target
        return None

    for unit, kept in list(plan.kept.items()):
        if not kept.entry.is_machine:
            _apply(plan, unit, verdict)


def apply_memory_edits(plans: Sequence[FilePlan], written: WrittenMemory, language: str) -> None:
    """Correct each approved translation whose row in the project's memory someone has edited."""
    targets = defaultdict(list)
    for entry in written.entries(language):
        targets[entry.source, entry.context].append(entry.target)

    def verdict(pair: SegmentPair) -> str | None:
        alternatives = targets.get((pair.source, pair.segment.context), [])
        if len(alternatives) == 1 and not written.has_text(language, pair.target):
            return alternatives[0]
        return None

    for plan in plans:
        for unit, kept in list(plan.kept.items()):
            if kept.entry.status is Status.APPROVED and not kept.is_new_text and not kept.was_put_here:
                _apply(plan, unit, verdict)


class ReturnedRows:
    """The rows of a project's review file in one language, as they came back."""

    def __init__(self, rows: Sequence[Entry]) -> None:
        self._rows_by_pair: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
        for row in rows:
            self._rows_by_pair[tidy(row.source), row.context, row.shown_checksum].append(row)
        self._approved = [row for row in rows if not row.draft]
        self._applied: set[Entry] = set()
        self._refused: set[Entry] = set()

    def apply(self, plan: FilePlan, memory: Memory) -> None:
        """Give each listed unit the verdict of its own row, if it still has the translation that the row showed."""
        if not self._approved:
            return
        sources = segment_sources(plan.view.document, memory)
        rows_in_use = []

        def verdict(pair: SegmentPair) -> str | None:
            row = self._row_for(pair, sentence_place(sources[pair.segment.id].coded.place, 0))
            if not row or row.draft:
                return None
            rows_in_use.append(row)
            return row.target

        for unit, kept in list(plan.kept.items()):
            if unit in plan.kept and (kept.entry.needs_review or kept.entry.status is Status.UNVERIFIED):
                rows_in_use.clear()
                outcome = self._applied if _apply(plan, unit, verdict) else self._refused
                outcome.update(rows_in_use)
                plan.refusals.pop(unit, None)  # The unit is listed already, and its row gets a warning of its own.

    def sort_the_rest(self, plans: Sequence[FilePlan]) -> tuple[list[Entry], list[Entry]]:
        """Return the approved rows that machine text is to get from the memory, and the corrections that can't be used.

        A row can't be used if it would break its message, or if a person's own text has since taken its place.
        """
        rest = [row for row in self._approved if row not in self._applied]
        if not rest:
            return [], []
        pairs = []
        for plan in plans:
            pairs += [
                pair for unit, kept in plan.kept.items() if not kept.entry.is_machine for pair in plan.pairs(unit)
            ]
        persons_pairs = {tidy(pair.source): tidy(pair.target) for pair in pairs}
        persons_sources = "\n".join(persons_pairs)
        persons_targets = "\n".join(persons_pairs.values())

        for_memory = []
        unusable = []
        for row in rest:
            is_overtaken = tidy(row.source) in persons_pairs or (
                _is_sentence(row) and tidy(row.source) in persons_sources
            )
            is_new_text = text_checksum(row.target) != row.shown_checksum and tidy(row.target) not in persons_targets
            if row in self._refused or (is_overtaken and is_new_text):
                unusable.append(row)
            elif not is_overtaken:
                for_memory.append(row)
        return for_memory, unusable

    def _row_for(self, pair: SegmentPair, place: str) -> Entry | None:
        """Return a pair's row. Equal rows are told apart by their places, as far as the file's changes allow."""
        rows = self._rows_by_pair.get((tidy(pair.source), pair.segment.context, text_checksum(pair.target)), [])
        at_place = [row for row in rows if row.place == place]
        at_key = [row for row in rows if row.place[DOCUMENT_DIGITS:] == place[DOCUMENT_DIGITS:]]
        candidates = at_place or at_key or rows
        if len({(row.target, row.draft) for row in candidates}) == 1:
            return candidates[0]
        return None


def _is_sentence(row: Entry) -> bool:
    """Tell whether a row may be one sentence of a paragraph. A lone word would be found in other texts by chance."""
    return not row.source[-1].isalnum()


def _apply(plan: FilePlan, unit: Unit, verdict: Verdict) -> bool:
    """Give a unit the verdicts on its segments, and approve it if each has one. Tell whether they could be used."""
    pairs = plan.pairs(unit)
    verdicts = [verdict(pair) for pair in pairs]
    if all(text is None for text in verdicts):
        return True
    texts = [pair.target if text is None else text for pair, text in zip(pairs, verdicts, strict=True)]
    units = plan.view.units_sharing(unit)

    if any(tidy(text) != tidy(pair.target) for pair, text in zip(pairs, texts, strict=True)):
        refusals = []
        for pair, text in zip(pairs, texts, strict=True):
            if not _can_hold(pair, text):
                refusals.append(unused_match_warning(pair.source, text))
        if refusals:
            plan.refusals[unit] = refusals
            return False
        for pair, text in zip(pairs, texts, strict=True):
            plan.corrections[pair.segment.id] = _with_edges_of(pair.source, _with_breaks_of(pair, text))
        plan.corrected.update(units)
    for sharer in units:
        if None not in verdicts:
            plan.confirm(sharer)
        elif sharer in plan.corrected and plan.kept[sharer].entry.is_machine:
            plan.set_entry(sharer, plan.kept[sharer].entry._replace(status=Status.UNVERIFIED))
    return True


def _can_hold(pair: SegmentPair, text: str) -> bool:
    message = pair.segment.message
    if message:
        return message.may_hold(text) and not message.breaks_program(text)
    return with_text(pair.segment, _with_breaks_of(pair, text)).state is not State.FAILED


def _with_breaks_of(pair: SegmentPair, text: str) -> str:
    """Put back the line breaks that a reviewer left out, each at the space that is as far along as it was."""
    for marker in _LINE_BREAK.finditer(pair.source):
        if marker[0] not in text:
            shown = pair.target if marker[0] in pair.target else pair.source
            position = len(text) * shown.index(marker[0]) // (len(shown) - len(marker[0]))
            spaces = [space.start() for space in _SPACE_OUTSIDE_MARKERS.finditer(text)] or [position]
            cut = min(spaces, key=lambda space: abs(space - position))
            text = text[:cut] + marker[0] + text[cut:].lstrip(" ")
    return text


def _with_edges_of(source: str, text: str) -> str:
    """Give a text the spaces around a source, which a review file doesn't show."""
    leading_space = source.removesuffix(source.lstrip())
    trailing_space = source.lstrip().removeprefix(source.strip())
    return leading_space + text.strip() + trailing_space
