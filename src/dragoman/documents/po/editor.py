"""Change the entries of a PO file, and leave its other lines byte for byte."""

import re
from collections.abc import Iterable

from dragoman.formats.po_syntax import (
    BYTE_ORDER_MARK,
    Catalogue,
    PoEntry,
    escape,
    is_translators_comment,
    plural_form_of,
    read_flags,
    split_lines,
)

_UTF8_CHARSET = re.compile(r"charset=utf-?8", re.IGNORECASE)


def copy_lines(catalogue: Catalogue, indices: Iterable[int]) -> list[str]:
    return [catalogue.lines[index].removeprefix(BYTE_ORDER_MARK) for index in indices]


def string_lines(catalogue: Catalogue, entry: PoEntry) -> list[str]:
    """Return the lines of an entry's keywords and strings, which is all of it but its comments."""
    lines = copy_lines(catalogue, (index for index in entry.all_lines if index not in entry.comments))
    return [line for line in lines if line.strip()]


def flags_comment(flags: list[str]) -> list[str]:
    """Return the line that gives these flags, or no line if there are none."""
    if not flags:
        return []
    return ["#, " + ", ".join(flags)]


class PoEditor:
    """Edits a copy of a catalogue's lines.

    Each item of the copy holds whatever has replaced one line, which may be several lines or none. So the entries'
    line indices stay true however much has been changed.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._lines = list(catalogue.lines) or [""]
        self._metadata = dict(catalogue.metadata)
        self._line_end = "\r\n" if self._lines[0].endswith("\r\n") else "\n"
        self._byte_order_mark = ""
        if self._lines[0].startswith(BYTE_ORDER_MARK):
            self._byte_order_mark = BYTE_ORDER_MARK
            self._lines[0] = self._lines[0].removeprefix(BYTE_ORDER_MARK)

    def write_strings(self, entry: PoEntry, strings: dict[str, str]) -> None:
        """Give an entry these strings, by keyword. A keyword that it lacks is added at its end."""
        for keyword, lines in entry.keyword_lines.items():
            if keyword in strings:
                self._overwrite(lines, self._format_string(keyword, strings[keyword]))
        last = entry.end_line - 1
        for keyword, text in strings.items():
            if keyword in entry.keyword_lines:
                continue
            if self._lines[last] and not self._lines[last].endswith("\n"):
                self._lines[last] += self._line_end
            self._lines[last] += self._format_string(keyword, text)

    def remove_surplus_forms(self, entry: PoEntry, form_count: int) -> None:
        """Remove an entry's blank plural forms beyond the `form_count` forms that the language has."""
        for keyword, lines in entry.keyword_lines.items():
            form = plural_form_of(keyword)
            if form is not None and form >= form_count and not entry.msgstr_plural[form].strip(" "):
                self.remove(lines)

    def mark_fuzzy(self, entry: PoEntry) -> None:
        if entry.flag_lines:
            index = entry.flag_lines[-1]
            self._lines[index] = self._lines[index].replace("#,", "#, fuzzy,", 1)
        else:
            self._insert_before(entry.first_line, ["#, fuzzy"])

    def clear_fuzzy(self, entry: PoEntry) -> None:
        for index in entry.flag_lines:
            flags = [flag for flag in read_flags(entry.comments[index]) if flag != "fuzzy"]
            self._lines[index] = self._join(flags_comment(flags))

    def add_comments(self, entry: PoEntry, comments: list[str]) -> None:
        """Add a translator's comments after any that are there. gettext wants them before the other kinds."""
        other_kinds = [index for index, comment in entry.comments.items() if not is_translators_comment(comment)]
        self._insert_before(min([entry.first_line, *other_kinds]), comments)

    def make_obsolete(self, entry: PoEntry) -> None:
        """Comment an entry out. As with msgmerge, it loses its references and its extracted comments."""
        lines = []
        for comment in entry.comments.values():
            if comment.startswith("#|"):
                lines.append("#~" + comment.removeprefix("#"))
            elif not comment.startswith(("#.", "#:")):
                lines.append(comment)
        lines += [f"#~ {line.strip()}" for line in string_lines(self._catalogue, entry)]
        self.replace(entry.all_lines, lines)

    def remove_entry(self, entry: PoEntry) -> None:
        """Remove an entry, with its comments and the blank line before it."""
        indices = entry.all_lines
        self.remove(indices)
        if indices.start > 0 and not self._lines[indices.start - 1].strip():
            self.remove([indices.start - 1])

    def remove(self, indices: Iterable[int]) -> None:
        for index in indices:
            self._lines[index] = ""

    def replace(self, indices: range, lines: list[str]) -> None:
        self._overwrite(indices, self._join(lines))

    def append(self, lines: list[str]) -> None:
        """Add a blank line and then these lines at the end of the file."""
        last_text = next((text for text in reversed(self._lines) if text), "\n")
        if not last_text.endswith("\n"):
            self._lines.append(self._line_end)
        self._lines.append(self._join(["", *lines]))

    def set_header_field(self, name: str, value: str) -> None:
        self._metadata[name] = value

    def finish(self) -> bytes:
        """Return the file in UTF-8, with a header that says so."""
        if not _UTF8_CHARSET.search(self._metadata.get("Content-Type", "")):
            self.set_header_field("Content-Type", "text/plain; charset=UTF-8")
        if self._metadata != self._catalogue.metadata:
            self._write_header()
        return (self._byte_order_mark + "".join(self._lines)).encode()

    def _write_header(self) -> None:
        fields = "".join(f"{name}: {value}\n" for name, value in self._metadata.items())
        if self._catalogue.header:
            self.write_strings(self._catalogue.header, {"msgstr": fields})
        else:
            header = self._format_string("msgid", "") + self._format_string("msgstr", fields)
            self._lines[0] = header + self._line_end + self._lines[0]

    def _overwrite(self, indices: range, text: str) -> None:
        self.remove(indices)
        self._lines[indices.start] = text

    def _insert_before(self, index: int, lines: list[str]) -> None:
        self._lines[index] = self._join(lines) + self._lines[index]

    def _join(self, lines: list[str]) -> str:
        """Join lines, replacing each line's own line end with this file's."""
        return "".join(line.rstrip("\r\n") + self._line_end for line in lines)

    def _format_string(self, keyword: str, text: str) -> str:
        """Write a keyword with its text. As gettext does, begin a text of several lines with an empty string."""
        strings = [f'"{escape(line)}"' for line in split_lines(text)]
        if len(strings) == 1:
            return self._join([f"{keyword} {strings[0]}"])
        return self._join([f'{keyword} ""', *strings])
