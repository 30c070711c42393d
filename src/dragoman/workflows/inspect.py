"""Show what `train` would make of a corpus, before any training."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import compress
from typing import Unpack

import numpy as np

from dragoman.config import CorpusConfig, Layer, flatten, resolve
from dragoman.data.blocks import in_blocks
from dragoman.data.encoding import Block, PairEncoder, Task, learn_corpus_vocabulary
from dragoman.data.filtering import FilteredCorpus, Verdict, filter_corpus
from dragoman.data.locate import locate_all, locate_for
from dragoman.data.pair_file import encode_lines, sample_of
from dragoman.data.parts import Contents, Part, Split
from dragoman.data.placeholders import placeholder_masker
from dragoman.data.prepared import count_overlap
from dragoman.data.shifts import find_shift
from dragoman.formats.pairs import Pair
from dragoman.options import InspectionOptions, with_defaults
from dragoman.presets import auto
from dragoman.presets.workload import SAMPLE_PAIRS, Workload
from dragoman.runtime.files import PathLike
from dragoman.text.languages import Languages, parse_direction
from dragoman.text.vocabulary import Vocabulary
from dragoman.workflows.advice import Advice, advice_for

log = logging.getLogger(__name__)

EXAMPLES = 5
DROPPED_EXAMPLES = 2  # For each reason.
QUIET_PAIRS = 10_000  # With no more pairs than this, learning a vocabulary is too quick to mention.
UNSPELLED_TOKENS = 2  # The first space and END are tokens that have no byte in the text.


@dataclass(frozen=True)
class FileReport:
    """How one file of a corpus was read."""

    name: str
    role: Split
    read_as: str
    units: int  # Its lines, rows or entries.
    in_training: int | None  # For a validation or test set: how many of its sources are in the training pairs.


@dataclass(frozen=True)
class Lengths:
    """The lengths of one side's sentences, in characters."""

    shortest: int
    median: int
    percentile_95: int
    longest: int


@dataclass(frozen=True)
class Inspection:
    """A corpus's description. Its training pairs are counted as `train` counts them with the same settings."""

    files: list[FileReport]
    examples: list[Pair]
    source_lengths: Lengths | None
    target_lengths: Lengths | None
    pairs_kept: int
    pairs_dropped: dict[str, int]
    dropped_examples: dict[str, list[Pair]]
    repeated_sources: int  # Kept pairs whose source came before with another translation.
    copies: int  # Kept pairs whose sides are the same.
    warnings: list[str]
    pairs_split: int  # Kept pairs that are too long, and are split into their sentences.
    # The sentences of those pairs that are aligned with low confidence, have no partner, or are still too long.
    pieces_left_out: int
    advice: list[Advice]


@dataclass
class _LongPairs:
    """What becomes of the pairs that have too many tokens."""

    too_long: list[Pair] = field(default_factory=list)  # These are dropped.
    split: int = 0  # The number of pairs that are split into their sentences.
    sentences_left_out: int = 0


@dataclass
class _FileFindings:
    reports: list[FileReport] = field(default_factory=list)
    shifted: list[Part] = field(default_factory=list)  # The parts whose sides seem misaligned.
    shift_warnings: list[str] = field(default_factory=list)
    overlap_warnings: list[str] = field(default_factory=list)


def inspect(corpus: PathLike | Sequence[PathLike], **options: Unpack[InspectionOptions]) -> Inspection:
    """Read and clean a corpus as `train` would, and describe it. `valid` and `test` are checked for overlap with it."""
    options = with_defaults(InspectionOptions, options)
    layer = flatten(options["settings"] or {})
    config = resolve(auto.RECIPE, layer).corpus
    languages = parse_direction(options["source"], options["target"])
    files = [(part, part.contents()) for part in _locate_parts(corpus, languages, options)]
    training = [contents for part, contents in files if part.split == "train"]
    filtered = _filter(training, config, has_valid_set=any(part.split == "valid" for part, _ in files))

    verdicts = _pairs_with_verdicts(training, filtered)
    trained_on = [pair for pair, verdict in verdicts if verdict is Verdict.TRAIN]
    long_pairs = _find_long_pairs(trained_on, config, layer, languages)
    kept, dropped = _divide(verdicts, long_pairs.too_long)
    findings = _examine_files(files, filtered)
    warnings = findings.shift_warnings + findings.overlap_warnings
    if not kept:
        warnings.append("No pair is usable.")
    return Inspection(
        files=findings.reports,
        examples=sample_of(kept, EXAMPLES),
        source_lengths=_lengths([pair.source for pair in kept]),
        target_lengths=_lengths([pair.target for pair in kept]),
        pairs_kept=len(kept),
        pairs_dropped=_count_dropped(training, dropped),
        dropped_examples={reason: pairs[:DROPPED_EXAMPLES] for reason, pairs in dropped.items()},
        repeated_sources=len(kept) - len({pair.source for pair in kept}),
        copies=sum(1 for pair in kept if pair.source == pair.target),
        warnings=warnings,
        pairs_split=long_pairs.split,
        pieces_left_out=long_pairs.sentences_left_out,
        advice=advice_for(corpus, options, len(kept), findings.shifted),
    )


def _locate_parts(
    corpus: PathLike | Sequence[PathLike], languages: Languages, options: InspectionOptions
) -> list[Part]:
    source, target = languages
    parts = locate_all(corpus, source, target, options["columns"], options["encoding"])
    if all(part.split != "train" for part in parts):  # Whoever names a test set wants to see it.
        parts = [replace(part, split="train") for part in parts]
    in_corpus = {(part.name, part.split) for part in parts}  # A folder may hold the very set that is named.
    for split in ("valid", "test"):
        name = options[split]
        if not name:
            continue
        for part in locate_for(split, name, source, target, options["columns"], options["encoding"]):
            if (part.name, split) not in in_corpus:
                parts.append(replace(part, split=split))
    return parts


