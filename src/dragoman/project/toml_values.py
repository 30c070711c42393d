"""Read a TOML file as values that know their key and line, so that an error can say where its cause is."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import DragomanError, did_you_mean
from dragoman.text.encodings import decode_file

MAX_BYTES = 256 << 10

Key = tuple[str | int, ...]  # The names of tables and keys, and the numbers of lists' items, from 1.

_NAME = re.compile(r"""[\w-]+|"[^"]*"|'[^']*'""")
_DOTTED_NAME = rf"(?:{_NAME.pattern})(?:\s*\.\s*(?:{_NAME.pattern}))*"
_HEADER = re.compile(rf"\s*\[(?P<is_item>\[)?\s*(?P<name>{_DOTTED_NAME})\s*\]\]?\s*(#|$)")
_ASSIGNMENT = re.compile(rf"\s*(?P<name>{_DOTTED_NAME})\s*=")
_PARSER_ERROR = re.compile(r"(?P<reason>.*) \(at (line (?P<line>\d+), column \d+|end of document)\)", re.DOTALL)
# The first pattern that is found in the parser's reason, or in the line after it, gives the remedy.
_SYNTAX_REMEDIES = {
    r"\n(<{7}|={7}|>{7})": "Resolve the merge conflict.",
    r"\n```": "Remove the lines of backticks, which were copied from a Markdown page.",
    r"^Cannot declare": "A table may stand once. Begin each of several entries with double brackets, as in [[files]].",
    r"^Cannot overwrite": "The key stands twice in one table. Each entry needs its own [[files]] above it.",
    r"[“”„‘’«»]": 'Replace the curly quotes by straight ones: ".',
    r"[^\S \t\n]|[\u200b\ufeff]": "Replace the line's no-break or invisible space by a plain one.",
    r"\\": "Write / in place of \\ in a path.",
    r"^Expected '='": 'Write key = "value", and begin a comment with #.',
    r"^Invalid value": 'Put text in quotes, as in "de", and write true and false in lower case.',
}


@dataclass(frozen=True)
class Setting:
    """A setting is a value in a TOML file, or the whole file, whose key is then empty."""

    value: object
    key: Key
    file_name: str
    lines: dict[Key, int]  # The line of each key that begins one.

    @property
    def name(self) -> str:
        """Return the key as messages write it, such as `files[2].target`."""
        parts = [f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.key]
        return "".join(parts).removeprefix(".")

    @property
    def place(self) -> str:
        """Return the words with which a message about this setting begins."""
        if not self.key:
            return self.file_name
        key = self.key
        while key and key not in self.lines:
            key = key[:-1]
        return f"{self.file_name}, line {self.lines.get(key, 1)}: {self.name}"

    def error(self, problem: str) -> DragomanError:
        """Return an error whose sentence has this setting as its subject."""
        return DragomanError(f"{self.place} {problem}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this setting's key and line before the message of any error that the block raises."""
        try:
            yield
        except DragomanError as error:
            raise DragomanError(f"{self.place}: {error}") from error

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.error("must be one text, in quotes.")
        if not self.value.strip():
            raise self.error("is empty. Give it a value.")
        return self.value.strip()

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.error("must be true or false, without quotes.")
        return self.value

    def count(self, maximum: int) -> int:
        if type(self.value) is not int or not 1 <= self.value <= maximum:
            raise self.error(f"must be a whole number from 1 to {maximum}, without quotes.")
        return self.value

    def items(self) -> list["Setting"]:
        """Return the items of a list. Any other value counts as a list of one."""
        if not isinstance(self.value, list):
            return [self]
        return [self._child(number, item) for number, item in enumerate(self.value, 1)]

    def table(self) -> dict[str, "Setting"]:
        if not isinstance(self.value, dict):
            raise self.error("must be a table of keys and values.")
        return {name: self._child(name, value) for name, value in self.value.items()}

    def fields(self, known: Collection[str], required: dict[str, str]) -> dict[str, "Setting"]:
        """Return a table whose keys are all known. `required` has a line to offer for each key that it must have."""
        fields = self.table()
        for name, field in fields.items():
            if name not in known:
                raise field.error(f"isn't a setting. {did_you_mean(name, known)}")
        for name, example in required.items():
            if name not in fields:
                raise self.error(f"has no {name}. Add {example}.")
        return fields

    def _child(self, name: str | int, value: object) -> "Setting":
        return Setting(value, (*self.key, name), self.file_name, self.lines)


def read_toml_values(path: Path) -> Setting:
    """Read a whole file as one setting."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise DragomanError(f"Can't read {path}: {error.strerror}. Check the path.") from error
    if len(content) > MAX_BYTES:
        raise DragomanError(f"{path} has over {MAX_BYTES >> 10} KiB, the most for settings. Name files by wildcards.")

    lines = re.split(r"\r*\n|\r", decode_file(content, str(path)).text)
    try:
        values = tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise _syntax_error(path, lines, str(error)) from error
    return Setting(values, (), str(path), _find_key_lines(lines))


def _syntax_error(path: Path, lines: list[str], message: str) -> DragomanError:
    """Return the error for a file that isn't TOML, with the likeliest remedy."""
    parsed = _PARSER_ERROR.fullmatch(message)
    if not parsed:
        return DragomanError(f"{path} isn't TOML: {message}. Correct the file.")
    line_number = int(parsed["line"] or len(lines))
    evidence = f"{parsed['reason']}\n{lines[line_number - 1]}"
    remedies = (remedy for pattern, remedy in _SYNTAX_REMEDIES.items() if re.search(pattern, evidence))
    remedy = next(remedies, "Check the quotes, commas and brackets there and just above.")
    return DragomanError(f"{path}, line {line_number} isn't TOML: {parsed['reason']}. {remedy}")


def _find_key_lines(lines: list[str]) -> dict[Key, int]:
    """Return the line of each table's header, and of each key that begins a line. tomllib doesn't keep them."""
    key_lines: dict[Key, int] = {}
    item_counts: Counter[Key] = Counter()
    table: Key = ()
    for line_number, line in enumerate(lines, 1):
        header = _HEADER.match(line)
        assignment = _ASSIGNMENT.match(line)
        key: Key = ()
        if header:
            table = _enter_table(_split_name(header["name"]), bool(header["is_item"]), item_counts)
            key = table
        elif assignment:
            key = (*table, *_split_name(assignment["name"]))
        for length in range(1, len(key) + 1):
            key_lines.setdefault(key[:length], line_number)
    return key_lines


def _enter_table(names: list[str], is_item: bool, item_counts: Counter[Key]) -> Key:
    """Return the key of the table that a header opens. In a list of tables, a header is about the latest item."""
    key: Key = ()
    for depth, name in enumerate(names, 1):
        key = (*key, name)
        if is_item and depth == len(names):
            item_counts[key] += 1
        if item_counts[key]:
            key = (*key, item_counts[key])
    return key


def _split_name(dotted_name: str) -> list[str]:
    return [name.strip("\"'") for name in _NAME.findall(dotted_name)]
