"""Read and write `dragoman.lock`.

Each line is a list of fields with tabs between them. It begins with the path of a translated file and ends with a
checksum of itself, so it means the same wherever a merge puts it, and a damaged line is never believed:

    locales/de.json  from  locales/en.json  de  5c1f
    locales/de.json  menu.open  3f09c2a1b7d4  90e1aa04c3f2  machine,review  77b0

A Word or PowerPoint file also has a line with the hash of its whole source:

    de/talk.pptx  archive  7be41c09d2aa  19c4

A file that holds several languages has a record for each, under a name such as `App/Localizable.xcstrings//de`.

Files are sorted by their paths. A file's units are in the order of its source, so two branches change neighbouring
lines only if they have changed neighbouring strings.
"""

import re
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from dragoman.documents.registry import FORMATS
from dragoman.errors import DragomanError
from dragoman.record.entries import FileRecord, Guidance, RecordEntry, Status

VERSION = 1

_HEADER = f"# Dragoman's record of each translation. Commit it, and don't edit it.\nversion {VERSION}\n"
_VERSION_LINE = re.compile(r"version (?P<number>\d{1,9})")
_CONFLICT_MARKS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
# A field has no control character, and no line may begin like a comment or a conflict's mark.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x1f\x7f-\x9f%\ud800-\udfff]|^[#<|=>]")
_BEFORE_LANGUAGE = "//"  # No path has it.
_FILE_FIELDS = 4
_HASH_FIELDS = 3
_CHECKSUM_MASK = 0xFFFFFF


class Lock(NamedTuple):
    files: dict[str, FileRecord]  # By their `record_name`.
    damaged_lines: list[int]  # Their numbers, from 1.


class _Flags(NamedTuple):
    """The fields of an entry that its line gives as one list of words."""

    status: Status
    guidance: Guidance
    needs_review: bool
    replaces_person: bool
    is_stale: bool
    is_past: bool


def record_name(path: str, format: str, language: str) -> str:
    """Return what the lock calls the record of a translated file in one language."""
    if FORMATS[format].is_multilingual:
        return path + _BEFORE_LANGUAGE + language
    return path


def recorded_path(name: str) -> str:
    """Return the path of the file that a record is about."""
    path, _, _ = name.partition(_BEFORE_LANGUAGE)
    return path


def parse_lock(text: str, name: str) -> Lock:
    """Read a lock. Every side of a merge conflict is read, so a unit may have several entries."""
    lock = Lock(files={}, damaged_lines=[])
    for number, line in enumerate(text.split("\n"), start=1):
        line = line.rstrip()
        body, _, checksum = line.rpartition("\t")
        if body and checksum == _checksum(body):
            _add_line(lock.files, body)
        elif _VERSION_LINE.fullmatch(line):
            _check_version(line, name)
        elif line and not line.startswith(("#", *_CONFLICT_MARKS)):
            lock.damaged_lines.append(number)
    return lock


def format_lock(files: Mapping[str, FileRecord]) -> str:
    lines = [_HEADER]
    for path in sorted(files):
        record = files[path]
        lines.append(_format_line(_escape(path), "from", _escape(record.source), record.language))
        if record.archive_hash:
            lines.append(_format_line(_escape(path), "archive", record.archive_hash))
        lines.append(format_entries(path, record.entries))
    return "".join(lines)


def format_entries(path: str, entries: Iterable[RecordEntry]) -> str:
    """Return the lines of one file's entries."""
    escaped_path = _escape(path)
    lines = []
    for entry in entries:
        flags = _format_flags(entry)
        lines.append(_format_line(escaped_path, _escape(entry.name), entry.source, entry.translation, flags))
    return "".join(lines)


def _check_version(line: str, name: str) -> None:
    number = int(line.removeprefix("version "))
    if number > VERSION:
        raise DragomanError(
            f"{name} is of version {number}, and this Dragoman reads up to {VERSION}. Upgrade Dragoman."
        )


def _add_line(files: dict[str, FileRecord], body: str) -> None:
    fields = body.split("\t")
    if "%" in body:
        fields = [unquote(field, errors="surrogatepass") for field in fields]
    path = fields[0]
    if path not in files:
        files[path] = FileRecord(source="", language="", entries=[])
    if len(fields) == _FILE_FIELDS:
        _, _, source, language = fields
        files[path] = files[path]._replace(source=source, language=language)
    elif len(fields) == _HASH_FIELDS:
        _, _, archive_hash = fields
        files[path] = files[path]._replace(archive_hash=archive_hash)
    else:
        _, name, source, translation, flags = fields
        files[path].entries.append(RecordEntry(name, source, translation, *_parse_flags(flags)))


@lru_cache(maxsize=64)
def _parse_flags(text: str) -> _Flags:
    status, *words = text.split(",")
    values = {}
    for word in words:
        key, _, value = word.partition("=")
        values[key] = value
    guidance = Guidance(matches=values.get("matches", ""), terms=values.get("terms", ""), is_skipped="skip" in values)
    return _Flags(
        Status(status),
        guidance,
        needs_review="review" in values,
        replaces_person="replaces" in values,
        is_stale="stale" in values,
        is_past="past" in values,
    )


def _format_flags(entry: RecordEntry) -> str:
    words = [entry.status.value]
    if entry.needs_review:
        words.append("review")
    if entry.replaces_person:
        words.append("replaces")
    if entry.is_stale:
        words.append("stale")
    if entry.guidance.matches:
        words.append(f"matches={entry.guidance.matches}")
    if entry.guidance.terms:
        words.append(f"terms={entry.guidance.terms}")
    if entry.guidance.is_skipped:
        words.append("skip")
    if entry.is_past:
        words.append("past")
    return ",".join(words)


def _format_line(*fields: str) -> str:
    body = "\t".join(fields)
    return f"{body}\t{_checksum(body)}\n"


def _checksum(body: str) -> str:
    return f"{zlib.crc32(body.encode()) & _CHECKSUM_MASK:06x}"


def _escape(field: str) -> str:
    return _NEEDS_ESCAPE.sub(_escape_character, field)


def _escape_character(match: re.Match[str]) -> str:
    return quote(match[0], errors="surrogatepass")
