"""The base class of the studies, and the functions with which they prepare their data."""

import logging
import string
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dragoman.config import Layer, Settings
from dragoman.data.augmentation import training_corpus
from dragoman.data.filtering import sentence_hash
from dragoman.data.prepared import CleanCorpus
from dragoman.data.token_store import Integers, TokenStore, encode_pairs
from dragoman.errors import DragomanError, did_you_mean
from dragoman.formats.pairs import Pair
from dragoman.presets.workload import Workload
from dragoman.storage.manifest import Direction
from dragoman.storage.tokenizers import Vocabularies
from dragoman.studies.records import StudyPlan
from dragoman.studies.reports import Report
from dragoman.studies.trials import Dataset, LengthGroup, Trial, TrialResult
from dragoman.text.vocabulary import Vocabulary
from dragoman.workflows.training.preparing import prepare

log = logging.getLogger(__name__)

MAX_SEEDS = 100
# The settings that every study fixes. The paper's tables score the last weights, not the best checkpoint or an average.
# `corpus.stand_ins` is the setting that trains with placeholders for protected spans.
FIXED: Layer = {
    "training.validate_steps": 10**12,
    "training.average": 1,
    "training.patience": None,
    "corpus.stand_ins": 0,
    "corpus.joined": 0,
    "corpus.split_long": False,
    "corpus.weights": None,
}
FEW_VALID_PAIRS = 50  # This many pairs are enough where the trainer's validation has only to notice divergence.


@dataclass(frozen=True)
class StudyCorpus:
    """A corpus with the vocabulary that all of a study's runs share."""

    text: CleanCorpus
    test: list[Pair]  # Its test part, if it has one and the study uses it.
    direction: Direction
    vocabulary: Vocabulary


class Study(ABC):
    """An experiment, with the rows and seeds to run at this launch.

    A row is one of the models that the study compares, and so one row of its table. A trial is one training run of a
    row. The base is the model that the rows are derived from.
    """

    name: str
    default_seed_count = 2
    uses_test_set = False
    uses_auto = False  # It has a row for what `auto` would train.

    @abstractmethod
    def datasets(self, corpus: StudyCorpus, base: Settings) -> dict[str, Dataset]:
        """Return the data of each task, by the task's name."""

    @abstractmethod
    def trials(self, plan: StudyPlan, results: Mapping[str, TrialResult]) -> list[Trial]:
        """Return all the trials, finished or not, as far as they can be foreseen from the results so far."""

    @abstractmethod
    def report(self, plan: StudyPlan, datasets: Mapping[str, Dataset], results: list[TrialResult]) -> Report:
        """Return the tables and the figure of these runs."""

    def is_ready(self, trial: Trial, unfinished: Sequence[Trial]) -> bool:
        """Tell whether a trial can start, or has to wait for the result of an unfinished trial."""
        return True

    def pair_count(self, workload: Workload, tokens: float) -> int:
        """Return how many of the corpus's pairs suit runs that each see this many tokens."""
        return workload.pairs

    def recipe(self, tokens: float, user_layer: Layer) -> Layer:
        """Return the settings in which this study's base differs from `small_base`, given the user's own settings."""
        return {}


def group_of_row(row: str) -> str:
    """Return a row's name in lower case and without its number, as `a` for `A1`."""
    return row.lower().rstrip(string.digits)


def choose_rows(asked: Sequence[str], known: Sequence[str]) -> list[str]:
    """Return the rows named in any letter case, or all rows if none is named.

    A letter stands for all the rows of its group, as `A` does for `A1` and `A2`.
    """
    if not asked:
        return list(known)
    chosen = set()
    for name in asked:
        matches = {row for row in known if name.lower() in (row.lower(), group_of_row(row))}
        if not matches:
            raise DragomanError(f"There is no row {name!r}. {did_you_mean(name, known)}")
        chosen |= matches
    return [row for row in known if row in chosen]


def check_not_fixed(layer: Layer) -> None:
    """Refuse a change to a setting that all studies fix."""
    for key, value in FIXED.items():
        if layer.get(key, value) != value:
            raise DragomanError(
                f"A study can't take {key}, as it scores each run's last weights on plain text. Leave it out."
            )


def with_each_seed(settings: Settings, seed_count: int) -> list[Settings]:
    """Return the settings once for each of `seed_count` seeds, counting up from the seed in `settings`."""
    return [settings.with_layers({"training.seed": settings.training.seed + index}) for index in range(seed_count)]


def shuffle_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    """Shuffle pairs into an order that follows from the sentences alone, with a source's translations side by side."""
    return sorted(pairs, key=lambda pair: sentence_hash(pair.source))


def token_lengths(pairs: Sequence[Pair], vocabulary: Vocabulary) -> Integers:
    """Return the pairs' lengths in tokens as `[pairs, side]`, END included."""
    return TokenStore(encode_pairs(pairs, vocabulary, vocabulary)).lengths


def scorable_pairs(pairs: list[Pair], vocabulary: Vocabulary, base: Settings) -> list[Pair]:
    """Return the pairs that every row can score, as a model with learned positions has a maximum length."""
    fits = token_lengths(pairs, vocabulary).max(axis=1) <= base.corpus.max_tokens
    if not fits.any():
        raise DragomanError(f"Every pair to score has over {base.corpus.max_tokens} tokens. Raise corpus.max_tokens.")
    if not fits.all():
        log.warning(f"Pairs of over {base.corpus.max_tokens} tokens, which aren't scored: {(~fits).sum():,}.")
    return [pair for pair, is_short_enough in zip(pairs, fits, strict=True) if is_short_enough]


def length_groups(lengths: Integers, edges: Sequence[int]) -> list[LengthGroup]:
    """Return a group for the lengths above each edge and up to the next edge. Empty groups are left out."""
    groups = []
    for low, high in pairwise(edges):
        indexes = np.flatnonzero((low < lengths) & (lengths <= high))
        if len(indexes):
            group_lengths = lengths[indexes]
            name = f"{group_lengths.min()} to {group_lengths.max()}"
            groups.append(LengthGroup(name, float(group_lengths.mean()), indexes))
    return groups


def make_dataset(
    corpus: StudyCorpus, base: Settings, *, valid: list[Pair], test: list[Pair], groups: list[LengthGroup]
) -> Dataset:
    """Prepare a corpus's training pairs as `train` does, and add what the runs are validated and scored on."""
    vocabularies = Vocabularies(corpus.vocabulary, corpus.vocabulary)
    prepared = prepare(training_corpus(corpus.text), vocabularies, [corpus.direction], base)
    return Dataset(
        fingerprint=prepared.fingerprint,
        store=prepared.store,
        pairs=prepared.pairs,
        valid=valid,
        direction=corpus.direction,
        vocabulary=corpus.vocabulary,
        test=test,
        groups=groups,
    )
