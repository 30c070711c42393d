"""Make the parts of a run: its batch sampler, its untrained model and its validator."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from dragoman.config import Settings
from dragoman.data.cleaning import nothing_usable
from dragoman.data.encoding import cached_store
from dragoman.data.pairs import Pair, describe_dropped
from dragoman.data.prepared import CleanCorpus
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import Integers
from dragoman.errors import DragomanError
from dragoman.evaluation.validator import Validator
from dragoman.inference.backends.torch import TorchBackend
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


def make_sampler(
    corpus: CleanCorpus, vocabularies: Vocabularies, direction: Direction, settings: Settings
) -> tuple[BatchSampler, Counter[str]]:
    store, config = cached_store(corpus, *vocabularies, direction.prefix, settings.corpus.stand_ins), settings.training
    pairs = np.flatnonzero(store.fits(settings.corpus.max_tokens)).astype(np.uint32)
    dropped = corpus.dropped + Counter(too_long=len(store) - len(pairs))
    if not len(pairs):
        raise nothing_usable(corpus.name, dropped)
    if (longest := store.lengths[pairs].max()) > config.batch_tokens:
        raise DragomanError(
            f"training.batch_tokens is {config.batch_tokens}, and the longest pair has {longest} tokens. "
            "Raise it, or lower corpus.max_tokens."
        )
    accumulation = config.accumulation or 1
    if longest > (pass_tokens := config.batch_tokens // accumulation):
        log.warning(
            f"The longest pair has {longest} tokens, more than the {pass_tokens} of one pass, so steps may exceed "
            "training.batch_tokens. Lower training.accumulation to prevent that."
        )
    log.info(
        f"Training on {len(pairs):,} pairs and validating on {len(corpus.valid):,}. "
        f"Dropped: {describe_dropped(dropped) or 'none'}."
    )
    mix = _mix(corpus, pairs, settings.corpus.weights or ())
    joining = settings.corpus.joined, len(direction.prefix)
    sampler = BatchSampler(store, pairs, config.batch_tokens, accumulation, config.seed, mix, *joining)
    if mix:
        passes = ", ".join(f"{each:.3g}" for each in sampler.passes)
        log.info(f"By their weights, an epoch goes through the corpora {passes} times.")
    return sampler, dropped


def _mix(corpus: CleanCorpus, pairs: Integers, weights: Sequence[float]) -> list[tuple[int, float]]:
    mix = [(0, 0.0)]
    for number, weight in enumerate(weights):
        if (end := int(pairs.searchsorted(corpus.ends.get(number, 0)))) <= mix[-1][0]:
            raise DragomanError(
                f"Corpus {number + 1} has a weight, but no pair to train on that an earlier one lacks. Leave it out, "
                "or name it first."
            )
        mix.append((end, weight))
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
        directions=(launch.direction,),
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


def make_validator(model: StoredModel, pairs: Sequence[Pair], split: bool = True, protect: bool = False) -> Validator:
    """Make a validator of the weights as they are at each call. The guard against loops is off, so faults show."""
    return Validator(lambda: Translator(as_loaded(model)), pairs, split=split, protect=protect, guard=False)


def as_loaded(model: StoredModel) -> LoadedModel:
    backend = TorchBackend([model.network], model.vocabularies.target)
    return LoadedModel(model.manifest, model.manifest.directions[0], model.vocabularies, backend)
