"""Define sentence pairs, the parts of a corpus that hold them, and what a reader takes and returns."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from stat import S_ISREG
from typing import Literal, NamedTuple, Self, cast

from dragoman.errors import DragomanError
from dragoman.text.languages import language_code, same_language
from dragoman.text.lines import tidy, tidy_source

log = logging.getLogger(__name__)

Role = Literal["train", "valid", "test"]
Warn = Callable[[str], object]  # Takes a warning: to log it at once, or to keep it for the cache.
Columns = str | Sequence[str | int] | None
"""The source's and the target's columns are names, or numbers from 1, as in `"English,German"` or `(2, 1)`."""
SETTLED_SECONDS = 2


class Pair(NamedTuple):
    source: str
    target: str

    def tidied(self) -> "Pair":
        return Pair(tidy_source(self.source), tidy(self.target))


class Entry(NamedTuple):
    """An entry is a pair as a translation memory needs it: to the letter, with its tags and its context."""

    source: str
    target: str
    context: str = ""  # Such as gettext's msgctxt.
    changed: str = ""  # The date and time, as digits from the year down.
    place: str = ""  # For a row of a review file: where its sentence stands in its document.
    draft: str = ""  # For such a row that nobody approved: how it was translated, as `review.Draft` writes it.
    shown: str = ""  # For any such row: the checksum of the translation that it first had.


Reason = Literal["untranslated", "fuzzy", "unreviewed", "obsolete", "other_language", "extra_cells", "above_header"]
Unit = Pair | Entry | Reason
"""A unit is a row, entry or segment of a file: its pair, or the reason why it gives none."""


@dataclass(frozen=True)
class Sides:
    """The two sides that a reader is to find in a bilingual file."""

    source: str
    target: str
    columns: tuple[str | int, ...] = ()  # Names, or places from 0.
    remedy: str = "Check --from and --to, or give --columns SOURCE,TARGET, as names or as numbers from 1."
    warn: Warn = field(default=log.warning, repr=False)  # The repr is part of a cache key.
    verbatim: bool = False  # The file is read as a memory, so a reader that knows more than a `Pair` gives an `Entry`.
    encoding: str | None = None  # Of a file that has no byte-order mark, and declares none.
    literal: bool = False  # A table is read as by release 890f2ff, so that a run that it began can be resumed.

    @classmethod
    def of(
        cls, source: str, target: str, columns: Columns, encoding: str | None = None, verbatim: bool = False
    ) -> Self:
        if columns is None:
            return cls(source, target, verbatim=verbatim, encoding=encoding)
        names = [str(name).strip() for name in (columns.split(",") if isinstance(columns, str) else columns)]
        wanted = tuple(int(name) - 1 if name.isdecimal() and len(name) < 9 else name for name in names)
        if len(wanted) != 2 or wanted[0] == wanted[1] or {"", -1}.intersection(wanted):
            raise DragomanError(f"--columns is {columns!r}. Give two different names or numbers from 1, as in 2,1.")
        return cls(source, target, wanted, verbatim=verbatim, encoding=encoding)

    @property
    def languages(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def described(self) -> str:
        return " and ".join(str(each + 1 if isinstance(each, int) else each) for each in self.columns or self.languages)

    def order_of(self, first: str | None, second: str | None) -> int:
        """Return 1 if a file's declared languages are ours or unknown, -1 if they are reversed, and 0 otherwise."""
        for same in (str.__eq__, same_language):
            for order in (1, -1):
                pairs = zip((first, second), self.languages[::order], strict=True)
                if all(not code or same(language_code(code), own) for code, own in pairs):
                    return order
        return 0


class Reading(NamedTuple):
    """What the reader of a format returns for one file."""

    layout: str  # How the file is understood, for people.
    units: Iterable[Unit]
    names_languages: bool = True  # Otherwise it is taken on trust that it has those that were asked for.


@dataclass
class Contents:
    layout: str = ""
    pairs: list[Pair] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # The units that gave no pair, by reason.
    names_languages: bool = True


class OtherLanguagesError(DragomanError):
    """A file is well formed, but doesn't have the languages asked for."""


@dataclass(frozen=True)
class Part:
    """A part is one file of a corpus, or one pair of aligned files, with its role. It is read on demand."""

    name: str
    role: Role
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
