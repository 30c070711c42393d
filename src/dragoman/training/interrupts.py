"""Let a run choose the moment at which Ctrl-C takes effect."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """In the block, a first SIGINT or SIGTERM only sets the event. A second has its usual effect at once."""
    requested = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def defer(*_: object) -> None:
        requested.set()
        restore()

    for number in numbers:
        signal.signal(number, defer)
    try:
        yield requested
    finally:
        restore()
