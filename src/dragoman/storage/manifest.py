"""Read `config.json`, which holds all that it takes to make sense of a model's other files."""

import json
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from dragoman.config import BEAM_THRESHOLD, Count, DecodingConfig, ModelConfig, Record, describe_validation_error
from dragoman.errors import DragomanError
from dragoman.runtime.files import write_atomically
from dragoman.text.languages import base_language, closest_codes, language_code, same_language, spell_tag

# After a release, any new field or value, also in ModelConfig or DecodingConfig, needs a new version.
FORMAT_VERSION = 3
MANIFEST = "config.json"
WEIGHTS = "model.safetensors"
ANY_LANGUAGE = "und"  # ISO 639's "undetermined", for a published model that doesn't name its languages.
NAMED_DIRECTIONS = 20  # A message lists at most this many directions.
NON_COMMERCIAL = "It is made from NLLB, whose weights are for non-commercial use only (CC BY-NC 4.0)."

MIN_EXPORTED_POSITIONS = 1024
MAX_SCORED_TOKENS = 8192
# The limit for a model with relative positions or a plugin, whose scores are held whole.
MAX_SCORED_TOKENS_RELATIVE = 2048


class Direction(Record):
    """A pair of languages that a model translates between, one way."""

    source: str
    target: str
    prefix: tuple[Annotated[int, Field(ge=0)], ...] = ()  # Ids that go before each source to ask for this direction.


class CheckedFile(Record):
    """A file of the model folder, with the hash that it must have."""

    file: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]  # A bare name, so that the folder can be moved.
    sha256: str


class TokenizerFile(CheckedFile):
    """A SentencePiece model."""

    pieces: CheckedFile | None = None  # The piece of each id, where the ids aren't SentencePiece's own.


class Manifest(Record):
    """The content of a model's `config.json`."""

    format_version: int = FORMAT_VERSION
    model: ModelConfig
    vocabulary_size: Count
    source_vocabulary_size: Count | None = None  # Only where the source has embeddings of its own.
    directions: Annotated[tuple[Direction, ...], Field(min_length=1)]
    decoding: DecodingConfig
    max_source_tokens: Annotated[int, Field(ge=2)]  # END included. Longer sentences are translated in parts.
    source_tokenizer: TokenizerFile
    target_tokenizer: TokenizerFile
    corpus_fingerprint: Annotated[str, Field(pattern="^[0-9a-f]+$")] | None = None
    base_model: str | None = None  # The hub name of the published model that the weights began as.
    # For a model that translates between any two of its languages, this has the id of each language's tag.
    languages: dict[str, Annotated[int, Field(ge=0)]] = {}
    non_commercial: bool = False  # It was made from NLLB.

    def target_limit(self, source_tokens: int, prefix_tokens: int = 0) -> int:
        """Return the most tokens in a translation. Neither count includes END."""
        config = self.decoding
        limit = max(int(config.length_ratio * source_tokens), prefix_tokens) + config.length_margin
        return min(limit, self.max_scored_tokens - 1)

    @property
    def max_exported_tokens(self) -> int:
        """Return how many rows an export's table of positions needs, for either side."""
        if self.model.positions == "learned":
            return self.model.learned_positions
        return max(MIN_EXPORTED_POSITIONS, self.max_source_tokens, self.target_limit(self.max_source_tokens) + 1)

    @property
    def max_scored_tokens(self) -> int:
        """Return the most tokens on either side of a pair that is scored whole.

        The cost of attention grows with the square of that number.
        """
        if self.model.positions == "learned":
            return self.model.learned_positions
        if self.model.positions == "relative" or self.model.plugins:
            return MAX_SCORED_TOKENS_RELATIVE
        return MAX_SCORED_TOKENS

    def direction(self, source: str | None, target: str | None) -> Direction:
        """Return the one direction from `source` to `target`, or raise an error that says how to choose one."""
        candidates = self.matching_directions(source, target)
        if len(candidates) == 1:
            return candidates[0]
        if candidates and target:
            targets = (direction.target for direction in self.matching_directions(source, None))
            variants = closest_codes(language_code(target), targets)
            if len(variants) > 1:
                raise DragomanError(f"{target!r} could mean {' or '.join(map(spell_tag, variants))}. Give --to one.")
        problem = f"This model translates {self.describe_directions()}"
        if not candidates:
            problem += f", not {source or 'any language'} to {target or 'any language'}"
        raise DragomanError(f"{problem}. Choose among those with --from and --to.")

    def matching_directions(self, source: str | None, target: str | None) -> list[Direction]:
        """Return the directions from `source` to `target`, relabelled with the requested codes.

        None stands for any language.
        """
        requested = {}  # The keys are the names of Direction's fields.
        if source:
            requested["source"] = language_code(source)
        if target:
            requested["target"] = language_code(target)

        directions = list(self.directions)
        if self.languages:
            directions = self._tagged_directions(requested.get("source"), requested.get("target"))
        # Both sides are filtered before either is narrowed, so the closest variant is one that suits the other side.
        for side, code in requested.items():
            directions = [direction for direction in directions if _accepts_language(getattr(direction, side), code)]
        for side, code in requested.items():
            variants = closest_codes(code, (getattr(direction, side) for direction in directions)) or [ANY_LANGUAGE]
            directions = [direction for direction in directions if getattr(direction, side) in variants]
        return [direction.model_copy(update=requested) for direction in directions]

    def describe_directions(self) -> str:
        """Return the words that follow "This model translates"."""
        if self.languages:
            return f"between any two of {len(self.languages)} languages, which `dragoman info` lists"
        named = self.directions[:NAMED_DIRECTIONS]
        description = ", ".join(f"{direction.source} to {direction.target}" for direction in named)
        unnamed_count = len(self.directions) - len(named)
        if unnamed_count:
            description += f" and {unnamed_count} more, which `dragoman info` lists"
        return description

    def split_target_tag(self, source: list[int]) -> tuple[list[int], list[int]]:
        """Split a source into the ids that the encoder reads, and any tag that other toolkits put in the target."""
        if self.model.start == "language":
            return source[1:], source[:1]
        return source, []

    def _tagged_directions(self, source: str | None, target: str | None) -> list[Direction]:
        """Return the directions between the languages that have tags. None stands for any language."""
        directions = []
        pairs = product(self._tag_ids(source).items(), self._tag_ids(target).items())
        for (source_code, source_tag), (target_code, target_tag) in pairs:
            if source_tag != target_tag:
                directions.append(Direction(source=source_code, target=target_code, prefix=(target_tag, source_tag)))
        return directions

    def _tag_ids(self, language: str | None) -> dict[str, int]:
        """Return the tags' ids, by code, of the languages closest to `language`, or of all languages if it is None.

        In the list of all languages, a code keeps its script only if the model has that language in several scripts.
        """
        if language is not None:
            return {code: self.languages[code] for code in closest_codes(language, self.languages)}
        variant_counts = Counter(base_language(code) for code in self.languages)
        tag_ids = {}
        for code, tag_id in self.languages.items():
            base = base_language(code)
            name = base if variant_counts[base] == 1 else code
            tag_ids[name] = tag_id
        return tag_ids


