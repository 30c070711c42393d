"""The parts of a corpus, which are read on demand."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from stat import S_ISREG
from typing import Literal, cast

from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Reading, UnsurePair, Warn

log = logging.getLogger(__name__)

Split = Literal["train", "valid", "test"]

SETTLED_SECONDS = 2  # A file that is newer could change again within one tick of the file system's clock.


@dataclass
class Contents:
    """What reading a part has found."""

    layout: str = ""  # How the part is understood, for people.
    pairs: list[Pair] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # The records that gave no pair, by reason.
    names_languages: bool = True


def _no_stamp() -> None:
    return None


@dataclass(frozen=True)
class Part:
    """A part is one file of a corpus, or one pair of aligned files, with its split. It is read on demand."""

    name: str
    split: Split
    open: Callable[[Warn], Reading] = field(compare=False)
    optional: bool = False  # It was found in a folder, which may well hold other languages too.
    stamp: Callable[[], str | None] = field(default=_no_stamp, compare=False)
    """The stamp changes whenever the pairs do. It is None if that can't be told without reading them."""
    corpus: int = 0  # Which of a command's corpora it belongs to.
    logs_layout: bool = False  # Whether people should be told how it was understood.
    paths: tuple[Path, ...] = ()  # Its files, unless it is a data set's.
    open_legacy: Callable[[Warn], Reading] | None = field(default=None, compare=False)
    """It opens the part as release 890f2ff did, if that may differ. See `formats.legacy_tables`."""

    def as_legacy(self) -> "Part":
        """Return the part as release 890f2ff read it."""
        if self.open_legacy is None:
            return self
        return replace(self, open=self.open_legacy, stamp=_no_stamp)

    def contents(self) -> Contents:
        """Read the whole part. Only the reader's own warnings are logged."""
        contents = Contents()
        quiet_part = replace(self, logs_layout=False)
        contents.pairs.extend(quiet_part.stream(contents, log.warning))
        return contents

    def read(self, warn: Warn = log.warning) -> list[Pair]:
        """Return the pairs, and warn of the records that gave none."""
        contents = Contents()
        pairs = list(self.stream(contents, warn))
        self._warn_of_skipped(contents, warn)
        return pairs

    def stream(self, contents: Contents, warn: Warn) -> Iterator[Pair]:
        """Yield the pairs without keeping them. The layout and the count of skipped records go into `contents`."""
        # Only a part that was located as a translation memory (with `verbatim`) gives an `Entry`.
        return cast(Iterator[Pair], self._usable_records(contents, warn))

    def entries(self, contents: Contents, warn: Warn) -> Iterator[Entry]:
        """Yield the entries of a part that was located as a memory, and warn of the records that gave none."""
        for record in self._usable_records(contents, warn):
            if isinstance(record, Entry):
                yield record
            else:
                yield Entry(record.source.strip(), record.target.strip(), is_unsure=isinstance(record, UnsurePair))
        self._warn_of_skipped(contents, warn)

    def _usable_records(self, contents: Contents, warn: Warn) -> Iterator[Pair | Entry]:
        try:
            reading = self.open(warn)
            contents.layout = reading.layout
            contents.names_languages = reading.names_languages
            must_log_layout = self.logs_layout  # That waits for the first pair, as the file may yet be refused.
            for record in reading.records:
                if isinstance(record, str):  # A string is the reason why a record gave no pair.
                    contents.skipped[record] += 1
                    continue
                if must_log_layout:
                    must_log_layout = False
                    log.info(f"Read {self.name} as {contents.layout}.")
                yield record
        except OtherLanguagesError as error:  # No reader raises it once it has found a pair.
            if not self.optional:
                raise
            warn(f"Not read: {error}")
            contents.layout = "nothing, as it lacks the two languages"
            contents.skipped = Counter()

    def _warn_of_skipped(self, contents: Contents, warn: Warn) -> None:
        if contents.skipped:
            warn(f"Left out of {self.name}: {describe_dropped(contents.skipped)}.")


def describe_dropped(dropped: Counter[str]) -> str:
    """Write counts by reason for a message, as in `5 extra cells, 2 fuzzy`."""
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in dropped.most_common())


def stamp_of(paths: Iterable[Path], reading: object = None) -> str | None:
    """Stamp files by their sizes and times, and by the repr of `reading`, which says how they are read.

    Return None if any file is missing, is a pipe, or is too new for its time to be trusted.
    """
    stamps = []
    for path in paths:
        try:
            name = str(path.resolve())
            status = path.stat()
        except OSError:
            return None
        is_settled = abs(time.time() - status.st_mtime) >= SETTLED_SECONDS
        if not S_ISREG(status.st_mode) or not is_settled:
            return None
        stamps.append((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return repr([reading, *stamps])
