"""Turn a Marian or T5 model, as transformers stores it, into a model folder."""

import base64
import re
from pathlib import Path
from typing import Any, NamedTuple

import torch
from sentencepiece import sentencepiece_model_pb2
from torch import Tensor

from dragoman.config import MAX_BEAM, DecodingConfig, ModelConfig
from dragoman.errors import DragomanError
from dragoman.interop.locate import T5_TOKENIZERS, WEIGHT_FILES, Repository
from dragoman.interop.weights import channel_order, from_transformers
from dragoman.storage.folder import StoredModel, network_with, save_model
from dragoman.storage.manifest import ANY_LANGUAGE, MANIFEST, Direction, Manifest, damaged
from dragoman.storage.tensors import Tensors, read_tensors
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.languages import language_code
from dragoman.text.mapped_vocabulary import MappedVocabulary
from dragoman.text.vocabulary import END, PAD, UNKNOWN, Vocabulary

MAX_SOURCE_TOKENS = 256  # Both families allow 512, but learned from single sentences.
DECODING = DecodingConfig(length_penalty=1.0, length_ratio=2.0, length_margin=20, lookahead=1)
T5_SENTINELS = 100


class Imported(NamedTuple):
    shape: ModelConfig
    weights: Tensors
    vocabularies: Vocabularies
    directions: list[Direction]
    beam: int = DECODING.beam


def import_model(repository: Repository, kind: str, shape: ModelConfig, folder: Path) -> None:
    theirs = _read_weights(repository.need(*WEIGHT_FILES))
    try:
        found = (_marian if kind == "marian" else _t5)(repository, shape, theirs)
        source_tokenizer, target_tokenizer = found.vocabularies.entries()
        apart = "source_embedding.weight" in found.weights
        manifest = Manifest(
            model=found.shape,
            vocabulary_size=len(found.vocabularies.target),
            source_vocabulary_size=len(found.vocabularies.source) if apart else None,
            directions=tuple(found.directions),
            decoding=DECODING.with_beam(min(found.beam, MAX_BEAM)),
            max_source_tokens=MAX_SOURCE_TOKENS,
            source_tokenizer=source_tokenizer,
            target_tokenizer=target_tokenizer,
            base_model=repository.name if repository.on_hub else None,
        )
        network = network_with(found.weights, manifest)
    except KeyError as error:
        raise DragomanError(f"{repository.name} lacks {error}. Give a whole translation model.") from error
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:  # Its files can hold anything.
        raise DragomanError(f"The files of {repository.name} don't fit each other: {error}.") from error
    save_model(folder, StoredModel(manifest, network, found.vocabularies), found.weights)


def _marian(repository: Repository, shape: ModelConfig, theirs: Tensors) -> Imported:
    config, tokenizer = repository.json(MANIFEST), repository.json("tokenizer_config.json", optional=True)
    generation = config | repository.json("generation_config.json", optional=True)
    apart = not config.get("share_encoder_decoder_embeddings", True)
    target_file = "target_vocab.json" if tokenizer.get("separate_vocabs") else "vocab.json"
    source_table = _table(theirs, "model.encoder.embed_tokens.weight", "model.shared.weight")
    table = _table(theirs, "model.decoder.embed_tokens.weight", "model.shared.weight")
    # Some OPUS-MT files hold a stale output layer. Marian ties it to the embeddings, so those are the true one.
    head = None if config.get("tie_word_embeddings", True) else theirs.get("lm_head.weight")
    _check_tied(repository, table, head, None if apart else source_table)

    source, source_rows = _marian_side(repository, "source.spm", "vocab.json", len(source_table))
    target, rows = _marian_side(repository, "target.spm", target_file, len(table))
    if generation.get("eos_token_id", 0) not in (rows[END], [rows[END]]):
        raise DragomanError(f"{repository.name} has an eos_token_id other than that of </s> in {target_file}.")
    if generation["decoder_start_token_id"] != rows[PAD]:
        raise DragomanError(f"{repository.name} has a decoder_start_token_id other than that of <pad>.")

    weights, channels = from_transformers(theirs, shape), channel_order(shape).argsort()
    scale = 1.0 if config.get("scale_embedding") else shape.d_model**0.5
    weights["embedding.weight"] = table[rows][:, channels] / scale
    if apart or source_rows != rows:
        weights["source_embedding.weight"] = source_table[source_rows][:, channels] / scale
    for kind in ("weight", "bias"):  # We always scale embeddings up. If the table shrank for that, the logits mustn't.
        weights[f"decoder.{shape.decoder_layers - 1}.around_feed_forward.norm.{kind}"] *= scale
    if (bias := theirs.get("final_logits_bias")) is not None and bias.any():
        weights["output_bias"] = bias.float().flatten()[rows]
    start = "learned" if table[rows[PAD]].any() else "zero"
    shape = shape.model_copy(update={"start": start, "output_bias": "output_bias" in weights})

    languages = [_one_language(tokenizer.get(f"{side}_lang")) for side in ("source", "target")]
    directions = [
        Direction(source=languages[0], target=language_code(tag[1]), prefix=(index,))
        for index, piece in enumerate(source.pieces)
        if (tag := re.fullmatch(">>(.+)<<", piece))
    ]
    directions = directions or [Direction(source=languages[0], target=languages[1])]
    beam = generation.get("num_beams") or DECODING.beam
    return Imported(shape, weights, Vocabularies(source, target), directions, beam)


