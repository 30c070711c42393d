"""Make what a run trains: its batches and its untrained model."""

import logging
from collections import Counter

import numpy as np
import torch

from dragoman.config import Settings
from dragoman.corpus.batches import BatchPlan
from dragoman.corpus.cleaning import CleanCorpus, describe_dropped, nothing_usable
from dragoman.corpus.store import cached_store
from dragoman.errors import DragomanError
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.transformer import Transformer
from dragoman.storage.folder import StoredModel, tokenizer_file
from dragoman.storage.manifest import Manifest
from dragoman.text.vocabulary import PAD, Vocabulary
from dragoman.training.run import Launch

log = logging.getLogger(__name__)

MIN_SOURCE_LIMIT = 64  # However short the training sentences were, sentences up to this many tokens stay whole.


def plan_batches(text: CleanCorpus, vocabulary: Vocabulary, settings: Settings) -> tuple[BatchPlan, Counter[str]]:
    store, config = cached_store(text, vocabulary), settings.training
    lengths = store.lengths.max(axis=1)
    pairs = np.flatnonzero(lengths <= settings.corpus.max_tokens)
    dropped = text.dropped + Counter(too_long=len(store) - len(pairs))
    if not len(pairs):
        raise nothing_usable(text.name, dropped)
    if (longest := lengths[pairs].max()) > config.batch_tokens:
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
        f"Training on {len(pairs):,} pairs and validating on {len(text.valid):,}. "
        f"Dropped: {describe_dropped(dropped) or 'none'}."
    )
    return BatchPlan(store, pairs, config.batch_tokens, accumulation, config.seed), dropped


def new_model(
    launch: Launch,
    vocabulary: Vocabulary,
    longest_source: int,
    device: torch.device,
    architecture: type[EncoderDecoder] = Transformer,
) -> StoredModel:
    settings = launch.settings
    manifest = Manifest(
        model=settings.model,
        vocabulary_size=len(vocabulary),
        directions=(launch.direction,),
        decoding=settings.decoding,
        max_source_tokens=min(max(longest_source, MIN_SOURCE_LIMIT), settings.corpus.max_tokens),
        source_tokenizer=tokenizer_file(vocabulary),
        target_tokenizer=tokenizer_file(vocabulary),
        corpus_fingerprint=launch.corpus_fingerprint,
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.training.seed)
        network = architecture(settings.model, len(vocabulary), PAD)
    return StoredModel(manifest, network.to(device), vocabulary, vocabulary)
