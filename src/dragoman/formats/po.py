"""Read gettext's PO with polib, and note each entry's lines, so that a document can change just those."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polib

from dragoman.errors import DragomanError
from dragoman.formats.headings import language_named, languages_in_name
from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Reading, Record, Sides
from dragoman.formats.plural_forms import context_of, numbers_by_form, sources_by_form
from dragoman.text.encodings import decode
from dragoman.text.languages import base_language
from dragoman.text.lines import bare_name, opened, read_whole

MAX_ENTRY_LINES = 5000

_STRING_LINE = re.compile(r'(msgctxt|msgid|msgid_plural|msgstr(?:\[\d{1,2}\])?)?\s*"((?:[^"\\]|\\.)*+)"')
_ESCAPE = re.compile(r"((?:\\(?:a|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}))+)|\\.")
_NO_LINE_END = dict.fromkeys(map(ord, "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"), " ")  # polib would end a line at them.


@dataclass
class Lines:
    """The indices of the lines that an entry takes up."""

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
        catalogue = parse(read_whole(stream, str(path)), str(path), sides.encoding)
    source, declared = (catalogue.metadata.get(key) for key in ("X-Source-Language", "Language"))
    target = (language_named(declared, sides.languages) or declared) if declared else _language_of(path, sides)
    if not target:
        sides.warn(f"{path} doesn't name its language. If it has another than the one asked for, take it out.")
    into_english = base_language((target or "").lower()[:2]) == "en"
    if not source and "en" in map(base_language, sides.languages) and (not into_english or _are_alike(catalogue)):
        source = "en"  # The custom of gettext.
    if not (order := sides.order_of(source, target)):
        raise OtherLanguagesError(
            f"{path} is from {source or 'any language'} to {target or 'any language'}, not {sides.source} to "
            f"{sides.target}. Check --from and --to."
        )
    ids, strings = sides.languages[::order]
    if not source and base_language(ids) != "en":
        sides.warn(f"{path} doesn't name the language of its msgids, which are taken to be {ids}, not English.")
    units = _units(catalogue, order, sides.verbatim)
    return Reading(f"PO, with {ids} in msgid and {strings} in msgstr", units, names_languages=bool(target))


def approved_entries(catalogue: Catalogue) -> list[Entry]:
    return [unit for unit in _units(catalogue, 1, verbatim=True) if isinstance(unit, Entry)]


def _language_of(path: Path, sides: Sides) -> str:
    """Return the language in a path such as `de.po`, `app-de.po`, `de/app.po` or `de/LC_MESSAGES/app.po`."""
    folder = path.parents[1] if path.parent.name == "LC_MESSAGES" else path.parent
    in_name, in_folder = (languages_in_name(name, sides.languages) for name in (bare_name(path), folder.name))
    return "".join(in_name[-1:]) or "".join(in_folder if len(in_folder) == 1 else ())


def _are_alike(catalogue: Catalogue) -> bool:
    """Tell whether the translations have mostly the words of their msgids, as those into British English do."""
    pairs = [(set(entry.msgid.split()), set(entry.msgstr.split())) for entry, _ in catalogue.entries if entry.msgstr]
    return sum(len(old & new) for old, new in pairs) >= sum(len(old) for old, _ in pairs) / 2


def _units(catalogue: Catalogue, order: int, verbatim: bool) -> Iterator[Record]:
    """Yield a unit for each entry. Training takes its first plural form, and a memory takes them all."""
    numbers = numbers_by_form(catalogue.metadata.get("Plural-Forms", ""))
    for entry, _ in catalogue.entries:
        source = entry.msgid_plural if len(entry.msgstr_plural) == 1 else entry.msgid
        if not (target := entry.msgstr or entry.msgstr_plural.get(0, "")).strip():
            yield "untranslated"
        elif "fuzzy" in entry.flags:
            yield "fuzzy"
        elif not verbatim:
            yield Pair(*(source, target)[::order])
        else:
            sources = sources_by_form(entry, numbers) if entry.msgid_plural and numbers else [source]
            for form, text in enumerate(sources):
                sides = (text, entry.msgstr or entry.msgstr_plural.get(form, ""))[::order]
                yield Entry(sides[0], sides[1], context_of(entry, form, len(numbers)))
    for _ in range(catalogue.obsolete):
        yield "obsolete"


def parse(content: bytes, name: str, encoding: str | None = None) -> Catalogue:
    found_text = decode(content, name, encoding or polib.detect_encoding(b"\n" + content))
    encoding = "utf-8" if found_text.has_mark else found_text.encoding
    text = "\ufeff" * (found_text.has_mark and found_text.encoding == "utf-8") + found_text.text
    lines = re.findall(r"[^\n]*+\n|[^\n]+", text)
    stripped = [line.removeprefix("\ufeff").strip() for line in lines]
    if len(stripped) == 1 and "\r" in stripped[0]:
        raise _malformed(name, 1, "the file's lines end in CR, where gettext needs LF")
    found, essentials = _find_entries(stripped, name, encoding)
    try:
        parsed = polib.pofile("\n".join([*essentials, ""]), encoding=encoding)
    except OSError as error:
        raise _malformed(name, int(re.findall(r"\d+", str(error))[0]), "a keyword is out of its order") from error
    entries = zip((entry for entry in parsed if entry.msgid), (each for each in found if each.has_id), strict=True)
    header = next((each for each in found if not each.has_id and "msgctxt" not in each.values), None)
    obsolete = sum(bool(re.match(r"#~\s*msgid\s", line)) for line in stripped)
    return Catalogue(lines, encoding, parsed.metadata, header, list(entries), obsolete)


def _find_entries(lines: list[str], name: str, encoding: str) -> tuple[list[Lines], list[str]]:
    """Return the entries, and lines fit for polib: it passes an open string, and loses an entry to a last comment."""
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
        if keyword.startswith("msgstr") and ("[" in keyword) != ("msgid_plural" in entry.values):
            raise _malformed(name, index + 1, "an entry needs both msgid_plural and msgstr[0], or neither")
        try:
            essentials[index] = f'{match[1] or ""} "{_unescaped(match[2], encoding)}"'
        except UnicodeDecodeError as error:
            raise _malformed(name, index + 1, f"its escapes aren't {encoding}") from error
    if found and not keyword.startswith("msgstr"):
        raise _malformed(name, found[-1].first + 1, "its entry has no msgstr")
    return found, essentials


def _unescaped(string: str, encoding: str) -> str:
    """Decode the escapes that polib leaves: the bell, and bytes in octal or hex, such as a terminal's \\033."""

    def characters(match: re.Match[str]) -> str:
        escaped = match[1] and match[1].encode().decode("unicode_escape").encode("latin-1").decode(encoding)
        return str(polib.escape(escaped)) if escaped else match[0]

    return _ESCAPE.sub(characters, string).translate(_NO_LINE_END)


def _malformed(name: str, line: int, reason: str) -> DragomanError:
    return DragomanError(f"{name}, line {line} isn't PO: {reason}. Correct it; `msgfmt --check` can say more.")
