"""Parse gettext's PO. Each entry knows its lines, so that a document can change just those."""

import codecs
import re
from dataclasses import dataclass, field
from functools import partial

from dragoman.errors import DragomanError
from dragoman.text.encodings import decode_file

MAX_ENTRY_LINES = 5000
BYTE_ORDER_MARK = "\ufeff"

EntryKey = tuple[str | None, str]
"""An entry's msgctxt and msgid, which tell it from the other entries of its file."""

_CHARSET = re.compile(rb"Content-Type:.+?charset=(?P<name>[\w:.-]+)")
_LINE = re.compile(r"[^\n]*+\n|[^\n]+")
_OBSOLETE_MSGID = re.compile(r"#~\s*msgid\s")
_COMMENT_WITHOUT_STRING = re.compile(r"\s*#(?![~|])")  # `#~` is of an obsolete entry, and `#|` of a previous msgid.
_STRING_LINE = re.compile(
    r"""
    (?P<keyword> msgctxt | msgid | msgid_plural | msgstr (?:\[\d{1,2}\])? )?  # A line without one continues the last.
    \s* " (?P<string> [^"\\]*+ (?:\\.[^"\\]*+)*+ ) "
    """,
    re.VERBOSE,
)
_PLAIN_ENTRY = re.compile(r'msgid "(?P<msgid>[^"\\]*+)"\nmsgstr "(?P<msgstr>[^"\\]*+)"')
_ESCAPE = re.compile(
    r"""
    (?P<bytes> (?: \\a | \\[0-3]?[0-7]{1,2} | \\x[0-9a-fA-F]{2} )+ )  # Several bytes may make one character.
    | \\.
    """,
    re.VERBOSE,
)
_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n", "\t": r"\t", "\r": r"\r", "\v": r"\v", "\b": r"\b", "\f": r"\f"}
_CHARACTERS_BY_ESCAPE = {escape: character for character, escape in _ESCAPES.items()}
_ESCAPE_TABLE = {code: f"\\{code:03o}" for code in range(0x20)} | str.maketrans(_ESCAPES)
# Some programs end a line at these characters. Where a string has one unescaped, it is read as a space.
_STRAY_LINE_END = re.compile("[\r\v\f\x1c\x1d\x1e\x85\u2028\u2029]")

# The keywords that may follow each keyword, with "" for the start of an entry. `msgstr[` stands for any plural form.
_NEXT_KEYWORDS = {
    "": {"msgctxt", "msgid"},
    "msgctxt": {"msgid"},
    "msgid": {"msgid_plural", "msgstr"},
    "msgid_plural": {"msgstr["},
    "msgstr": set(),
    "msgstr[": {"msgstr["},
}
_OUT_OF_ORDER = "a keyword is out of its order"


@dataclass(slots=True)
class PoEntry:
    """An entry of a PO file. Its lines are given as indices into `Catalogue.lines`."""

    first_line: int  # It comes after the entry's comments, except those that give its previous msgid.
    comments: dict[int, str] = field(default_factory=dict)  # Of every kind, by line, and each with its `#`.
    keyword_lines: dict[str, range] = field(default_factory=dict)  # For each keyword, such as `msgstr[1]`.
    flags: list[str] = field(default_factory=list)
    msgctxt: str | None = None
    msgid: str = ""
    msgid_plural: str = ""
    msgstr: str = ""  # It is empty in an entry with plural forms.
    msgstr_plural: dict[int, str] = field(default_factory=dict)

    @property
    def key(self) -> EntryKey:
        return self.msgctxt, self.msgid

    @property
    def is_fuzzy(self) -> bool:
        return "fuzzy" in self.flags

    @property
    def translations(self) -> list[str]:
        """Return the plural forms in order, or else the one msgstr. Any may be empty."""
        if self.msgstr_plural:
            return [self.msgstr_plural[form] for form in sorted(self.msgstr_plural)]
        return [self.msgstr]

    @property
    def has_translation(self) -> bool:
        return any(self.translations)

    def translation(self, form: int) -> str:
        """Return a plural form, or the one msgstr of an entry that has none."""
        return self.msgstr or self.msgstr_plural.get(form, "")

    @property
    def flag_lines(self) -> list[int]:
        return [index for index, comment in self.comments.items() if comment.startswith("#,")]

    @property
    def all_lines(self) -> range:
        """Return the entry's lines, from its first comment on."""
        return range(min([self.first_line, *self.comments]), self.end_line)

    @property
    def end_line(self) -> int:
        """Return the index of the line after the entry's last line."""
        return max(lines.stop for lines in self.keyword_lines.values())


@dataclass(frozen=True)
class Catalogue:
    lines: list[str]  # With their line ends, and with any byte-order mark of UTF-8. They can be saved as UTF-8.
    header: PoEntry | None
    metadata: dict[str, str]  # The header's fields.
    entries: list[PoEntry]  # The entries that have a msgid and aren't obsolete.
    obsolete_count: int


