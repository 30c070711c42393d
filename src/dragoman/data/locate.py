"""Find what a CORPUS argument names: a prefix, two files, a bilingual file, a folder or a data set."""

import logging
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from dragoman.data.aligned import aligned_files
from dragoman.data.bilingual_files import READERS, bilingual_file, is_bilingual
from dragoman.data.datasets import gettext, multi30k, wmt14
from dragoman.data.parts import Part, Split
from dragoman.errors import DragomanError, suggest
from dragoman.formats.pairs import Columns, Sides
from dragoman.runtime.files import PathLike, listed, user_path
from dragoman.text.languages import best_matches, language_code
from dragoman.text.lines import COMPRESSIONS, format_suffix

log = logging.getLogger(__name__)

DATA_SETS: dict[str, Callable[[str, str], list[Part]]] = {
    "multi30k": multi30k.parts,
    "gettext": gettext.parts,
    "wmt14": wmt14.parts,
}

NAMED_FILES = 5

_ENDINGS = ", ".join(ending for ending in READERS if ending != ".txt")
_SPLITS: dict[str, Split] = {"train": "train", "valid": "valid", "val": "valid", "dev": "valid", "test": "test"}
_ROLE_WORDS: dict[Split, str] = {
    "test": "tests?|testing|tst|devtest|eval|evaluation|h[eo]ld ?out",
    "valid": "val|valid|validation|dev|devel|development",
}


def locate(
    corpus: PathLike,
    source: str,
    target: str,
    columns: Columns = None,
    encoding: str | None = None,
    verbatim: bool = False,
) -> list[Part]:
    """Return the parts of a corpus. Where the argument picks out a single part, its role is left to the caller."""
    text = os.fspath(corpus)
    path, wanted = user_path(text), Sides.of(source, target, columns, encoding, verbatim)
    sides = _files_by_prefix(path.parent, source, target).get(path.name) if path.name else None
    name, _, split = text.lower().partition(":")
    if sides:
        return [_aligned(path, sides, wanted, "train")]
    if path.is_dir():
        return _folder(path, wanted)
    if name in DATA_SETS:
        if split and split not in _SPLITS:
            raise DragomanError(f"{name} has no part {split!r}. {suggest(split, get_args(Split))}")
        parts = DATA_SETS[name](source, target)
        return [replace(part, role="train") for part in parts if part.role == _SPLITS[split]] if split else parts
    if path.is_file():
        if format_suffix(path) in (".xls", ".ods", ".numbers"):
            raise DragomanError(f"{path} is a kind of spreadsheet that can't be read. Save it as xlsx or CSV.")
        if not is_bilingual(path):
            raise DragomanError(
                f"{path} is one file, with neither tabs between two languages nor the ending of a bilingual format "
                f"({_ENDINGS}). Give SOURCE_FILE,TARGET_FILE, or the prefix of PREFIX.{source} and "
                f"PREFIX.{target}. For a document and its translation, use `dragoman align` first."
            )
        return [bilingual_file(path, wanted)]
    if text.count(",") == 1:
        files = _two_files(text, source, target)
        are_named = tuple(split_name(file)[1] for file in files) == (source, target)
        return [aligned_files(*files, names_languages=are_named, encoding=encoding)]
    raise DragomanError(
        f"Found no corpus {text}: there is no {text}.{source} or {text}.{target}, and no such file or folder. "
        f"Check the path, give SOURCE_FILE,TARGET_FILE, or name a data set ({', '.join(DATA_SETS)})."
    )


def locate_all(
    corpus: PathLike | Sequence[PathLike],
    source: str,
    target: str,
    columns: Columns = None,
    encoding: str | None = None,
) -> list[Part]:
    corpora = listed(corpus)
    if not corpora:
        raise DragomanError("There is no corpus to train on. Name at least one.")
    found = (locate(name, source, target, columns, encoding) for name in corpora)
    return [replace(part, corpus=number) for number, parts in enumerate(found) for part in parts]


def locate_for(
    role: Split, corpus: PathLike, source: str, target: str, columns: Columns = None, encoding: str | None = None
) -> list[Part]:
    """Return the parts to validate or test on: those named for `role` if there are any, else the only part."""
    parts = locate(corpus, source, target, columns, encoding)
    chosen = [part for part in parts if part.role == role]
    if not chosen and len({part.role for part in parts}) > 1:
        raise DragomanError(f"{corpus} has several parts, and none is named as a {role} set. Name the one to use.")
    return chosen or parts


