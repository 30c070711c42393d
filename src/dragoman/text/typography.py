"""The apostrophe and the quote marks that a language has, and those that some texts prefer."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import regex

from dragoman.text.closing_marks import ALL_FORMS
from dragoman.text.edits import Edit
from dragoman.text.languages import base_language, spell_tag


class Quotes(NamedTuple):
    """A pair of quote marks, each with any space that belongs on its inner side."""

    opening: str
    closing: str


STRAIGHT_QUOTES = Quotes('"', '"')
_ENGLISH_QUOTES = Quotes("“", "”")
_LANGUAGES_BY_QUOTES = {
    Quotes("„", "“"): "bg cs de et is ka lt mk sk sl sr hr",
    Quotes("„", "”"): "hu pl ro",
    Quotes("”", "”"): "fi sv",
    Quotes("«", "»"): "be ca de-CH el eu fa fr-CH hy it kk nb nn no pt-PT ru sq uk",
    Quotes("«\xa0", "\xa0»"): "fr",
    Quotes("「", "」"): "ja yue zh-Hant zh-HK zh-TW",
}
_QUOTES = {language: quotes for quotes, languages in _LANGUAGES_BY_QUOTES.items() for language in languages.split()}

_CLOSING_MARKS = tuple('"”“»」')
_CLOSING_OF = {'"': '"', "“": "”", "„": "“", "「": "」"}
_ANY_QUOTE_MARK = regex.compile(r'(["“”„«»「」])(\s?)')
_APOSTROPHE = regex.compile(r"(?<=\p{L})['’](?=\p{L}|[<{«“])")  # A tag, a variable or a quote may follow an elision.
# A straight mark opens a quotation only at the start of a word, so neither 5" nor name="x" is one.
_QUOTATION = regex.compile(
    r"""
        (?P<opening> «\s? ) [^«»]+? (?P<closing> \s?» )
      | (?P<opening> „ ) [^„“”"]+ (?P<closing> [“”"] )
      | (?P<opening> “ ) [^„“”]+ (?P<closing> ” )
      | (?P<opening> 「 ) [^「」]+ (?P<closing> 」 )
      | (?<![^\s(\[>'’]) (?:
            (?P<opening> » ) (?=\S) [^«»]+ (?P<closing> « )
          | (?P<opening> ” ) (?=\S) [^”]+ (?P<closing> ” )
          | (?P<opening> " ) (?=\S) [^"]+ (?<=\S) (?P<closing> " )
        )
    """,
    regex.VERBOSE,
)


class Typography(NamedTuple):
    """A typography is a choice of marks. Where a field is empty, any mark may stay."""

    apostrophe: str = ""
    quotes: Quotes | None = None

    def edits(self, text: str) -> list[Edit]:
        """Return the edits that give a text these marks. A quotation within another keeps its own."""
        edits = []
        if self.apostrophe:
            edits += [Edit(*match.span(), self.apostrophe) for match in _APOSTROPHE.finditer(text)]
        if self.quotes:
            for match in _QUOTATION.finditer(text):
                edits.append(Edit(*match.span("opening"), self.quotes.opening))
                edits.append(Edit(*match.span("closing"), self.quotes.closing))
        return [edit for edit in edits if text[edit.start : edit.end] != edit.text]


@dataclass
class MarkCounts:
    """These count how often some texts use each apostrophe and each pair of quote marks."""

    apostrophes: Counter[str] = field(default_factory=Counter)
    quotes: Counter[Quotes] = field(default_factory=Counter)

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.apostrophes.update(_APOSTROPHE.findall(text))
            self.quotes.update(Quotes(match["opening"], match["closing"]) for match in _QUOTATION.finditer(text))

    def __add__(self, other: Self) -> "MarkCounts":
        return MarkCounts(self.apostrophes + other.apostrophes, self.quotes + other.quotes)

    def commonest(self) -> Typography:
        return Typography(
            apostrophe=max(self.apostrophes, key=self.apostrophes.__getitem__, default=""),
            quotes=max(self.quotes, key=self.quotes.__getitem__, default=None),
        )


def close_quotation(translation: str, source: str) -> str:
    """Add the quote mark that a translation has lost at its end, if its source ends with a whole quotation."""
    if not source.endswith(_CLOSING_MARKS) or _ANY_QUOTE_MARK.search(_QUOTATION.sub("", source)):
        return translation
    lone_marks = list(_ANY_QUOTE_MARK.finditer(_QUOTATION.sub("", translation)))
    if len(lone_marks) != 1 or translation.rstrip(ALL_FORMS).endswith(_CLOSING_MARKS):
        return translation
    mark, space = lone_marks[0].groups()
    if mark == "«":
        return f"{translation}{space}»"
    return translation + _CLOSING_OF.get(mark, "")


def quotes_of(language: str) -> Quotes:
    """Return the quote marks that a language's books use."""
    return _QUOTES.get(spell_tag(language)) or _QUOTES.get(base_language(language), _ENGLISH_QUOTES)
