"""Notice translations that the settings don't name: those in other languages, and those under another spelling."""

import logging
import os
from collections import defaultdict
from pathlib import Path

from dragoman.project.entries import LANGUAGE_PLACEHOLDER, FileEntry
from dragoman.project.globs import Glob
from dragoman.project.spellings import SPELLINGS, named_language, spell_usual

log = logging.getLogger(__name__)


def drop_other_translations(entry: FileEntry, sources: list[str]) -> list[str]:
    """Return the sources without those that are translations into a language that isn't a target.

    If `docs/**/*.md` goes to `docs/{language}/{path}`, then `docs/fr` is one if most of its pages are in `docs` too.
    """
    all_sources = set(sources)
    translations: set[str] = set()
    for spelling, originals in _originals_by_spelling(entry, sources).items():
        found_count = sum(original != path and original in all_sources for path, original in originals.items())
        if 2 * found_count > len(originals):
            translations.update(originals)
            pattern = entry.target_spelled(spelling).text
            log.warning(
                f"{entry.fields['source'].place} leaves out {pattern}, which looks like translations. Add {spelling} "
                "to targets, or that pattern to exclude. If they are sources, give them an entry of their own."
            )
    return [source for source in sources if source not in translations]


def _originals_by_spelling(entry: FileEntry, paths: list[str]) -> dict[str, dict[str, str]]:
    """Return the paths that are named as translations, by language, each with the source that it would have."""
    any_language = entry.target_spelled("*")
    if len(any_language.wildcards) != len(entry.source.wildcards) + 1:
        return {}
    before_language, *_ = LANGUAGE_PLACEHOLDER.split(entry.template)
    language_index = len(Glob(before_language).wildcards)

    originals: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        values = list(any_language.match(path) or ())
        if values and named_language(values[language_index]):
            spelling = values.pop(language_index)
            originals[spelling][path] = entry.source.fill(values)
    return originals


def check_spellings(entry: FileEntry, folder: Path, sources: list[str]) -> None:
    """Refuse to begin a language afresh beside its translations, as `pt-BR.json` would stand beside `pt_BR.json`."""
    for code, target in entry.targets.items():
        spellings = {spell(spell_usual(code)) for spell in SPELLINGS.values()}
        if len(spellings) == 1 or code in entry.respelled or _first_existing(entry, target, folder, sources):
            continue
        for spelling in sorted(spellings):
            path = _first_existing(entry, entry.target_spelled(spelling), folder, sources)
            if path and not entry.is_target(path):
                raise entry.fields["target"].error(
                    f"gives {target.text}, but {path} has that language under another spelling. To keep it, add to "
                    f'the entry: languages = {{ "{spell_usual(code)}" = "{spelling}" }}'
                )


def _first_existing(entry: FileEntry, target: Glob, folder: Path, sources: list[str]) -> str | None:
    """Return the first of the sources' translations that is at this target."""
    if not os.path.isdir(folder / target.base):  # noqa: PTH112
        return None
    for source in sources:
        path = target.fill(entry.source.match(source) or ())
        if os.path.isfile(folder / path):  # noqa: PTH113
            return path
    return None
