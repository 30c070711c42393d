"""Give an architecture its learning rate, and then its shape, by the validation perplexity of shorter runs."""

from collections.abc import Mapping

from dragoman.config import Layer, ModelConfig, Settings
from dragoman.studies.records import Plan
from dragoman.studies.trials import Trial, TrialResult
from dragoman.training.schedule import peak_rate

RATE_SHARE, SHAPE_SHARE = 0.25, 0.5  # Of a run's FLOPs, for each try. A short run favours a small shape.
MAX_DOUBLINGS = 4
SHAPES = {"base": (1, 1), "narrower": (2 / 3, 1), "wider": (4 / 3, 1), "deeper": (1, 2)}  # Factors of width and depth.


def search(start: Trial, plan: Plan, done: Mapping[str, TrialResult]) -> tuple[list[Trial], Settings]:
    """Return the trials that tune `start`, as far as they can be foreseen, and the best settings so far."""
    rates, best = _rates(start, plan, done)
    if plan.version == 1:  # It ends as it began, with one shape.
        return rates, best
    budget = {"training.flops": SHAPE_SHARE * plan.flops}
    shapes = [_tuning(start, name, best.changed(budget, _scaled(best.model, *SHAPES[name]))) for name in SHAPES]
    if all(trial.name in done for trial in shapes):
        best = min(shapes, key=lambda trial: done[trial.name].valid_perplexity).settings
    return rates + shapes, best


def is_for_rate(trial: Trial) -> bool:
    return trial.tuning and trial.name.startswith(f"{trial.row}-rate")


def stage(trial: Trial) -> int:
    """Return 0 for a try at a rate, 1 for one at a shape, and 2 for a full run. Each needs those before it."""
    return 0 if is_for_rate(trial) else 1 if trial.tuning else 2


def _rates(start: Trial, plan: Plan, done: Mapping[str, TrialResult]) -> tuple[list[Trial], Settings]:
    """Try half, once and twice the first rate, and go further while the best is at an end."""

    def trial(doublings: int) -> Trial:
        rate = peak_rate(start.settings) * 2**doublings
        changes = {"training.flops": RATE_SHARE * plan.flops, "training.learning_rate": rate}
        return _tuning(start, f"rate{rate:.3g}", start.settings.changed(changes))

    tried = {doublings: trial(doublings) for doublings in (-1, 0, 1)}
    while all(each.name in done for each in tried.values()):
        best = min(tried, key=lambda doublings: (done[tried[doublings].name].valid_perplexity, doublings))
        further = [each for each in (best - 1, best + 1) if each not in tried and abs(each) <= MAX_DOUBLINGS]
        if not further:
            return list(tried.values()), tried[best].settings
        tried[further[0]] = trial(further[0])
    return list(tried.values()), tried[0].settings


def _tuning(start: Trial, name: str, settings: Settings) -> Trial:
    return start.model_copy(update={"name": f"{start.row}-{name}", "settings": settings, "tuning": True})


def _scaled(shape: ModelConfig, width: float, depth: int) -> Layer:
    if width != 1:  # Fast kernels want a head's size to be a multiple of 8.
        unit = 8 if shape.d_k >= 24 else 1
        width = unit * max(1, round(width * shape.d_k / unit)) / shape.d_k
    widths = {name: getattr(shape, name) for name in ("d_model", "d_ff", "d_k", "d_v")}
    layer = {f"model.{name}": max(1, round(size * width)) for name, size in widths.items()}
    return layer | {f"model.{name}": getattr(shape, name) * depth for name in ("encoder_layers", "decoder_layers")}
