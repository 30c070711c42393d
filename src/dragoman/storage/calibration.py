"""Read and write `confidence.json`, which holds what `train` measured for the confidence of translations."""

import math
from base64 import b64decode, b64encode
from pathlib import Path
from struct import iter_unpack, pack
from typing import Annotated, Literal

from pydantic import Field, ValidationError, field_serializer, field_validator

from dragoman.config import Record, describe_validation_error
from dragoman.storage.manifest import Direction, Manifest, damaged_file_error, read_json, write_json

CALIBRATION = "confidence.json"
_HASH_BYTES = 4  # The hashes are stored as unsigned little-endian integers, in Base64.

Share = Annotated[float, Field(ge=0, le=1)]


class Calibration(Record):
    """A calibration fits the quality estimate to one model. The defaults apply to an uncalibrated model."""

    version: Literal[1] = 1
    exponent: Annotated[float, Field(gt=0, le=10)] = 0.85  # It turns an estimate into the chrF to expect.
    review_below: Annotated[int, Field(ge=0, le=100)] = 45  # A lower confidence marks a translation for review.
    length_ratio: Annotated[float, Field(gt=0)] | None = None  # A translation's characters per source character.
    unfamiliar_above: Share = 0.3  # The share of unknown words and word pairs that makes a sentence unfamiliar.
    familiar: Annotated[frozenset[int] | None, Field(repr=False)] = None  # Hashes of the common words and pairs.
    reverse: "Calibration | None" = None  # For the second direction of a model that translates both ways.

    def for_direction(self, manifest: Manifest, direction: Direction) -> "Calibration":
        """Return the calibration for one of the model's directions."""
        is_first_direction = direction.prefix == manifest.directions[0].prefix
        if self.reverse and not is_first_direction:
            return self.reverse
        return self

    def confidence(self, estimate: float) -> int:
        """Turn a quality estimate into a confidence from 0 to 100."""
        return round(100 * math.pow(min(estimate, 1.0), self.exponent))

    @field_validator("familiar", mode="before")
    @classmethod
    def _decode_hashes(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        content = b64decode(value, validate=True)
        if len(content) % _HASH_BYTES:
            raise ValueError("it is cut short")
        return frozenset(number for (number,) in iter_unpack("<I", content))

    @field_serializer("familiar")
    def _encode_hashes(self, hashes: frozenset[int] | None) -> str | None:
        """Sort the hashes, so that their order says nothing about the order of the corpus."""
        if hashes is None:
            return None
        content = pack(f"<{len(hashes)}I", *sorted(hashes))
        return b64encode(content).decode()


def read_calibration(folder: Path) -> Calibration:
    """Return a model folder's calibration, or the default if it has none."""
    path = folder / CALIBRATION
    if not path.exists():
        return Calibration()
    try:
        return Calibration.model_validate(read_json(path))
    except ValidationError as error:
        raise damaged_file_error(path, describe_validation_error(error)) from error


def write_calibration(folder: Path, calibration: Calibration) -> None:
    write_json(folder / CALIBRATION, calibration.model_dump(mode="json"))
