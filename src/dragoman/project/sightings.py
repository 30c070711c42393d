"""Find where a project's files follow one of the usual layouts, and which languages they have there."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.formats.xcstrings.catalogue import read_catalogue
from dragoman.project.layouts import DOCS_FOLDERS, LAYOUTS, Layout
from dragoman.project.spellings import SPELLINGS, named_language, spell_usual
from dragoman.project.tree import peek
from dragoman.text.languages import base_language, closest_codes
from dragoman.text.lines import open_binary, read_whole

UNMARKED = ""  # The spelling of the language in a source's path that names none.

Files = dict[tuple[str, ...], str]  # Each file's path, by what the wildcards stand for in it.

_PART = re.compile(r"(\{\w+\}|\*\*/|\*)")
_REGEX_OF_PART = {
    "{language}": r"(?P<language>[\w@+-]+)",
    "{name}": "(?P<name>[^/]+?)",
    "{docs}": f"(?P<docs>{DOCS_FOLDERS})",
    "**/": "((?:[^/]+/)*)",
    "*": "([^/]*)",
}


class Place(NamedTuple):
    """A place is what a layout's root and its variable names stand for."""

    root: str
    name: str = ""
    docs: str = ""

    def fill(self, pattern: str) -> str:
        return self.root + pattern.replace("{name}", self.name).replace("{docs}", self.docs)

    def within(self, pattern: str) -> "Place":
        """Return as much of the place as a pattern shows: `po/de.po` doesn't have the name of `po/app.pot`."""
        if "{name}" in pattern:
            return self
        return self._replace(name="")


@dataclass
class Sighting:
    """A sighting is a layout at one place, with the files that match its source and its target, by spelling."""

    layout: Layout
    place: Place
    sources: dict[str, Files]
    targets: dict[str, Files]
    is_vouched_for: bool = False  # It is in a usual place, so it counts even without translations.
    listed_spellings: list[str] = field(default_factory=list)

    def source_spelling(self, language: str) -> str | None:
        """Return how the source's path spells the source language, or None if there is no source in it."""
        if UNMARKED in self.sources:
            return UNMARKED
        spellings = {_code(spelling): spelling for spelling in self.sources}
        codes = closest_codes(language, spellings)
        if self.layout.source.endswith(".po"):  # A catalogue such as en_GB.po is a translation of the English.
            codes = [code for code in codes if code in (language, "en", "en-us")]
        if not codes:
            return None
        return spellings[max(codes, key=lambda code: (len(self.sources[spellings[code]]), code == "en-us"))]

    def translations(self, source_spelling: str) -> dict[str, str]:
        """Return the spelling of each language into which some of a source's files are translated."""
        spellings = [spelling for spelling in self.targets if self._translates(spelling, source_spelling)]
        by_code: dict[str, str] = {}
        for spelling in sorted({*spellings, *self.listed_spellings} - {source_spelling}):
            code = _code(spelling)
            if code not in by_code or spelling == SPELLINGS[self.layout.placeholder](spell_usual(code)):
                by_code[code] = spelling
        return by_code

    def foreign_translations(self, language: str) -> dict[str, str]:
        """Return the translations of the source in this language, apart from those into its own varieties."""
        source_spelling = self.source_spelling(language)
        if source_spelling is None:
            return {}
        translations = self.translations(source_spelling).items()
        return {code: spelling for code, spelling in translations if base_language(code) != base_language(language)}

    def is_twin_of(self, other: "Sighting") -> bool:
        """Tell whether one of two sightings has the Markdown pages of a site, and the other its MDX pages."""
        shorter, longer = sorted([self.layout.target, other.layout.target], key=len)
        is_same_source = self.layout.source.removesuffix("x") == other.layout.source.removesuffix("x")
        return self.place == other.place and is_same_source and longer == f"{shorter}x"

    def _translates(self, spelling: str, source_spelling: str) -> bool:
        """Tell whether a language's files are translations. If they may be sources too, most must have an original."""
        files = self.targets[spelling]
        originals = self.sources[source_spelling]
        found_count = len(files.keys() & originals.keys())
        if set(files.values()).isdisjoint(originals.values()):
            return found_count > 0
        return 2 * found_count > len(files)


def find_sightings(folder: Path, paths: list[str]) -> list[Sighting]:
    """Return every place where some file matches a layout's source, in the order of the layouts. They may overlap."""
    path_set = set(paths)
    sightings = []
    for layout in LAYOUTS:
        targets = _match_all(layout.target, paths)
        for place, sources in sorted(_match_all(layout.source, paths).items()):
            is_usual_root = layout.root is not None and re.fullmatch(layout.root, place.root, re.IGNORECASE)
            is_site = any(place.root + name in path_set for name in layout.site)
            sighting = Sighting(layout, place, sources, targets.get(place.within(layout.target), {}))
            sighting.is_vouched_for = bool(is_usual_root or is_site)
            if layout.language_list:
                sighting.listed_spellings = _read_language_list(folder / place.root / layout.language_list)
            if layout.is_in_place:
                sighting.listed_spellings = _read_catalogue_languages(folder, sources[UNMARKED])
            sightings.append(sighting)
    return sightings


def _match_all(pattern: str, paths: list[str]) -> dict[Place, dict[str, Files]]:
    """Return the files that match a layout's source or target under any root, by place and spelling."""
    parts = _PART.split(pattern)
    regex = re.compile("".join(_REGEX_OF_PART.get(part) or re.escape(part) for part in parts))
    wildcard_groups = [number for number in range(1, regex.groups + 1) if number not in regex.groupindex.values()]

    matches: dict[Place, dict[str, Files]] = defaultdict(lambda: defaultdict(dict))
    for root, match in _match_under_any_root(regex, [path for path in paths if path.endswith(parts[-1])]):
        names = match.groupdict()
        spelling = names.pop("language", UNMARKED)
        if spelling == UNMARKED or named_language(spelling):
            values = tuple(match[number] for number in wildcard_groups)
            matches[Place(root, **names)][spelling][values] = match.string
    return matches


def _match_under_any_root(regex: re.Pattern[str], paths: list[str]) -> Iterator[tuple[str, re.Match[str]]]:
    for path in paths:
        for start in re.finditer("^|/", path):
            match = regex.fullmatch(path, start.end())
            if match:
                yield path[: start.end()], match


def _read_language_list(path: Path) -> list[str]:
    """Read gettext's LINGUAS, which has codes between spaces, and comments."""
    words = re.sub("#.*", "", peek(path)).split()
    return [word for word in words if named_language(word)]


def _read_catalogue_languages(folder: Path, files: Files) -> list[str]:
    """Return the languages that string catalogues have. A file that can't be read is left for `sync` to name."""
    spellings = []
    for path in files.values():
        with suppress(DragomanError, OSError), open_binary(folder / path) as stream:
            spellings += read_catalogue(read_whole(stream, path), path).languages
    return [spelling for spelling in spellings if named_language(spelling)]


def _code(spelling: str) -> str:
    code = named_language(spelling)
    assert code
    return code
