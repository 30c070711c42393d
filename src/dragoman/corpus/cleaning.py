"""Choose the pairs to learn from and the pairs to validate on, and count every pair that is left out."""

import hashlib
import logging
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dragoman.config import CorpusConfig
from dragoman.corpus.pairs import Pair, Part, describe_dropped
from dragoman.corpus.shifts import find_shift
from dragoman.corpus.stand_ins import with_stand_ins
from dragoman.errors import DragomanError

log = logging.getLogger(__name__)

RATIO_ALLOWANCE = 5  # Characters added to both lengths, so that `Ok` may become `Einverstanden`.


@dataclass(frozen=True)
class CleanCorpus:
    name: str
    train: list[Pair]
    valid: list[Pair]
    held_out: int  # How many pairs of the training files went to `valid`.
    dropped: Counter[str]
    fingerprint: str  # It changes when the training or validation text does.
    stand_ins: float = 0.0

    @cached_property
    def lessons(self) -> list[Pair]:
        """The training pairs as the model sees them."""
        return with_stand_ins(self.train, self.stand_ins) if self.stand_ins else self.train

    def only(self, train: list[Pair]) -> "CleanCorpus":
        """The corpus with just these training pairs."""
        return replace(self, train=train, fingerprint=fingerprint_of(train, self.valid))


def clean_corpus(parts: Sequence[Part], valid_parts: Sequence[Part] | None, config: CorpusConfig) -> CleanCorpus:
    """Read and clean. Validation is on `valid_parts`, else on the parts named for it, else on held-out pairs."""
    name = ", ".join(part.name for part in parts if part.role == "train")
    if not name:
        raise DragomanError(f"{parts[0].name} is named as a {parts[0].role} set. Add files to train on.")
    for part in parts:
        if part.role != "train":
            log.info(f"Not training on {part.name}: it is a {'validation' if part.role == 'valid' else 'test'} set.")
    skipped: Counter[str] = Counter()
    train, dropped = clean(_read((part for part in parts if part.role == "train"), skipped), config)
    dropped += skipped
    if not train:
        raise nothing_usable(name, dropped)

    valid_parts = valid_parts or [part for part in parts if part.role == "valid"]
    if valid_parts:
        given = _read(valid_parts)
        valid = [pair for pair in given if all(pair)]
        if not valid:
            raise nothing_usable(valid_parts[0].name, Counter(empty=len(given)))
        if len(valid) < len(given):
            log.warning(f"Validation pairs left out for a blank side: {len(given) - len(valid):,}.")
    else:
        train, valid = hold_out(train, config.valid_pairs)
        if not train:
            raise DragomanError(f"{name} has only one source sentence, and validation needs another. Add more pairs.")
        log.info(f"No validation set was given, so {len(valid):,} of the pairs are held out for it.")

    sources = {pair.source for pair in train}
    for kind, pairs in (("validation", valid), ("test", _read(part for part in parts if part.role == "test"))):
        if seen := sum(pair.source in sources for pair in pairs):
            log.warning(f"{seen:,} of {len(pairs):,} {kind} sentences are also in the training data.")
    held_out = 0 if valid_parts else len(valid)
    return CleanCorpus(name, train, valid, held_out, dropped, fingerprint_of(train, valid), config.stand_ins)


def clean(pairs: Iterable[Pair], config: CorpusConfig) -> tuple[list[Pair], Counter[str]]:
    """The pairs worth keeping, and the number dropped for each reason."""
    kept: dict[Pair, None] = {}
    dropped: Counter[str] = Counter()
    for pair in pairs:
        if reason := reason_to_drop(pair, kept, config):
            dropped[reason] += 1
        else:
            kept[pair] = None
    return list(kept), dropped


def reason_to_drop(pair: Pair, kept: Container[Pair], config: CorpusConfig) -> str | None:
    shorter, longer = sorted(map(len, pair))
    if not shorter:
        return "empty"
    if longer + RATIO_ALLOWANCE > config.max_length_ratio * (shorter + RATIO_ALLOWANCE):
        return "length_ratio"
    return "duplicate" if pair in kept else None


def hold_out(pairs: Sequence[Pair], most: int) -> tuple[list[Pair], list[Pair]]:
    """Split off up to a twentieth of the source sentences, each with all its translations, whatever the seed."""
    sources = sorted({pair.source for pair in pairs}, key=sentence_hash)
    held = set(sources[: max(1, min(most, len(sources) // 20))])
    return [pair for pair in pairs if pair.source not in held], [pair for pair in pairs if pair.source in held]


def sentence_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())


def nothing_usable(name: str, dropped: Counter[str]) -> DragomanError:
    if not dropped.total():
        return DragomanError(f"{name} is empty. Give it sentences and their translations.")
    if dropped.keys().isdisjoint(("length_ratio", "too_long")):
        return DragomanError(
            f"{name} has no usable pairs (dropped: {describe_dropped(dropped)}). Give translated text."
        )
    return DragomanError(
        f"{name} has no usable pairs (dropped: {describe_dropped(dropped)}). Check that each line holds one sentence, "
        "or raise corpus.max_tokens or corpus.max_length_ratio."
    )


def _read(parts: Iterable[Part], skipped: Counter[str] | None = None) -> list[Pair]:
    pairs = []
    for part in parts:
        read = [pair.tidied() for pair in part.read(skipped)]
        if shift := find_shift(read):
            log.warning(f"{part.name}: {shift}")
        pairs += read
    return pairs


def fingerprint_of(*groups: Sequence[Pair]) -> str:
    digest = hashlib.sha256()
    for pairs in groups:
        for source, target in pairs:
            digest.update(f"{source}\t{target}\n".encode())
        digest.update(b"\n")
    return digest.hexdigest()[:32]
