"""`config.json`: all that it takes to make sense of a model's other files."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from dragoman.config import Count, DecodingConfig, ModelConfig, Record, explain
from dragoman.errors import DragomanError

# After a release, any new field or value, also in ModelConfig or DecodingConfig, needs a new version.
FORMAT_VERSION = 1
MANIFEST = "config.json"


class Direction(Record):
    source: str
    target: str
    prefix: tuple[Annotated[int, Field(ge=0)], ...] = ()  # Ids that go before each source to ask for this direction.


class TokenizerFile(Record):
    file: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]  # A bare name, so that the folder can be moved.
    sha256: str


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    model: ModelConfig
    vocabulary_size: Count
    directions: Annotated[tuple[Direction, ...], Field(min_length=1)]
    decoding: DecodingConfig
    max_source_tokens: Annotated[int, Field(ge=2)]  # END included. Longer sentences are translated in parts.
    source_tokenizer: TokenizerFile
    target_tokenizer: TokenizerFile
    corpus_fingerprint: Annotated[str, Field(pattern="^[0-9a-f]+$")] | None = None


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        problem = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise DragomanError(f"{folder} isn't a model: {problem}. Give the folder that `dragoman train --out` made.")
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(path, str(error)) from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise DragomanError(f"{path} has no format_version, so it isn't Dragoman's. Give a folder that Dragoman made.")
    if version > FORMAT_VERSION:
        raise DragomanError(f"{path} has format {version}, and this Dragoman reads up to {FORMAT_VERSION}. Upgrade it.")
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        raise damaged(path, explain(error)) from error


def damaged(path: Path, reason: str) -> DragomanError:
    return DragomanError(
        f"The model is damaged at {path}: {reason}. Copy the folder again, or repeat the train command that made it."
    )
