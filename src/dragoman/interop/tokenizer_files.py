"""Convert between SentencePiece's models and transformers' `tokenizer.json`, and put their ids in our order."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path

from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from dragoman.interop.repository import Json, Repository
from dragoman.storage.manifest import damaged_file_error
from dragoman.text.language_tags import TAG
from dragoman.text.mapped_vocabulary import MappedVocabulary
from dragoman.text.vocabulary import SPACE_MARK, Vocabulary

FIRST_PIECES = ("<pad>", "</s>", "<unk>")  # Our vocabularies begin with these, in this order.
_PIECE_TYPES = {"<pad>": "CONTROL", "<s>": "CONTROL", "</s>": "CONTROL", "<unk>": "UNKNOWN"}
_SPECIAL_TOKEN_FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}


def read_segmenter(repository: Repository, *files: str) -> bytes:
    """Return the first of these files as a SentencePiece model. transformers 5 may save only `tokenizer.json`."""
    path = repository.require(*files)
    try:
        if path.suffix == ".json":
            return _check_segmenter(_to_sentencepiece(repository.json(path.name)))
        return _check_segmenter(path.read_bytes())
    except RuntimeError as error:
        raise damaged_file_error(path, "it isn't a SentencePiece model") from error


def _check_segmenter(content: bytes) -> bytes:
    """Return a serialised SentencePiece model, or raise RuntimeError if it doesn't load."""
    # SentencePiece takes empty bytes to mean that no model was given, so an empty file is replaced by bytes that it
    # will refuse.
    return Vocabulary(content or b"empty").serialized


def renumber(segmenter: bytes, ids: Mapping[str, int], size: int, path: Path) -> tuple[Vocabulary, list[int]]:
    """Return a published vocabulary in our order, and the row of the published embeddings for each of our ids.

    `ids` has each piece's row, `size` is the number of rows, and `path` is the file to blame if they don't fit.
    """
    if max(ids.values()) >= size or len(set(ids.values())) < len(ids):
        raise damaged_file_error(path, f"its ids don't fit the model's {size:,} embeddings")
    first_rows = [ids[piece] for piece in FIRST_PIECES]
    rows = first_rows + [row for row in range(size) if row not in first_rows]
    piece_by_row = {row: piece for piece, row in ids.items()}
    pieces = [piece_by_row.get(row, f"<unused{row}>") for row in rows]
    return MappedVocabulary(segmenter, pieces), rows


def number_pieces(pieces: Iterable[str]) -> dict[str, int]:
    """Return each piece's index."""
    return {piece: index for index, piece in enumerate(pieces)}


def bpe_tokenizer(segmenter: bytes, pieces: Sequence[str], special: Sequence[str]) -> Json:
    """Return a `tokenizer.json` that divides text as a SentencePiece model of the BPE kind does, into these pieces."""
    model = ModelProto.FromString(segmenter)
    ids = number_pieces(pieces)
    charsmap = base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode()
    normalizer = None
    if charsmap:
        normalizer = {"type": "Precompiled", "precompiled_charsmap": charsmap}
    metaspace = {"type": "Metaspace", "replacement": SPACE_MARK, "prepend_scheme": "always", "split": True}
    return {
        "version": "1.0",
        "added_tokens": [{"id": ids[piece], "content": piece, **_SPECIAL_TOKEN_FLAGS} for piece in special],
        "normalizer": normalizer,
        "pre_tokenizer": metaspace,
        "decoder": metaspace,
        "model": {
            "type": "BPE",
            "unk_token": "<unk>",
            "fuse_unk": True,
            "vocab": ids,
            "merges": _bpe_merges(model, ids),
        },
    }


def _bpe_merges(model: ModelProto, ids: Mapping[str, int]) -> list[list[str]]:
    """Return every way to join two pieces into a third. The merge whose result scores best is first."""
    known = {entry.piece for entry in model.pieces if entry.type == entry.NORMAL and entry.piece in ids}
    merges = []
    for entry in sorted(model.pieces, key=lambda entry: -entry.score):
        piece = entry.piece
        if piece not in known:
            continue
        for cut in range(1, len(piece)):
            halves = [piece[:cut], piece[cut:]]
            if known.issuperset(halves):
                merges.append(halves)
    return merges


def _to_sentencepiece(tokenizer: Json) -> bytes:
    """Convert a `tokenizer.json` of the unigram or the BPE kind into a serialised SentencePiece model."""
    model = ModelProto()
    scored_pieces = tokenizer["model"]["vocab"]
    if tokenizer["model"]["type"] == "BPE":
        model.trainer_spec.model_type = TrainerSpec.BPE
        scored_pieces = _score_bpe_pieces(tokenizer["model"]["vocab"])
    for piece, score in scored_pieces:
        if not piece.startswith("<extra_id_"):
            model.pieces.add(piece=piece, score=score, type=_PIECE_TYPES.get(piece, "NORMAL"))

    normalizer = tokenizer.get("normalizer") or {}
    for step in normalizer.get("normalizers", [normalizer]):
        model.normalizer_spec.precompiled_charsmap += base64.b64decode(step.get("precompiled_charsmap") or "")
    return bytes(model.SerializeToString())


def _score_bpe_pieces(ids: Mapping[str, int]) -> list[tuple[str, int]]:
    """Give an earlier piece a higher score, since SentencePiece makes the merge whose result has the best score."""
    scored_pieces = [(piece, -index) for piece, index in ids.items() if not TAG.fullmatch(piece)]
    return sorted(scored_pieces, key=itemgetter(1), reverse=True)
