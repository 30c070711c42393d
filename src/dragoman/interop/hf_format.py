"""Read and write a model as transformers stores it, with no remote code. All families share these steps.

Throughout this package, `ours` and `theirs` are tensors or names in Dragoman's layout and in that of transformers.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from dragoman.config import BEAM_THRESHOLD, MAX_BEAM, DecodingConfig, ModelConfig
from dragoman.errors import DragomanError
from dragoman.interop.repository import WEIGHT_FILES, Json, Repository
from dragoman.model.flops import parameter_count
from dragoman.runtime.machine import usable_memory
from dragoman.storage.folder import StoredModel, build_network
from dragoman.storage.manifest import MANIFEST, WEIGHTS, Direction, Manifest, damaged_file_error, write_json
from dragoman.storage.tensors import Tensors, read_tensors, write_tensors
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.vocabulary import END, PAD

MAX_SOURCE_TOKENS = 256  # Published models allow 512 tokens, but learned from single sentences.
# A longer lookahead gains t5-small nothing.
DECODING = DecodingConfig(
    length_penalty=1.0, length_ratio=2.0, length_margin=20, lookahead=1, beam_threshold=BEAM_THRESHOLD
)
_FLOAT32_BYTES = 4
_MIN_WEIGHT_FILE_BYTES = 200
_BARE_FILE_NAME = re.compile(r"\w[\w.-]*")
# This gives our name for each of transformers' activations. An export uses the first of transformers' names that fits.
_ACTIVATIONS = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}


class Setting(NamedTuple):
    """What a key of config.json stands for."""

    name: str  # A field of our `ModelConfig`.
    default: Any  # The value that transformers assumes if the key is missing.


ConfigKeys = Mapping[str, Setting]
"""The keys of config.json that describe a model's architecture."""

ModuleNames = Iterable[tuple[str, list[str]]]
"""Each of our module names except the embeddings, with transformers' names for the modules whose weights it stacks."""


class Prompt(NamedTuple):
    """A prompt is how a model in transformers is asked for a direction."""

    prefix: str  # It goes before the text.
    source_language: str = ""  # The tokenizer's `src_lang`.
    target_tag: str = ""  # The token that is forced first.


def read_settings(repository: Repository, keys: ConfigKeys, fixed: Json) -> Json:
    """Return our settings for a config.json.

    Keys that map to the same setting must have the same value. A key in `fixed` must be missing or have the value given
    there.
    """
    config = repository.json(MANIFEST)
    settings: Json = {}
    for key, setting in keys.items():
        value = config.get(key, setting.default)
        if setting.name == "activation":
            require_supported(repository, key, value, supported=list(_ACTIVATIONS))
            value = _ACTIVATIONS[value]
        elif setting.name in settings:
            require_supported(repository, key, value, supported=[settings[setting.name]])
        settings[setting.name] = value
    for key, value in fixed.items():
        require_supported(repository, key, config.get(key, value), supported=[value])
    return settings


def require_supported(repository: Repository, key: str, value: object, supported: Sequence[object]) -> None:
    """Refuse a model whose value for a key isn't among the values that we can run."""
    if value not in supported:
        choices = ", ".join(map(str, supported))
        raise DragomanError(f"{repository.name} has {key} = {value}, and Dragoman can only run {choices}.")


def shape_config(architecture: ModelConfig, keys: ConfigKeys) -> Json:
    """Return the part of config.json that describes an architecture."""
    settings = architecture.model_dump()
    settings["activation"] = activation_name(architecture)
    return {key: settings[setting.name] for key, setting in keys.items()}


def activation_name(architecture: ModelConfig) -> str:
    """Return transformers' name for a model's activation."""
    return next(theirs for theirs, ours in _ACTIVATIONS.items() if ours == architecture.activation)


def layer_counts(architecture: ModelConfig) -> dict[str, int]:
    """Return the number of layers in each stack."""
    return {"encoder": architecture.encoder_layers, "decoder": architecture.decoder_layers}


def read_weights(repository: Repository, architecture: ModelConfig) -> Tensors:
    """Return the tensors of one file, or of all the shards that an index names."""
    _check_memory(repository, architecture)
    path = repository.require(*WEIGHT_FILES)
    if path.suffix != ".json":
        return _read_weight_file(path)
    weight_map = repository.json(path.name)["weight_map"]
    shards = sorted(set(weight_map.values()))
    if not all(_BARE_FILE_NAME.fullmatch(shard) for shard in shards):
        raise damaged_file_error(path, "it names a file outside the model's folder")
    weights: Tensors = {}
    for shard in shards:
        weights |= _read_weight_file(repository.require(shard))
    return weights


def _check_memory(repository: Repository, architecture: ModelConfig) -> None:
    """Refuse a model that can't fit in memory, before its weights are downloaded."""
    vocabulary_size = repository.json(MANIFEST).get("vocab_size", 0)
    parameters = parameter_count(architecture, vocabulary_size)
    needed = _FLOAT32_BYTES * parameters
    available = usable_memory()
    if needed > available:
        raise DragomanError(
            f"{repository.name} has {parameters:,} parameters, which take {needed / 1e9:,.1f} GB, and this machine has "
            f"{available / 1e9:,.1f} GB. Choose a smaller model."
        )


def _read_weight_file(path: Path) -> Tensors:
    if path.stat().st_size < _MIN_WEIGHT_FILE_BYTES:
        raise damaged_file_error(path, "it is far too small, as in a clone that was made without Git LFS")
    if path.suffix == ".safetensors":
        try:
            tensors, _ = read_tensors(path)
        except ValueError as error:
            raise damaged_file_error(path, str(error)) from error
        return tensors
    try:  # Many older models come only as a pickle. `weights_only` refuses whatever in it is more than tensors.
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # A broken pickle can raise any exception.
        raise damaged_file_error(
            path, "it is cut short or holds more than tensors, and Dragoman runs no code in it"
        ) from error


