"""Convert Marian (OPUS-MT) models. Pre-norm models are exported as Pegasus, which is Marian except for its norms."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from dragoman.config import ModelConfig
from dragoman.errors import DragomanError
from dragoman.interop import hf_format
from dragoman.interop.hf_format import ModuleNames, Prompt, Setting
from dragoman.interop.repository import Json, Repository
from dragoman.interop.tokenizer_files import number_pieces, read_segmenter, renumber
from dragoman.model.positions import sinusoids
from dragoman.runtime.files import write_atomically
from dragoman.storage.calibration import Calibration
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import ANY_LANGUAGE, MANIFEST, Direction, write_json
from dragoman.storage.tensors import Tensors
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.language_tags import tag_language
from dragoman.text.languages import language_code, standard_code
from dragoman.text.vocabulary import END, PAD, Vocabulary

NAME = "Marian"
MODEL_TYPES = ["marian"]
# No published model has been measured. Our defaults should suit them, as they too are trained with label smoothing.
CALIBRATION = Calibration()

KEYS = {
    "d_model": Setting("d_model", 1024),
    "encoder_ffn_dim": Setting("d_ff", 4096),
    "decoder_ffn_dim": Setting("d_ff", 4096),
    "encoder_attention_heads": Setting("heads", 16),
    "decoder_attention_heads": Setting("heads", 16),
    "encoder_layers": Setting("encoder_layers", 12),
    "decoder_layers": Setting("decoder_layers", 12),
    "dropout": Setting("dropout", 0.1),
    "activation_function": Setting("activation", "gelu"),
}
_FIXED = {"normalize_before": False, "normalize_embedding": False}
# The `model_type` and the class of an export depend on where its norms are.
_CLASSES = {"post": ("marian", "MarianMTModel"), "pre": ("pegasus", "PegasusForConditionalGeneration")}

# A model's ids must include MIN_COVERAGE of its segmenter's first COMMON_PIECES pieces.
COMMON_PIECES = 1000
MIN_COVERAGE = 0.8

_LANGUAGE_CODE = re.compile("[a-z]{2,3}(-[a-z]{2,4})?")
# The families of ISO 639-5 for which there are OPUS-MT models.
_GROUPS = frozenset(
    "mul aav afa alv art bat bnt ccs cel cpf cpp cus dra euq fiu gem gmq gmw grk iir inc ine ira itc map mkh nic phi "  # noqa: SIM905
    "poz pqe roa sal sem sit sla tai trk tut urj zle zls zlw".split()
)

LAYER_WEIGHT = r"\.layers\."  # This is in the name of each tensor of a layer in transformers.
_SHARED_TABLE = "model.shared.weight"
_SOURCE_TABLE = "model.encoder.embed_tokens.weight"
_TARGET_TABLE = "model.decoder.embed_tokens.weight"
_WRITES_TO_STREAM = re.compile(r"(output|contract|norm)\.")  # Our modules whose output is the residual stream's.
_BANNED_BIAS = -1e4  # It leaves a token no probability, and is finite in float16.


class _Side(NamedTuple):
    """The source's or the target's side of a published model."""

    vocabulary: Vocabulary  # It is in our order of ids.
    table: Tensor  # The embeddings, in the published order of ids.
    rows: list[int]  # The table's row for each of our ids.


def import_model(repository: Repository) -> StoredModel:
    architecture = ModelConfig(**hf_format.read_settings(repository, KEYS, _FIXED))
    config = repository.json(MANIFEST)
    tokenizer_config = repository.json("tokenizer_config.json", optional=True)
    generation = config | repository.json("generation_config.json", optional=True)
    target_ids_file = "target_vocab.json" if tokenizer_config.get("separate_vocabs") else "vocab.json"
    for file in ("source.spm", "target.spm", "vocab.json", target_ids_file):
        repository.require(file)

    theirs = hf_format.read_weights(repository, architecture)
    source_table, target_table = _read_tables(repository, config, theirs)
    source = _read_side(repository, "source.spm", "vocab.json", source_table)
    _check_coverage(repository, source.vocabulary)
    target = _read_side(repository, "target.spm", target_ids_file, target_table)
    _check_special_ids(repository, generation, target, target_ids_file)

    weights = _import_weights(theirs, config, architecture, source, target)
    start = "learned" if target.table[target.rows[PAD]].any() else "zero"
    architecture = architecture.model_copy(update={"start": start, "output_bias": "output_bias" in weights})
    vocabularies = Vocabularies(source.vocabulary, target.vocabulary)
    directions = _directions(tokenizer_config, source.vocabulary)
    return hf_format.build_model(
        repository, architecture, weights, vocabularies, directions, beam=generation.get("num_beams")
    )


def required_settings(architecture: ModelConfig) -> Json:
    d_k = max(1, architecture.d_model // architecture.heads)
    return {
        "positions": "sinusoidal",
        "norm_kind": "layer",
        "gated": False,
        "tied_output": True,
        "d_model": architecture.heads * d_k,
        "d_k": d_k,
        "d_v": d_k,
    }


def export_model(model: StoredModel, folder: Path) -> None:
    manifest = model.manifest
    architecture = manifest.model
    source, target = model.vocabularies
    ours = _permute_channels(model.network.state_dict(), _channel_order(architecture))
    for module, _ in module_names(architecture):  # These classes always have biases.
        ours.setdefault(f"{module}.bias", torch.zeros(len(ours[f"{module}.weight"])))
    theirs = hf_format.split_weights(ours, module_names(architecture))

    table = ours["embedding.weight"]
    source_pieces, source_table = _move_padding_last(architecture, source, ours.get("source_embedding.weight", table))
    target_pieces, target_table = _move_padding_last(architecture, target, table)
    if manifest.source_vocabulary_size:
        theirs[_SOURCE_TABLE] = source_table
        theirs[_TARGET_TABLE] = target_table
    else:
        theirs[_SHARED_TABLE] = target_table
    bias = ours.get("output_bias", torch.zeros(len(target)))
    theirs["final_logits_bias"] = _export_bias(bias, len(target_pieces))[None]
    if architecture.norm == "pre":
        theirs |= _pegasus_positions(architecture, manifest.max_exported_tokens)

    config = _export_config(model, source_size=len(source_pieces), target_size=len(target_pieces))
    hf_format.write_model(folder, model, config, theirs, target_pieces)
    write_tokenizer(folder, model, source_pieces, target_pieces)


def write_tokenizer(folder: Path, model: StoredModel, source_pieces: list[str], target_pieces: list[str]) -> None:
    """Write a MarianTokenizer, which can give any SentencePiece model any order of ids."""
    directions = model.manifest.directions
    first = directions[0]
    has_several_sources = any(direction.source != first.source for direction in directions)
    has_separate_ids = source_pieces != target_pieces
    config = {
        "tokenizer_class": "MarianTokenizer",
        "separate_vocabs": has_separate_ids,
        "source_lang": "mul" if has_several_sources else first.source,
        "target_lang": "mul" if first.prefix else first.target,
    }
    hf_format.write_tokenizer_config(folder, model, config)
    write_atomically(folder / "source.spm", model.vocabularies.source.serialized)
    write_atomically(folder / "target.spm", model.vocabularies.target.serialized)
    write_json(folder / "vocab.json", number_pieces(source_pieces))
    if has_separate_ids:
        write_json(folder / "target_vocab.json", number_pieces(target_pieces))


def prompt(model: StoredModel, direction: Direction) -> Prompt:
    return hf_format.text_prompt(model, direction)


def shortlist_share(vocabulary: Vocabulary, language: str) -> float:
    return 1.0  # The target has a SentencePiece model of its own, which already leaves out the source's words.


def _read_tables(repository: Repository, config: Json, theirs: Tensors) -> tuple[Tensor, Tensor]:
    """Return the source's and the target's embeddings, and check that what we will tie is equal."""
    source_table = _table_or_shared(theirs, _SOURCE_TABLE)
    target_table = _table_or_shared(theirs, _TARGET_TABLE)
    copies = []
    # Some OPUS-MT files hold a stale output layer. If Marian ties it to the embeddings, the embeddings are the real
    # output layer.
    if not config.get("tie_word_embeddings", True) and "lm_head.weight" in theirs:
        copies.append(theirs["lm_head.weight"])
    if _shares_embeddings(config):
        copies.append(source_table)
    hf_format.check_tied(repository, target_table, copies)
    return source_table, target_table


def _table_or_shared(theirs: Tensors, name: str) -> Tensor:
    if name not in theirs:
        name = _SHARED_TABLE
    return theirs[name].float()


def _shares_embeddings(config: Json) -> bool:
    return bool(config.get("share_encoder_decoder_embeddings", True))


def _read_side(repository: Repository, segmenter_file: str, ids_file: str, table: Tensor) -> _Side:
    segmenter = read_segmenter(repository, segmenter_file)
    vocabulary, rows = renumber(segmenter, repository.json(ids_file), len(table), repository.require(ids_file))
    return _Side(vocabulary, table, rows)


def _check_coverage(repository: Repository, vocabulary: Vocabulary) -> None:
    """Refuse a model whose ids lack the commonest pieces of its segmenter, as it would read them all as unknown."""
    segmenter = SentencePieceProcessor(model_proto=vocabulary.serialized)
    text_ids = (index for index in range(segmenter.get_piece_size()) if not segmenter.is_control(index))
    commonest = [segmenter.id_to_piece(index) for index in islice(text_ids, COMMON_PIECES)]
    known = set(vocabulary.pieces)
    covered = [piece for piece in commonest if piece in known]
    coverage = len(covered) / len(commonest)
    if coverage < MIN_COVERAGE:
        raise DragomanError(
            f"The vocab.json of {repository.name} has only {coverage:.0%} of the commonest pieces of its source.spm, "
            "so the model would write nonsense. Its files don't belong together: choose another model."
        )


def _check_special_ids(repository: Repository, generation: Json, target: _Side, ids_file: str) -> None:
    """Refuse a model unless its decoder starts from padding and ends with `</s>`, as ours does."""
    end_id = target.rows[END]
    if generation.get("eos_token_id", 0) not in (end_id, [end_id]):
        raise DragomanError(f"{repository.name} has an eos_token_id other than that of </s> in {ids_file}.")
    if generation["decoder_start_token_id"] != target.rows[PAD]:
        raise DragomanError(f"{repository.name} has a decoder_start_token_id other than that of <pad>.")


def _import_weights(theirs: Tensors, config: Json, architecture: ModelConfig, source: _Side, target: _Side) -> Tensors:
    """Return the weights under our names, with our order of ids and of channels."""
    ours = hf_format.stack_weights(theirs, module_names(architecture), biases=True, must_use=LAYER_WEIGHT)

    # We always scale embeddings up. If the published model doesn't, we divide its table by the scale, and multiply its
    # last norm by the scale to keep the logits the same.
    scale = 1.0 if config.get("scale_embedding") else architecture.d_model**0.5
    ours["embedding.weight"] = target.table[target.rows] / scale
    if not _shares_embeddings(config) or source.rows != target.rows:
        ours["source_embedding.weight"] = source.table[source.rows] / scale
    last_norm = f"decoder.{architecture.decoder_layers - 1}.around_feed_forward.norm"
    ours[f"{last_norm}.weight"] *= scale
    ours[f"{last_norm}.bias"] *= scale

    ours = _permute_channels(ours, _channel_order(architecture).argsort())
    bias = theirs.get("final_logits_bias")
    if bias is not None and bias.any():
        ours["output_bias"] = bias.float().flatten()[target.rows]
    return ours


def _directions(tokenizer_config: Json, vocabulary: Vocabulary) -> list[Direction]:
    """Return a direction for each target tag, such as `>>de<<`, or else the direction that the tokenizer names."""
    source = _single_language(tokenizer_config.get("source_lang"))
    target = _single_language(tokenizer_config.get("target_lang"))
    tag_ids: dict[str, int] = {}
    for index, piece in enumerate(vocabulary.pieces):
        if not piece.startswith(">>"):
            continue
        code = tag_language(piece)
        if code:
            tag_ids.setdefault(code, index)  # Of two spellings, such as pt_BR and pt_br, the commoner has the lower id.
    if not tag_ids:
        return [Direction(source=source, target=target)]
    return [Direction(source=source, target=code, prefix=(tag_id,)) for code, tag_id in tag_ids.items()]


def _single_language(name: str | None) -> str:
    """Return a language's code, or ANY_LANGUAGE for no name or a group such as `mul`, `gmw`, `ROMANCE` or `fr+es`."""
    code = standard_code(language_code(name or ""))
    if code in _GROUPS or not _LANGUAGE_CODE.fullmatch(code):
        return ANY_LANGUAGE
    return code