def parse(content: bytes, name: str, encoding: str | None = None) -> Catalogue:
    """Parse a file. A byte-order mark overrules `encoding`, which overrules the header. `name` is for messages."""
    decoded = decode_file(content, name, encoding or declared_encoding(content))
    text = decoded.text
    if decoded.has_mark and decoded.encoding == "utf-8":
        text = BYTE_ORDER_MARK + text
    lines = split_lines(text)
    stripped_lines = [line.removeprefix(BYTE_ORDER_MARK).strip() for line in lines]
    if len(stripped_lines) == 1 and "\r" in stripped_lines[0]:
        raise _syntax_error(name, 0, "the file's lines end in CR, where gettext needs LF")

    escape_encoding = "utf-8" if decoded.has_mark else decoded.encoding
    parser = _Parser(name, escape_encoding)
    entries = parser.parse(stripped_lines)
    header = _find_header(entries)
    if escape_encoding != "utf-8":
        lines = [_spell_out_bytes(line, escape_encoding) for line in lines]
    return Catalogue(
        lines=lines,
        header=header,
        metadata=_parse_metadata(header),
        entries=[entry for entry in entries if entry.msgid],
        obsolete_count=parser.obsolete_count,
    )


def declared_encoding(content: bytes) -> str:
    """Return the charset that a PO or MO file declares. It is UTF-8 if there is none, or a template's `CHARSET`."""
    declaration = _CHARSET.search(content)
    if not declaration:
        return "utf-8"
    name = declaration["name"].decode()
    try:
        codecs.lookup(name)
    except LookupError:
        return "utf-8"
    return name


def split_lines(text: str) -> list[str]:
    """Split a text after each LF, which is the only line end that gettext knows."""
    return _LINE.findall(text)


def escape(text: str) -> str:
    """Write a text as it stands between a PO file's quote marks."""
    return text.translate(_ESCAPE_TABLE)


def read_flags(comment: str) -> list[str]:
    """Return the flags of a comment such as `#, fuzzy, c-format`."""
    flags = [flag.strip() for flag in comment.removeprefix("#,").split(",")]
    return [flag for flag in flags if flag]


def is_translators_comment(comment: str) -> bool:
    """Tell whether a comment is free text, and none of the kinds that tools write, such as references."""
    return not comment.startswith(("#.", "#:", "#,", "#|"))


def plural_form_of(keyword: str) -> int | None:
    """Return 2 for `msgstr[2]`, and None for a keyword that isn't a plural form's."""
    if keyword.startswith("msgstr["):
        return int(keyword.removeprefix("msgstr[").removesuffix("]"))
    return None


def _spell_out_bytes(line: str, encoding: str) -> str:
    r"""Replace the escapes that depend on a file's encoding by their characters, as Latin-1's `\374` by ü."""

    def spell_out(match: re.Match[str]) -> str:
        try:
            text = _decode_escape(match, encoding)
        except UnicodeDecodeError:  # The parser has refused any such escape that a program would read.
            return match[0]
        return match[0] if text.isascii() else escape(text)

    if _COMMENT_WITHOUT_STRING.match(line):
        return line
    return _ESCAPE.sub(spell_out, line)


def _decode_escape(match: re.Match[str], encoding: str) -> str:
    if not match["bytes"]:
        return _CHARACTERS_BY_ESCAPE.get(match[0], match[0])  # An unknown escape stays as it is.
    # Python writes these escapes as C does, and Latin-1 turns each resulting character back into its byte.
    data = match["bytes"].encode().decode("unicode_escape").encode("latin-1")
    return data.decode(encoding)


