"""What a CORPUS argument stands for: a prefix, two files, a folder or a named data set."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from dragoman.corpus import catalogues, multi30k
from dragoman.corpus.pairs import Part, Role, aligned_files
from dragoman.errors import DragomanError, suggest
from dragoman.files import PathLike, user_path
from dragoman.text.languages import language_code
from dragoman.text.lines import COMPRESSIONS

DATA_SETS: dict[str, Callable[[str, str], list[Part]]] = {"multi30k": multi30k.parts, "gettext": catalogues.parts}

_SPLITS: dict[str, Role] = {"train": "train", "valid": "valid", "val": "valid", "dev": "valid", "test": "test"}
_ROLE_WORDS: dict[Role, str] = {
    "test": "tests?|testing|tst|devtest|eval|evaluation|h[eo]ld ?out",
    "valid": "val|valid|validation|dev|devel|development",
}


def locate(corpus: PathLike, source: str, target: str) -> list[Part]:
    """The parts of a corpus. Where the argument picks out a single part, its role is left to the caller."""
    text = os.fspath(corpus)
    path = user_path(text)
    sides = _files_by_prefix(path.parent, source, target).get(path.name) if path.name else None
    name, _, split = text.lower().partition(":")
    if sides:
        return [_aligned(path, sides, source, target, "train")]
    if path.is_dir():
        return _folder(path, source, target)
    if name in DATA_SETS:
        if split and split not in _SPLITS:
            raise DragomanError(f"{name} has no part {split!r}. {suggest(split, get_args(Role))}")
        parts = DATA_SETS[name](source, target)
        return (
            [Part(part.name, "train", part.read) for part in parts if part.role == _SPLITS[split]] if split else parts
        )
    if path.is_file():
        raise DragomanError(
            f"{path} is one file, and a corpus is two with a sentence on each line. "
            f"Give SOURCE_FILE,TARGET_FILE, or the prefix of PREFIX.{source} and PREFIX.{target}."
        )
    if text.count(",") == 1:
        return [aligned_files(*_two_files(text, source, target))]
    raise DragomanError(
        f"Found no corpus {text}: there is no {text}.{source} or {text}.{target}, and no such folder. "
        f"Check the path, give SOURCE_FILE,TARGET_FILE, or name a data set ({', '.join(DATA_SETS)})."
    )


def locate_all(corpus: PathLike | Sequence[PathLike], source: str, target: str) -> list[Part]:
    corpora = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    if not corpora:
        raise DragomanError("There is no corpus to train on. Name at least one.")
    return [part for name in corpora for part in locate(name, source, target)]


def locate_for(role: Role, corpus: PathLike, source: str, target: str) -> list[Part]:
    """The parts to validate or test on: those named for `role` if there are any, else the only part there is."""
    parts = locate(corpus, source, target)
    chosen = [part for part in parts if part.role == role]
    if not chosen and len({part.role for part in parts}) > 1:
        raise DragomanError(f"{corpus} has several parts, and none is named as a {role} set. Name the one to use.")
    return chosen or parts


def _two_files(text: str, source: str, target: str) -> tuple[Path, Path]:
    first, second = (user_path(name.strip()) for name in text.split(","))
    if (split_name(first)[1], split_name(second)[1]) == (target, source):
        raise DragomanError(f"{text} has {target} first, but the direction is {source} to {target}. Swap the files.")
    return first, second


def _folder(folder: Path, source: str, target: str) -> list[Part]:
    parts = []
    for inner, subfolders, _ in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name, sides in _files_by_prefix(Path(inner), source, target).items():
            prefix = Path(inner, name)
            if not name.startswith("."):
                parts.append(_aligned(prefix, sides, source, target, _role(prefix.relative_to(folder))))
    if not parts:
        raise DragomanError(f"{folder} holds no files named NAME.{source} and NAME.{target}. Check --from and --to.")
    return parts


def _role(prefix: Path) -> Role:
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(prefix))).lower()
    for role, names in _ROLE_WORDS.items():
        if re.search(rf"\b(news|newsdiscuss)?({names})(sets?|data)?\b", words):
            return role
    return "train"


def split_name(path: Path) -> tuple[str, str]:
    """The prefix and language of a name such as `train.en`, `train.EN.gz` or `train.en.txt`."""
    for endings in (COMPRESSIONS, (".txt",)):
        if path.suffix.lower() in endings:
            path = path.with_suffix("")
    return path.stem, language_code(path.suffix[1:])


def _files_by_prefix(folder: Path, source: str, target: str) -> dict[str, dict[str, list[Path]]]:
    found: dict[str, dict[str, list[Path]]] = defaultdict(lambda: {source: [], target: []})
    for path in sorted(folder.glob("*")):
        prefix, language = split_name(path)
        if language in (source, target) and not path.is_dir():
            found[prefix][language].append(path)
    return dict(found)


def _aligned(prefix: Path, sides: dict[str, list[Path]], source: str, target: str, role: Role) -> Part:
    for language, paths in sides.items():
        if not paths:
            present = (sides[source] or sides[target])[0]
            raise DragomanError(f"{present} has no partner {prefix}.{language}. Add it, or check --from and --to.")
        if len(paths) > 1:
            raise DragomanError(
                f"{paths[0]} and {paths[1]} could each be the {language} side. "
                "Remove one, or name the two files: SOURCE_FILE,TARGET_FILE."
            )
    return aligned_files(sides[source][0], sides[target][0], role)
