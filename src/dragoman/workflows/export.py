"""Write a model for another toolkit, and check it there before it is put in place.

Both toolkits have a length penalty of their own, so their beam searches may differ from ours. The check is therefore of
log-probabilities and greedy search.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import torch

from dragoman.errors import DragomanError, did_you_mean, need_extra
from dragoman.interop.families import choose_export_family
from dragoman.interop.locate import model_folder
from dragoman.plugins import describe_plugins
from dragoman.runtime.files import PathLike, new_folder, user_path, write_atomically
from dragoman.storage.folder import load_model
from dragoman.storage.manifest import read_manifest
from dragoman.workflows.export_card import make_card
from dragoman.workflows.export_checks import PROBES, difference_in_ctranslate2, difference_in_transformers, make_probes
from dragoman.workflows.training.model_card import CARD

FORMATS = {"hf": "transformers", "ctranslate2": "ctranslate2"}  # The package that runs each format.
# An export's log-probability of a sentence may differ from ours by this much for each token.
TOLERANCE = 1e-3
INT8_TOLERANCE = 0.25


@dataclass(frozen=True)
class ExportReport:
    """Where an export was written, and how closely it agrees with our own model."""

    out: str
    format: str
    sentences: int  # How many sentences both toolkits were given.
    difference: float  # The largest difference in their log-probabilities of a sentence, for each token.


def export(model: PathLike, *, format: str, out: PathLike, int8: bool = False) -> ExportReport:
    """Write `model` into the new folder `out`, for transformers ("hf") or for "ctranslate2", which can take `int8`."""
    format = format.lower()
    folder = user_path(out).absolute()
    _check_arguments(format, folder, out, int8)
    source_folder = model_folder(model)
    architecture = read_manifest(source_folder).model
    if architecture.plugins:
        raise DragomanError(
            f"{FORMATS[format]} can't run the plugin {describe_plugins(architecture)}, so this model can't be "
            "exported. Share its folder together with the plugin's file."
        )
    stored = load_model(source_folder, torch.device("cpu"))
    family = None
    if format == "hf":
        # This refuses an unsuitable architecture before any work is done.
        family = choose_export_family(stored.manifest.model)
    need_extra("Checking an export", "export", FORMATS[format])
    probes = make_probes(stored)

    with new_folder(folder.resolve()) as staging_folder:
        if family:
            family.export_model(stored, staging_folder)
            difference = difference_in_transformers(stored, family, staging_folder, probes)
        else:
            from dragoman.interop.to_ctranslate2 import export_ctranslate2

            export_ctranslate2(stored, staging_folder, stored.manifest.max_exported_tokens, int8)
            difference = difference_in_ctranslate2(stored, staging_folder, probes, exact=not int8)
        _check_difference(difference, FORMATS[format], int8)
        write_atomically(staging_folder / CARD, make_card(stored, family))
    return ExportReport(out=str(out), format=format, sentences=PROBES, difference=difference)


def _check_arguments(format: str, folder: Path, out: PathLike, int8: bool) -> None:
    """Refuse what can't be exported. `out` is the folder's name as the user gave it."""
    if format not in FORMATS:
        raise DragomanError(f"There is no format {format!r}. {did_you_mean(format, FORMATS)}")
    if int8 and format != "ctranslate2":
        raise DragomanError("--int8 is for --format ctranslate2. Leave it out.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise DragomanError(f"{out} isn't empty. Give -o a new folder.")


def _check_difference(difference: float, toolkit: str, int8: bool) -> None:
    """Refuse an export whose log-probabilities are too far from ours, or are NaN."""
    tolerance = TOLERANCE
    advice = "Please report this, with its version."
    if int8:
        tolerance = INT8_TOLERANCE
        advice = "Leave out --int8."
    if math.isnan(difference) or difference > tolerance:
        raise DragomanError(
            f"In {toolkit} the export's log-probabilities are off by {difference:.2g} for each token, so "
            f"nothing was written. {advice}"
        )
