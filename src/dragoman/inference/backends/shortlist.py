"""Choose the pieces that CTranslate2 may emit. The list is fixed for a direction, so no batch can change it."""

import random

import torch
from sentencepiece import SentencePieceProcessor

from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.requests import Request, SearchConfig
from dragoman.inference.rows import padded
from dragoman.interop.families import FAMILIES
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.text.vocabulary import END, PAD, SPACE_MARK

PROBES, PROBE_WORDS, COMMON_WORDS = 128, 6, 1500


def shortlist(model: StoredModel, direction: Direction) -> list[int]:
    target = model.vocabularies.target
    segmenter = SentencePieceProcessor(model_proto=target.serialized)
    # Two languages may share their ids, but a model has never written a piece that only the source's segmenter has.
    ids = {index for index, piece in enumerate(target.pieces) if not segmenter.is_unknown(segmenter.piece_to_id(piece))}
    if (share := min(family.shortlist_share(target, direction.target) for family in FAMILIES)) < 1:
        ids -= set(_foreign_words(model, direction, share))
    return sorted(ids.difference(target.banned_ids))


def _foreign_words(model: StoredModel, direction: Direction, share_kept: float) -> list[int]:
    """Return the words of other languages, which are those that the model finds least likely whatever it translates.

    Only lower-case words go, which smaller pieces can still spell. Names and numbers must be copied, so all else stays.
    """
    vocabulary, network, draw = model.vocabularies.target, model.network, random.Random(0)
    words = [index for index, piece in enumerate(vocabulary.pieces) if piece[0] == SPACE_MARK and piece[1:].isalpha()]
    sources = [[*direction.prefix, *draw.choices(words[:COMMON_WORDS], k=PROBE_WORDS), END] for _ in range(PROBES)]
    requests = [Request(source, 2 * PROBE_WORDS) for source in sources]
    found = TorchBackend([network], vocabulary).translate(requests, SearchConfig(beam=1, alpha=0))
    written = padded([best.ids for (best,) in found], torch.device("cpu"))
    with torch.inference_mode():
        logits = network.logits(network.states(torch.tensor(sources), written)[written != PAD].mean(dim=0)[None])[0]
    lower = [index for index in words if len(piece := vocabulary.pieces[index]) > 3 and piece.islower()]
    lower.sort(key=logits.tolist().__getitem__, reverse=True)
    return lower[int(share_kept * len(lower)) :]
