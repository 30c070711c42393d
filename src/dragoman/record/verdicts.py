"""Find what a reviewer has approved for the translations that a file has now."""

from collections import defaultdict
from collections.abc import Sequence

from dragoman.formats.pairs import Entry
from dragoman.memory.memory import Memory
from dragoman.record.plan import FilePlan
from dragoman.record.units import SegmentPair
from dragoman.review.keys import text_checksum
from dragoman.text.lines import tidy
from dragoman.translation.document_jobs import segment_sources
from dragoman.translation.look_up import whole_match


class MemoryVerdicts:
    """The verdicts of the review files that `translate` was given as memories."""

    def __init__(self, plan: FilePlan, memory: Memory) -> None:
        self._memory = memory
        self._sources = segment_sources(plan.view.document, memory)

    def __call__(self, pair: SegmentPair) -> str | None:
        match = whole_match(self._sources[pair.segment.id].typed, self._memory)
        if match and match.is_approved and match.rank.is_in_place and match.shown == text_checksum(pair.target):
            return match.translation.text
        return None


class RowVerdicts:
    """The verdicts of a project's review file. A row holds for each unit that still has the pair which it showed."""

    def __init__(self, approved_rows: Sequence[Entry]) -> None:
        self._targets: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for row in approved_rows:
            self._targets[tidy(row.source), row.context, row.shown_checksum].append(row.target)

    def __call__(self, pair: SegmentPair) -> str | None:
        """Return a row's text. Equal rows are taken in turn, as the file listed them, and the last serves the rest."""
        targets = self._targets.get((tidy(pair.source), pair.segment.context, text_checksum(pair.target)))
        if not targets:
            return None
        if len(targets) > 1:
            return targets.pop(0)
        return targets[0]
