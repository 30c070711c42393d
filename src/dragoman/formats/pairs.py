"""Define sentence pairs, and what a reader takes and returns."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from dragoman.errors import DragomanError
from dragoman.text.languages import language_code, same_language
from dragoman.text.lines import tidy, tidy_source

log = logging.getLogger(__name__)

Warn = Callable[[str], object]  # Takes a warning: to log it at once, or to keep it for the cache.
Columns = str | Sequence[str | int] | None
"""The source's and the target's columns are names, or numbers from 1, as in `"English,German"` or `(2, 1)`."""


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
Record = Pair | Entry | Reason
"""A record is a row, entry or segment of a file: its pair, or the reason why it gives none."""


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
    units: Iterable[Record]
    names_languages: bool = True  # Otherwise it is taken on trust that it has those that were asked for.


class OtherLanguagesError(DragomanError):
    """A file is well formed, but doesn't have the languages asked for."""
