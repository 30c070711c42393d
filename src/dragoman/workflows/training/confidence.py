"""Give a trained model's folder the calibration of its confidence, for each of its directions."""

from collections.abc import Sequence
from pathlib import Path

import torch

from dragoman.data.pair_file import sample_of
from dragoman.data.prepared import CleanCorpus
from dragoman.evaluation.calibration import calibrate
from dragoman.formats.pairs import Pair
from dragoman.protect.masking import mask
from dragoman.storage.calibration import Calibration, read_calibration, write_calibration
from dragoman.storage.folder import load_model
from dragoman.storage.manifest import Direction, read_manifest
from dragoman.translation.familiarity import SAMPLE_SENTENCES, familiar_hashes
from dragoman.workflows.training.assembly import as_loaded
from dragoman.workflows.training.fitting import by_direction


def uncalibrated(
    corpus: CleanCorpus, made: list[Pair], directions: Sequence[Direction], init: Path | None
) -> list[Calibration]:
    """Return calibrations with just the words that the model will know well. A published model's can't be told."""
    calibrations = []
    for direction, own in by_direction(sample_of(corpus.train, SAMPLE_SENTENCES), directions):
        pairs = [*own, *sample_of(made, SAMPLE_SENTENCES)] if direction == directions[0] else own
        known = read_calibration(init).of(read_manifest(init), direction).familiar if init else frozenset()
        familiar = None if known is None else known | familiar_hashes(mask(pair.source).text for pair in pairs)
        calibrations.append(Calibration(familiar=familiar))
    return calibrations


def calibrated(
    folder: Path, valid: list[Pair], first: Sequence[Calibration], device: torch.device
) -> list[Calibration]:
    model = load_model(folder, device)
    each = zip(by_direction(valid, model.manifest.directions), first, strict=True)
    return [calibrate(as_loaded(model, direction), pairs, own.familiar) for (direction, pairs), own in each]


def write_calibrations(folder: Path, each: Sequence[Calibration]) -> None:
    write_calibration(folder, each[0].model_copy(update={"reverse": each[1] if len(each) > 1 else None}))
