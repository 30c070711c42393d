"""ICU messages. One with plurals or choices is rewritten so that each branch is a whole sentence to translate.

"You have {n, plural, one {a book} other {# books}}." has the branches "You have a book." and "You have {#} books."
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dragoman.protect.spans.variables import has_branches
from dragoman.text.plurals import nearest_forms

MAX_BRANCHES, MAX_CHARACTERS = 200, 20_000
COUNT = "{#}"  # A plural's #, as a variable that is protected like any other.

_HEAD = re.compile(r"\{\s*([^\s{},]+)\s*,\s*(plural|select|selectordinal)\s*,\s*(offset:\s*\d+)?")
_SELECTOR = re.compile(r"\s*([^\s{}]+)\s*\{")
_ARGUMENT = re.compile(r"\{\{[^{}]*\}\}|\{[^{}]*\}")
_QUOTED = {False: re.compile(r"'([{}](?:[^']|'')*+)'?"), True: re.compile(r"'([{}#](?:[^']|'')*+)'?")}
_KEPT = re.compile(r"\{#(\d*)\}")


class _Choice(NamedTuple):
    name: str
    kind: str
    offset: str
    branches: dict[str, list["_Part"]]


_Part = str | _Choice


class _UnusableError(ValueError):
    """A message is malformed or too large, or can't be rewritten without changing its sense."""


class IcuMessage:
    """A message that has been taken apart into the `texts` of its branches, with the target's plural categories."""

    def __init__(self, text: str, language: str) -> None:
        self._text, self._at, self._language = text, 0, language
        self._kept: list[str] = []  # What was quoted in the source.
        self.texts: list[str] = []
        self.has_plurals = False
        self._write = self._expanded(self._parts(in_plural=False, depth=0), in_plural=False)

    def assembled(self, translations: Sequence[str]) -> str:
        return self._write(translations)

    def _parts(self, in_plural: bool, depth: int) -> list[_Part]:
        text, parts = self._text, list[_Part]()
        while self._at < len(text) and not (depth and text[self._at] == "}"):
            if head := _HEAD.match(text, self._at):
                parts.append(self._choice(head, in_plural, depth))
                continue
            if text.startswith("''", self._at):
                part, size = "'", 2
            elif quoted := _QUOTED[in_plural].match(text, self._at):
                self._kept.append(quoted[0])
                part, size = f"{{#{len(self._kept) - 1}}}", len(quoted[0])
            elif text[self._at] == "{":
                if not (argument := _ARGUMENT.match(text, self._at)):
                    raise _UnusableError
                part, size = argument[0], len(argument[0])
            else:
                part, size = COUNT if in_plural and text[self._at] == "#" else text[self._at], 1
            parts.append(part)
            self._at += size
        return parts

    def _choice(self, head: re.Match[str], in_plural: bool, depth: int) -> _Choice:
        choice, self._at = _Choice(head[1], head[2], head[3] or "", {}), head.end()
        while depth < 10 and (selector := _SELECTOR.match(self._text, self._at)):
            self._at = selector.end()
            choice.branches[selector[1]] = self._parts(in_plural or choice.kind != "select", depth + 1)
            self._at += 1
        if not (end := re.compile(r"\s*\}").match(self._text, self._at)) or not choice.branches:
            raise _UnusableError
        self._at = end.end()
        return choice

    def _expanded(
        self, parts: list[_Part], in_plural: bool, outer: _Choice | None = None
    ) -> Callable[[Sequence[str]], str]:
        """Move the text around the first choice into its branches, and return what writes the result."""
        index = next((index for index, part in enumerate(parts) if isinstance(part, _Choice)), None)
        if index is None:
            return self._leaf("".join(map(str, parts)), in_plural)
        choice, before, after = parts[index], parts[:index], parts[index + 1 :]
        assert isinstance(choice, _Choice)
        if is_plural := choice.kind != "select":
            before, after = (list(_with_named_count(side, outer)) for side in (before, after))
        writers = {
            selector: self._expanded([*before, *branch, *after], in_plural or is_plural, choice if is_plural else outer)
            for selector, branch in self._branches(choice).items()
        }
        head = " ".join(filter(None, [f"{{{choice.name}, {choice.kind},", choice.offset]))
        return lambda texts: head + "".join(f" {name} {{{write(texts)}}}" for name, write in writers.items()) + "}"

    def _branches(self, choice: _Choice) -> dict[str, list[_Part]]:
        if choice.kind == "select":
            return choice.branches
        self.has_plurals, named = True, re.compile(rf"\{{#\}}|\{{\s*{re.escape(choice.name)}\s*[,}}]")
        shows = {name: bool(named.search(repr(branch))) for name, branch in choice.branches.items() if name[0] != "="}
        forms = nearest_forms(shows, self._language, ordinal=choice.kind == "selectordinal")
        exact = {name: branch for name, branch in choice.branches.items() if name[0] == "="}
        return exact | {name: choice.branches[source] for name, source in forms.items()}

    def _leaf(self, text: str, in_plural: bool) -> Callable[[Sequence[str]], str]:
        if (number := len(self.texts)) == MAX_BRANCHES:
            raise _UnusableError
        self.texts.append(text)
        return lambda texts: self._escaped(texts[number], in_plural)

    def _escaped(self, text: str, in_plural: bool) -> str:
        """Write a translation in ICU's syntax. A brace that belongs to no argument is the model's, and is dropped."""
        parts = re.split(f"({_ARGUMENT.pattern})", text)
        for index in range(0, len(parts), 2):
            plain = re.sub(r"'(?=['#]|$)|(?<=['#])'", "''", re.sub("[{}]", "", parts[index]))
            parts[index] = re.sub("#+", r"'\g<0>'", plain) if in_plural else plain
        return _KEPT.sub(lambda match: self._kept[int(match[1])] if match[1] else "#", "".join(parts))


def is_icu(text: str) -> bool:
    """Tell whether a text has a plural or a choice, other than in a quotation of code."""
    return has_branches(text) and bool(_HEAD.search(re.sub("`[^`]*`", "", text)))


def icu_message(text: str, language: str) -> IcuMessage | None:
    """Take apart a text that has a plural or a choice, if that can be done."""
    if len(text) > MAX_CHARACTERS or _KEPT.search(text):
        return None
    try:
        return IcuMessage(text, language)
    except (_UnusableError, RecursionError):
        return None


def _with_named_count(parts: list[_Part], outer: _Choice | None) -> Iterator[_Part]:
    """Name the argument of each # that is about to move into another plural, where it would mean that one's."""
    for part in parts:
        if part == COUNT and outer:
            if outer.offset:
                raise _UnusableError
            yield f"{{{outer.name}, number}}"
        elif isinstance(part, _Choice) and part.kind == "select":
            yield part._replace(
                branches={name: list(_with_named_count(each, outer)) for name, each in part.branches.items()}
            )
        else:
            yield part