def _filter(training: list[Contents], config: CorpusConfig, has_valid_set: bool) -> FilteredCorpus:
    files_to_hold_out_from = []
    if not has_valid_set:
        files_to_hold_out_from.append(range(len(training)))
    return filter_corpus([contents.pairs for contents in training], config, BytesIO(), files_to_hold_out_from)


def _pairs_with_verdicts(training: list[Contents], filtered: FilteredCorpus) -> list[tuple[Pair, Verdict]]:
    pairs = []
    for contents in training:
        pairs += [pair.tidy() for pair in contents.pairs]
    return list(zip(pairs, map(Verdict, filtered.verdicts.tolist()), strict=True))


def _divide(verdicts: list[tuple[Pair, Verdict]], too_long: list[Pair]) -> tuple[list[Pair], dict[str, list[Pair]]]:
    """Return the pairs that are kept for training or validation, and the dropped pairs grouped by reason."""
    too_long_set = set(too_long)
    kept = []
    dropped = defaultdict(list)
    for pair, verdict in verdicts:
        if verdict not in (Verdict.TRAIN, Verdict.HELD_OUT):
            dropped[verdict.name.lower()].append(pair)
        elif pair not in too_long_set:
            kept.append(pair)
    if too_long:
        dropped["too_long"] = too_long
    return kept, dropped


def _count_dropped(training: list[Contents], dropped: dict[str, list[Pair]]) -> dict[str, int]:
    """Count by reason the units that gave no pair and the pairs that were dropped, commonest first."""
    counts: Counter[str] = Counter()
    for contents in training:
        counts += contents.skipped
    for reason, pairs in dropped.items():
        counts[reason] += len(pairs)
    return dict(counts.most_common())


def _examine_files(files: list[tuple[Part, Contents]], filtered: FilteredCorpus) -> _FileFindings:
    """Describe each file, and find the files that seem misaligned or that overlap with the training pairs."""
    findings = _FileFindings()
    training_indexes = [index for index, (part, _) in enumerate(files) if part.split == "train"]
    filtered_files = dict(zip(training_indexes, filtered.files, strict=True))
    training_hashes = filtered.source_hashes(Verdict.TRAIN)
    for index, (part, contents) in enumerate(files):
        pair_count = len(contents.pairs)
        if part.split == "train":
            shift = filtered_files[index].shift
            overlap_count = None
        else:
            shift = find_shift([pair.tidy() for pair in contents.pairs])
            overlap_count = count_overlap([pair.source for pair in contents.pairs], training_hashes)
        units = pair_count + contents.skipped.total()
        findings.reports.append(
            FileReport(part.name, part.split, contents.layout, units=units, in_training=overlap_count)
        )
        if shift:
            findings.shifted.append(part)
            findings.shift_warnings.append(f"{part.name}: {shift}")
        if overlap_count:
            findings.overlap_warnings.append(
                f"{overlap_count:,} of the {pair_count:,} sentences of {part.name} are also in the training data."
            )
    return findings


def _find_long_pairs(pairs: list[Pair], config: CorpusConfig, layer: Layer, languages: Languages) -> _LongPairs:
    """Find the pairs that are too long under the vocabulary that `train` would learn, and split those that can be.

    On a GPU the vocabulary also depends on the budget, so `train` may count a few more or fewer there.
    """
    # As in training, the setting `stand_ins` has protected spans replaced by placeholders, which changes the lengths.
    mask = placeholder_masker(pairs, config.stand_ins)
    blocks = []
    for block in in_blocks(pairs):
        candidates = [pair for pair in block if _most_tokens(mask(pair)) > config.max_tokens]
        if candidates:
            blocks.append(candidates)
    long_pairs = _LongPairs()
    if not blocks:  # Most corpora have no pair that could be too long, and so need no vocabulary.
        return long_pairs

    vocabulary = _learn_vocabulary(pairs, config, layer)
    split_above = config.max_tokens if config.split_long else None
    encoder = PairEncoder(vocabulary, vocabulary, mask, split_above)
    for block in blocks:
        store, splits = encoder(Block(Task(languages=languages), encode_lines(block)))
        last_rows = splits.rows.cumsum() - 1  # A split pair's rows all fit, so any one of a pair's rows tells.
        long_pairs.too_long += compress(block, ~store.fits(config.max_tokens)[last_rows])
        long_pairs.split += int(np.count_nonzero(splits.kept))
        long_pairs.sentences_left_out += int(splits.left_out.sum())
    return long_pairs


def _most_tokens(pair: Pair) -> int:
    """Return the most tokens that either side could have under any vocabulary, as no piece is shorter than a byte."""
    return max(len(pair.source.encode()), len(pair.target.encode())) + UNSPELLED_TOKENS


def _learn_vocabulary(pairs: list[Pair], config: CorpusConfig, layer: Layer) -> Vocabulary:
    workload = Workload.from_sample(sample_of(pairs, SAMPLE_PAIRS), len(pairs))
    settings = resolve(auto.fit_recipe(workload, [layer]), layer)
    if len(pairs) > QUIET_PAIRS:
        log.info("Learning the vocabulary, to count tokens.")
    return learn_corpus_vocabulary(pairs, settings.vocabulary, config.stand_ins)


def _lengths(texts: list[str]) -> Lengths | None:
    if not texts:
        return None
    shortest, median, percentile_95, longest = np.percentile([len(text) for text in texts], [0, 50, 95, 100])
    return Lengths(
        shortest=round(shortest), median=round(median), percentile_95=round(percentile_95), longest=round(longest)
    )
