"""Build the model that a run starts with: from scratch, of any architecture, or from a trained model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import torch

from dragoman.config import ModelConfig
from dragoman.data.sampler import BatchSampler
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.transformer import Transformer
from dragoman.runtime.threads import using_threads
from dragoman.storage.folder import StoredModel, build_network
from dragoman.storage.manifest import Manifest
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.extension import extend_vocabulary
from dragoman.text.vocabulary import PAD, Vocabulary
from dragoman.training.initialization import initialize_from_corpus
from dragoman.training.run import Launch
from dragoman.workflows.training import extending

MIN_SOURCE_LIMIT = 64  # However short the training sentences were, sentences up to this many tokens stay whole.

Architecture = Callable[[ModelConfig, int, int], EncoderDecoder]
"""It makes a network with random weights, given its config, the size of its vocabulary and the id of padding."""


class ModelBuilder(Protocol):
    """A builder has a model's vocabularies, which the corpus is encoded with, and makes the model once that is done."""

    @property
    def vocabularies(self) -> Vocabularies: ...

    @property
    def new_rows(self) -> dict[str, int]:
        """The number of rows that each embedding table or output bias has gained, by the weight's name."""

    def build(self, launch: Launch, sampler: BatchSampler) -> StoredModel: ...


@dataclass(frozen=True)
class FromScratch:
    """A builder of an untrained model, with one vocabulary for both sides."""

    vocabulary: Vocabulary
    architecture: Architecture = Transformer
    # Set this if a checkpoint will replace the initial weights, to save deriving them from the corpus.
    skips_corpus_initialization: bool = False
    min_source_limit: int = MIN_SOURCE_LIMIT

    @classmethod
    def with_pieces(
        cls, vocabulary: Vocabulary, pieces: Sequence[str], skips_corpus_initialization: bool = False
    ) -> Self:
        return cls(extend_vocabulary(vocabulary, pieces), skips_corpus_initialization=skips_corpus_initialization)

    @property
    def vocabularies(self) -> Vocabularies:
        return Vocabularies(self.vocabulary, self.vocabulary)

    @property
    def new_rows(self) -> dict[str, int]:
        return {}

    def build(self, launch: Launch, sampler: BatchSampler) -> StoredModel:
        settings = launch.settings
        tokenizer, _ = self.vocabularies.manifest_entries()
        manifest = Manifest(
            model=settings.model,
            vocabulary_size=len(self.vocabulary),
            directions=launch.directions,
            decoding=settings.decoding,
            max_source_tokens=min(max(sampler.longest_source, self.min_source_limit), settings.corpus.max_tokens),
            source_tokenizer=tokenizer,
            target_tokenizer=tokenizer,
            corpus_fingerprint=launch.corpus_fingerprint,
        )
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.training.seed)
            network = self.architecture(settings.model, len(self.vocabulary), PAD)
            if settings.training.initialization == "corpus" and not self.skips_corpus_initialization:
                with using_threads(1):  # So that the weights don't depend on the number of cores.
                    initialize_from_corpus(network, sampler.first_epoch())
        return StoredModel(manifest, network, self.vocabularies)


@dataclass(frozen=True)
class FromTrained:
    """A builder of a model to fine-tune."""

    model: StoredModel
    new_rows: dict[str, int]

    @classmethod
    def with_pieces(cls, model: StoredModel, pieces: Sequence[str]) -> Self:
        extended_model = extending.with_pieces(model, pieces)
        return cls(extended_model, extending.added_rows(model, extended_model))

    @property
    def vocabularies(self) -> Vocabularies:
        return self.model.vocabularies

    def build(self, launch: Launch, sampler: BatchSampler) -> StoredModel:
        """Return the model with only the directions to tune: its other directions get worse, and aren't validated."""
        changes = {
            "model": launch.settings.model,
            "decoding": launch.settings.decoding,
            "directions": launch.directions,
            "languages": {},
            "max_source_tokens": max(self.model.manifest.max_source_tokens, sampler.longest_source),
            "corpus_fingerprint": launch.corpus_fingerprint,
        }
        manifest = self.model.manifest.model_copy(update=changes)
        return replace(self.model, manifest=manifest, network=build_network(self.model.network.state_dict(), manifest))
