"""Give a trained model the letters and the languages that a corpus needs, before it is fine-tuned."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch
from anyascii import anyascii
from babel import Locale
from torch import Tensor

from dragoman.config import Settings
from dragoman.data.pair_file import sample_of
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.storage.folder import StoredModel, network_with
from dragoman.storage.manifest import Direction
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.extension import MIN_COUNT, extended, lacking_characters, new_pieces
from dragoman.text.language_tags import TAG, tag_for, tagged_languages
from dragoman.text.languages import Languages, base_language, closest, spelled_tag
from dragoman.text.vocabulary import SPACE_MARK, UNKNOWN, Vocabulary

log = logging.getLogger(__name__)

COUNTED_PAIRS = 100_000  # Evenly spread over a larger corpus.
SHOWN_CHARACTERS = 30
_TABLE_SIDES = {"source_embedding.weight": 0, "embedding.weight": 1, "output_embedding.weight": 1, "output_bias": 1}


def extension_for(
    model: StoredModel, corpus: CleanCorpus, wanted: Sequence[Languages], settings: Settings
) -> tuple[tuple[str, ...], list[Direction]]:
    """Return the pieces to add to a model, and the `wanted` directions as it will then have them."""
    prefixes = [_prefix(model, *languages, needs_one=len(wanted) > 1) for languages in wanted]
    known, pairs = set(model.vocabularies.source.pieces), sample_of(corpus.train, COUNTED_PAIRS)
    pieces = list(dict.fromkeys(piece for prefix in prefixes for piece in prefix if piece not in known))
    if pieces:
        log.info(f"The model gets tags for the languages that it lacks: {' '.join(pieces)}")
    for side, vocabulary in enumerate(model.vocabularies):
        lacking = lacking_characters(vocabulary, lines := [pair[side] for pair in pairs])
        pieces += (new := new_pieces(vocabulary, lines, lacking) if settings.vocabulary.extend else [])
        if added := [each for each in new if each in lacking]:
            shown = " ".join(added[:SHOWN_CHARACTERS]) + " …" * (len(added) > SHOWN_CHARACTERS)
            longer = f", with {len(new) - len(added):,} longer pieces" * (len(new) > len(added))
            log.info(f"New characters to learn from the {('source', 'target')[side]} text{longer}: {shown}")
        if rare := len(lacking) - len(added):
            why = f"they come under {MIN_COUNT} times" if settings.vocabulary.extend else "vocabulary.extend is off"
            log.info(f"Characters that the model lacks and won't learn, as {why}: {rare:,}.")
    added_pieces = tuple(dict.fromkeys(pieces))
    ids = {piece: index for index, piece in enumerate(extended(model.vocabularies.source, added_pieces).pieces)}
    return added_pieces, [
        Direction(source=source, target=target, prefix=tuple(ids[piece] for piece in prefix))
        for (source, target), prefix in zip(wanted, prefixes, strict=True)
    ]


def with_pieces(model: StoredModel, pieces: Sequence[str]) -> StoredModel:
    """Return the model with these pieces. Each starts as the mean of the old ones that are most like it."""
    if not pieces:
        return model
    old, weights = model.vocabularies, model.network.state_dict()
    new = Vocabularies(*(extended(vocabulary, pieces) for vocabulary in old))
    for name in _TABLE_SIDES.keys() & weights:
        weights[name] = _with_rows(weights[name], old[_TABLE_SIDES[name]], new[_TABLE_SIDES[name]])
    source, target = new.entries()
    changes = {"source_tokenizer": source, "target_tokenizer": target, "vocabulary_size": len(new.target)}
    changes["source_vocabulary_size"] = len(new.source) if model.manifest.source_vocabulary_size else None
    manifest = model.manifest.model_copy(update=changes)
    return replace(model, manifest=manifest, network=network_with(weights, manifest), vocabularies=new)


def added_rows(old: StoredModel, new: StoredModel) -> dict[str, int]:
    """Count each table's new rows. A piece adds none where that side had it, or where it took a reserved id."""
    before, after = old.network.state_dict(), new.network.state_dict()
    return {name: len(after[name]) - len(before[name]) for name in _TABLE_SIDES if name in before}


def _with_rows(table: Tensor, old: Vocabulary, new: Vocabulary) -> Tensor:
    ids = {piece: index for index, piece in enumerate(old.pieces)}
    tags = [index for piece, index in ids.items() if TAG.fullmatch(piece)]

    def row(piece: str) -> Tensor:
        if TAG.fullmatch(piece):
            return table[tags].mean(dim=0) if tags else table.mean(dim=0)
        plain = SPACE_MARK * piece.startswith(SPACE_MARK) + anyascii(piece.lstrip(SPACE_MARK))
        parts = [index for index in old.encode(plain.lstrip(SPACE_MARK)) if old.pieces[index] != SPACE_MARK]
        alike = [ids[each] for each in (piece.lower(), plain) if each in ids] or parts
        # Where a model wrote the unknown token for a letter, it already knows where that letter goes.
        unknown = [UNKNOWN] * len(alike) * (len(piece) == 1 and not old.spells_in_bytes)
        return table[alike + unknown or [UNKNOWN]].mean(dim=0)

    return torch.cat([table, *(row(piece)[None] for piece in new.pieces[len(old) :])])


def _prefix(model: StoredModel, source: str, target: str, needs_one: bool) -> list[str]:
    """Return the pieces that ask for a direction, in the model's own manner. It may not have a tag among them yet."""
    manifest, vocabulary = model.manifest, model.vocabularies.source
    for known_source in (source, None)[: 1 if manifest.model.start == "language" else 2]:
        if manifest.matching(known_source, target):
            own = [vocabulary.pieces[index] for index in manifest.direction(known_source, target).prefix]
            return own or [tag_for(target)] * needs_one
    usual = [vocabulary.pieces[index] for index in manifest.directions[0].prefix]
    if not usual:
        return [tag_for(target)] * needs_one
    if not TAG.fullmatch(usual[-1]):
        names = (Locale("en").languages.get(base_language(code), spelled_tag(code)) for code in (source, target))
        return [vocabulary.pieces[index] for index in vocabulary.encode("translate {} to {}:".format(*names))]
    tags = tagged_languages(vocabulary.pieces)

    def tag(code: str) -> str:
        if len(found := closest(code, tags)) > 1:
            raise DragomanError(f"{code!r} could mean {' or '.join(map(spelled_tag, found))}. Give one of those.")
        return vocabulary.pieces[tags[found[0]]] if found else tag_for(code, like=usual[-1])

    return [tag(target), tag(source)] if manifest.model.start == "language" else [*usual[:-1], tag(target)]
