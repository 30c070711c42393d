"""Find what a CORPUS argument names: a prefix, two files, a bilingual file, a folder or a data set."""

import logging
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, get_args

from dragoman.data.aligned import aligned_files
from dragoman.data.bilingual_files import READERS, bilingual_file, is_bilingual
from dragoman.data.datasets import gettext, multi30k, wmt14
from dragoman.data.parts import Part, Split
from dragoman.errors import DragomanError, did_you_mean
from dragoman.formats.pairs import Columns, Sides
from dragoman.runtime.files import PathLike, as_path_list, user_path
from dragoman.text.languages import find_side_indexes, language_code
from dragoman.text.lines import COMPRESSIONS, format_suffix

log = logging.getLogger(__name__)

DATA_SETS: dict[str, Callable[[str, str], list[Part]]] = {
    "multi30k": multi30k.parts,
    "gettext": gettext.parts,
    "wmt14": wmt14.parts,
}

MAX_NAMED_FILES = 5  # How many files a message lists by name.

_BILINGUAL_ENDINGS = [ending for ending in READERS if ending != ".txt"]
_UNREADABLE_SPREADSHEETS = (".xls", ".ods", ".numbers")
_HIDDEN_PREFIXES = (".", "~$")  # Excel marks a workbook as open with a file whose name begins with ~$.
_SPLITS: dict[str, Split] = {"train": "train", "valid": "valid", "val": "valid", "dev": "valid", "test": "test"}
_WORD_IN_NAME = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # This also splits camel case.
_SPLIT_WORDS: dict[Split, str] = {
    "test": "tests?|testing|tst|devtest|eval|evaluation|h[eo]ld ?out",
    "valid": "val|valid|validation|dev|devel|development",
}

_FilesByLanguage = dict[str, list[Path]]


def locate(
    corpus: PathLike,
    source: str,
    target: str,
    columns: Columns = None,
    encoding: str | None = None,
    verbatim: bool = False,
) -> list[Part]:
    """Return the parts of a corpus. Where the argument picks out a single part, its split is left to the caller."""
    argument = os.fspath(corpus)
    path = user_path(argument)
    sides = Sides.from_options(source, target, columns, encoding, verbatim)
    data_set, _, split = argument.lower().partition(":")

    if path.name:
        files = _files_by_prefix(path.parent, source, target).get(path.name)
        if files:
            return [_locate_prefix(path, files, sides, "train")]
    if path.is_dir():
        return _locate_folder(path, sides)
    if data_set in DATA_SETS:
        return _locate_data_set(data_set, split, sides)
    if path.is_file():
        return [_locate_file(path, sides)]
    if argument.count(",") == 1:
        return [_locate_two_files(argument, sides)]
    raise DragomanError(
        f"Found no corpus {argument}: there is no {argument}.{source} or {argument}.{target}, and no such file or "
        f"folder. Check the path, give SOURCE_FILE,TARGET_FILE, or name a data set ({', '.join(DATA_SETS)})."
    )


def locate_all(
    corpus: PathLike | Sequence[PathLike],
    source: str,
    target: str,
    columns: Columns = None,
    encoding: str | None = None,
) -> list[Part]:
    """Return the parts of one or more corpora, each marked with the number of its corpus."""
    corpora = as_path_list(corpus)
    if not corpora:
        raise DragomanError("There is no corpus to train on. Name at least one.")
    parts = []
    for number, name in enumerate(corpora):
        for part in locate(name, source, target, columns, encoding):
            parts.append(replace(part, corpus=number))
    return parts


def locate_for(
    split: Split, corpus: PathLike, source: str, target: str, columns: Columns = None, encoding: str | None = None
) -> list[Part]:
    """Return the parts to validate or test on: the parts named for `split`.

    If there are none, return all the parts, provided that they are of one split.
    """
    parts = locate(corpus, source, target, columns, encoding)
    in_split = [part for part in parts if part.split == split]
    if in_split:
        return in_split
    if len({part.split for part in parts}) > 1:
        raise DragomanError(f"{corpus} has several parts, and none is named as a {split} set. Name the one to use.")
    return parts


def split_name(path: Path) -> tuple[str, str]:
    """Return the prefix and language of a name such as `train.en`, `train.EN.gz` or `train.en.txt`."""
    if path.suffix.lower() in COMPRESSIONS:
        path = path.with_suffix("")
    if path.suffix.lower() == ".txt":
        path = path.with_suffix("")
    return path.stem, language_code(path.suffix.removeprefix("."))


def _locate_prefix(prefix: Path, files: _FilesByLanguage, sides: Sides, split: Split) -> Part:
    """Return the part of a prefix such as `train`, which must have exactly one file for each language."""
    source_files = files[sides.source]
    target_files = files[sides.target]
    for language, paths in files.items():
        if not paths:
            present = (source_files or target_files)[0]
            raise DragomanError(f"{present} has no partner {prefix}.{language}. Add it, or check --from and --to.")
        if len(paths) > 1:
            raise DragomanError(
                f"{paths[0]} and {paths[1]} could each be the {language} side. "
                "Remove one, or name the two files: SOURCE_FILE,TARGET_FILE."
            )
    return aligned_files(source_files[0], target_files[0], split, encoding=sides.encoding)


