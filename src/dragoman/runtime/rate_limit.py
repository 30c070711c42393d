"""Keep something that is asked for often, such as redrawing a bar, to a given pace."""

import time


class RateLimit:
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
