"""A user's own study: a baseline, and their rows against it, for equal steps."""

from collections.abc import Mapping, Sequence

from dragoman.config import Layer
from dragoman.errors import DragomanError
from dragoman.plugins import settings_that_take
from dragoman.presets.workload import Workload
from dragoman.studies.reports import TTestComparison
from dragoman.studies.rows import BASE, StudyRow
from dragoman.studies.variations import Variations


class Own(Variations):
    """This is `variations` without the paper's rows. Its baseline is `small_base`, on the whole corpus.

    It may have a single row, whose few seeds say little about the noise, so its verdicts come from a t-test.
    """

    name = "own"
    title = "Your changes to the Transformer"
    question = "Each row changes the base, and trains for the same steps. Is the difference more than noise?"
    comparison_class = TTestComparison
    cost_columns = ("Parameters", "FLOPs", "Time")
    default_seed_count = 3

    def __init__(
        self, asked_rows: Sequence[str], seed_count: int, base_seed_count: int, user_rows: Mapping[str, StudyRow]
    ) -> None:
        if not asked_rows and not user_rows:
            raise DragomanError(
                "A study of your own needs a row. Give --rows the name of a layer, such as rotary or a plugin's, or "
                "give --add-rows any settings."
            )
        super().__init__(asked_rows, seed_count, base_seed_count, {**user_rows, **_layer_rows(asked_rows, user_rows)})

    @classmethod
    def given_rows(cls) -> dict[str, StudyRow]:
        return {BASE: StudyRow()}

    def pair_count(self, workload: Workload, tokens: float) -> int:
        return workload.pairs

    def recipe(self, tokens: float, user_layer: Layer) -> Layer:
        return {}


def _layer_rows(asked_rows: Sequence[str], user_rows: Mapping[str, StudyRow]) -> dict[str, StudyRow]:
    """Return a row for each asked name that is no row's but a layer's. It puts that layer in the base."""
    taken = {name.lower() for name in (BASE, *user_rows)}
    rows = {}
    for name in map(str.lower, asked_rows):
        changes = {f"model.{setting}": name for setting in settings_that_take(name)}
        if changes and name not in taken:
            rows[name] = StudyRow(changes=changes)
        elif not user_rows and name != BASE:
            raise DragomanError(
                f"No layer is registered as {name!r}. Give its file with --plugin, or in Python define or import its "
                "class first."
            )
    return rows
