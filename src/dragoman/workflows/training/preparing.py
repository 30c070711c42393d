"""Encode a corpus, and pick and count the pairs that a model can train on."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dragoman.config import Settings
from dragoman.data.augmentation import Section, TrainingCorpus
from dragoman.data.cleaning import nothing_usable
from dragoman.data.encoding import EncodedCorpus, Task, cached_store
from dragoman.data.parts import describe_dropped
from dragoman.data.sampler import MixEntry
from dragoman.data.token_store import Integers, TokenStore
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.storage.manifest import Direction
from dragoman.storage.tokenizers import Vocabularies

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """What a model trains and is validated on."""

    fingerprint: str
    store: TokenStore
    pairs: Integers  # The rows of the store to train on.
    valid: list[Pair]
    mix: tuple[MixEntry, ...] = ()  # How `pairs` divides into sections with weights. Empty if it doesn't.
    # How many pairs of `valid` belong to each corpus, if each corpus is validated separately.
    valid_sets: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class PairCounts:
    """What became of the user's own training pairs."""

    kept: int
    dropped: Counter[str]
    split: int  # The number of kept pairs that were too long, and were split into their sentences.
    sentences_kept: int  # The number of sentence pairs that replaced the split pairs.
    # The split pairs' sentences that were aligned with low confidence, had no partner, or were still too long.
    sentences_left_out: int


@dataclass(frozen=True, kw_only=True)
class PreparedCorpus(TrainingData):
    """Training data, with the counts that a run reports."""

    counts: PairCounts


class _SectionCounts(NamedTuple):
    """What became of one section's pairs when they were encoded."""

    section: Section
    usable_rows: int
    too_long: int
    split: int
    sentences_kept: int
    sentences_left_out: int


def prepare(
    corpus: TrainingCorpus, vocabularies: Vocabularies, directions: Sequence[Direction], settings: Settings
) -> PreparedCorpus:
    """Encode a corpus or take its ids from the cache, and refuse it if it can't be trained on with these settings."""
    encoded = _encode(corpus, vocabularies, directions, settings)
    pairs = np.flatnonzero(encoded.store.fits(settings.corpus.max_tokens)).astype(np.uint32)
    by_section = list(_count_sections(corpus.sections, encoded, pairs))
    counts = _count_original_pairs(by_section, corpus.original.dropped)
    if not counts.kept:
        raise nothing_usable(corpus.original.name, counts.dropped)
    _check_batching(int(encoded.store.lengths[pairs].max()), directions, settings)
    _log_counts(corpus, counts, by_section)
    return PreparedCorpus(
        fingerprint=corpus.fingerprint,
        store=encoded.store,
        pairs=pairs,
        mix=_mix(by_section),
        valid=corpus.original.valid,
        valid_sets=corpus.original.valid_sets,
        counts=counts,
    )


def _encode(
    corpus: TrainingCorpus, vocabularies: Vocabularies, directions: Sequence[Direction], settings: Settings
) -> EncodedCorpus:
    config = settings.corpus
    split_above = 0
    if config.split_long:
        split_above = config.max_tokens
    return cached_store(
        corpus,
        vocabularies.source,
        vocabularies.target,
        tasks=[Task(direction.prefix, (direction.source, direction.target)) for direction in directions],
        masked_share=config.stand_ins,
        split_above=split_above,
    )


def _count_sections(
    sections: Sequence[Section], encoded: EncodedCorpus, usable_rows: Integers
) -> Iterator[_SectionCounts]:
    first_pair = 0
    first_row = 0
    for section in sections:
        splits = encoded.splits.between(first_pair, first_pair + section.size)
        row_count = int(splits.rows.sum())
        usable = int(usable_rows.searchsorted(first_row + row_count) - usable_rows.searchsorted(first_row))
        yield _SectionCounts(
            section=section,
            usable_rows=usable,
            too_long=row_count - usable,
            split=int(np.count_nonzero(splits.kept)),
            sentences_kept=int(splits.kept.sum()),
            sentences_left_out=int(splits.left_out.sum()),
        )
        first_pair += section.size
        first_row += row_count


def _count_original_pairs(by_section: list[_SectionCounts], dropped_in_cleaning: Counter[str]) -> PairCounts:
    original = [counts for counts in by_section if counts.section.is_original]
    too_long = sum(counts.too_long for counts in original)
    return PairCounts(
        kept=sum(counts.section.size for counts in original) - too_long,
        dropped=dropped_in_cleaning + Counter(too_long=too_long),
        split=sum(counts.split for counts in original),
        sentences_kept=sum(counts.sentences_kept for counts in original),
        sentences_left_out=sum(counts.sentences_left_out for counts in original),
    )


def _check_batching(longest: int, directions: Sequence[Direction], settings: Settings) -> None:
    """Check that pairs of up to `longest` tokens can be batched as the settings say."""
    config = settings.training
    if longest > config.batch_tokens:
        raise DragomanError(
            f"training.batch_tokens is {config.batch_tokens}, and the longest pair has {longest} tokens. "
            "Raise it, or lower corpus.max_tokens."
        )
    prefix_lengths = {len(direction.prefix) for direction in directions}
    if settings.corpus.joined and len(prefix_lengths) > 1:
        raise DragomanError("corpus.joined needs directions whose prefixes are equally long. Leave it out.")
    pass_tokens = config.batch_tokens // (config.accumulation or 1)
    if longest > pass_tokens:
        log.warning(
            f"The longest pair has {longest} tokens, more than the {pass_tokens} of one pass, so steps may exceed "
            "training.batch_tokens. Lower training.accumulation to prevent that."
        )


def _log_counts(corpus: TrainingCorpus, counts: PairCounts, by_section: list[_SectionCounts]) -> None:
    training = f"Training on {counts.kept:,} pairs"
    if corpus.has_both_directions:
        training += ", in both directions,"
    dropped = describe_dropped(counts.dropped) or "none"
    log.info(f"{training} and validating on {len(corpus.original.valid):,}. Dropped: {dropped}.")
    if counts.split:
        log.info(
            f"Long pairs split into their sentences: {counts.split:,}, into {counts.sentences_kept:,} pieces. "
            f"Pieces left out, as unsure or still too long: {counts.sentences_left_out:,}."
        )
    for section_counts in by_section:
        if section_counts.section.origin == "made" and section_counts.too_long:
            log.info(f"Made pairs that are dropped as too long: {section_counts.too_long:,}.")


def _mix(by_section: list[_SectionCounts]) -> tuple[MixEntry, ...]:
    """Return the size and weight of each section that has pairs to train on.

    Raise an error if one of the user's own corpora has no such pairs.
    """
    mix = []
    for counts in by_section:
        if counts.usable_rows:
            mix.append(MixEntry(counts.usable_rows, counts.section.weight))
        elif counts.section.is_original:
            raise DragomanError(
                f"Corpus {counts.section.corpus + 1} has a weight, but no pair to train on that an earlier one lacks. "
                "Leave it out, or name it first."
            )
    return tuple(mix)
