"""What a recipe is fitted to: a corpus before it has a vocabulary, and the speed of a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

SAMPLE_PAIRS = 200_000  # The most from which a corpus is judged.
BYTES_PER_TOKEN = 4.3  # Of UTF-8. It varies little between scripts, as dense ones take more bytes for a character.


class Speed(NamedTuple):
    flops_per_second: float
    step_seconds: float = 0.0  # What a step takes besides, whatever its size.
    workers: int = 1  # The passes that a CPU makes at once.
    is_gpu: bool = False

    def tokens_in(self, seconds: float, token_flops: float, batch_tokens: int) -> float:
        return seconds / (token_flops / self.flops_per_second + self.step_seconds / batch_tokens)


NO_DEVICE = Speed(1e11)
"""For a recipe that must be the same on all devices. Its budget must not be a time."""


@dataclass(frozen=True)
class Workload:
    pairs: int
    text_bytes: int  # Of the longer side.
    characters: int  # Different ones, on both sides.
    speed: Speed = NO_DEVICE

    @classmethod
    def of(cls, sample: Sequence[tuple[str, str]], pairs: int, speed: Speed = NO_DEVICE) -> Self:
        """Estimate the workload from a sample of a corpus that has `pairs` pairs."""
        text_bytes = max(sum(len(pair[side].encode()) for pair in sample) for side in (0, 1))
        characters = len(set().union(*map("".join, sample)))
        return cls(pairs, text_bytes * pairs // len(sample), characters, speed)

    @property
    def tokens(self) -> float:
        return self.text_bytes / BYTES_PER_TOKEN + self.pairs

    def epochs(self, tokens_seen: float) -> float:
        """Convert tokens to epochs, rounded so that 30 epochs' worth is 30, and not just under."""
        return round(tokens_seen / self.tokens, 6)

    def vocabulary_of(self, pieces: float) -> int:
        """Return a round vocabulary size within bounds, with extra room for a large script."""
        return min(32_000, max(1000, 500 * round(pieces / 500))) + (self.characters if self.characters > 500 else 0)
