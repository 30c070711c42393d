"""Learn from the allocator's errors how large a pass may be."""

import math

from dragoman.data.token_store import Batch
from dragoman.errors import DragomanError
from dragoman.runtime.devices import is_out_of_memory

# Once a pass has run out of memory, any pass with at least this share of its tokens is taken to be too large.
TOO_LARGE_SHARE = 0.8


class PassLimit:
    """A batch of `too_large` tokens or more is run in halves. `row_name` is what messages call a row of a batch."""

    def __init__(self, row_name: str, too_large: float = math.inf) -> None:
        self._row_name = row_name
        self._too_large = too_large

    def allows(self, batch: Batch) -> bool:
        """Tell whether to try a batch in one pass. A single row can't be halved, so it is always tried."""
        return batch.size < self._too_large or len(batch) == 1

    def lower(self, batch: Batch, error: RuntimeError) -> str:
        """Lower the limit below a batch whose pass has failed, and return a warning. Raise if halving can't help."""
        if not is_out_of_memory(error):
            raise error
        if len(batch) == 1:
            raise DragomanError(
                f"Memory ran out for one {self._row_name} of {batch.size} tokens. Free some, or train a smaller model."
            ) from error
        self._too_large = min(self._too_large, math.ceil(TOO_LARGE_SHARE * batch.size))
        return f"Memory ran out for {batch.size:,} tokens. Passes of about that size will be made in halves."
