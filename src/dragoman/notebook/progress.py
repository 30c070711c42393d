"""Show progress in a notebook as one bar, which is redrawn in place and goes when the work ends."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

from dragoman.notebook.rendering import render_output
from dragoman.runtime.rate_limit import RateLimit

REDRAW_SECONDS = 0.5


class Progress(Protocol):
    @property
    def share_done(self) -> float: ...
    def describe(self) -> str: ...


AnyProgress = TypeVar("AnyProgress", bound=Progress)


@contextmanager
def progress_or_bar(callback: Callable[[AnyProgress], None] | None) -> Iterator[Callable[[AnyProgress], None]]:
    """Yield the caller's function if there is one. Otherwise yield one that draws a bar, if this is a notebook."""
    if callback is not None:
        yield callback
    elif in_notebook():
        with _bar() as show:
            yield show
    else:
        yield lambda _: None


def in_notebook() -> bool:
    """Tell whether this program is a Jupyter kernel. IPython in a terminal isn't one."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _bar() -> Iterator[Callable[[Progress], None]]:
    from IPython.display import DisplayHandle

    handle = DisplayHandle()
    limit = RateLimit(REDRAW_SECONDS, is_due=True)

    def show(progress: Progress) -> None:
        if progress.share_done >= 1:
            handle.update(_drawn(None, "Finishing"), raw=True)
        elif limit.is_due():
            handle.update(_drawn(progress.share_done, progress.describe()), raw=True)

    handle.display(_drawn(None, "Preparing"), raw=True)
    try:
        yield show
    finally:
        handle.update({"text/html": "", "text/plain": ""}, raw=True)


def _drawn(share_done: float | None, description: str) -> dict[str, str]:
    """Return the bar by media type. With no share, it only shows that work is going on."""
    html = render_output("progress.html", share_done=share_done, description=description)
    return {"text/html": html, "text/plain": description}