class _Parser:
    """Reads a file's stripped lines into entries."""

    def __init__(self, name: str, escape_encoding: str) -> None:
        self.obsolete_count = 0
        self._name = name
        self._escape_encoding = escape_encoding  # The encoding of the bytes that are written in octal or hex.
        self._entries: list[PoEntry] = []
        self._keyword = ""  # The latest keyword that was read.
        # These wait for the entry that they are about.
        self._comments: dict[int, str] = {}
        self._previous_msgid_line: int | None = None

    def parse(self, lines: list[str]) -> list[PoEntry]:
        numbered_lines = enumerate(lines)
        for index, line in numbered_lines:
            if not line:
                continue
            if line.startswith("#"):
                self._read_comment(index, line)
            elif self._read_plain_entry(index, lines[index : index + 2]):
                next(numbered_lines)
            else:
                self._read_string(index, line)
        if self._entries and not self._keyword.startswith("msgstr"):
            raise self._error(self._entries[-1].first_line, "its entry has no msgstr")
        for entry in self._entries:
            self._check_order(entry)
        return self._entries

    def _read_comment(self, index: int, line: str) -> None:
        if line.startswith("#~"):  # The comments so far were about this obsolete entry.
            self._comments.clear()
            self._previous_msgid_line = None
            if _OBSOLETE_MSGID.match(line):
                self.obsolete_count += 1
            return
        self._comments[index] = line
        if line.startswith("#|") and self._previous_msgid_line is None:
            self._previous_msgid_line = index

    def _read_plain_entry(self, index: int, lines: list[str]) -> bool:
        """Read a msgid and a msgstr with no escapes, as most entries are, more quickly than `_read_string` would.

        Return False, and read nothing, if these two lines are anything else.
        """
        match = _PLAIN_ENTRY.fullmatch("\n".join(lines))
        if not match or not self._begins_entry("msgid"):
            return False
        if not (match["msgid"] + match["msgstr"]).isprintable():
            return False
        self._begin_entry(index)
        entry = self._entries[-1]
        entry.msgid = match["msgid"]
        entry.msgstr = match["msgstr"]
        entry.keyword_lines = {"msgid": range(index, index + 1), "msgstr": range(index + 1, index + 2)}
        self._take_comments(entry, index, "msgid")
        self._keyword = "msgstr"
        return True

    def _read_string(self, index: int, line: str) -> None:
        match = _STRING_LINE.fullmatch(line)
        if not match or not (match["keyword"] or self._keyword):
            raise self._error(index, "it is neither a comment nor a keyword with one closed string")
        keyword = match["keyword"]
        if keyword and self._begins_entry(keyword):
            self._begin_entry(index)
        entry = self._entries[-1]
        self._record_line(entry, index, keyword)
        if self._comments:
            self._take_comments(entry, index, keyword)
        try:
            text = self._unescape(match["string"])
        except UnicodeDecodeError as error:
            raise self._error(index, f"its escapes aren't {self._escape_encoding}") from error
        _append_text(entry, self._keyword, text)

    def _begins_entry(self, keyword: str) -> bool:
        if not self._entries:
            return True
        return self._keyword.startswith("msgstr") and not keyword.startswith("msgstr")

    def _begin_entry(self, index: int) -> None:
        first_line = index
        if self._previous_msgid_line is not None:
            first_line = self._previous_msgid_line
        self._previous_msgid_line = None
        self._entries.append(PoEntry(first_line))

    def _record_line(self, entry: PoEntry, index: int, keyword: str | None) -> None:
        """Record that a line begins a keyword of the entry or, if it has no keyword, continues the latest keyword."""
        self._keyword = keyword or self._keyword
        if keyword in entry.keyword_lines or index - entry.first_line > MAX_ENTRY_LINES:
            raise self._error(index, f"its entry has {self._keyword} twice, or over {MAX_ENTRY_LINES:,} lines")
        if not keyword:
            start = entry.keyword_lines[self._keyword].start
            entry.keyword_lines[self._keyword] = range(start, index + 1)
            return
        entry.keyword_lines[keyword] = range(index, index + 1)
        is_plural = "msgid_plural" in entry.keyword_lines
        if keyword.startswith("msgstr") and keyword.startswith("msgstr[") != is_plural:
            raise self._error(index, "an entry needs both msgid_plural and msgstr[0], or neither")

    def _take_comments(self, entry: PoEntry, index: int, keyword: str | None) -> None:
        """Give the waiting comments to an entry. Its flags must stand before its msgid."""
        for comment in self._comments.values():
            if not comment.startswith("#,"):
                continue
            if keyword not in ("msgctxt", "msgid"):
                raise self._error(index, _OUT_OF_ORDER)
            entry.flags += read_flags(comment)
        entry.comments.update(self._comments)
        self._comments.clear()

    def _unescape(self, string: str) -> str:
        if not string.isprintable():
            string = _STRAY_LINE_END.sub(" ", string)
        if "\\" not in string:
            return string
        return _ESCAPE.sub(partial(_decode_escape, encoding=self._escape_encoding), string)

    def _check_order(self, entry: PoEntry) -> None:
        previous = ""
        for keyword, lines in entry.keyword_lines.items():
            kind = keyword.rstrip("0123456789]")
            if kind not in _NEXT_KEYWORDS[previous]:
                raise self._error(lines.start, _OUT_OF_ORDER)
            previous = kind

    def _error(self, index: int, reason: str) -> DragomanError:
        return _syntax_error(self._name, index, reason)


def _append_text(entry: PoEntry, keyword: str, text: str) -> None:
    match keyword:
        case "msgid":
            entry.msgid += text
        case "msgstr":
            entry.msgstr += text
        case "msgctxt":
            entry.msgctxt = (entry.msgctxt or "") + text
        case "msgid_plural":
            entry.msgid_plural += text
        case _:
            form = plural_form_of(keyword)
            assert form is not None
            entry.msgstr_plural[form] = entry.msgstr_plural.get(form, "") + text


def _find_header(entries: list[PoEntry]) -> PoEntry | None:
    """Return the entry with no msgid and no context. Concatenated files have several, and the last one is used."""
    for entry in reversed(entries):
        if not entry.msgid and entry.msgctxt is None:
            return entry
    return None


def _parse_metadata(header: PoEntry | None) -> dict[str, str]:
    """Return the header's fields. A line with no colon continues the field before it."""
    if header is None:
        return {}
    fields: dict[str, str] = {}
    name = None
    for line in header.msgstr.splitlines():
        if ":" in line:
            name, _, value = line.partition(":")
            fields[name] = value.strip()
        elif name is not None:
            fields[name] += "\n" + line.strip()
    return fields


def _syntax_error(name: str, index: int, reason: str) -> DragomanError:
    return DragomanError(f"{name}, line {index + 1} isn't PO: {reason}. Correct it; `msgfmt --check` can say more.")
