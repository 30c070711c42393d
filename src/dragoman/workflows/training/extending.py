"""Give a trained model the letters and the languages that a corpus needs, before it is fine-tuned."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch
from anyascii import anyascii
from babel import Locale
from torch import Tensor

from dragoman.config import VocabularyConfig
from dragoman.data.pair_file import Pairs, sample_of
from dragoman.errors import DragomanError
from dragoman.storage.folder import StoredModel, build_network
from dragoman.storage.manifest import Direction, Manifest
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.extension import MIN_COUNT, extend_vocabulary, lacking_characters, new_pieces
from dragoman.text.language_tags import TAG, tag_for, tagged_languages
from dragoman.text.languages import Languages, base_language, closest_codes, spell_tag
from dragoman.text.vocabulary import SPACE_MARK, UNKNOWN, Vocabulary

log = logging.getLogger(__name__)

COUNTED_PAIRS = 100_000  # Characters are counted in at most this many pairs, evenly spread.
SHOWN_CHARACTERS = 30

# The weights that have a row for each piece of a side's vocabulary.
_SOURCE_TABLES = ("source_embedding.weight",)
_TARGET_TABLES = ("embedding.weight", "output_embedding.weight", "output_bias")


def extension_for(
    model: StoredModel, pairs: Pairs, directions: Sequence[Languages], config: VocabularyConfig
) -> tuple[tuple[str, ...], list[Direction]]:
    """Return the pieces to add to a model, and the directions with the prefixes that it will then have for them."""
    vocabularies = model.vocabularies
    prefixes = [prefix_for(model, source, target, needs_one=len(directions) > 1) for source, target in directions]
    sample = sample_of(pairs, COUNTED_PAIRS)
    pieces = _new_tags(vocabularies.source, prefixes)
    pieces += _new_text_pieces(vocabularies.source, [pair.source for pair in sample], "source", config.extend)
    pieces += _new_text_pieces(vocabularies.target, [pair.target for pair in sample], "target", config.extend)
    added_pieces = tuple(dict.fromkeys(pieces))

    ids = _ids_of(extend_vocabulary(vocabularies.source, added_pieces))
    return added_pieces, [
        Direction(source=source, target=target, prefix=tuple(ids[piece] for piece in prefix))
        for (source, target), prefix in zip(directions, prefixes, strict=True)
    ]


def _ids_of(vocabulary: Vocabulary) -> dict[str, int]:
    return {piece: index for index, piece in enumerate(vocabulary.pieces)}


def _new_tags(vocabulary: Vocabulary, prefixes: list[list[str]]) -> list[str]:
    known = set(vocabulary.pieces)
    tags = []
    for prefix in prefixes:
        for piece in prefix:
            if piece not in known and piece not in tags:
                tags.append(piece)
    if tags:
        log.info(f"The model gets tags for the languages that it lacks: {' '.join(tags)}")
    return tags


def _new_text_pieces(vocabulary: Vocabulary, lines: list[str], side: str, extend: bool) -> list[str]:
    """Return the pieces that one side needs for characters that it lacks, and log what it will and won't learn."""
    lacking = lacking_characters(vocabulary, lines)
    pieces = new_pieces(vocabulary, lines, lacking) if extend else []
    characters = [piece for piece in pieces if piece in lacking]
    if characters:
        shown = " ".join(characters[:SHOWN_CHARACTERS])
        if len(characters) > SHOWN_CHARACTERS:
            shown += " …"
        heading = f"New characters to learn from the {side} text"
        if len(pieces) > len(characters):
            heading += f", with {len(pieces) - len(characters):,} longer pieces"
        log.info(f"{heading}: {shown}")
    if len(lacking) > len(characters):
        reason = f"they come under {MIN_COUNT} times" if extend else "vocabulary.extend is off"
        log.info(f"Characters that the model lacks and won't learn, as {reason}: {len(lacking) - len(characters):,}.")
    return pieces


def with_pieces(model: StoredModel, pieces: Sequence[str]) -> StoredModel:
    """Return the model with these pieces. A new piece's row starts as the mean of the most similar old rows."""
    if not pieces:
        return model
    old = model.vocabularies
    new = Vocabularies(extend_vocabulary(old.source, pieces), extend_vocabulary(old.target, pieces))
    weights = model.network.state_dict()
    for name, table in weights.items():
        if name in _SOURCE_TABLES:
            weights[name] = _with_rows(table, old.source, new.source)
        elif name in _TARGET_TABLES:
            weights[name] = _with_rows(table, old.target, new.target)

    source_tokenizer, target_tokenizer = new.manifest_entries()
    changes = {
        "source_tokenizer": source_tokenizer,
        "target_tokenizer": target_tokenizer,
        "vocabulary_size": len(new.target),
        "source_vocabulary_size": len(new.source) if model.manifest.source_vocabulary_size else None,
    }
    manifest = model.manifest.model_copy(update=changes)
    return replace(model, manifest=manifest, network=build_network(weights, manifest), vocabularies=new)


