"""Turn the parts of a corpus into training and validation pairs, and count every pair that is left out."""

import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby

from dragoman.config import CorpusConfig
from dragoman.data import prepared
from dragoman.data.filtering import FilteredCorpus, Verdict, filter_corpus
from dragoman.data.pair_file import PairFile, decode_lines, fingerprint_of
from dragoman.data.parts import Contents, Part, describe_dropped
from dragoman.data.prepared import CleanCorpus
from dragoman.data.shifts import find_shift
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair

log = logging.getLogger(__name__)


def clean_corpus(parts: Sequence[Part], valid_parts: Sequence[Part] | None, config: CorpusConfig) -> CleanCorpus:
    """Read and filter a corpus, or take it from the cache. Its warnings are logged at the end, either way.

    Validation is on `valid_parts`, else on the parts named as validation sets, else on held-out pairs. With
    `validate_each`, that choice is made for each corpus separately, and `valid_parts` belong to the first corpus.
    """
    training = [part for part in parts if part.split == "train"]
    valid = list(valid_parts or [part for part in parts if part.split == "valid"])
    test = [part for part in parts if part.split == "test"]
    if not training:
        raise DragomanError(f"{parts[0].name} is named as a {parts[0].split} set. Add files to train on.")
    for part in parts:
        if part.split == "valid":
            log.info(f"Not training on {part.name}: it is a validation set.")
        elif part.split == "test":
            log.info(f"Not training on {part.name}: it is a test set.")

    cleaner = _Cleaner(training=training, valid=valid, test=test, config=config)
    try:
        return prepared.cached_corpus([training, valid, test], config, cleaner.clean, cleaner.warnings)
    finally:  # A warning often explains the error that follows it.
        for warning in cleaner.warnings:
            log.warning(warning)


def nothing_usable(name: str, dropped: Counter[str]) -> DragomanError:
    """Return the error for a corpus that has no pair left, with the remedy that fits its dropped pairs."""
    if not dropped.total():
        return DragomanError(f"{name} is empty. Give it sentences and their translations.")
    if "length_ratio" in dropped or "too_long" in dropped:
        remedy = "Check that each line holds one sentence, or raise corpus.max_tokens or corpus.max_length_ratio."
    else:
        remedy = "Give translated text."
    return DragomanError(f"{name} has no usable pairs (dropped: {describe_dropped(dropped)}). {remedy}")


