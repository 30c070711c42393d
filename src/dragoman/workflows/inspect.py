"""Show what `train` would make of a corpus, before any training."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import compress
from typing import Unpack

import numpy as np

from dragoman.config import CorpusConfig, Layer, flatten, resolve
from dragoman.data.blocks import in_blocks
from dragoman.data.encoding import PairEncoder, Task, learn_corpus_vocabulary
from dragoman.data.filtering import Verdict, filter_corpus
from dragoman.data.locate import locate_all, locate_for
from dragoman.data.pair_file import as_lines, sample_of
from dragoman.data.parts import Part, Split
from dragoman.data.placeholders import placeholder_masker
from dragoman.data.prepared import count_overlap
from dragoman.data.shifts import find_shift
from dragoman.data.token_store import Integers
from dragoman.formats.pairs import Pair
from dragoman.options import InspectionOptions, with_defaults
from dragoman.presets import auto
from dragoman.presets.workload import SAMPLE_PAIRS, Workload
from dragoman.runtime.files import PathLike
from dragoman.text.languages import checked_direction
from dragoman.workflows.advice import Advice, advice_for

log = logging.getLogger(__name__)

EXAMPLES, DROPPED_EXAMPLES = 5, 2
QUIET_PAIRS = 10_000


@dataclass(frozen=True)
class FileReport:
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
    pieces_left_out: int  # Of those.
    advice: list[Advice]


def inspect(corpus: PathLike | Sequence[PathLike], **options: Unpack[InspectionOptions]) -> Inspection:
    """Read and clean a corpus as `train` would, and describe it. `valid` and `test` are checked for overlap with it."""
    options = with_defaults(InspectionOptions, options)
    layer = flatten(options["settings"] or {})
    config, parts = resolve(auto.RECIPE, layer).corpus, _parts(corpus, options)
    languages = checked_direction(options["source"], options["target"])
    read = [(part, part.contents()) for part in parts]
    training = [contents for part, contents in read if part.role == "train"]
    hold_out = all(part.role != "valid" for part in parts)
    filtered = filter_corpus(
        [contents.pairs for contents in training], config, BytesIO(), [range(len(training))] * hold_out
    )

    pairs = [pair.tidied() for contents in training for pair in contents.pairs]
    judged = list(zip(pairs, map(Verdict, filtered.verdicts.tolist()), strict=True))
    too_long, pieces = _long_pairs(
        [pair for pair, verdict in judged if verdict is Verdict.TRAIN], config, layer, languages
    )
    kept, dropped = [], defaultdict(list)
    for pair, verdict in judged:
        if verdict > Verdict.HELD_OUT:
            dropped[verdict.name.lower()].append(pair)
        elif pair not in too_long:
            kept.append(pair)
    dropped["too_long"] = list(too_long)
    counts = sum((contents.skipped for contents in training), Counter[str]())
    counts += Counter({reason: len(each) for reason, each in dropped.items()})

    files, shifts, overlaps, shifted = [], [], [], []
    training_shifts, known = (file.shift for file in filtered.files), filtered.source_hashes(Verdict.TRAIN)
    for part, contents in read:
        size, seen = len(contents.pairs), None
        if part.role == "train":
            shift = next(training_shifts)
        else:
            shift = find_shift([pair.tidied() for pair in contents.pairs])
            seen = count_overlap([pair.source for pair in contents.pairs], known)
        files.append(FileReport(part.name, part.role, contents.layout, size + contents.skipped.total(), seen))
        if shift:
            shifts.append(f"{part.name}: {shift}")
            shifted.append(part)
        if seen:
            overlaps.append(f"{seen:,} of the {size:,} sentences of {part.name} are also in the training data.")
    return Inspection(
        files=files,
        examples=sample_of(kept, EXAMPLES),
        source_lengths=_lengths([pair.source for pair in kept]),
        target_lengths=_lengths([pair.target for pair in kept]),
        pairs_kept=len(kept),
        pairs_dropped=dict(counts.most_common()),
        dropped_examples={reason: each[:DROPPED_EXAMPLES] for reason, each in dropped.items() if each},
        repeated_sources=len(kept) - len({pair.source for pair in kept}),
        copies=sum(pair.source == pair.target for pair in kept),
        warnings=shifts + overlaps + ([] if kept else ["No pair is usable."]),
        pairs_split=int(np.count_nonzero(pieces[:, 0])),
        pieces_left_out=int(pieces[:, 1].sum()),
        advice=advice_for(corpus, options, len(kept), shifted),
    )


def _parts(corpus: PathLike | Sequence[PathLike], options: InspectionOptions) -> list[Part]:
    reading = *checked_direction(options["source"], options["target"]), options["columns"], options["encoding"]
    parts = locate_all(corpus, *reading)
    if all(part.role != "train" for part in parts):  # Whoever names a test set wants to see it.
        parts = [replace(part, role="train") for part in parts]
    found = {(part.name, part.role) for part in parts}  # A folder may hold the very set that is named.
    for role in ("valid", "test"):
        named = locate_for(role, name, *reading) if (name := options[role]) else []
        parts += [replace(part, role=role) for part in named if (part.name, role) not in found]
    return parts


def _long_pairs(
    pairs: list[Pair], config: CorpusConfig, layer: Layer, languages: tuple[str, str]
) -> tuple[dict[Pair, None], Integers]:
    """Return the pairs that stay too long under the vocabulary that `train` would learn, and the others' pieces."""
    # No token is shorter than a byte, but for the first space and END, so most corpora need no vocabulary.
    mask = placeholder_masker(pairs, config.stand_ins)
    blocks = [
        [pair for pair in block if max(len(side.encode()) for side in mask(pair)) + 2 > config.max_tokens]
        for block in in_blocks(pairs)
    ]
    too_long, pieces = dict[Pair, None](), list[Integers]([np.zeros((0, 2), np.int32)])
    if not any(blocks):
        return too_long, pieces[0]
    workload = Workload.of(sample_of(pairs, SAMPLE_PAIRS), len(pairs))
    settings = resolve(auto.fit(workload, [layer]), layer)
    if len(pairs) > QUIET_PAIRS:
        log.info("Learning the vocabulary, to count tokens.")
    vocabulary = learn_corpus_vocabulary(pairs, settings.vocabulary, config.stand_ins)
    encoder = PairEncoder(vocabulary, vocabulary, mask, config.max_tokens * config.split_long)
    for block in filter(None, blocks):
        store, own = encoder((Task((), languages), as_lines(block)))
        too_long |= dict.fromkeys(
            compress(block, ~store.fits(config.max_tokens)[np.maximum(own[:, 0], 1).cumsum() - 1])
        )
        pieces.append(own)
    return too_long, np.concatenate(pieces)


def _lengths(texts: list[str]) -> Lengths | None:
    return Lengths(*map(round, np.percentile(list(map(len, texts)), [0, 50, 95, 100]))) if texts else None
