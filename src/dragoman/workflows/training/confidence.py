"""Give a trained model's folder the calibration of its confidence, for each of its directions."""

from collections.abc import Sequence
from pathlib import Path

import torch

from dragoman.data.pair_file import sample_of
from dragoman.evaluation.calibration import calibrate
from dragoman.formats.pairs import Pair
from dragoman.protect.masking import mask
from dragoman.storage.calibration import Calibration, read_calibration, write_calibration
from dragoman.storage.folder import load_model
from dragoman.storage.manifest import Direction, read_manifest
from dragoman.translation.familiarity import SAMPLE_SENTENCES, familiar_hashes
from dragoman.workflows.training.assembly import pairs_by_direction, with_backend
from dragoman.workflows.training.plan import Plan


def initial_calibrations(plan: Plan, init: Path | None) -> list[Calibration]:
    """Return a calibration for each direction, with nothing yet but the words that the model will know well."""
    launch = plan.run.launch
    by_direction = pairs_by_direction(sample_of(plan.corpus.original.train, SAMPLE_SENTENCES), launch.directions)
    by_direction[launch.direction] += sample_of(plan.made_pairs.pairs, SAMPLE_SENTENCES)
    return [Calibration(familiar=_familiar_words(pairs, direction, init)) for direction, pairs in by_direction.items()]


def _familiar_words(pairs: list[Pair], direction: Direction, init: Path | None) -> frozenset[int] | None:
    """Return the hashes of the familiar words, or None if the training text of `init` is unknown."""
    inherited: frozenset[int] | None = frozenset()
    if init:
        inherited = read_calibration(init).for_direction(read_manifest(init), direction).familiar
    if inherited is None:
        return None
    return inherited | familiar_hashes(mask(pair.source).text for pair in pairs)


def calibrate_directions(
    folder: Path, valid: list[Pair], initial: Sequence[Calibration], device: torch.device
) -> list[Calibration]:
    """Complete each direction's `initial` calibration, by translating the validation set with the folder's model."""
    model = load_model(folder, device)
    by_direction = pairs_by_direction(valid, model.manifest.directions)
    return [
        calibrate(with_backend(model, direction), by_direction[direction], calibration.familiar)
        for direction, calibration in zip(model.manifest.directions, initial, strict=True)
    ]


def write_calibrations(folder: Path, calibrations: Sequence[Calibration]) -> None:
    """Write the calibrations of one or two directions. The second is stored inside the first."""
    reverse = calibrations[1] if len(calibrations) > 1 else None
    write_calibration(folder, calibrations[0].model_copy(update={"reverse": reverse}))
