"""Show progress as a bar on a terminal, and as a line now and then in a log file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dragoman.cli.output import message_console
from dragoman.notebook.progress import Progress
from dragoman.runtime.rate_limit import RateLimit

LOG_SECONDS = 20
REDRAW_SECONDS = 0.5

ShowProgress = Callable[[float, str], None]
"""It takes the share of the work that is done, and a description."""


@contextmanager
def progress_display() -> Iterator[ShowProgress]:
    """Yield a function that shows progress in the way that suits standard error."""
    # A notebook gives `!dragoman` a terminal that can't erase a line, so a bar would garble the messages.
    is_run_by_notebook = "JPY_PARENT_PID" in os.environ
    if message_console.is_interactive and not is_run_by_notebook:
        with _progress_bar() as show:
            yield show
    else:
        yield _ProgressLog().show


@contextmanager
def training_display() -> Iterator[Callable[[Progress], None]]:
    """Yield a function that shows the progress of a run or a study."""
    with progress_display() as show:
        yield lambda progress: show(progress.share_done, progress.describe())


@contextmanager
def _progress_bar() -> Iterator[ShowProgress]:
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn
    from rich.progress import Progress as Bar

    columns = [BarColumn(bar_width=20), TaskProgressColumn(), TextColumn("{task.description}")]
    # A thread that redrew the bar would keep a translator from dividing its work among forks.
    with Bar(*columns, console=message_console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=1, visible=False)
        limit = RateLimit(REDRAW_SECONDS, is_due=True)

        def show(share_done: float, description: str) -> None:
            bar.update(task, completed=share_done, description=description, visible=True, refresh=limit.is_due())

        yield show


class _ProgressLog:
    """Progress as lines of text, at most one line every `LOG_SECONDS`."""

    def __init__(self) -> None:
        self._limit = RateLimit(LOG_SECONDS, is_due=False)

    def show(self, share_done: float, description: str) -> None:
        if self._limit.is_due():
            message_console.print(f"{share_done:.0%}: {description}")
