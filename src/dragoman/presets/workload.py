"""What a recipe is fitted to: a corpus before it has a vocabulary, and the speed of a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

SAMPLE_PAIRS = 200_000  # A corpus is judged from at most this many pairs.
BYTES_PER_TOKEN = 4.3  # In UTF-8. It varies little between scripts, as dense scripts take more bytes for a character.

MIN_VOCABULARY = 1000
MAX_VOCABULARY = 32_000
VOCABULARY_MULTIPLE = 500
LARGE_SCRIPT_CHARACTERS = 500  # With more different characters than this, the vocabulary gets extra room for them.


class Speed(NamedTuple):
    """How fast a device trains."""

    flops_per_second: float
    step_seconds: float = 0.0  # The fixed cost of a step, whatever its size.
    workers: int = 1  # The passes that a CPU makes at once.
    is_gpu: bool = False

    def tokens_in(self, seconds: float, token_flops: float, batch_tokens: int) -> float:
        """Return how many tokens are trained on in this time, if each costs `token_flops`."""
        seconds_per_token = token_flops / self.flops_per_second + self.step_seconds / batch_tokens
        return seconds / seconds_per_token


NO_DEVICE = Speed(1e11)
"""This speed is for a recipe that must be the same on all devices. Its budget must not be a time."""


@dataclass(frozen=True)
class Workload:
    """The size of a corpus, and the speed of the device that will train on it."""

    pairs: int
    text_bytes: int  # The size of the longer side.
    characters: int  # The number of different characters, on both sides together.
    speed: Speed = NO_DEVICE

    @classmethod
    def from_sample(cls, sample: Sequence[tuple[str, str]], pairs: int, speed: Speed = NO_DEVICE) -> Self:
        """Estimate the workload from a sample of a corpus that has `pairs` pairs."""
        archive_hash = 0
        target_bytes = 0
        characters: set[str] = set()
        for source, target in sample:
            archive_hash += len(source.encode())
            target_bytes += len(target.encode())
            characters.update(source, target)
        text_bytes = max(archive_hash, target_bytes) * pairs // len(sample)
        return cls(pairs=pairs, text_bytes=text_bytes, characters=len(characters), speed=speed)

    @property
    def tokens(self) -> float:
        """An estimate of the tokens on the longer side, with an end token for each pair."""
        return self.text_bytes / BYTES_PER_TOKEN + self.pairs

    def epochs(self, tokens_seen: float) -> float:
        """Convert tokens to epochs, rounded so that 30 epochs' worth is 30, and not just under."""
        return round(tokens_seen / self.tokens, 6)

    def round_vocabulary_size(self, pieces: float) -> int:
        """Return a round vocabulary size within bounds, with extra room for a large script."""
        size = VOCABULARY_MULTIPLE * round(pieces / VOCABULARY_MULTIPLE)
        size = min(MAX_VOCABULARY, max(MIN_VOCABULARY, size))
        if self.characters > LARGE_SCRIPT_CHARACTERS:
            size += self.characters
        return size