def _export_config(model: StoredModel, source_size: int, target_size: int) -> Json:
    manifest = model.manifest
    model_type, class_name = _CLASSES[manifest.model.norm]
    config = {
        **hf_format.shape_config(manifest.model, KEYS),
        "model_type": model_type,
        "architectures": [class_name],
        "vocab_size": source_size,
        "scale_embedding": True,
        "max_position_embeddings": manifest.max_exported_tokens,
    }
    if manifest.source_vocabulary_size:
        config["share_encoder_decoder_embeddings"] = False
        config["decoder_vocab_size"] = target_size
    return config


def _pegasus_positions(architecture: ModelConfig, length: int) -> Tensors:
    """Return the tables of sinusoids, which Pegasus, unlike Marian, expects in the file."""
    table = sinusoids(torch.arange(length), architecture.d_model)
    order = _channel_order(architecture)
    return {f"model.{stack}.embed_positions.weight": table[:, order] for stack in ("encoder", "decoder")}


def _export_bias(bias: Tensor, piece_count: int) -> Tensor:
    """Return the output bias for the pieces of `_move_padding_last`."""
    has_added_start = piece_count > len(bias)
    if has_added_start:  # The added start token must never be chosen.
        return F.pad(bias, (0, 1), value=_BANNED_BIAS)
    return bias.roll(-1)


