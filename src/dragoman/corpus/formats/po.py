"""gettext's PO. polib reads the entries, and their lines are noted so that a document can change just those."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polib

from dragoman.corpus.formats.columns import Sides
from dragoman.corpus.formats.headings import language_named
from dragoman.corpus.pairs import OtherLanguagesError, Pair, Reading, Unit
from dragoman.errors import DragomanError
from dragoman.text.languages import base_language
from dragoman.text.lines import decoded, opened, read_whole

log = logging.getLogger(__name__)

MAX_ENTRY_LINES = 5000

_STRING_LINE = re.compile(r'(msgctxt|msgid|msgid_plural|msgstr(?:\[\d{1,2}\])?)?\s*"((?:[^"\\]|\\.)*+)"')
_ESCAPE = re.compile(r"\\(a|0[0-3][0-7]|.)")
_NO_LINE_END = dict.fromkeys(map(ord, "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"), " ")  # polib would end a line at them.


@dataclass
class Lines:
    """Where an entry is, as indices of lines."""

    first: int  # After its comments, but for those of its previous text.
    flags: list[int]
    values: dict[str, range] = field(default_factory=dict)  # Of each keyword, such as `msgstr[1]`.
    has_id: bool = False


@dataclass(frozen=True)
class Catalogue:
    lines: list[str]  # With their ends.
    encoding: str
    metadata: dict[str, str]
    header: Lines | None
    entries: list[tuple[polib.POEntry, Lines]]
    obsolete: int


def read(path: Path, sides: Sides) -> Reading:
    with opened(path) as stream:
        catalogue = parse(read_whole(stream, str(path)), str(path))
    source, target = (catalogue.metadata.get(key) for key in ("X-Source-Language", "Language"))
    by_path = path.parents[1].name if path.parent.name == "LC_MESSAGES" else path.name.partition(".")[0]
    if not (target := target or language_named(by_path, sides[:2])):
        log.warning(f"{path} doesn't name its language. If it has another than the one asked for, take it out.")
    if not source and "en" in map(base_language, sides[:2]) and base_language((target or "").lower()[:2]) != "en":
        source = "en"  # The custom of gettext.
    if not (order := sides.order_of(source, target)):
        raise OtherLanguagesError(
            f"{path} is from {source or 'any language'} to {target or 'any language'}, not {sides.source} to "
            f"{sides.target}. Check --from and --to."
        )
    ids, strings = sides[:2][::order]
    return Reading(f"PO, with {ids} in msgid and {strings} in msgstr", _units(catalogue, order))


def _units(catalogue: Catalogue, order: int) -> Iterator[Unit]:
    """An entry with plural forms gives one pair, of its first form. A language's only form goes with the plural."""
    for entry, _ in catalogue.entries:
        source = entry.msgid_plural if len(entry.msgstr_plural) == 1 else entry.msgid
        if not (target := entry.msgstr or entry.msgstr_plural.get(0, "")).strip():
            yield "untranslated"
        else:
            yield "fuzzy" if "fuzzy" in entry.flags else Pair(*(source, target)[::order])
    for _ in range(catalogue.obsolete):
        yield "obsolete"


def parse(content: bytes, name: str) -> Catalogue:
    encoding = polib.detect_encoding(b"\n" + content)
    lines = re.findall(r"[^\n]*+\n|[^\n]+", decoded(content, name, encoding))
    stripped = [line.removeprefix("\ufeff").strip() for line in lines]
    found, essentials = _find_entries(stripped, name)
    try:
        parsed = polib.pofile("\n".join([*essentials, ""]), encoding=encoding)
    except OSError as error:
        raise _malformed(name, int(re.findall(r"\d+", str(error))[0]), "a keyword is out of its order") from error
    entries = zip((entry for entry in parsed if entry.msgid), (each for each in found if each.has_id), strict=True)
    header = next((each for each in found if not each.has_id and "msgctxt" not in each.values), None)
    obsolete = sum(bool(re.match(r"#~\s*msgid\s", line)) for line in stripped)
    return Catalogue(lines, encoding, parsed.metadata, header, list(entries), obsolete)


def _find_entries(lines: list[str], name: str) -> tuple[list[Lines], list[str]]:
    """Also the lines as polib should get them: it lets an open string pass, and loses an entry to a last comment."""
    found: list[Lines] = []
    essentials, keyword = [""] * len(lines), ""
    flags: list[int] = []
    previous: int | None = None
    for index, line in enumerate(lines):
        if line.startswith("#~"):
            flags, previous = [], None
        elif line.startswith("#,"):
            flags.append(index)
        elif line.startswith("#|") and previous is None:
            previous = index
        if not line or line.startswith("#"):
            continue
        if not (match := _STRING_LINE.fullmatch(line)) or not (match[1] or keyword):
            raise _malformed(name, index + 1, "it is neither a comment nor a keyword with one closed string")
        if match[1] and (not found or (keyword.startswith("msgstr") and not match[1].startswith("msgstr"))):
            found.append(Lines(index if previous is None else previous, flags))
            for flag in flags:
                essentials[flag] = f"#, {lines[flag][2:]}".translate(_NO_LINE_END)
            flags, previous = [], None
        entry, keyword = found[-1], match[1] or keyword
        if match[1] in entry.values or index - entry.first > MAX_ENTRY_LINES:
            raise _malformed(name, index + 1, f"its entry has {keyword} twice, or over {MAX_ENTRY_LINES:,} lines")
        entry.values[keyword] = range(index if match[1] else entry.values[keyword].start, index + 1)
        entry.has_id |= keyword == "msgid" and bool(match[2])
        essentials[index] = f'{match[1] or ""} "{_ESCAPE.sub(_control, match[2]).translate(_NO_LINE_END)}"'
    if found and not keyword.startswith("msgstr"):
        raise _malformed(name, found[-1].first + 1, "its entry has no msgstr")
    return found, essentials


def _control(escape: re.Match[str]) -> str:
    """polib leaves the bell and octal escapes, such as a terminal's \\033, as they are."""
    if escape[1] == "a" or len(escape[1]) == 3:
        return str(polib.escape("\a" if escape[1] == "a" else chr(int(escape[1], 8))))
    return escape[0]


def _malformed(name: str, line: int, reason: str) -> DragomanError:
    return DragomanError(f"{name}, line {line} isn't PO: {reason}. Correct it; `msgfmt --check` can say more.")
