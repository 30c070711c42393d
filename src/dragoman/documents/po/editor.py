"""Change the entries of a PO file, and leave its other lines byte for byte."""

import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import wrap

import polib

from dragoman.documents.document import InputFile
from dragoman.documents.segments import EARLIER_NOTE
from dragoman.errors import DragomanError
from dragoman.formats.po import Catalogue, Lines, parse

Key = tuple[str | None, str]

COMMENT_WIDTH = 77


def key_of(entry: polib.POEntry) -> Key:
    return entry.msgctxt, entry.msgid


def combined(catalogue: Catalogue, earlier: InputFile) -> bytes:
    """Return the earlier file, with the entries and translations of the catalogue that it lacks."""
    old = parse(earlier.content, earlier.name)
    editor, present = Editor(old), {key_of(entry): (entry, place) for entry, place in old.entries}
    editor.declare_utf8()
    obsolete = dict(_obsolete(old))
    for entry, place in catalogue.entries:
        own, at = present.get(key_of(entry), (None, None))
        if own and at and _gives_way(own, entry):
            remarks = [line for line in _text_of(old, at) if re.match(r"#(\s|$)", line)]  # The translator's.
            editor.replace(extent(old, at), [*remarks, *_as_comment(own), *_text_of(catalogue, place)])
        elif not own and (lines := obsolete.get(key_of(entry))):  # A file may not have it twice.
            editor.replace(lines, _revived(old.lines[lines.start : lines.stop]))
        elif not own:
            editor.append(_text_of(catalogue, place))
    return editor.content()


def _gives_way(old: polib.POEntry, new: polib.POEntry) -> bool:
    """Tell whether an entry is out of date, or less far along than the new one: blank, then fuzzy, then reviewed."""
    progress = [(has_text(entry), has_text(entry) and not entry.fuzzy) for entry in (old, new)]
    return bool(old.msgid_plural != new.msgid_plural) or progress[0] < progress[1]


def _as_comment(entry: polib.POEntry) -> list[str]:
    """Return the translation of an entry that gives way, as the lines of a comment."""
    sides = (entry.msgid, entry.msgid_plural), (entry.msgstr, *entry.msgstr_plural.values())
    note = EARLIER_NOTE.format(*(" / ".join(filter(None, side)) for side in sides)) if has_text(entry) else ""
    return [f"# {line}" for line in wrap(note, COMMENT_WIDTH)]


def has_text(entry: polib.POEntry) -> bool:
    return any(translations_of(entry))


def translations_of(entry: polib.POEntry) -> list[str]:
    return [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]


def extent(catalogue: Catalogue, place: Lines) -> range:
    """Return an entry's lines, with its comments."""
    first = min([place.first, *place.flags])
    while first and re.match("#(?!~)", catalogue.lines[first - 1]):
        first -= 1
    return range(first, max(lines.stop for lines in place.values.values()))


def _text_of(catalogue: Catalogue, place: Lines) -> list[str]:
    return [catalogue.lines[index].removeprefix("\ufeff") for index in extent(catalogue, place)]


def _obsolete(catalogue: Catalogue) -> Iterator[tuple[Key, range]]:
    start, has_value = 0, False
    for index, line in enumerate([*catalogue.lines, ""]):
        if has_value and not re.match(r'#~\s*(msgstr|")', line):
            with suppress(DragomanError):  # Tools ignore an obsolete entry that is malformed.
                text = "".join(_revived(catalogue.lines[start:index]))
                yield from ((key_of(entry), range(start, index)) for entry, _ in parse(text.encode(), "").entries)
            start, has_value = index, False
        has_value |= bool(re.match(r"#~\s*msgstr", line))
        start = start if line.startswith("#~") else index + 1


def _revived(lines: list[str]) -> list[str]:
    return [re.sub(r"^#~(\|)?[ \t]*", lambda match: "#| " * bool(match[1]), line) for line in lines]


class Editor:
    """The editor replaces a line by any number of lines, so that the places of the others stay true."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._lines, self._header = list(catalogue.lines), catalogue.header
        self._catalogue, self._fields = catalogue, catalogue.metadata
        self._end = "\r\n" if self._lines[0].endswith("\r\n") else "\n"
        self._start = "\ufeff" if self._lines[0].startswith("\ufeff") else ""
        self._lines[0] = self._lines[0].removeprefix("\ufeff")

    def fill(self, place: Lines, values: dict[str, str], forms: int) -> None:
        """Write an entry's values. Blank forms beyond the language's are taken out, and missing ones added."""
        last = max(lines.stop for lines in place.values.values()) - 1
        for keyword, lines in place.values.items():
            surplus = keyword.startswith("msgstr[") and int(keyword[7:-1]) >= forms
            if keyword in values or (
                surplus and not re.search('"[^"\\s]', "".join(self._lines[lines.start : lines.stop]))
            ):
                written = self._formatted(keyword, values[keyword]) if keyword in values else ""
                self._lines[lines.start : lines.stop] = [written, *[""] * (len(lines) - 1)]
        for keyword in (keyword for keyword in values if keyword not in place.values):
            ended = self._lines[last].endswith("\n") or not self._lines[last]
            self._lines[last] += self._end * (not ended) + self._formatted(keyword, values[keyword])

    def mark_fuzzy(self, place: Lines) -> None:
        if place.flags:
            self._lines[place.flags[-1]] = self._lines[place.flags[-1]].replace("#,", "#, fuzzy,", 1)
        else:
            self._lines[place.first] = f"#, fuzzy{self._end}{self._lines[place.first]}"

    def comment(self, place: Lines, lines: list[str]) -> None:
        """Add a translator's comments, which gettext wants before the other kinds."""
        first = extent(self._catalogue, place).start
        self._lines[first] = "".join(f"# {line}{self._end}" for line in lines) + self._lines[first]

    def remove(self, old: range) -> None:
        self._lines[old.start : old.stop] = [""] * len(old)

    def replace(self, old: range, lines: list[str]) -> None:
        self._lines[old.start : old.stop] = [self._joined(lines), *[""] * (len(old) - 1)]

    def append(self, lines: list[str]) -> None:
        is_ended = next(filter(None, reversed(self._lines)), "\n").endswith("\n")
        self._lines.append(self._end * (2 - is_ended) + self._joined(lines))

    def set_fields(self, fields: dict[str, str]) -> None:
        self._fields = self._fields | fields

    def declare_utf8(self) -> None:
        if not re.search(r"(?i)charset=utf-?8", self._fields.get("Content-Type", "")):
            self.set_fields({"Content-Type": "text/plain; charset=UTF-8"})

    def content(self) -> bytes:
        if self._fields != self._catalogue.metadata:
            text = "".join(f"{key}: {value}\n" for key, value in self._fields.items())
            if self._header:
                self.fill(self._header, {"msgstr": text}, 0)
            else:
                self._start += f'msgid ""{self._end}{self._formatted("msgstr", text)}{self._end}'
        return (self._start + "".join(self._lines)).encode()

    def _joined(self, lines: list[str]) -> str:
        return "".join(line.rstrip("\r\n") + self._end for line in lines)

    def _formatted(self, keyword: str, text: str) -> str:
        parts = re.findall(r"[^\n]*\n|[^\n]+", text)
        escaped = (re.sub(r"[\x00-\x1f]", lambda match: f"\\{ord(match[0]):03o}", polib.escape(part)) for part in parts)
        strings = ['""'] * (len(parts) != 1) + [f'"{part}"' for part in escaped]
        return f"{keyword} {self._end.join(strings)}{self._end}"
