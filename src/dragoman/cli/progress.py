"""Show progress as a bar on a terminal, and as a line now and then in a log file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dragoman.cli.output import message_console
from dragoman.config import describe_duration

if TYPE_CHECKING:
    from dragoman.studies.running import StudyProgress
    from dragoman.training.trainer import StepProgress

LOG_SECONDS = 20
REDRAW_SECONDS = 0.5

ShowProgress = Callable[[float, str], None]
"""It takes the share of the work that is done, and a description."""


@contextmanager
def progress_display() -> Iterator[ShowProgress]:
    """Yield a function that shows progress in the way that suits standard error."""
    if message_console.is_interactive:
        with _progress_bar() as show:
            yield show
    else:
        yield _ProgressLog().show


@contextmanager
def training_display() -> Iterator[Callable[["StepProgress | StudyProgress"], None]]:
    """Yield a function that shows the progress of a run or a study."""
    with progress_display() as show:
        yield lambda progress: show(progress.share_done, _describe(progress))


@contextmanager
def _progress_bar() -> Iterator[ShowProgress]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = [BarColumn(bar_width=20), TaskProgressColumn(), TextColumn("{task.description}")]
    # A thread that redrew the bar would keep a translator from dividing its work among forks.
    with Progress(*columns, console=message_console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=1, visible=False)
        limit = _RateLimit(REDRAW_SECONDS, is_due=True)

        def show(share_done: float, description: str) -> None:
            bar.update(task, completed=share_done, description=description, visible=True, refresh=limit.is_due())

        yield show


class _RateLimit:
    def __init__(self, seconds: float, is_due: bool) -> None:
        self._seconds = seconds
        self._next_time = time.monotonic()
        if not is_due:
            self._next_time += seconds

    def is_due(self) -> bool:
        """Tell whether enough time has passed since this last said so."""
        if time.monotonic() < self._next_time:
            return False
        self._next_time = time.monotonic() + self._seconds
        return True


class _ProgressLog:
    """Progress as lines of text, at most one line every `LOG_SECONDS`."""

    def __init__(self) -> None:
        self._limit = _RateLimit(LOG_SECONDS, is_due=False)

    def show(self, share_done: float, description: str) -> None:
        if self._limit.is_due():
            message_console.print(f"{share_done:.0%}: {description}")


def _describe(progress: "StepProgress | StudyProgress") -> str:
    from dragoman.studies.running import StudyProgress

    if isinstance(progress, StudyProgress):
        status = f"{progress.runs_done} of {progress.runs} runs"
    else:
        status = f"step {progress.step:,}, loss {progress.loss:.2f}, {progress.target_tokens_per_second:,.0f} tokens/s"
    time_left = describe_duration(round(progress.seconds_left))
    return f"{status}, {time_left} left"
