"""The parts of a corpus, which are read on demand."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from stat import S_ISREG
from typing import Literal, cast

from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Reading, Warn

log = logging.getLogger(__name__)

Split = Literal["train", "valid", "test"]
SETTLED_SECONDS = 2


@dataclass
class Contents:
    layout: str = ""
    pairs: list[Pair] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # The units that gave no pair, by reason.
    names_languages: bool = True


@dataclass(frozen=True)
class Part:
    """A part is one file of a corpus, or one pair of aligned files, with its role. It is read on demand."""

    name: str
    role: Split
    open: Callable[[Warn], Reading] = field(compare=False)
    optional: bool = False  # It was found in a folder, which may well hold other languages too.
    stamp: Callable[[], str | None] = field(default=lambda: None, compare=False)
    """The stamp changes whenever the pairs do. It is None if that can't be told without reading them."""
    corpus: int = 0  # Which of a command's corpora it belongs to.
    logs_layout: bool = False  # Whether people should be told how it was understood.
    paths: tuple[Path, ...] = ()  # Its files, unless it is a data set's.
    open_literally: Callable[[Warn], Reading] | None = field(default=None, compare=False)

    def literal(self) -> "Part":
        """Return the part as release 890f2ff read it."""
        return replace(self, open=self.open_literally, stamp=lambda: None) if self.open_literally else self

    def contents(self) -> Contents:
        """Read the whole part. Only the reader's own warnings are logged."""
        found = Contents()
        found.pairs += replace(self, logs_layout=False).stream(found, log.warning)
        return found

    def read(self, warn: Warn = log.warning) -> list[Pair]:
        """Return the pairs, and warn of the units that gave none."""
        return list(self._counted(Contents(), warn))

    def entries(self, found: Contents, warn: Warn) -> Iterator[Entry]:
        """Yield the entries of a part that was located as a memory, and warn of the units that gave none."""
        units = cast(Iterator[Pair | Entry], self._counted(found, warn))
        return (unit if isinstance(unit, Entry) else Entry(unit.source.strip(), unit.target.strip()) for unit in units)

    def _counted(self, found: Contents, warn: Warn) -> Iterator[Pair]:
        yield from self.stream(found, warn)
        if found.skipped:
            warn(f"Left out of {self.name}: {describe_dropped(found.skipped)}.")

    def stream(self, found: Contents, warn: Warn) -> Iterator[Pair]:
        """Yield the pairs without keeping them. The layout and the count of skipped units go into `found`."""
        try:
            found.layout, units, found.names_languages = self.open(warn)
            is_unlogged = self.logs_layout
            for unit in units:
                if isinstance(unit, str):
                    found.skipped[unit] += 1
                    continue
                if is_unlogged:
                    is_unlogged = False
                    log.info(f"Read {self.name} as {found.layout}.")
                yield cast(Pair, unit)  # Only `entries` is given an Entry.
        except OtherLanguagesError as error:  # No reader raises it once it has found a pair.
            if not self.optional:
                raise
            warn(f"Not read: {error}")
            found.layout, found.skipped = "nothing, as it lacks the two languages", Counter()


def describe_dropped(dropped: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in dropped.most_common())


def stamp_of(paths: Iterable[Path], reading: object = None) -> str | None:
    """Stamp files by size and time. A pipe gets None, as does a file so new that it could change within a tick."""
    try:
        found = [(str(path.resolve()), path.stat()) for path in paths]
    except OSError:
        return None
    if any(not S_ISREG(status.st_mode) or abs(time.time() - status.st_mtime) < SETTLED_SECONDS for _, status in found):
        return None
    return repr([reading, *((name, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in found)])
