"""Make the parts of a run: its batch sampler, its untrained model and its validator."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from dragoman.config import Settings
from dragoman.data.cleaning import nothing_usable
from dragoman.data.encoding import Task, cached_store
from dragoman.data.packing import Packing, choose_packing
from dragoman.data.parts import describe_dropped
from dragoman.data.prepared import CleanCorpus
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Integers
from dragoman.errors import DragomanError
from dragoman.evaluation.validator import Validator
from dragoman.formats.pairs import Pair
from dragoman.inference.backends.cuda import backend_for
from dragoman.inference.loading import LoadedModel
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.transformer import Transformer
from dragoman.runtime.threads import using_threads
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction, Manifest
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.vocabulary import PAD, Vocabulary
from dragoman.training.initialization import initialize_from_corpus
from dragoman.training.run import Launch
from dragoman.translation.translator import Translator

log = logging.getLogger(__name__)

MIN_SOURCE_LIMIT = 64  # However short the training sentences were, sentences up to this many tokens stay whole.


@dataclass(frozen=True)
class PairCounts:
    """These counts are of the user's own training pairs."""

    kept: int
    dropped: Counter[str]
    split: int  # Those that are kept as their sentences.
    pieces_left_out: int  # Of those, for being unsure, alone or still too long.


def make_sampler(
    corpus: CleanCorpus,
    vocabularies: Vocabularies,
    directions: Sequence[Direction],
    settings: Settings,
    packing: Packing | bool | None = None,
) -> tuple[BatchSampler, PairCounts]:
    """Make the sampler, with a resumed run's `packing`, or with a new one if that is True."""
    config, limit = settings.training, settings.corpus.max_tokens
    tasks = [Task(each.prefix, (each.source, each.target)) for each in directions]
    encoded = cached_store(corpus, *vocabularies, tasks, settings.corpus.stand_ins, limit * settings.corpus.split_long)
    store, own = encoded.store, len(corpus.train) - corpus.made - corpus.backwards
    pairs = np.flatnonzero(store.fits(limit)).astype(np.uint32)
    too_long = (rows := encoded.rows_before(own)) - int(pairs.searchsorted(rows))
    split, left_out = int(np.count_nonzero(encoded.pieces[:own, 0])), int(encoded.pieces[:own, 1].sum())
    counts = PairCounts(own - too_long, corpus.dropped + Counter(too_long=too_long), split, left_out)
    if not counts.kept:
        raise nothing_usable(corpus.name, counts.dropped)
    if (longest := store.lengths[pairs].max()) > config.batch_tokens:
        raise DragomanError(
            f"training.batch_tokens is {config.batch_tokens}, and the longest pair has {longest} tokens. "
            "Raise it, or lower corpus.max_tokens."
        )
    if settings.corpus.joined and len({len(each.prefix) for each in directions}) > 1:
        raise DragomanError("corpus.joined needs directions whose prefixes are equally long. Leave it out.")
    accumulation = config.accumulation or 1
    if longest > (pass_tokens := config.batch_tokens // accumulation):
        log.warning(
            f"The longest pair has {longest} tokens, more than the {pass_tokens} of one pass, so steps may exceed "
            "training.batch_tokens. Lower training.accumulation to prevent that."
        )
    log.info(
        f"Training on {counts.kept:,} pairs{', in both directions,' * bool(corpus.backwards)} and validating on "
        f"{len(corpus.valid):,}. Dropped: {describe_dropped(counts.dropped) or 'none'}."
    )
    if split:
        log.info(
            f"Long pairs split into their sentences: {split:,}, into {encoded.pieces[:own, 0].sum():,} pieces. "
            f"Pieces left out, as unsure or still too long: {left_out:,}."
        )
    if corpus.made and (long := np.count_nonzero(~store.fits(limit)[rows : encoded.rows_before(own + corpus.made)])):
        log.info(f"Made pairs that are dropped as too long: {long:,}.")
    mix = _mix(corpus, lambda end: int(pairs.searchsorted(encoded.rows_before(end))), settings.corpus.weights)
    joining = settings.corpus.joined, len(directions[0].prefix)
    if isinstance(packing, bool):
        packing = packing_for(store.lengths[pairs], settings) if packing else None
    sampler = BatchSampler(store, pairs, config.batch_tokens, accumulation, config.seed, mix, *joining, packing)
    if weights := settings.corpus.weights:
        passes = ", ".join(f"{each:.3g}" for each in sampler.passes[: len(weights)])
        log.info(f"By their weights, an epoch goes through the corpora {passes} times.")
    return sampler, counts


def packing_for(lengths: Integers, settings: Settings) -> Packing:
    pass_tokens = settings.training.batch_tokens // (settings.training.accumulation or 1)
    return choose_packing(lengths, pass_tokens, moves_tag=settings.model.start == "language")


def _mix(
    corpus: CleanCorpus, usable_before: Callable[[int], int], weights: Sequence[float] | None
) -> list[tuple[int, float]]:
    """Return where each group of the usable pairs ends, and its weight: each corpus, made pairs, each corpus backwards.

    Made pairs that outnumber the real ones count by the square root of that, so that they don't drown them.
    """
    if not (weights or corpus.made or corpus.backwards):
        return []
    own, mix = len(corpus.train) - corpus.made - corpus.backwards, [(0, 0.0)]
    groups = [(corpus.ends.get(number, 0), each) for number, each in enumerate(weights)] if weights else [(own, 1.0)]
    for number, (end, weight) in enumerate(groups):
        if usable_before(end) <= mix[-1][0]:
            raise DragomanError(
                f"Corpus {number + 1} has a weight, but no pair to train on that an earlier one lacks. Leave it out, "
                "or name it first."
            )
        mix.append((usable_before(end), weight))
    made_share = min(corpus.made / own, math.sqrt(corpus.made / own)) * sum(weight for _, weight in groups)
    backwards = [(own + corpus.made + end, weight) for end, weight in groups if corpus.backwards]
    for end, weight in [(own + corpus.made, made_share), *backwards]:
        mix += [(usable_before(end), weight)] * (usable_before(end) > mix[-1][0])
    return mix[1:]


def new_model(
    launch: Launch,
    vocabulary: Vocabulary,
    longest_source: int,
    sampler: BatchSampler | None,
    architecture: type[EncoderDecoder] = Transformer,
) -> StoredModel:
    """Make an untrained model. It needs no `sampler` if its weights are about to be replaced by a checkpoint's."""
    settings, vocabularies = launch.settings, Vocabularies(vocabulary, vocabulary)
    tokenizer, _ = vocabularies.entries()
    manifest = Manifest(
        model=settings.model,
        vocabulary_size=len(vocabulary),
        directions=launch.directions,
        decoding=settings.decoding,
        max_source_tokens=min(max(longest_source, MIN_SOURCE_LIMIT), settings.corpus.max_tokens),
        source_tokenizer=tokenizer,
        target_tokenizer=tokenizer,
        corpus_fingerprint=launch.corpus_fingerprint,
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.training.seed)
        network = architecture(settings.model, len(vocabulary), PAD)
        if sampler and settings.training.initialization == "corpus":
            with using_threads(1):  # So that the weights don't depend on the number of cores.
                initialize_from_corpus(network, sampler.first_epoch())
    return StoredModel(manifest, network, vocabularies)


def make_validator(
    model: StoredModel,
    pairs: Sequence[Pair],
    split: bool = True,
    protect: bool = False,
    direction: Direction | None = None,
) -> Validator:
    """Make a validator of the weights as they are at each call. The guard against loops is off, so faults show."""
    return Validator(lambda: Translator(as_loaded(model, direction)), pairs, split=split, protect=protect, guard=False)


def as_loaded(model: StoredModel, direction: Direction | None = None, int8: bool = False) -> LoadedModel:
    backend = backend_for([model.network], model.vocabularies.target, int8)
    return LoadedModel(model.manifest, direction or model.manifest.directions[0], model.vocabularies, backend)
