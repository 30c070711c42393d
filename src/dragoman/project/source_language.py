"""Guess the language that a project's sources are written in."""

import re
from collections import Counter
from pathlib import Path

from dragoman.project.layouts import SOURCE_DECLARATIONS
from dragoman.project.sightings import UNMARKED, Sighting
from dragoman.project.spellings import named_language
from dragoman.project.tree import peek
from dragoman.text.identification import other_language
from dragoman.text.languages import base_language

SAMPLED_PAGES = 20
SAMPLED_CHARACTERS = 2000  # Of each page.


def guess_source_language(folder: Path, paths: list[str], sightings: list[Sighting]) -> str:
    """Return the language that the project declares, or else the one that its files suggest, or else English."""
    declared = _find_declared_language(folder, paths)
    if declared and any(sighting.source_spelling(declared) is not None for sighting in sightings):
        return declared

    unmarked = [sighting for sighting in sightings if UNMARKED in sighting.sources]
    pages = [sighting for sighting in unmarked if sighting.layout.source.endswith("*.md")]
    for sighting in pages:
        if "en" in sighting.translations(UNMARKED):
            return _identify_language(folder, sighting)

    sizes = _measure_marked_languages(folder, sightings)
    is_translated_from_unmarked = any(sighting.translations(UNMARKED) for sighting in unmarked)
    if "en" in sizes:
        return "en"
    if sizes and not is_translated_from_unmarked:
        return max(sizes, key=lambda language: sizes[language])
    if pages and len(pages) == len(unmarked):
        return _identify_language(folder, pages[0])
    return "en"


def _find_declared_language(folder: Path, paths: list[str]) -> str | None:
    """Return the language that the configuration nearest to the project's folder names."""
    for path in sorted(paths, key=lambda path: path.count("/")):
        name = path.rpartition("/")[-1]
        for name_regex, regex in SOURCE_DECLARATIONS.items():
            declaration = re.fullmatch(name_regex, name) and re.search(regex, peek(folder / path))
            if declaration and named_language(declaration[1]):
                return named_language(declaration[1])
    return None


def _measure_marked_languages(folder: Path, sightings: list[Sighting]) -> Counter[str]:
    """Return the bytes in each language that paths name. Translations lag, so the source tends to have the most."""
    sizes: Counter[str] = Counter()
    for sighting in sightings:
        is_of_catalogues = sighting.layout.source.endswith(".po")  # Any of those is a translation, except English.
        for spelling, files in sighting.sources.items():
            code = named_language(spelling)
            if not code or (is_of_catalogues and base_language(code) != "en"):
                continue
            if sighting.is_vouched_for or sighting.translations(spelling):
                sizes[base_language(code)] += sum((folder / path).stat().st_size for path in files.values())
    return sizes


def _identify_language(folder: Path, sighting: Sighting) -> str:
    """Return the language of the pages whose paths name none. It is English unless it is plainly another."""
    translations = {path for files in sighting.targets.values() for path in files.values()}
    pages = [path for path in sighting.sources[UNMARKED].values() if path not in translations]
    samples = [peek(folder / path)[:SAMPLED_CHARACTERS] for path in pages[:SAMPLED_PAGES]]
    return other_language(samples, "en") or "en"