def stack_weights(theirs: Tensors, modules: ModuleNames, biases: bool, must_use: str) -> Tensors:
    """Move tensors out of `theirs`, and return them stacked under our names.

    Raise ValueError if that would leave a tensor whose name matches the pattern `must_use`.
    """
    kinds = ["weight"]
    if biases:
        kinds.append("bias")
    their_names = {}  # The keys are the names of our tensors.
    for our_module, their_modules in modules:
        for kind in kinds:
            their_names[f"{our_module}.{kind}"] = [f"{module}.{kind}" for module in their_modules]

    left_over = set(theirs).difference(*their_names.values())
    unexpected = [name for name in left_over if re.search(must_use, name)]
    if unexpected:
        raise ValueError(f"config.json has no place for {min(unexpected)}")
    ours = {}
    for our_name, names in their_names.items():
        ours[our_name] = torch.cat([theirs.pop(name) for name in names]).float()
    return ours


def split_weights(ours: Tensors, modules: ModuleNames) -> Tensors:
    """Undo `stack_weights`: return copies of our tensors, split and named as transformers has them."""
    theirs = {}
    for our_module, their_modules in modules:
        for kind in ("weight", "bias"):
            stacked = ours.get(f"{our_module}.{kind}")
            if stacked is None:
                continue
            for module, tensor in zip(their_modules, stacked.chunk(len(their_modules)), strict=True):
                theirs[f"{module}.{kind}"] = tensor.clone()
    return theirs


def check_tied(repository: Repository, table: Tensor, copies: Iterable[Tensor]) -> None:
    """Refuse a model unless all these supposed copies equal its table of embeddings."""
    if not all(torch.equal(copy.float(), table) for copy in copies):
        raise DragomanError(f"{repository.name} has embeddings that should be tied and aren't. Dragoman can't run it.")


def build_model(
    repository: Repository,
    architecture: ModelConfig,
    weights: Tensors,
    vocabularies: Vocabularies,
    directions: list[Direction],
    beam: int | None = None,
    **manifest_fields: Any,
) -> StoredModel:
    """Make a model of converted weights. `beam` is the published beam size, if there is one."""
    source_tokenizer, target_tokenizer = vocabularies.manifest_entries()
    source_vocabulary_size = None
    if "source_embedding.weight" in weights:
        source_vocabulary_size = len(vocabularies.source)
    manifest = Manifest(
        model=architecture,
        vocabulary_size=len(vocabularies.target),
        source_vocabulary_size=source_vocabulary_size,
        directions=tuple(directions),
        decoding=DECODING.with_beam(min(beam or DECODING.beam, MAX_BEAM)),
        max_source_tokens=MAX_SOURCE_TOKENS,
        source_tokenizer=source_tokenizer,
        target_tokenizer=target_tokenizer,
        base_model=repository.name if repository.on_hub else None,
        **manifest_fields,
    )
    return StoredModel(manifest, build_network(weights, manifest), vocabularies)


def write_model(
    folder: Path,
    model: StoredModel,
    config: Json,
    weights: Tensors,
    pieces: list[str],
    *,
    start_id: int = PAD,
    generation: Json | None = None,
    unsuppressed: Iterable[str] = (),
) -> None:
    """Write the weights, config.json and generation_config.json.

    `pieces` are the target's pieces, in the exported order. `start_id` is our id of the token that starts the decoder.
    `generation` adds to generation_config.json, and `unsuppressed` are pieces to allow although our search bans them.
    """
    target = model.vocabularies.target
    special_ids = {
        "pad_token_id": pieces.index(target.pieces[PAD]),
        "decoder_start_token_id": pieces.index(target.pieces[start_id]),
        "eos_token_id": pieces.index(target.pieces[END]),
    }
    banned = {target.pieces[index] for index in target.banned_ids}
    allowed = (set(target.pieces) - banned) | set(unsuppressed)
    generation_config = {
        **special_ids,
        "num_beams": model.manifest.decoding.beam,
        "max_length": model.manifest.max_exported_tokens,
        **(generation or {}),
        "suppress_tokens": [index for index, piece in enumerate(pieces) if piece not in allowed],
    }
    write_json(folder / "generation_config.json", generation_config)

    config = config | special_ids
    # The source's embeddings may have fewer rows than the target's embeddings.
    config["pad_token_id"] = min(special_ids["pad_token_id"], config["vocab_size"] - 1)
    config["forced_eos_token_id"] = special_ids["eos_token_id"]
    write_json(folder / MANIFEST, config)
    write_tensors(folder / WEIGHTS, weights)


def text_prompt(model: StoredModel, direction: Direction) -> Prompt:
    """Return the prompt of a model whose prefix is typed before the text: a tag such as `>>de<<`, or words."""
    vocabulary = model.vocabularies.source
    tag = "".join(vocabulary.pieces[index] for index in direction.prefix)
    if not tag.startswith(">>"):
        return Prompt(f"{vocabulary.decode(direction.prefix)} ".lstrip())
    if vocabulary.drops_first_space:
        return Prompt(f"{tag} ")
    return Prompt(tag)  # This vocabulary would read a space after the tag as part of the text.


def write_tokenizer_config(folder: Path, model: StoredModel, config: Json) -> None:
    """Write tokenizer_config.json, with the keys that all families have and then the keys of `config`."""
    common = {"model_max_length": model.manifest.max_exported_tokens, "clean_up_tokenization_spaces": False}
    write_json(folder / "tokenizer_config.json", common | config)
