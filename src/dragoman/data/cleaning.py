"""Turn the parts of a corpus into training and validation pairs, and count every pair that is left out."""

import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain, groupby

from dragoman.config import CorpusConfig
from dragoman.data import prepared
from dragoman.data.filtering import FilteredCorpus, Verdict, filter_corpus
from dragoman.data.pair_file import PairFile, fingerprint_of, from_lines
from dragoman.data.parts import Contents, Part, describe_dropped
from dragoman.data.prepared import CleanCorpus
from dragoman.data.shifts import find_shift
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair, Warn

log = logging.getLogger(__name__)


def clean_corpus(parts: Sequence[Part], valid_parts: Sequence[Part] | None, config: CorpusConfig) -> CleanCorpus:
    """Read and filter a corpus, or take it from the cache. Its warnings are logged at the end, either way.

    Validation is on `valid_parts`, else on the parts named for it, else on held-out pairs. With
    `validate_each`, that goes for each corpus by itself, and `valid_parts` count as the first one's.
    """
    training, valid, test = ([part for part in parts if part.role == role] for role in ("train", "valid", "test"))
    if not training:
        raise DragomanError(f"{parts[0].name} is named as a {parts[0].role} set. Add files to train on.")
    for part in parts:
        if part.role != "train":
            log.info(f"Not training on {part.name}: it is a {'validation' if part.role == 'valid' else 'test'} set.")
    valid, warnings = list(valid_parts or valid), list[str]()
    clean = partial(_clean, training, valid, test, config, warnings.append)
    try:
        return prepared.cached_corpus([training, valid, test], config, clean, warnings)
    finally:  # A warning often explains the error that follows it.
        for warning in warnings:
            log.warning(warning)


def _clean(
    training: list[Part], valid_parts: list[Part], test_parts: list[Part], config: CorpusConfig, warn: Warn
) -> CleanCorpus:
    name, read = ", ".join(part.name for part in training), [Contents() for _ in training]
    given = {part.name: _read(part, warn) for part in valid_parts}  # First, so that a fault is found at once.

    def set_of(part: Part) -> int:
        return part.corpus * config.validate_each

    sets = list(map(set_of, training))
    unvalidated = [each for each in dict.fromkeys(sets) if each not in map(set_of, valid_parts)]
    held = {each: range(sets.index(each), sets.index(each) + sets.count(each)) for each in unvalidated}
    with prepared.writing() as cache, tempfile.TemporaryFile(dir=cache) as spool:
        streams = (part.stream(found, warn) for part, found in zip(training, read, strict=True))
        filtered = filter_corpus(streams, config, spool, list(held.values()))
        files = list(zip(training, filtered.files, strict=True))
        for part, file in files:
            if file.shift:
                warn(f"{part.name}: {file.shift}")
        dropped = sum((contents.skipped for contents in read), filtered.dropped())
        count, held_out = filtered.count(Verdict.TRAIN), filtered.count(Verdict.HELD_OUT)
        if not count + held_out:
            raise nothing_usable(name, dropped)
        if not count:
            raise DragomanError(f"{name} has only one source sentence, and validation needs another. Add more pairs.")
        by_set = _held_out_sets(filtered, held)
        for each, parts in groupby(valid_parts, set_of):
            names = [part.name for part in parts]
            by_set[each] = _complete([pair for name in dict.fromkeys(names) for pair in given[name]], names[0], warn)
        by_set = {each: by_set[each] for each in sorted(by_set) if by_set[each]}
        if not (valid := list(chain(*by_set.values()))):
            raise DragomanError(f"{name} has too few source sentences to validate on. Add more pairs.")
        if held_out:
            lack = "Some corpora have no validation set" if valid_parts else "No validation set was given"
            log.info(f"{lack}, so {held_out:,} of the pairs are held out for it.")
        fingerprint = fingerprint_of(filtered.lines(Verdict.TRAIN), valid)
        path = prepared.store_text(fingerprint, filtered.lines(Verdict.TRAIN), filtered.source_hashes(Verdict.TRAIN))

    test = [pair for part in test_parts for pair in _read(part, warn)]
    for kind, pairs in (("validation", valid), ("test", test)):
        if seen := prepared.count_seen([pair.source for pair in pairs], fingerprint):
            warn(f"{seen:,} of {len(pairs):,} {kind} sentences are also in the training data.")
    hashes = {part.name: file.digest for part, file in files} | {key: fingerprint_of(given[key]) for key in given}
    ends = {part.corpus: filtered.count(Verdict.TRAIN, file.end) for part, file in files}
    sizes = {each: len(pairs) for each, pairs in by_set.items()} if len(by_set) > 1 else {}
    return CleanCorpus(name, PairFile(path, count), valid, held_out, dropped, fingerprint, hashes, ends, sizes)


def _held_out_sets(filtered: FilteredCorpus, held: dict[int, range]) -> dict[int, list[Pair]]:
    pairs = from_lines(b"".join(filtered.lines(Verdict.HELD_OUT))) if held else []
    ends = [0, *(filtered.count(Verdict.HELD_OUT, file.end) for file in filtered.files)]
    return {each: pairs[ends[files.start] : ends[files.stop]] for each, files in held.items()}


def nothing_usable(name: str, dropped: Counter[str]) -> DragomanError:
    """Return the error for a corpus that has no pair left, with the remedy that fits its dropped pairs."""
    if not dropped.total():
        return DragomanError(f"{name} is empty. Give it sentences and their translations.")
    remedy = "Check that each line holds one sentence, or raise corpus.max_tokens or corpus.max_length_ratio."
    if dropped.keys().isdisjoint(("length_ratio", "too_long")):
        remedy = "Give translated text."
    return DragomanError(f"{name} has no usable pairs (dropped: {describe_dropped(dropped)}). {remedy}")


def _complete(given: list[Pair], name: str, warn: Warn) -> list[Pair]:
    valid = [pair for pair in given if all(pair)]
    if not valid:
        raise nothing_usable(name, Counter(empty=len(given)))
    if len(valid) < len(given):
        warn(f"Validation pairs left out for a blank side: {len(given) - len(valid):,}.")
    return valid


def _read(part: Part, warn: Warn) -> list[Pair]:
    pairs = [pair.tidied() for pair in part.read(warn)]
    if shift := find_shift(pairs):
        warn(f"{part.name}: {shift}")
    return pairs
