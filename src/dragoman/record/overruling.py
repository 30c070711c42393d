"""Decide between the corrections that an output's record has and the `--memory` of a later `translate`.

A correction wins, as in a project, since nothing tells reliably whether a memory is newer. Only a review file's row
replaces it, as that is a correction too.
"""

import logging
from collections.abc import Iterator, Sequence

from dragoman.formats.pairs import Entry
from dragoman.memory.keys import keys_of
from dragoman.memory.memory import Memory
from dragoman.memory.written import WrittenMemory
from dragoman.record.learning import approve_pairs
from dragoman.record.plan import FilePlan
from dragoman.review.keys import text_checksum
from dragoman.text.lines import tidy
from dragoman.translation.document_jobs import SegmentSources, find_exact_matches, segment_sources

log = logging.getLogger(__name__)


def find_reviewed_again(corrections: Sequence[Entry], plans: Sequence[FilePlan], memory: Memory) -> set[Entry]:
    """Return the corrections of texts that a review file has an approved row for, as a whole or for a sentence."""
    if not corrections or not memory.reviewed:
        return set()
    reviewed_keys = set()
    for plan in plans:
        for sources in segment_sources(plan.view.document, memory).values():
            for source in _sources_of_rows(sources, memory):
                reviewed_keys.update([keys_of(source), keys_of(sources.typed.text), keys_of(sources.coded.text)])
    return {correction for correction in corrections if keys_of(correction.source) in reviewed_keys}


def _sources_of_rows(sources: SegmentSources, memory: Memory) -> Iterator[str]:
    """Yield the source of each approved row that a memory gives to a segment."""
    for matches in find_exact_matches(sources, memory):
        for match in filter(None, [matches.whole, *matches.sentences]):
            if match.is_approved and match.rank.is_in_place:
                yield match.match.source


def log_overruled_matches(corrections: Sequence[Entry], memory: Memory) -> None:
    """Say how many of the corrections that win have another translation in a memory."""
    count = 0
    for correction in corrections:
        match = memory.exact(correction.source, correction.context)
        if match and match.is_approved and tidy(match.translation.text) != tidy(correction.target):
            count += 1
    if count:
        log.info(f"Earlier corrections that win over a memory's other translation: {count:,}. --force drops them.")


def save_reviewed_pairs(written: WrittenMemory, language: str, pairs: Sequence[Entry]) -> None:
    """Save the rows that a run has used, and name each correction that they replace though no reviewer saw it."""
    earlier = written.entries(language)
    approve_pairs(written, language, pairs, overruled=pairs)
    remaining = set(written.entries(language))
    shown = {pair.shown_checksum for pair in pairs}
    for correction in earlier:
        if correction not in remaining and text_checksum(correction.target) not in shown:
            log.warning(
                f"A review file's row replaces an earlier correction, which is saved in {written.path}: "
                f"{correction.target!r}"
            )