def added_rows(old: StoredModel, new: StoredModel) -> dict[str, int]:
    """Count each table's new rows. A piece adds none where that side had it, or where it took a reserved id."""
    before = old.network.state_dict()
    after = new.network.state_dict()
    tables = [name for name in _SOURCE_TABLES + _TARGET_TABLES if name in before]
    return {name: len(after[name]) - len(before[name]) for name in tables}


def _with_rows(table: Tensor, old: Vocabulary, new: Vocabulary) -> Tensor:
    """Return a table with a row for each piece that `new` has beyond `old`."""
    old_ids = _ids_of(old)
    tag_ids = [index for piece, index in old_ids.items() if TAG.fullmatch(piece)]
    rows = []
    for piece in new.pieces[len(old) :]:
        if not TAG.fullmatch(piece):
            similar_rows = table[_similar_ids(piece, old, old_ids)]
        elif tag_ids:
            similar_rows = table[tag_ids]
        else:
            similar_rows = table
        rows.append(similar_rows.mean(dim=0)[None])
    return torch.cat([table, *rows])


def _similar_ids(piece: str, vocabulary: Vocabulary, ids: dict[str, int]) -> list[int]:
    """Return the ids of the old pieces that are most like a new piece.

    They are the same piece in lower case or in ASCII, or else the pieces that spell its ASCII form.
    """
    in_ascii = anyascii(piece.lstrip(SPACE_MARK))
    if piece.startswith(SPACE_MARK):
        in_ascii = SPACE_MARK + in_ascii
    similar = [ids[variant] for variant in (piece.lower(), in_ascii) if variant in ids]
    if not similar:
        spelling = vocabulary.encode(in_ascii.lstrip(SPACE_MARK))
        similar = [index for index in spelling if vocabulary.pieces[index] != SPACE_MARK]
    if not similar:
        return [UNKNOWN]
    # Where a model wrote the unknown token for a letter, it already knows where that letter goes.
    was_unknown = len(piece) == 1 and not vocabulary.spells_in_bytes
    if was_unknown:
        return similar + [UNKNOWN] * len(similar)  # The unknown token makes up half of the mean.
    return similar


def prefix_for(model: StoredModel, source: str, target: str, needs_one: bool) -> list[str]:
    """Return the pieces that ask for a direction, in the model's own manner. A tag among them may be new to it.

    A model that has no prefixes gets a tag only if it `needs_one`, to tell two directions apart.
    """
    vocabulary = model.vocabularies.source
    known = _known_direction(model.manifest, source, target)
    example = known or model.manifest.directions[0]
    example_prefix = [vocabulary.pieces[index] for index in example.prefix]
    if not example_prefix:
        return [tag_for(target)] if needs_one else []
    if known:
        return example_prefix

    example_tag = example_prefix[-1]
    if not TAG.fullmatch(example_tag):  # It is asked in words, as T5 is.
        words = f"translate {_english_name(source)} to {_english_name(target)}:"
        return [vocabulary.pieces[index] for index in vocabulary.encode(words)]
    target_tag = _tag_of(target, vocabulary, example_tag)
    if model.manifest.model.start == "language":
        return [target_tag, _tag_of(source, vocabulary, example_tag)]
    return [*example_prefix[:-1], target_tag]


def _known_direction(manifest: Manifest, source: str, target: str) -> Direction | None:
    """Return the model's direction whose prefix can be reused.

    Its source language may differ from `source`, unless the model's prefixes name the source language.
    """
    if manifest.matching_directions(source, target):
        return manifest.direction(source, target)
    names_source = manifest.model.start == "language"
    if not names_source and manifest.matching_directions(None, target):
        return manifest.direction(None, target)
    return None


def _english_name(language: str) -> str:
    return str(Locale("en").languages.get(base_language(language), spell_tag(language)))


def _tag_of(language: str, vocabulary: Vocabulary, example_tag: str) -> str:
    """Return the vocabulary's tag for a language, or else a new one in the form of the example."""
    tag_ids = tagged_languages(vocabulary.pieces)
    matches = closest_codes(language, tag_ids)
    if len(matches) > 1:
        raise DragomanError(f"{language!r} could mean {' or '.join(map(spell_tag, matches))}. Give one of those.")
    if matches:
        return vocabulary.pieces[tag_ids[matches[0]]]
    return tag_for(language, like=example_tag)