def _move_padding_last(architecture: ModelConfig, vocabulary: Vocabulary, table: Tensor) -> tuple[list[str], Tensor]:
    """Return the pieces and their embeddings with padding last, as Marian's decoder starts from the last row.

    CTranslate2's converter relies on that row being zero. Where our decoder starts from zero, our padding's row still
    scores an output, so it stays under another name.
    """
    pieces = [*vocabulary.pieces[1:], "<pad>"]
    if architecture.start == "zero" and table[PAD].any():
        return [f"<unused{len(vocabulary)}>", *pieces], F.pad(table, (0, 0, 0, 1))
    return pieces, table.roll(-1, dims=0)


def _channel_order(architecture: ModelConfig) -> Tensor:
    """Return the index of our channel for each of Marian's channels.

    Marian's position encoding has all the sines and then all the cosines, whereas ours alternates them.
    """
    return torch.cat([torch.arange(0, architecture.d_model, 2), torch.arange(1, architecture.d_model, 2)])


def _permute_channels(weights: Tensors, order: Tensor) -> Tensors:
    """Return weights that compute the same function, with the residual stream's d_model channels in this order."""
    permuted = dict(weights)
    for name, tensor in weights.items():
        if _WRITES_TO_STREAM.search(name):
            permuted[name] = tensor[order]
        elif tensor.dim() == 2:  # Each of the other matrices reads from the stream, or is a table of embeddings.
            permuted[name] = tensor[:, order]
    return permuted


