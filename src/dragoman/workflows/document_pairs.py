"""Match the documents of two folders by their names."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dragoman.documents.reading import find_documents, list_for_message
from dragoman.documents.registry import FORMAT_OF_ENDING
from dragoman.errors import DragomanError
from dragoman.formats.headings import language_named
from dragoman.text.languages import Languages, find_side_indexes
from dragoman.text.lines import COMPRESSIONS

log = logging.getLogger(__name__)

_WORD = re.compile(
    r"""
    [a-z]{2} [-_] r? (?: [A-Z]{2} | Han[st] ) (?! [^\W_] )  # A language with its variety: pt_BR, pt-rBR or zh-Hans.
    | [^\W_]+                                               # Any other run of letters and digits.
    """,
    re.VERBOSE,
)


class FilePair(NamedTuple):
    original: Path
    translation: Path


class _DocumentName(NamedTuple):
    """What a file's path says about it."""

    # The words leave out the format and the language, so a translation has the same words as its original.
    words: tuple[str, ...]
    names_target_language: bool


@dataclass
class _Namesakes:
    """The files whose names have the same words."""

    originals: list[Path] = field(default_factory=list)
    translations: list[Path] = field(default_factory=list)


def pair_documents(originals: Path, translations: Path, languages: Languages) -> list[FilePair]:
    """Pair two files, or the files of two folders whose names differ only in their language and their format."""
    for path in (originals, translations):
        if not path.exists():
            raise DragomanError(f"There is no file or folder {path}. Check the path.")
    if originals.is_dir() != translations.is_dir():
        raise DragomanError(f"One of {originals} and {translations} is a folder. Give two files, or two folders.")
    if originals.is_dir():
        return _pair_folders(originals, translations, languages)
    return [FilePair(originals, translations)]


def _pair_folders(originals: Path, translations: Path, languages: Languages) -> list[FilePair]:
    files = {originals: find_documents(originals, languages)}  # By folder.
    if translations != originals:
        files[translations] = find_documents(translations, languages)

    pairs = []
    for namesakes in _group_by_name(originals, translations, files, languages):
        pairs += _pair_namesakes(namesakes)
    if not pairs:
        _, target = languages
        raise DragomanError(
            f"No file of {originals} is named like one of {translations}. Name them alike, as in report.docx and "
            f"report.{target}.docx, or align two files at a time."
        )

    paired_files = {file for pair in pairs for file in pair}
    unpaired_files = {*files[originals], *files[translations]} - paired_files
    if unpaired_files:
        names = list_for_message(sorted(unpaired_files))
        log.warning(f"Left out, as no one file on the other side is named like them: {names}.")
    return pairs


def _group_by_name(
    originals: Path, translations: Path, files: dict[Path, list[Path]], languages: Languages
) -> list[_Namesakes]:
    """Group the files of two folders by name. Within a single folder, a translation's name must give its language."""
    is_one_folder = originals.samefile(translations)
    groups: dict[tuple[str, ...], _Namesakes] = defaultdict(_Namesakes)
    for file in files[originals]:
        name = _parse_name(file.relative_to(originals), languages)
        group = groups[name.words]
        if is_one_folder:
            is_original = not name.names_target_language
        else:
            is_original = not _is_in_subfolder(file, originals, subfolder=translations)
        if is_original:
            group.originals.append(file)

    for file in files[translations]:
        name = _parse_name(file.relative_to(translations), languages)
        if is_one_folder:
            is_translation = name.names_target_language
        else:
            is_translation = not _is_in_subfolder(file, translations, subfolder=originals)
        if is_translation:
            groups[name.words].translations.append(file)
    return list(groups.values())


def _is_in_subfolder(file: Path, folder: Path, subfolder: Path) -> bool:
    """Tell whether `subfolder` is inside `folder` and holds the file, as `docs/de` may be inside `docs`."""
    subfolder = subfolder.resolve()
    return folder.resolve() in subfolder.parents and subfolder in file.resolve().parents


def _pair_namesakes(namesakes: _Namesakes) -> list[FilePair]:
    """Pair the files of one name. If the name occurs in several formats, each file is paired within its own format."""
    if len(namesakes.originals) == len(namesakes.translations) == 1:
        return [FilePair(namesakes.originals[0], namesakes.translations[0])]
    pairs = []
    for ending in dict.fromkeys(file.suffix.lower() for file in namesakes.originals):
        originals = [file for file in namesakes.originals if file.suffix.lower() == ending]
        translations = [file for file in namesakes.translations if file.suffix.lower() == ending]
        if len(originals) == len(translations) == 1:
            pairs.append(FilePair(originals[0], translations[0]))
    return pairs


def _parse_name(path: Path, languages: Languages) -> _DocumentName:
    if path.suffix.lower() in COMPRESSIONS:
        path = path.with_suffix("")
    if path.suffix.lower() in (".txt", *FORMAT_OF_ENDING):
        path = path.with_suffix("")
    words = _WORD.findall(str(path))

    source, target = languages
    codes = [language_named(word, languages) for word in words]
    source_indexes, target_indexes = find_side_indexes(codes, source, target)
    language_indexes = source_indexes + target_indexes
    other_words = tuple(word.casefold() for index, word in enumerate(words) if index not in language_indexes)
    # Only the last word that names a language counts. In `carte de visite.en`, the `de` tells nothing.
    last_index = max(language_indexes, default=None)
    return _DocumentName(other_words, names_target_language=last_index in target_indexes)
