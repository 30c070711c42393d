"""Let a run choose the moment at which Ctrl-C takes effect. The caller's signal handlers are always put back."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """Make SIGINT and SIGTERM only set an event inside the block.

    After either signal, a further SIGINT has its usual effect at once. A further SIGTERM doesn't, as SIGTERM often
    arrives twice: from a scheduler to every process, and then passed on by torchrun.
    """
    requested = threading.Event()
    previous_handler = signal.getsignal(signal.SIGINT)

    def defer(*_: object) -> None:
        requested.set()
        if previous_handler is not None:
            signal.signal(signal.SIGINT, previous_handler)

    with temporary_handler(signal.SIGINT, defer), temporary_handler(signal.SIGTERM, defer):
        yield requested


@contextmanager
def temporary_handler(number: int, handler: Any) -> Iterator[None]:
    """Give a signal this handler inside the block."""
    # Only the main thread may set a handler, and a handler that was installed from C couldn't be put back.
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(number) is None:
        yield
        return
    previous_handler = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous_handler)
