"""ICU messages. One with plurals or choices is rewritten so that each branch is a whole sentence to translate.

"You have {n, plural, one {a book} other {# books}}." has the branches "You have a book." and "You have {#} books."
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.protect.spans.variables import has_branches
from dragoman.text.plurals import TargetForm, nearest_forms, numbers_of

MAX_BRANCHES = 200
MAX_CHARACTERS = 20_000
MAX_DEPTH = 10  # How deeply choices may be nested.
COUNT = "{#}"  # A plural's #, as a variable that is protected like any other.

_CHOICE_HEAD = re.compile(
    r"\{\s*(?P<name>[^\s{},]+)\s*,\s*(?P<kind>plural|select|selectordinal)\s*,\s*(?P<offset>offset:\s*\d+)?"
)
_CHOICE_END = re.compile(r"\s*\}")
_BRANCH_HEAD = re.compile(r"\s*(?P<selector>[^\s{}]+)\s*\{")
_EXACT_SELECTOR = re.compile(r"=(?P<number>[0-9]{1,4})")
_ARGUMENT = re.compile(r"(\{\{[^{}]*\}\}|\{[^{}]*\})")  # With the group, `split` returns the arguments too.
# An apostrophe before a character of the syntax begins a quotation, within which '' stands for an apostrophe.
_QUOTATION = re.compile(r"'[{}](?:[^']|'')*+'?")
_QUOTATION_IN_PLURAL = re.compile(r"'[{}#](?:[^']|'')*+'?")
_AMBIGUOUS_APOSTROPHE = re.compile(r"'(?=['#]|$)|(?<=['#])'")  # It could be taken to begin or end a quotation.
_STAND_IN = re.compile(r"\{#(?P<quotation>\d*)\}")  # COUNT, or a quotation by its number, such as {#0}.


class _Choice(NamedTuple):
    """A plural or a selection, such as `{n, plural, offset:1 one {...} other {...}}`."""

    name: str
    kind: str
    offset: str
    branches: dict[str, list["_Part"]]  # By their selectors, such as `one` and `=0`.

    @property
    def is_plural(self) -> bool:
        return self.kind != "select"

    @property
    def is_ordinal(self) -> bool:
        return self.kind == "selectordinal"


_Part = str | _Choice  # A string is one character, or one simple argument such as `{user}`.


class _Leaf(NamedTuple):
    """A whole sentence of the rewritten message."""

    text_index: int  # In `IcuMessage.branches`.
    in_plural: bool


class _Fork(NamedTuple):
    """A choice of the rewritten message. Each of its branches is one sentence, or one further choice."""

    choice: _Choice
    branches: dict[str, "_Fork | _Leaf"]


class Branch(NamedTuple):
    """A branch is a whole sentence to translate, with the form that it is to have of each plural around it."""

    text: str
    forms: tuple[TargetForm, ...]  # The innermost is last.


class _UnusableError(ValueError):
    """A message is malformed or too large, or can't be rewritten without changing its sense."""


class _Parser:
    """A recursive-descent parser of ICU's syntax."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self.quotations: list[str] = []  # Each is replaced by a stand-in such as {#0}, and goes back unchanged.

    def read_parts(self, in_plural: bool = False, depth: int = 0) -> list[_Part]:
        """Read up to the end of the message or, within a choice, up to the brace that closes the branch."""
        parts: list[_Part] = []
        while self._position < len(self._text):
            if depth and self._text[self._position] == "}":
                break
            head = self._take(_CHOICE_HEAD)
            if head:
                parts.append(self._read_choice(head, in_plural, depth))
            else:
                parts.append(self._read_simple_part(in_plural))
        return parts

    def _read_choice(self, head: re.Match[str], in_plural: bool, depth: int) -> _Choice:
        if depth >= MAX_DEPTH:
            raise _UnusableError
        choice = _Choice(name=head["name"], kind=head["kind"], offset=head["offset"] or "", branches={})
        while True:
            branch_head = self._take(_BRANCH_HEAD)
            if not branch_head:
                break
            choice.branches[branch_head["selector"]] = self.read_parts(in_plural or choice.is_plural, depth + 1)
            self._position += 1  # The branch's closing brace.
        if not self._take(_CHOICE_END) or not choice.branches:
            raise _UnusableError
        return choice

    def _read_simple_part(self, in_plural: bool) -> str:
        if self._text.startswith("''", self._position):
            self._position += 2
            return "'"
        quotation = self._take(_QUOTATION_IN_PLURAL if in_plural else _QUOTATION)
        if quotation:
            self.quotations.append(quotation[0])
            return f"{{#{len(self.quotations) - 1}}}"
        character = self._text[self._position]
        if character == "{":
            argument = self._take(_ARGUMENT)
            if not argument:
                raise _UnusableError
            return argument[0]
        self._position += 1
        if in_plural and character == "#":
            return COUNT
        return character

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match a pattern here, and move past it if it matches."""
        match = pattern.match(self._text, self._position)
        if match:
            self._position = match.end()
        return match