def _one_language(name: str | None) -> str:
    """Marian's may be missing, or a group such as `mul`, `ROMANCE` or `fr+es`. Then the user's word is taken for it."""
    code = language_code(name or "")
    return code if code != "mul" and re.fullmatch("[a-z]{2,3}(-[a-z]{2,4})?", code) else ANY_LANGUAGE


def _marian_side(repository: Repository, segmenter: str, ids_file: str, size: int) -> tuple[Vocabulary, list[int]]:
    """A vocabulary in our order of ids, and Marian's id for each."""
    ids: dict[str, int] = repository.json(ids_file)
    if max(ids.values()) >= size or len(set(ids.values())) < len(ids):
        raise damaged(repository.need(ids_file), f"its ids don't fit the model's {size:,} embeddings")
    first = [ids[piece] for piece in ("<pad>", "</s>", "<unk>")]
    rows = first + [row for row in range(size) if row not in first]
    names = {row: piece for piece, row in ids.items()}
    pieces = [names.get(row, f"<unused{row}>") for row in rows]
    return MappedVocabulary(_segmenter(repository.need(segmenter)), pieces), rows


def _t5(repository: Repository, shape: ModelConfig, theirs: Tensors) -> Imported:
    config, table = repository.json(MANIFEST), _table(theirs, "shared.weight")
    _check_tied(repository, table, theirs.get("lm_head.weight"))
    path = repository.need(*T5_TOKENIZERS)
    serialized = _as_sentencepiece(repository.json(path.name)) if path.suffix == ".json" else _segmenter(path)
    pieces = Vocabulary(serialized).pieces
    if pieces[: UNKNOWN + 1] != ["<pad>", "</s>", "<unk>"] or len(pieces) > len(table):
        raise damaged(path, "it isn't this T5's tokenizer")
    sentinels = [f"<extra_id_{index}>" for index in reversed(range(T5_SENTINELS))]
    spare = [f"<unused{row}>" for row in range(len(pieces) + T5_SENTINELS, len(table))]
    vocabulary = MappedVocabulary(serialized, [*pieces, *sentinels, *spare][: len(table)])

    directions = [
        Direction(
            source=language_code(pair[1]),
            target=language_code(pair[2]),
            prefix=tuple(vocabulary.encode(task.get("prefix", "").strip())),
        )
        for name, task in (config.get("task_specific_params") or {}).items()
        if (pair := re.fullmatch("translation_(.+)_to_(.+)", name))
    ]
    if not directions:
        raise DragomanError(
            f"{repository.name} names no direction. Add one to task_specific_params in its {MANIFEST}, as in "
            '"translation_en_to_de": {"prefix": "translate English to German: "}.'
        )
    # T5 scales its output down by √d_model where we scale our input up, so one smaller table does both.
    weights = from_transformers(theirs, shape) | {"embedding.weight": table / shape.d_model**0.5}
    return Imported(shape, weights, Vocabularies(vocabulary, vocabulary), directions)


def _as_sentencepiece(tokenizer: dict[str, Any]) -> bytes:
    """transformers 5 saves T5's tokenizer only as `tokenizer.json`, which holds all that the original file did."""
    model = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    kinds = {"<pad>": "CONTROL", "</s>": "CONTROL", "<unk>": "UNKNOWN"}
    for piece, score in tokenizer["model"]["vocab"]:
        if not piece.startswith("<extra_id_"):
            model.pieces.add(piece=piece, score=score, type=kinds.get(piece, "NORMAL"))
    normalizer = tokenizer.get("normalizer") or {}
    for step in normalizer.get("normalizers", [normalizer]):
        model.normalizer_spec.precompiled_charsmap += base64.b64decode(step.get("precompiled_charsmap") or "")
    serialized: bytes = model.SerializeToString()
    return serialized


def _segmenter(path: Path) -> bytes:
    try:
        return Vocabulary(path.read_bytes() or b"empty").serialized
    except RuntimeError as error:
        raise damaged(path, "it isn't a SentencePiece model") from error


def _read_weights(path: Path) -> Tensors:
    if path.stat().st_size < 200:
        raise damaged(path, "it is far too small, as in a clone that was made without Git LFS")
    if path.suffix == ".safetensors":
        try:
            return read_tensors(path)[0]
        except ValueError as error:
            raise damaged(path, str(error)) from error
    try:  # Many OPUS-MT models come only as a pickle. `weights_only` refuses whatever in it is more than tensors.
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # A broken pickle can raise any.
        raise damaged(path, "it is cut short or holds more than tensors, and Dragoman runs no code in it") from error


def _table(theirs: Tensors, *names: str) -> Tensor:
    """Tied embeddings are stored under any one of their names."""
    return theirs[next((name for name in names if name in theirs), names[-1])].float()


def _check_tied(repository: Repository, table: Tensor, *others: Tensor | None) -> None:
    if not all(other is None or torch.equal(other.float(), table) for other in others):
        raise DragomanError(f"{repository.name} has embeddings that should be tied and aren't. Dragoman can't run it.")
