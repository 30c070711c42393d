"""Match the documents of two folders by their names."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from dragoman.documents.reading import documents_in, named
from dragoman.documents.registry import FORMAT_OF_ENDING
from dragoman.errors import DragomanError
from dragoman.formats.headings import language_named
from dragoman.text.languages import best_matches
from dragoman.text.lines import COMPRESSIONS

log = logging.getLogger(__name__)

_WORD = re.compile(r"[a-z]{2}[-_]r?(?:[A-Z]{2}|Han[st])(?![^\W_])|[^\W_]+")  # The first kind is as in pt_BR.


def document_pairs(originals: Path, translations: Path, languages: tuple[str, str]) -> list[tuple[Path, Path]]:
    """Pair two files, or the files of two folders whose names differ only in their language and their format."""
    for path in (originals, translations):
        if not path.exists():
            raise DragomanError(f"There is no file or folder {path}. Check the path.")
    if originals.is_dir() != translations.is_dir():
        raise DragomanError(f"One of {originals} and {translations} is a folder. Give two files, or two folders.")
    if not originals.is_dir():
        return [(originals, translations)]
    files = {folder: documents_in(folder, languages) for folder in dict.fromkeys((originals, translations))}
    by_name: dict[tuple[str, ...], tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for side, (folder, other) in enumerate([(originals, translations), (translations, originals)]):
        for file in files[folder]:
            name, sides = _without_language(file.relative_to(folder), languages)
            if folder.samefile(other):  # Then a translation must say that it is one.
                is_own = (1 in sides) == bool(side)
            else:
                is_own = not (folder.resolve() in other.resolve().parents and other.resolve() in file.resolve().parents)
            by_name[name][side].extend([file] * is_own)
    pairs = [pair for sources, targets in by_name.values() for pair in _matched(sources, targets)]
    if not pairs:
        raise DragomanError(
            f"No file of {originals} is named like one of {translations}. Name them alike, as in report.docx and "
            f"report.{languages[1]}.docx, or align two files at a time."
        )
    if single := sorted({*files[originals], *files[translations]}.difference(*pairs)):
        log.warning(f"Left out, as no one file on the other side is named like them: {named(single)}.")
    return pairs


def _matched(sources: list[Path], targets: list[Path]) -> list[tuple[Path, Path]]:
    """Pair files of one name. If that is there in several formats, each goes with its own."""
    if len(sources) == len(targets) == 1:
        return [(sources[0], targets[0])]
    endings = dict.fromkeys(file.suffix.lower() for file in sources)
    groups = ([[file for file in side if file.suffix.lower() == end] for side in (sources, targets)] for end in endings)
    return [(first[0], second[0]) for first, second in groups if len(first) == len(second) == 1]


def _without_language(path: Path, languages: tuple[str, str]) -> tuple[tuple[str, ...], set[int]]:
    """Return the words of a path but for its format and those that name a language, and the side that it names."""
    for endings in (COMPRESSIONS, (".txt", *FORMAT_OF_ENDING)):
        path = path.with_suffix("") if path.suffix.lower() in endings else path
    words = _WORD.findall(str(path))
    found = best_matches([language_named(word, languages) for word in words], *languages)
    last = max(found[0] + found[1], default=None)  # In `carte de visite.en`, the `de` tells nothing.
    name = tuple(word.casefold() for index, word in enumerate(words) if index not in found[0] + found[1])
    return name, {side for side in (0, 1) if last in found[side]}