def _accepts_language(model_language: str, requested_language: str) -> bool:
    return model_language == ANY_LANGUAGE or same_language(model_language, requested_language)


def read_manifest(folder: Path) -> Manifest:
    """Read and check a model folder's manifest, and bring it up to the present format."""
    path = folder / MANIFEST
    if not path.is_file():
        problem = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise DragomanError(
            f"{folder} isn't a model: {problem}. Give the folder that `dragoman train --out` made, "
            "or a hub name of the form OWNER/NAME."
        )
    content = read_json(path)
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise DragomanError(f"{path} has no format_version, so it isn't Dragoman's. Give a folder that Dragoman made.")
    if version > FORMAT_VERSION:
        raise DragomanError(f"{path} has format {version}, and this Dragoman reads up to {FORMAT_VERSION}. Upgrade it.")
    try:
        manifest = Manifest.model_validate(content)
    except ValidationError as error:
        raise damaged_file_error(path, describe_validation_error(error)) from error
    if version == 1:
        return _upgrade_version_1(manifest)
    return manifest  # Version 2 lacks the settings that name a layer's class, whose defaults are right.


def _upgrade_version_1(manifest: Manifest) -> Manifest:
    """Turn on beam pruning for a model that was saved before pruning existed.

    A model that uses the paper's search settings, as `base` and `big` do, stays unpruned.
    """
    decoding = manifest.decoding
    predates_pruning = "beam_threshold" not in decoding.model_fields_set
    is_papers_search = decoding.model_dump() == DecodingConfig().model_dump()
    if predates_pruning and not is_papers_search:
        decoding = decoding.model_copy(update={"beam_threshold": BEAM_THRESHOLD})
    return manifest.model_copy(update={"format_version": FORMAT_VERSION, "decoding": decoding})


def read_json(path: Path) -> object:
    """Parse one of a model's JSON files. If that fails, report the model as damaged."""
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise damaged_file_error(path, str(error)) from error


def write_json(path: Path, content: object) -> None:
    write_atomically(path, json.dumps(content, ensure_ascii=False, indent=2) + "\n")


def damaged_file_error(path: Path, reason: str) -> DragomanError:
    """Return the error to raise for a model's file that can't be used."""
    return DragomanError(
        f"The model is damaged at {path}: {reason}. Copy or download it again, or repeat the command that made it."
    )
