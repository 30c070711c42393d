"""Sentence pairs, and what the reader of a format takes and returns."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from dragoman.errors import DragomanError
from dragoman.text.identification import label_of, other_language
from dragoman.text.languages import language_code, same_language
from dragoman.text.lines import tidy, tidy_source

log = logging.getLogger(__name__)

Warn = Callable[[str], object]
"""A function that takes a warning, to log it at once or to keep it for the cache."""

Columns = str | Sequence[str | int] | None
"""The source's and the target's columns are names, or numbers from 1, as in `"English,German"` or `(2, 1)`."""

Order = Literal["same", "reversed"]
"""How a file's first and second languages compare with the source and the target that were asked for."""

_MAX_COLUMN_DIGITS = 8  # A longer number is taken for a column's name.


class Pair(NamedTuple):
    source: str
    target: str

    def tidy(self) -> "Pair":
        """Return the source as a model reads it, and the target as a model writes it."""
        return Pair(tidy_source(self.source), tidy(self.target))

    def in_order(self, order: Order) -> "Pair":
        """Return the pair with its sides swapped if the order is reversed."""
        if order == "reversed":
            return Pair(self.target, self.source)
        return self


class UnsurePair(Pair):
    """A pair with a low score from the aligner, so that its sides may not belong together."""


class Entry(NamedTuple):
    """An entry is a pair as a translation memory needs it: to the letter, with its tags and its context."""

    source: str
    target: str
    context: str = ""  # Such as gettext's msgctxt.
    changed_at: str = ""  # The date and time, as digits from the year down.
    # Only the rows of a review file have the next three fields.
    place: str = ""  # The review place: the id by which a review file finds the sentence in its document.
    # Empty if the row is approved. Otherwise, the origin and confidence of its unapproved translation, as a
    # `review.keys.Draft` string.
    draft: str = ""
    shown_checksum: str = ""  # The checksum of the translation that the row first had.
    is_unsure: bool = False  # It has a low score from the aligner, and nobody has confirmed it.
    is_settled: bool = False  # It is from a review file's row that is as the editor left it. See `review.keys`.
    is_confirmed: bool = False  # A person has confirmed it in the editor, where they may have corrected it first.


Reason = Literal["untranslated", "fuzzy", "unreviewed", "obsolete", "other_language", "extra_cells", "above_header"]
Record = Pair | Entry | Reason
"""A record is a row, entry or segment of a file: its pair, or the reason why it gives none."""


@dataclass(frozen=True)
class Sides:
    """The two sides that a reader is to find in a bilingual file, and how it is to read them."""

    source: str
    target: str
    columns: tuple[str | int, ...] = ()  # Names, or indices from 0.
    remedy: str = "Check --from and --to, or give --columns SOURCE,TARGET, as names or as numbers from 1."
    warn: Warn = field(default=log.warning, repr=False)  # The repr is part of a cache key.
    # True if the file is read as a memory. A reader that knows more than a `Pair` then gives an `Entry`.
    verbatim: bool = False
    encoding: str | None = None  # It applies to a file that has no byte-order mark, and declares none.

    @classmethod
    def from_options(
        cls, source: str, target: str, columns: Columns, encoding: str | None = None, verbatim: bool = False
    ) -> Self:
        """Make the sides from a command's options."""
        return cls(source, target, columns=_parse_columns(columns), verbatim=verbatim, encoding=encoding)

    @property
    def languages(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def description(self) -> str:
        """Name the sides as the user did, for a message: by their columns, or else by their languages."""
        names = []
        for column in self.columns or self.languages:
            if isinstance(column, int):
                names.append(str(column + 1))
            else:
                names.append(column)
        return " and ".join(names)

    def order_of(self, first: str | None, second: str | None) -> Order | None:
        """Compare the languages that a file declares with the languages asked for. Return None if they differ.

        An undeclared language fits either side. Equal codes are tried first, as both sides may be of one language.
        """
        for agree in (str.__eq__, same_language):
            if _fits(first, self.source, agree) and _fits(second, self.target, agree):
                return "same"
            if _fits(first, self.target, agree) and _fits(second, self.source, agree):
                return "reversed"
        return None

    def seem_swapped(self, sources: Iterable[str], targets: Iterable[str]) -> bool:
        """Tell whether `sources` are plainly in the target language, and `targets` in the source language."""
        if other_language(sources, self.source) != label_of(self.target):
            return False
        return other_language(targets, self.target) == label_of(self.source)


class Reading(NamedTuple):
    """What the reader of a format returns for one file."""

    layout: str  # How the file is understood, for people.
    records: Iterable[Record]
    names_languages: bool = True  # If False, it is taken on trust that the file has the languages asked for.


class OtherLanguagesError(DragomanError):
    """A file is well formed, but doesn't have the languages asked for."""


def _parse_columns(option: Columns) -> tuple[str | int, ...]:
    """Return the two columns of --columns as names or as indices from 0, or nothing if it wasn't given."""
    if option is None:
        return ()
    items = option.split(",") if isinstance(option, str) else option
    columns = tuple(_parse_column(str(item).strip()) for item in items)
    is_blank_or_zero = "" in columns or -1 in columns
    if len(columns) != 2 or columns[0] == columns[1] or is_blank_or_zero:
        raise DragomanError(f"--columns is {option!r}. Give two different names or numbers from 1, as in 2,1.")
    return columns


def _parse_column(text: str) -> str | int:
    if text.isdecimal() and len(text) <= _MAX_COLUMN_DIGITS:
        return int(text) - 1
    return text


def _fits(declared: str | None, language: str, agree: Callable[[str, str], bool]) -> bool:
    return not declared or agree(language_code(declared), language)
