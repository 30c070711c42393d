"""Choose an architecture's learning rate and then its shape, by the validation perplexity of shorter runs.

Here, as in the study's report, a "shape" is a model's width and depth.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from dragoman.config import Layer, ModelConfig, Settings
from dragoman.studies.records import StudyPlan
from dragoman.studies.trials import Trial, TrialResult
from dragoman.training.schedule import peak_rate

# The share of a full run's FLOPs that each try gets. Trying a shape needs more than trying a rate, as a short run
# favours a small model.
RATE_SHARE = 0.25
SHAPE_SHARE = 0.5
MAX_DOUBLINGS = 4
HEAD_MULTIPLE = 8  # Fast kernels want a head's size to be a multiple of this.
MIN_ROUNDED_HEAD = 24  # A smaller head isn't rounded to that multiple, which would change it too much.


class Scale(NamedTuple):
    """The factors by which a shape differs from the base."""

    width: float
    depth: int


SHAPES = {
    "base": Scale(width=1, depth=1),
    "narrower": Scale(width=2 / 3, depth=1),
    "wider": Scale(width=4 / 3, depth=1),
    "deeper": Scale(width=1, depth=2),
}


class Stage(IntEnum):
    """What a trial is for. Each stage of a row needs the results of the earlier stages."""

    RATE = 0
    SHAPE = 1
    FULL_RUN = 2


def stage_of(trial: Trial) -> Stage:
    if not trial.tuning:
        return Stage.FULL_RUN
    if trial.name.startswith(f"{trial.row}-rate"):
        return Stage.RATE
    return Stage.SHAPE


def search_settings(start: Trial, plan: StudyPlan, results: Mapping[str, TrialResult]) -> tuple[list[Trial], Settings]:
    """Return the trials that tune `start`, as far as they can be foreseen, and the best settings so far."""
    rate_trials, best = _search_rates(start, plan, results)
    if plan.version == 1:  # Such a study ends as it began, with one shape.
        return rate_trials, best
    budget = {"training.flops": SHAPE_SHARE * plan.flops}
    shape_trials = [
        _tuning_trial(start, name, best.with_layers(budget, _scale_shape(best.model, scale)))
        for name, scale in SHAPES.items()
    ]
    if all(trial.name in results for trial in shape_trials):
        best = min(shape_trials, key=lambda trial: results[trial.name].valid_perplexity).settings
    return rate_trials + shape_trials, best


def _search_rates(start: Trial, plan: StudyPlan, results: Mapping[str, TrialResult]) -> tuple[list[Trial], Settings]:
    """Try half, once and twice the first rate, and go on while the best rate is the lowest or highest so far."""
    trials = {doublings: _rate_trial(start, plan, doublings) for doublings in (-1, 0, 1)}
    while all(trial.name in results for trial in trials.values()):
        perplexities = {doublings: results[trial.name].valid_perplexity for doublings, trial in trials.items()}
        best = min(sorted(perplexities), key=perplexities.__getitem__)  # Of equals, the lowest rate wins.
        if best - 1 not in trials and best > -MAX_DOUBLINGS:
            trials[best - 1] = _rate_trial(start, plan, best - 1)
        elif best + 1 not in trials and best < MAX_DOUBLINGS:
            trials[best + 1] = _rate_trial(start, plan, best + 1)
        else:
            return list(trials.values()), trials[best].settings
    return list(trials.values()), trials[0].settings


def _rate_trial(start: Trial, plan: StudyPlan, doublings: int) -> Trial:
    rate = peak_rate(start.settings) * 2**doublings
    changes = {"training.flops": RATE_SHARE * plan.flops, "training.learning_rate": rate}
    return _tuning_trial(start, f"rate{rate:.3g}", start.settings.with_layers(changes))


def _tuning_trial(start: Trial, name: str, settings: Settings) -> Trial:
    return start.model_copy(update={"name": f"{start.row}-{name}", "settings": settings, "tuning": True})


def _scale_shape(config: ModelConfig, scale: Scale) -> Layer:
    width = scale.width
    if width != 1:
        unit = HEAD_MULTIPLE if config.d_k >= MIN_ROUNDED_HEAD else 1
        head_size = unit * max(1, round(width * config.d_k / unit))
        width = head_size / config.d_k
    layer = {}
    for name in ("d_model", "d_ff", "d_k", "d_v"):
        layer[f"model.{name}"] = max(1, round(getattr(config, name) * width))
    layer["model.encoder_layers"] = config.encoder_layers * scale.depth
    layer["model.decoder_layers"] = config.decoder_layers * scale.depth
    return layer
