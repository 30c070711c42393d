"""The preset `auto` is our best recipe, fitted to a corpus, a budget and a device.

`recipe.py` has the settings that are the same for every run, `rules.py` fits the other settings, and `gpu_rules.py`
changes some of those rules for a GPU.
"""

from collections.abc import Sequence

from dragoman.config import Layer
from dragoman.presets.auto.gpu_rules import GpuRules
from dragoman.presets.auto.recipe import PLAIN_TRAINING, RECIPE, base_recipe
from dragoman.presets.auto.rules import DEFAULT_SECONDS, WORKER_TOKENS, Rules, batch_tokens_for
from dragoman.presets.auto.shapes import Shape
from dragoman.presets.workload import Workload

__all__ = [
    "DEFAULT_SECONDS",
    "PLAIN_TRAINING",
    "RECIPE",
    "WORKER_TOKENS",
    "Shape",
    "base_recipe",
    "batch_tokens_for",
    "fit_recipe",
]


def fit_recipe(workload: Workload, layers: Sequence[Layer]) -> Layer:
    """Fit the recipe to a workload.

    `layers` are the user's own settings, and the rules work from any value that is set there.
    """
    if workload.speed.is_gpu:
        return GpuRules(workload, layers).layer()
    return Rules(workload, layers).layer()