def _two_files(text: str, source: str, target: str) -> tuple[Path, Path]:
    first, second = (user_path(name.strip()) for name in text.split(","))
    if (split_name(first)[1], split_name(second)[1]) == (target, source):
        raise DragomanError(f"{text} has {target} first, but the direction is {source} to {target}. Swap the files.")
    return first, second


def _folder(folder: Path, wanted: Sides) -> list[Part]:
    source, target = wanted.languages
    parts, others = [], []
    for inner, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        links = [Path(inner, name) for name in subfolders if Path(inner, name).is_symlink()]
        others += [f"{link.relative_to(folder)} (a link: name it too)" for link in links]
        # Excel marks a workbook as open with a file whose name begins with ~$.
        unread = {Path(inner, name) for name in names if not name.startswith((".", "~$"))}
        for name, sides in _files_by_prefix(Path(inner), source, target).items():
            prefix = Path(inner, name)
            if not name.startswith("."):
                parts.append(_aligned(prefix, sides, wanted, _role(prefix.relative_to(folder))))
                unread -= {*sides[source], *sides[target]}
        for path in sorted(unread):
            # Unless it is named, a file has to be plainly a corpus: a folder also holds notes and settings.
            if path.is_file() and is_bilingual(path, surely=True):
                parts.append(bilingual_file(path, wanted, _role(path.relative_to(folder)), optional=True))
            else:
                others.append(str(path.relative_to(folder)))
    if not parts:
        raise DragomanError(
            f"{folder} holds no files named NAME.{source} and NAME.{target}, and none in a bilingual format "
            f"({_ENDINGS}). Check --from and --to. If it holds documents and their translations, pair their sentences "
            f"first: dragoman align {shlex.quote(str(folder))} TRANSLATIONS --from {source} --to {target} -o pairs.tsv"
        )
    if others:
        more = f" and {len(others) - NAMED_FILES:,} more" if len(others) > NAMED_FILES else ""
        log.info(
            f"Not read in {folder}, as no corpus of {source} and {target}: {', '.join(others[:NAMED_FILES])}{more}."
        )
    return parts


def _role(prefix: Path) -> Split:
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(prefix))).lower()
    for role, names in _ROLE_WORDS.items():
        if re.search(rf"\b(news|newsdiscuss)?({names})(sets?|data)?\b", words):
            return role
    return "train"


def split_name(path: Path) -> tuple[str, str]:
    """Return the prefix and language of a name such as `train.en`, `train.EN.gz` or `train.en.txt`."""
    for endings in (COMPRESSIONS, (".txt",)):
        if path.suffix.lower() in endings:
            path = path.with_suffix("")
    return path.stem, language_code(path.suffix[1:])


def _files_by_prefix(folder: Path, source: str, target: str) -> dict[str, dict[str, list[Path]]]:
    named: dict[str, list[tuple[Path, str]]] = defaultdict(list)
    for path in sorted(folder.glob("*")):
        prefix, language = split_name(path)
        bilingual = format_suffix(path) in READERS.keys() - {".txt"} or {source, target} <= set(language.split("-"))
        if language and not bilingual and not path.is_dir():
            named[prefix].append((path, language))
    found = {}
    for prefix, files in named.items():
        matches = best_matches([language for _, language in files], source, target)
        if any(matches):
            found[prefix] = {
                side: [files[i][0] for i in each] for side, each in zip((source, target), matches, strict=True)
            }
    return found


def _aligned(prefix: Path, sides: dict[str, list[Path]], wanted: Sides, role: Split) -> Part:
    source, target = wanted.languages
    for language, paths in sides.items():
        if not paths:
            present = (sides[source] or sides[target])[0]
            raise DragomanError(f"{present} has no partner {prefix}.{language}. Add it, or check --from and --to.")
        if len(paths) > 1:
            raise DragomanError(
                f"{paths[0]} and {paths[1]} could each be the {language} side. "
                "Remove one, or name the two files: SOURCE_FILE,TARGET_FILE."
            )
    return aligned_files(sides[source][0], sides[target][0], role, encoding=wanted.encoding)
