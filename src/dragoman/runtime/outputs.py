"""Open the file that a user names for a result, unless writing it would lose something else."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from dragoman.errors import DragomanError
from dragoman.runtime.files import atomic_writer

MAX_LINKS = 40  # Linux follows no more symbolic links in one path.

# A folder that has one of these files holds a model, and then the files that match the pattern belong to it.
_WEIGHTS_FILES = ("model.safetensors", "pytorch_model.bin", "model.bin")
_MODEL_FILE = re.compile(
    r"""
      README\.md | metrics\.jsonl | learning-curve\.png | vmap\.txt
    | .* \. (?:model|spm|bin|safetensors)  # Vocabularies and weights.
    | .* (?:config|confidence|tokenizer|pieces|vocab|vocabulary|tokens_map) \.json
    """,
    re.VERBOSE,
)


def check_output(path: Path, inputs: Iterable[Path], remedy: str = "Give -o another name.") -> None:
    """Refuse an output that would replace one of the `inputs`, or a part of any model. `-` is standard input."""
    if not would_replace_file(path):
        return
    if any(_is_same_file(path, input_path) for input_path in inputs):
        raise DragomanError(f"The output would replace {path}, which is an input and would be lost. {remedy}")
    if _is_part_of_model(path.resolve()):
        raise DragomanError(f"The output would replace {path}, which is part of a model. {remedy}")


def _is_same_file(path: Path, input_path: Path) -> bool:
    try:
        if str(input_path) == "-":
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        return path.samefile(input_path)
    except OSError:
        return False


def _is_part_of_model(path: Path) -> bool:
    if path.suffix == ".safetensors":
        return True
    if not _MODEL_FILE.fullmatch(path.name):
        return False
    return any((path.parent / name).exists() for name in _WEIGHTS_FILES)


def would_replace_file(path: Path) -> bool:
    """Tell whether writing to a path would take the place of a file that is there."""
    return str(path) != "-" and path.is_file() and _descriptor(path) is None


def open_output(path: Path) -> AbstractContextManager[BinaryIO]:
    """Open an output. A file appears whole or not at all. A stream, a pipe or a device is written through."""
    if str(path) == "-":
        return nullcontext(sys.stdout.buffer)
    if path.is_dir():
        raise DragomanError(f"{path} is a folder. Give -o the name of a file.")
    descriptor = _descriptor(path)
    if descriptor is not None:  # Opening the stream by name would empty a file that it appends to.
        return os.fdopen(descriptor, "wb", closefd=False)
    is_pipe_or_device = path.exists() and not path.is_file()
    if is_pipe_or_device:
        return path.open("wb")
    return atomic_writer(path)


def _descriptor(path: Path) -> int | None:
    """Return the number of the open stream that a path such as /dev/stdout leads to."""
    descriptor_folders = (Path("/dev/fd"), Path(f"/proc/{os.getpid()}/fd"))
    for _ in range(MAX_LINKS):
        if path.name.isdecimal() and path.parent.resolve() in descriptor_folders:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
