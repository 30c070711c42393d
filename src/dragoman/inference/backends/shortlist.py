"""Choose the pieces that CTranslate2 may emit. The list is fixed for a direction, so no batch can change it."""

import random

import torch
from sentencepiece import SentencePieceProcessor

from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.padding import pad_ids
from dragoman.inference.requests import Request, SearchConfig
from dragoman.interop.families import FAMILIES
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.text.vocabulary import END, PAD, SPACE_MARK, Vocabulary

# The model shows which words it writes by translating probes: sentences of common words drawn at random.
PROBES = 128
PROBE_WORDS = 6
COMMON_WORDS = 1500
MIN_DROPPED_LENGTH = 4  # A shorter piece is never dropped. Its space mark counts.


def make_shortlist(model: StoredModel, direction: Direction) -> list[int]:
    """Return the ids, in ascending order, that the model may write in this direction."""
    vocabulary = model.vocabularies.target
    ids = _ids_known_to_segmenter(vocabulary)
    share_kept = min(family.shortlist_share(vocabulary, direction.target) for family in FAMILIES)
    if share_kept < 1:
        ids.difference_update(_foreign_words(model, direction, share_kept))
    ids.difference_update(vocabulary.banned_ids)
    return sorted(ids)


def _ids_known_to_segmenter(vocabulary: Vocabulary) -> set[int]:
    """Return the ids of the pieces that the target's SentencePiece model has.

    Two languages may share their ids, but a model has never written a piece that only the source's segmenter has.
    """
    segmenter = SentencePieceProcessor(model_proto=vocabulary.serialized)
    return {
        index for index, piece in enumerate(vocabulary.pieces) if not segmenter.is_unknown(segmenter.piece_to_id(piece))
    }


def _foreign_words(model: StoredModel, direction: Direction, share_kept: float) -> list[int]:
    """Return the ids of words from other languages: the words that the model finds least likely on typical input.

    Only lower-case words are dropped, and smaller pieces can still spell them. All other pieces stay, because names and
    numbers must be copied.
    """
    pieces = model.vocabularies.target.pieces
    words = [index for index, piece in enumerate(pieces) if piece[0] == SPACE_MARK and piece[1:].isalpha()]
    logits = _typical_logits(model, direction, words[:COMMON_WORDS])
    candidates = [word for word in words if len(pieces[word]) >= MIN_DROPPED_LENGTH and pieces[word].islower()]
    candidates.sort(key=lambda word: logits[word], reverse=True)
    kept_count = int(share_kept * len(candidates))
    return candidates[kept_count:]


def _typical_logits(model: StoredModel, direction: Direction, common_words: list[int]) -> list[float]:
    """Return the logits of the decoder's mean state as it translates the probes."""
    network = model.network
    generator = random.Random(0)
    sources = [[*direction.prefix, *generator.choices(common_words, k=PROBE_WORDS), END] for _ in range(PROBES)]
    requests = [Request(source, limit=2 * PROBE_WORDS) for source in sources]
    backend = TorchBackend([network], model.vocabularies.target)
    results = backend.translate(requests, SearchConfig(beam=1, alpha=0))
    targets = pad_ids([best.ids for (best,) in results], torch.device("cpu"))
    with torch.inference_mode():
        states = network.states(torch.tensor(sources), targets)
        mean_state = states[targets != PAD].mean(dim=0)
        return network.logits(mean_state[None])[0].tolist()