def module_names(architecture: ModelConfig) -> ModuleNames:
    """Yield each of our module names, with transformers' names for the modules whose weights it stacks.

    M2M100 and Pegasus use the same names as Marian.
    """
    for stack, layer_count in hf_format.layer_counts(architecture).items():
        for index in range(layer_count):
            ours = f"{stack}.{index}"
            theirs = f"model.{stack}.layers.{index}"
            yield f"{ours}.self_attention.query_key_value", [f"{theirs}.self_attn.{part}_proj" for part in "qkv"]
            yield f"{ours}.self_attention.output", [f"{theirs}.self_attn.out_proj"]
            yield f"{ours}.around_self_attention.norm", [f"{theirs}.self_attn_layer_norm"]
            if stack == "decoder":
                yield f"{ours}.cross_attention.query", [f"{theirs}.encoder_attn.q_proj"]
                yield f"{ours}.cross_attention.key_value", [f"{theirs}.encoder_attn.{part}_proj" for part in "kv"]
                yield f"{ours}.cross_attention.output", [f"{theirs}.encoder_attn.out_proj"]
                yield f"{ours}.around_cross_attention.norm", [f"{theirs}.encoder_attn_layer_norm"]
            yield f"{ours}.feed_forward.expand", [f"{theirs}.fc1"]
            yield f"{ours}.feed_forward.contract", [f"{theirs}.fc2"]
            yield f"{ours}.around_feed_forward.norm", [f"{theirs}.final_layer_norm"]
        if architecture.norm == "pre":
            yield f"{stack}_norm", [f"model.{stack}.layer_norm"]
