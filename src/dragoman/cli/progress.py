"""Show progress as a bar on a terminal, and as a line now and then in a log file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar

from dragoman.cli.output import message_console
from dragoman.config import describe_duration
from dragoman.studies.running import StudyProgress
from dragoman.training.trainer import StepProgress

LOG_SECONDS = 20

ShowProgress = Callable[[StepProgress | StudyProgress], None]


@contextmanager
def progress_display() -> Iterator[ShowProgress]:
    """Yield a function that shows the progress of a run or a study, in the way that suits standard error."""
    if message_console.is_interactive:
        with _progress_bar() as show:
            yield show
    else:
        yield _ProgressLog().show


@contextmanager
def _progress_bar() -> Iterator[ShowProgress]:
    columns = [BarColumn(bar_width=20), TaskProgressColumn(), TextColumn("{task.description}")]
    with Bar(*columns, console=message_console, transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("", total=1, visible=False)

        def show(progress: StepProgress | StudyProgress) -> None:
            bar.update(task, completed=progress.share_done, description=_describe(progress), visible=True)

        yield show


class _ProgressLog:
    """Progress as lines of text, at most one line every `LOG_SECONDS`."""

    def __init__(self) -> None:
        self._last_line_time = time.monotonic()

    def show(self, progress: StepProgress | StudyProgress) -> None:
        now = time.monotonic()
        if now - self._last_line_time >= LOG_SECONDS:
            self._last_line_time = now
            message_console.print(f"{progress.share_done:.0%}: {_describe(progress)}")


def _describe(progress: StepProgress | StudyProgress) -> str:
    if isinstance(progress, StudyProgress):
        status = f"{progress.runs_done} of {progress.runs} runs"
    else:
        status = f"step {progress.step:,}, loss {progress.loss:.2f}, {progress.target_tokens_per_second:,.0f} tokens/s"
    time_left = describe_duration(round(progress.seconds_left))
    return f"{status}, {time_left} left"
