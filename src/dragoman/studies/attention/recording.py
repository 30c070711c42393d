"""Record a model's attention as it translates one sentence."""

import logging
from typing import Unpack

import torch

from dragoman.errors import DragomanError
from dragoman.inference.backends.live import LiveBackend, evaluating
from dragoman.inference.live import Model, load
from dragoman.inference.requests import Request
from dragoman.model.recording import record_attention
from dragoman.options import AttentionOptions, with_defaults
from dragoman.runtime.files import PathLike
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.studies.attention.view import Attention
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.sentences import split_sentences
from dragoman.text.vocabulary import END, UNKNOWN
from dragoman.translation.options import complete_options, search_config
from dragoman.warnings import WarningKind

log = logging.getLogger(__name__)

MAX_TOKENS = 256
MAX_WEIGHTS = 10_000_000  # An HTML page takes two or three bytes for each attention weight.


def attention(
    model: PathLike | Model, text: str, translation: str | None = None, **options: Unpack[AttentionOptions]
) -> Attention:
    """Record a model's attention as it translates one sentence, into its own best translation or the one given."""
    options = with_defaults(AttentionOptions, options)
    if not isinstance(model, Model):
        model = load(model, device=options["device"])
    model.check_device(options["device"])
    stored = model.stored
    direction = model.direction(options["source"], options["target"])
    vocabularies = stored.vocabularies

    source_ids = _encode_source(stored, direction, text)
    if translation is None:
        target_ids = _translate(stored, source_ids, options["beam"])
    else:
        _check_text(translation, "translation")
        target_ids = [*vocabularies.target.encode(tidy(translation)), END]
    _check_size(stored, len(source_ids), len(target_ids))
    if UNKNOWN in source_ids or UNKNOWN in target_ids:
        log.warning(WarningKind.UNREADABLE)

    source_batch = torch.tensor([source_ids], device=model.device)
    target_batch = torch.tensor([target_ids], device=model.device)
    with evaluating(stored.network):
        weights = record_attention(stored.network, source_batch, target_batch)
    return Attention(
        source=tidy_source(text),
        translation=tidy(vocabularies.target.decode(target_ids[:-1])),
        source_tokens=vocabularies.source.spell(source_ids),
        target_tokens=vocabularies.target.spell(target_ids),
        encoder_self=weights.encoder_self[0].float().cpu().numpy(),
        decoder_self=weights.decoder_self[0].float().cpu().numpy(),
        cross=weights.cross[0].float().cpu().numpy(),
    )


def _encode_source(model: StoredModel, direction: Direction, text: str) -> list[int]:
    """Return the ids of the whole text, and warn if `translate` wouldn't give it to the model like that."""
    _check_text(text, "text")
    ids = [*direction.prefix, *model.vocabularies.source.encode(tidy_source(text)), END]
    _check_size(model, len(ids), target_length=1)
    sentences = split_sentences(text, direction.source).sentences
    if len(sentences) > 1 or len(ids) > model.manifest.max_source_tokens:
        log.warning("The model reads this text whole, where `translate` would divide it. Give one short sentence.")
    elif not sentences:
        log.warning("This text has no letters, so `translate` would pass it through without asking the model.")
    return ids


def _translate(model: StoredModel, source_ids: list[int], beam: int | None) -> list[int]:
    """Return the ids of the model's best translation. Like the source's ids, they end with END."""
    backend = LiveBackend(lambda: [model.network], model.vocabularies.target)
    request = Request(source_ids, model.manifest.target_limit(len(source_ids) - 1))
    config = search_config(complete_options({"beam": beam}), model.manifest.decoding, 1)
    (hypotheses,) = backend.translate([request], config)
    best = hypotheses[0]
    if best.hit_limit:
        log.warning(WarningKind.HIT_LIMIT)
    return [*best.ids, END]


def _check_text(text: str, name: str) -> None:
    if not text.strip():
        raise DragomanError(f"The {name} is empty. Give a sentence, in quotes.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise DragomanError(f"The {name} isn't UTF-8. Set your terminal to UTF-8, or convert the text.") from error


def _check_size(model: StoredModel, source_length: int, target_length: int) -> None:
    """Refuse a pair that is too long for the model's positions, or for a page to show."""
    config = model.manifest.model
    max_tokens = MAX_TOKENS
    if config.positions == "learned":
        max_tokens = min(MAX_TOKENS, config.learned_positions)
    for name, length in (("text", source_length), ("translation", target_length)):
        if length > max_tokens:
            raise DragomanError(f"The {name} has {length:,} tokens, and {max_tokens} can be shown. Give one sentence.")

    encoder_weights = config.encoder_layers * source_length**2
    decoder_weights = config.decoder_layers * target_length * (source_length + target_length)
    count = config.heads * (encoder_weights + decoder_weights)
    if count > MAX_WEIGHTS:
        raise DragomanError(f"That makes {count:,} weights, and {MAX_WEIGHTS:,} can be shown. Give a shorter sentence.")
