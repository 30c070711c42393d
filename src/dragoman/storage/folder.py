"""Save and load a model with its tokenizers."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from dragoman.files import write_whole
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.flops import parameter_count
from dragoman.model.transformer import Transformer
from dragoman.storage.manifest import MANIFEST, Manifest, TokenizerFile, damaged, read_manifest
from dragoman.storage.tensors import read_tensors, write_tensors
from dragoman.text.vocabulary import PAD, Vocabulary

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.model"


@dataclass(frozen=True)
class StoredModel:
    """What a model folder holds, in memory."""

    manifest: Manifest
    network: EncoderDecoder
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary


def tokenizer_file(vocabulary: Vocabulary) -> TokenizerFile:
    return TokenizerFile(file=TOKENIZER, sha256=hashlib.sha256(vocabulary.serialized).hexdigest())


def save_model(folder: Path, model: StoredModel, weights: Mapping[str, Tensor]) -> None:
    """Write `model` with these weights. The manifest goes last: a folder that has one is whole."""
    write_whole(folder / model.manifest.source_tokenizer.file, model.source_vocabulary.serialized)
    if model.manifest.target_tokenizer != model.manifest.source_tokenizer:
        write_whole(folder / model.manifest.target_tokenizer.file, model.target_vocabulary.serialized)
    write_tensors(folder / WEIGHTS, weights)
    write_whole(folder / MANIFEST, model.manifest.model_dump_json(indent=2) + "\n")


def load_model(folder: Path, device: torch.device) -> StoredModel:
    manifest = read_manifest(folder)
    source, target = (_vocabulary(folder, file) for file in (manifest.source_tokenizer, manifest.target_tokenizer))
    if max(len(source), len(target)) != manifest.vocabulary_size:
        raise damaged(folder / MANIFEST, "vocabulary_size isn't the tokenizer's")
    if any(index >= len(source) for direction in manifest.directions for index in direction.prefix):
        raise damaged(folder / MANIFEST, "a prefix has an id that the tokenizer lacks")
    return StoredModel(manifest, _network(folder, manifest).to(device).eval(), source, target)


def _vocabulary(folder: Path, tokenizer: TokenizerFile) -> Vocabulary:
    path = folder / tokenizer.file
    try:
        serialized = path.read_bytes()
    except OSError as error:
        raise damaged(path, str(error.strerror)) from error
    if hashlib.sha256(serialized).hexdigest() != tokenizer.sha256:
        raise damaged(path, "it isn't the tokenizer that the weights were trained with")
    return Vocabulary(serialized)


def _network(folder: Path, manifest: Manifest) -> Transformer:
    path = folder / WEIGHTS
    try:
        weights, _ = read_tensors(path)
    except ValueError as error:
        raise damaged(path, str(error)) from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise damaged(path, "some weights aren't finite numbers")
    misfit = damaged(path, f"the weights don't have the shape in {MANIFEST}")
    # Counted first, so that a wrong number in the manifest can't make us build an enormous model.
    if sum(map(torch.numel, weights.values())) != parameter_count(manifest.model, manifest.vocabulary_size):
        raise misfit
    with torch.random.fork_rng(devices=[]):
        network = Transformer(manifest.model, manifest.vocabulary_size, PAD)
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise misfit from error
    return network