class IcuMessage:
    """A message that has been taken apart into its `branches`, with the target's plural categories."""

    def __init__(self, text: str, language: str) -> None:
        self.branches: list[Branch] = []
        self.has_plurals = False
        self._language = language
        parser = _Parser(text)
        parts = parser.read_parts()
        self._quotations = parser.quotations
        self._root = self._expand(parts, plural=None, forms=())

    def assemble(self, translations: Sequence[str]) -> str:
        """Return the message in ICU's syntax, given a translation of each of its `branches`."""
        return self._write(self._root, translations)

    def _expand(self, parts: list[_Part], plural: _Choice | None, forms: tuple[TargetForm, ...]) -> _Fork | _Leaf:
        """Move the text around each choice into its branches. `plural` is the innermost plural around these parts."""
        for index, part in enumerate(parts):
            if isinstance(part, _Choice):
                return self._expand_choice(part, parts[:index], parts[index + 1 :], plural, forms)
        if len(self.branches) == MAX_BRANCHES:
            raise _UnusableError
        self.branches.append(Branch("".join(map(str, parts)), forms))
        return _Leaf(len(self.branches) - 1, in_plural=plural is not None)

    def _expand_choice(
        self,
        choice: _Choice,
        before: list[_Part],
        after: list[_Part],
        plural: _Choice | None,
        forms: tuple[TargetForm, ...],
    ) -> _Fork:
        source_selectors = {selector: selector for selector in choice.branches}
        if choice.is_plural:
            self.has_plurals = True
            source_selectors = _source_selectors(choice, self._language)
            if plural:
                before = _name_counts(before, plural)
                after = _name_counts(after, plural)
            plural = choice
        fork = _Fork(choice, {})
        for selector, source_selector in source_selectors.items():
            parts = [*before, *choice.branches[source_selector], *after]
            inner_forms = forms
            if choice.is_plural:
                inner_forms += (_target_form(choice, selector, source_selector, self._language),)
            fork.branches[selector] = self._expand(parts, plural, inner_forms)
        return fork

    def _write(self, node: _Fork | _Leaf, translations: Sequence[str]) -> str:
        if isinstance(node, _Leaf):
            escaped = _escape(translations[node.text_index], node.in_plural)
            return _STAND_IN.sub(self._restore_stand_in, escaped)
        fields = [f"{node.choice.name},", f"{node.choice.kind},"]
        if node.choice.offset:
            fields.append(node.choice.offset)
        for selector, branch in node.branches.items():
            fields.append(selector + " {" + self._write(branch, translations) + "}")
        return "{" + " ".join(fields) + "}"

    def _restore_stand_in(self, stand_in: re.Match[str]) -> str:
        if stand_in[0] == COUNT:
            return "#"
        return self._quotations[int(stand_in["quotation"])]


def is_icu(text: str) -> bool:
    """Tell whether a text has a plural or a choice, other than in a quotation of code."""
    return has_branches(text) and bool(_CHOICE_HEAD.search(re.sub("`[^`]*`", "", text)))


def parse_icu_message(text: str, language: str) -> IcuMessage | None:
    """Take apart a text that has a plural or a choice, if that can be done."""
    if len(text) > MAX_CHARACTERS or _STAND_IN.search(text):
        return None
    try:
        return IcuMessage(text, language)
    except (_UnusableError, RecursionError):
        return None


def _source_selectors(plural: _Choice, language: str) -> dict[str, str]:
    """Map a plural's exact numbers such as `=0`, and then each category of the language, to the branch to translate."""
    count = re.compile(rf"\{{#\}}|\{{\s*{re.escape(plural.name)}\s*[,}}]")
    exact_selectors = {}
    shows_number: dict[str, bool] = {}
    for selector, branch in plural.branches.items():
        if selector.startswith("="):
            exact_selectors[selector] = selector
        else:
            shows_number[selector] = bool(count.search(repr(branch)))  # The repr shows nested branches too.
    return exact_selectors | nearest_forms(shows_number, language, plural.is_ordinal)


def _target_form(plural: _Choice, selector: str, source_selector: str, language: str) -> TargetForm:
    """Describe a plural's branch in the target language, which is made from the source's branch `source_selector`."""
    numbers = numbers_of(selector, language, plural.is_ordinal)
    exact = _EXACT_SELECTOR.fullmatch(selector)
    if exact and not plural.offset:
        numbers = (int(exact["number"]),)
    names = ("#",) if plural.offset else ("#", plural.name)  # An offset makes # another number than the argument.
    return TargetForm(numbers, source_selector, names, plural.is_ordinal)


def _name_counts(parts: list[_Part], plural: _Choice) -> list[_Part]:
    """Write each # of a plural as `{n, number}`. It is about to move into another plural, whose count it would mean."""
    named_parts: list[_Part] = []
    for part in parts:
        if part == COUNT:
            if plural.offset:  # Then # is the argument less the offset, which has no other spelling.
                raise _UnusableError
            part = f"{{{plural.name}, number}}"
        elif isinstance(part, _Choice) and not part.is_plural:
            branches = {selector: _name_counts(branch, plural) for selector, branch in part.branches.items()}
            part = part._replace(branches=branches)
        named_parts.append(part)
    return named_parts


def _escape(translation: str, in_plural: bool) -> str:
    """Write a translation in ICU's syntax. A brace that belongs to no argument is the model's, and is dropped."""
    parts = _ARGUMENT.split(translation)
    for index in range(0, len(parts), 2):  # The arguments are at the odd indexes.
        text = re.sub("[{}]", "", parts[index])
        text = _AMBIGUOUS_APOSTROPHE.sub("''", text)
        if in_plural:
            text = re.sub("#+", r"'\g<0>'", text)
        parts[index] = text
    return "".join(parts)
