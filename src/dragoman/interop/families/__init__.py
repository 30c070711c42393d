"""Each module here holds all that is particular to one family of published models, for import and for export."""

from pathlib import Path
from typing import Protocol

from pydantic import ValidationError

from dragoman.config import ModelConfig, describe_validation_error
from dragoman.errors import DragomanError
from dragoman.interop.families import m2m100, marian, t5
from dragoman.interop.hf_format import Prompt
from dragoman.interop.repository import Json, Repository
from dragoman.storage.calibration import Calibration
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import MANIFEST, Direction
from dragoman.text.vocabulary import Vocabulary


class Family(Protocol):
    """A family's module defines these names. Export to CTranslate2 needs none of them, as it takes our own settings."""

    NAME: str
    MODEL_TYPES: list[str]  # The values of `model_type` in config.json.
    CALIBRATION: Calibration  # It gives the confidence of the family's published models.

    def import_model(self, repository: Repository) -> StoredModel:
        """Convert a published model. Fetch its weights last, so that a refusal costs no long download."""

    def required_settings(self, architecture: ModelConfig) -> Json:
        """Return the settings that `architecture` must have to fit this family's class in transformers."""

    def export_model(self, model: StoredModel, folder: Path) -> None:
        """Write a model that has the required settings, as transformers stores it."""

    def prompt(self, model: StoredModel, direction: Direction) -> Prompt:
        """Return how the exported model is asked for a direction."""

    def shortlist_share(self, vocabulary: Vocabulary, language: str) -> float:
        """Return the share of the lower-case words that `language` needs, or 1 for another family's vocabulary."""


FAMILIES: tuple[Family, ...] = (marian, t5, m2m100)


def import_model(repository: Repository) -> tuple[StoredModel, Calibration]:
    """Convert a published model with the family that its config.json names, and give that family's calibration."""
    name = repository.name
    family = _published_family(repository)
    try:
        return family.import_model(repository), family.CALIBRATION
    except ValidationError as error:
        raise DragomanError(f"{name} has an impossible config.json: {describe_validation_error(error)}.") from error
    except KeyError as error:
        raise DragomanError(f"{name} lacks {error}. Give a whole translation model.") from error
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:  # Its files can hold anything.
        raise DragomanError(f"The files of {name} don't fit each other: {error}.") from error


def _published_family(repository: Repository) -> Family:
    model_type = repository.json(MANIFEST)["model_type"]
    for family in FAMILIES:
        if model_type in family.MODEL_TYPES:
            return family
    known = ", ".join(f"{family.NAME}'s" for family in FAMILIES)
    raise DragomanError(f"{repository.name} is a model of type {model_type}. Dragoman reads its own, {known}.")


def choose_export_family(architecture: ModelConfig) -> Family:
    """Return the first family that can hold `architecture`, or refuse with the setting that rules out each family."""
    reasons = []
    for family in FAMILIES:
        required = family.required_settings(architecture)
        mismatched_keys = [key for key, value in required.items() if getattr(architecture, key) != value]
        if not mismatched_keys:
            return family
        key = mismatched_keys[0]
        reasons.append(
            f"For {family.NAME}, model.{key} is {getattr(architecture, key)}, and would have to be {required[key]}."
        )
    raise DragomanError(
        f"No class of transformers has this model's shape. {' '.join(reasons)} Try --format ctranslate2."
    )
