import pytest

from dragoman.config import resolve
from dragoman.presets import preset_layer
from dragoman.training.schedule import Budget, Clock, learning_rate


@pytest.mark.parametrize("step", [1, 100, 4000, 100_000])
def test_base_follows_equation_3(step):
    rate = learning_rate(resolve(preset_layer("base")), Budget(100_000, "steps"), Clock(), Clock(step - 1))
    assert rate == pytest.approx(512**-0.5 * min(step**-0.5, step * 4000**-1.5))


def test_tiny_peaks_at_its_published_rate():
    rate = learning_rate(resolve(preset_layer("tiny")), Budget(8000, "steps"), Clock(), Clock(1999))
    assert rate == pytest.approx(0.005)


@pytest.mark.parametrize(("unit", "each"), [("steps", 1), ("seconds", 3), ("flops", 7)])
@pytest.mark.parametrize("start", [0, 1000], ids=["new", "extended"])
def test_the_linear_schedule_rises_and_falls_within_its_budget(unit, each, start):
    shares = {"training.warmup_share": 0.1, "training.decay_share": 0.5}
    settings = resolve({"training.schedule": "linear", "training.learning_rate": 1}, shares)
    budget = Budget((start + 1000) * each, unit)
    clocks = [Clock(step, 3.0 * step, 7 * step) for step in range(start, start + 1000)]
    rates = [learning_rate(settings, budget, clocks[0], clock) for clock in clocks]
    assert [rates[step] for step in (0, 50, 100, 499, 750, 999)] == pytest.approx([0, 0.5, 1, 1, 0.5, 0], abs=0.01)
    assert min(rates[1:]) > 0