def _locate_data_set(name: str, split: str, sides: Sides) -> list[Part]:
    """Return the parts of a data set. If the argument names a split, as `multi30k:test` does, return only its parts."""
    if split and split not in _SPLITS:
        raise DragomanError(f"{name} has no part {split!r}. {did_you_mean(split, get_args(Split))}")
    parts = DATA_SETS[name](sides.source, sides.target)
    if not split:
        return parts
    # A split that is picked out counts as "train", like any single file, so that the caller may use it for anything.
    return [replace(part, split="train") for part in parts if part.split == _SPLITS[split]]


def _locate_file(path: Path, sides: Sides) -> Part:
    if format_suffix(path) in _UNREADABLE_SPREADSHEETS:
        raise DragomanError(f"{path} is a kind of spreadsheet that can't be read. Save it as xlsx or CSV.")
    if not is_bilingual(path):
        raise DragomanError(
            f"{path} is one file, with neither tabs between two languages nor the ending of a bilingual format "
            f"({', '.join(_BILINGUAL_ENDINGS)}). Give SOURCE_FILE,TARGET_FILE, or the prefix of PREFIX.{sides.source} "
            f"and PREFIX.{sides.target}. For a document and its translation, use `dragoman align` first."
        )
    return bilingual_file(path, sides)


def _locate_two_files(argument: str, sides: Sides) -> Part:
    """Return the part that `SOURCE_FILE,TARGET_FILE` names."""
    source_file, target_file = (user_path(name.strip()) for name in argument.split(","))
    _, first_language = split_name(source_file)
    _, second_language = split_name(target_file)
    if first_language == sides.target and second_language == sides.source:
        raise DragomanError(
            f"{argument} has {sides.target} first, but the direction is {sides.source} to {sides.target}. "
            "Swap the files."
        )
    names_languages = first_language == sides.source and second_language == sides.target
    return aligned_files(source_file, target_file, names_languages=names_languages, encoding=sides.encoding)


def _locate_folder(folder: Path, sides: Sides) -> list[Part]:
    """Return the parts in a folder and its subfolders, and log what else is there."""
    source, target = sides.languages
    parts, ignored = _search_folder(folder, sides)
    if not parts:
        raise DragomanError(
            f"{folder} holds no files named NAME.{source} and NAME.{target}, and none in a bilingual format "
            f"({', '.join(_BILINGUAL_ENDINGS)}). Check --from and --to. If it holds documents and their translations, "
            f"pair their sentences first: dragoman align {shlex.quote(str(folder))} TRANSLATIONS "
            f"--from {source} --to {target} -o pairs.tsv"
        )
    if ignored:
        names = ", ".join(ignored[:MAX_NAMED_FILES])
        if len(ignored) > MAX_NAMED_FILES:
            names += f" and {len(ignored) - MAX_NAMED_FILES:,} more"
        log.info(f"Not read in {folder}, as no corpus of {source} and {target}: {names}.")
    return parts


def _search_folder(root: Path, sides: Sides) -> tuple[list[Part], list[str]]:
    """Return the parts under a folder, and the names of the files and links that are ignored."""
    parts = []
    ignored = []
    for folder, subfolders, file_names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in subfolders:
            subfolder = Path(folder, name)
            if subfolder.is_symlink():
                ignored.append(f"{subfolder.relative_to(root)} (a link: name it too)")

        unclaimed = {Path(folder, name) for name in file_names if not name.startswith(_HIDDEN_PREFIXES)}
        for name, files in _files_by_prefix(Path(folder), sides.source, sides.target).items():
            if not name.startswith("."):
                prefix = Path(folder, name)
                parts.append(_locate_prefix(prefix, files, sides, _split_from_name(prefix.relative_to(root))))
                unclaimed.difference_update(files[sides.source], files[sides.target])

        for path in sorted(unclaimed):
            relative_path = path.relative_to(root)
            # Unless it is named, a file has to be plainly a corpus: a folder also holds notes and settings.
            if path.is_file() and is_bilingual(path, surely=True):
                parts.append(bilingual_file(path, sides, _split_from_name(relative_path), optional=True))
            else:
                ignored.append(str(relative_path))
    return parts, ignored


def _split_from_name(path: Path) -> Split:
    """Tell a test or validation set by a word in its path, as in `newstest2014` or `DevSet`."""
    words = " ".join(_WORD_IN_NAME.findall(str(path))).lower()
    for split, split_words in _SPLIT_WORDS.items():
        if re.search(rf"\b(news|newsdiscuss)?({split_words})(sets?|data)?\b", words):
            return split
    return "train"


class _LanguageFile(NamedTuple):
    path: Path
    language: str


def _files_by_prefix(folder: Path, source: str, target: str) -> dict[str, _FilesByLanguage]:
    """Group a folder's files that are named `PREFIX.LANGUAGE`. A prefix with neither language is left out."""
    candidates: dict[str, list[_LanguageFile]] = defaultdict(list)
    for path in sorted(folder.glob("*")):
        prefix, language = split_name(path)
        names_both_languages = {source, target} <= set(language.split("-"))
        has_both_sides = names_both_languages or format_suffix(path) in _BILINGUAL_ENDINGS
        if language and not has_both_sides and not path.is_dir():
            candidates[prefix].append(_LanguageFile(path, language))

    by_prefix = {}
    for prefix, files in candidates.items():
        source_indices, target_indices = find_side_indexes([file.language for file in files], source, target)
        if source_indices or target_indices:
            by_prefix[prefix] = {
                source: [files[index].path for index in source_indices],
                target: [files[index].path for index in target_indices],
            }
    return by_prefix