class _Cleaner:
    """A cleaner reads one corpus, and collects the warnings.

    Validation sets are numbered. All the parts share set 0, unless each corpus is validated by itself.
    """

    def __init__(self, *, training: list[Part], valid: list[Part], test: list[Part], config: CorpusConfig) -> None:
        self._training_parts = training
        self._valid_parts = valid
        self._test_parts = test
        self._config = config
        self._name = ", ".join(part.name for part in training)
        self.warnings: list[str] = []

    def clean(self) -> CleanCorpus:
        # The validation files are read first, so that a fault in one is found at once.
        valid_files = {part.name: self._read(part) for part in self._valid_parts}
        contents = [Contents() for _ in self._training_parts]
        streams = (
            part.stream(part_contents, self.warnings.append)
            for part, part_contents in zip(self._training_parts, contents, strict=True)
        )
        with prepared.writable_cache() as cache, tempfile.TemporaryFile(dir=cache) as spool:
            filtered = filter_corpus(streams, self._config, spool, list(self._files_to_hold_out_from().values()))
            dropped = sum((part_contents.skipped for part_contents in contents), start=filtered.count_dropped())
            self._check_training_pairs(filtered, dropped)
            corpus = self._store(filtered, dropped, valid_files)
        self._warn_of_overlap(corpus)
        return corpus

    def _read(self, part: Part) -> list[Pair]:
        pairs = [pair.tidy() for pair in part.read(self.warnings.append)]
        shift = find_shift(pairs)
        if shift:
            self.warnings.append(f"{part.name}: {shift}")
        return pairs

    def _valid_set_of(self, part: Part) -> int:
        return part.corpus if self._config.validate_each else 0

    def _files_to_hold_out_from(self) -> dict[int, range]:
        """Return the indexes of the training files of each validation set that has no file of its own."""
        sets_with_files = {self._valid_set_of(part) for part in self._valid_parts}
        set_of_file = [self._valid_set_of(part) for part in self._training_parts]
        files = {}
        for valid_set, file_count in Counter(set_of_file).items():
            if valid_set not in sets_with_files:
                first = set_of_file.index(valid_set)
                files[valid_set] = range(first, first + file_count)
        return files

    def _check_training_pairs(self, filtered: FilteredCorpus, dropped: Counter[str]) -> None:
        for part, file in zip(self._training_parts, filtered.files, strict=True):
            if file.shift:
                self.warnings.append(f"{part.name}: {file.shift}")
        if filtered.count(Verdict.TRAIN):
            return
        if filtered.count(Verdict.HELD_OUT):
            raise DragomanError(
                f"{self._name} has only one source sentence, and validation needs another. Add more pairs."
            )
        raise nothing_usable(self._name, dropped)

    def _store(
        self, filtered: FilteredCorpus, dropped: Counter[str], valid_files: dict[str, list[Pair]]
    ) -> CleanCorpus:
        """Write the training pairs to the cache, and return the corpus."""
        valid_sets = self._valid_sets(filtered, valid_files)
        valid = list(chain.from_iterable(valid_sets.values()))
        held_out = filtered.count(Verdict.HELD_OUT)
        if held_out:
            lack = "Some corpora have no validation set" if self._valid_parts else "No validation set was given"
            log.info(f"{lack}, so {held_out:,} of the pairs are held out for it.")
        fingerprint = fingerprint_of(filtered.lines(Verdict.TRAIN), valid)
        path = prepared.store_text(fingerprint, filtered.lines(Verdict.TRAIN), filtered.source_hashes(Verdict.TRAIN))

        part_hashes = {}
        ends = {}
        for part, file in zip(self._training_parts, filtered.files, strict=True):
            part_hashes[part.name] = file.digest
            ends[part.corpus] = filtered.count(Verdict.TRAIN, file.end)
        for name, pairs in valid_files.items():
            part_hashes[name] = fingerprint_of(pairs)
        valid_sizes = {}
        if len(valid_sets) > 1:
            valid_sizes = {number: len(pairs) for number, pairs in valid_sets.items()}
        return CleanCorpus(
            name=self._name,
            train=PairFile(path, filtered.count(Verdict.TRAIN)),
            valid=valid,
            held_out=held_out,
            dropped=dropped,
            fingerprint=fingerprint,
            part_hashes=part_hashes,
            ends=ends,
            valid_sets=valid_sizes,
        )

    def _valid_sets(self, filtered: FilteredCorpus, valid_files: dict[str, list[Pair]]) -> dict[int, list[Pair]]:
        """Return the pairs of each validation set that isn't empty, in the order of the sets' numbers."""
        sets = _held_out_sets(filtered, self._files_to_hold_out_from())
        for number, parts in groupby(self._valid_parts, self._valid_set_of):
            names = list(dict.fromkeys(part.name for part in parts))
            pairs = list(chain.from_iterable(valid_files[name] for name in names))
            sets[number] = self._drop_blank_pairs(pairs, names[0])
        if not any(sets.values()):
            raise DragomanError(f"{self._name} has too few source sentences to validate on. Add more pairs.")
        return {number: sets[number] for number in sorted(sets) if sets[number]}

    def _drop_blank_pairs(self, pairs: list[Pair], file_name: str) -> list[Pair]:
        complete = [pair for pair in pairs if pair.source and pair.target]
        if not complete:
            raise nothing_usable(file_name, Counter(empty=len(pairs)))
        if len(complete) < len(pairs):
            self.warnings.append(f"Validation pairs left out for a blank side: {len(pairs) - len(complete):,}.")
        return complete

    def _warn_of_overlap(self, corpus: CleanCorpus) -> None:
        test = []
        for part in self._test_parts:
            test += self._read(part)
        for kind, pairs in (("validation", corpus.valid), ("test", test)):
            seen = prepared.count_seen([pair.source for pair in pairs], corpus.fingerprint)
            if seen:
                self.warnings.append(f"{seen:,} of {len(pairs):,} {kind} sentences are also in the training data.")


def _held_out_sets(filtered: FilteredCorpus, files_by_set: dict[int, range]) -> dict[int, list[Pair]]:
    """Divide the held-out pairs among the validation sets, by the files that they came from."""
    if not files_by_set:
        return {}
    pairs = decode_lines(b"".join(filtered.lines(Verdict.HELD_OUT)))
    bounds = [0]  # Where each file's held-out pairs begin, followed by where the last file's pairs end.
    for file in filtered.files:
        bounds.append(filtered.count(Verdict.HELD_OUT, file.end))
    return {number: pairs[bounds[files.start] : bounds[files.stop]] for number, files in files_by_set.items()}
