"""Decide whether a result may replace the file at its destination, and write it so that nothing of the user's is lost.

Every command that writes a result to a file of the user's choice comes through here. Only a review file is judged
by what it holds, in `translation_outputs`.

| The file that is there | Without --force | With --force |
| --- | --- | --- |
| An input, a part of a model, or a file of another kind | Refused | Replaced, once a copy is saved |
| Our own earlier output, untouched | Replaced | Replaced |
| Anything else | As `IfEdited` says | Replaced, once a copy is saved |
"""

import logging
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import BinaryIO

from dragoman.documents.registry import is_structured_ending
from dragoman.errors import DragomanError
from dragoman.runtime.files import check_writable
from dragoman.runtime.outputs import open_output, would_create_or_replace_file, would_replace_file
from dragoman.runtime.state import can_keep_state, file_digest, note_written, save_copy, written_kind
from dragoman.text.lines import COMPRESSIONS, format_suffix, open_binary

log = logging.getLogger(__name__)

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
_BINARY_START = re.compile(rb"PK\x03\x04|%PDF-|\x89PNG|\xff\xd8\xff|\xd0\xcf\x11\xe0|SQLite format")
_START_BYTES = 16


class IfEdited(Enum):
    """What is done about a file of the right kind that someone may have edited, or written themselves."""

    SAVE_COPY = auto()
    REFUSE = auto()
    REPLACE = auto()  # The caller has taken all that was in it into the result.


@dataclass(frozen=True)
class Destination:
    """A destination is a path that a result is to be written to. `-` is standard output."""

    path: Path
    kind: str  # What is written, such as a format's name.
    endings: Collection[str] = ()  # The endings of files of that kind.
    inputs: Sequence[Path] = ()
    force: bool | None = None  # None if the command has no --force.
    flag: str = "-o"

    @property
    def remedy(self) -> str:
        if self.force is None:
            return f"Give {self.flag} another name."
        return f"Give {self.flag} another name, or add --force to replace all of it."

    def check(self) -> None:
        """Refuse to replace an input, a part of a model, or a file of another kind. Call it before a long job."""
        path = self.path
        if self.force or not would_replace_file(path):
            return
        if any(_is_same_file(path, input_path) for input_path in self.inputs):
            raise DragomanError(f"The output would replace {path}, which is an input and would be lost. {self.remedy}")
        if _is_part_of_model(path.resolve()):
            raise DragomanError(f"The output would replace {path}, which is part of a model. {self.remedy}")
        if self._holds_other_kind():
            raise DragomanError(
                f"The output would replace {path}, which is another kind of file and would be lost. {self.remedy}"
            )

    def check_writable(self) -> None:
        """Refuse now what writing would refuse after a long job."""
        if self.path.is_dir():
            raise DragomanError(f"{self.path} is a folder. Give {self.flag} the name of a file.")
        if would_create_or_replace_file(self.path):
            check_writable(self.path.resolve())

    def write(self, content: bytes, if_edited: IfEdited = IfEdited.SAVE_COPY, has_edits: bool = False) -> None:
        """Write a whole result. A file that has this very content is left alone.

        A result that `has_edits` of a person's in it is no mere output, and will get the same care the next time.
        """
        if not (would_replace_file(self.path) and self._has_content(content)):
            with self._open(if_edited) as file:
                file.write(content)
        if not has_edits:
            self._note_written()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open the destination for a result that is written as it comes."""
        with self._open(IfEdited.SAVE_COPY) as file:
            yield file
        self._note_written()

    @contextmanager
    def _open(self, if_edited: IfEdited) -> Iterator[BinaryIO]:
        """Open the destination for writing, compressed as its name says. A file appears whole or not at all."""
        copy = self._protect_edits(if_edited)
        try:
            with _open_compressed(self.path) as file:
                yield file
        finally:
            if copy:
                self._report_copy(copy)

    def _note_written(self) -> None:
        if would_replace_file(self.path):
            note_written(self.path, self.kind)

    def _protect_edits(self, if_edited: IfEdited) -> Path | None:
        """Refuse to replace a file that may have been edited, or save a copy of it and return the copy's path."""
        path = self.path
        if if_edited is IfEdited.REPLACE or not would_replace_file(path) or _is_empty(path) or written_kind(path):
            return None
        if if_edited is IfEdited.REFUSE and not self.force:
            raise DragomanError(f"{path} isn't as it was written here, so it may have corrections. {self.remedy}")
        if self.force and not can_keep_state():
            return None
        return save_copy(path)

    def _report_copy(self, copy: Path) -> None:
        """Say where a copy is. If the file is still the same, the copy is deleted instead."""
        if file_digest(copy) != file_digest(self.path):
            log.info(f"{self.path} may have had changes of yours, so what it held is saved as {copy}.")
            return
        with suppress(OSError):
            copy.unlink()
            copy.parent.rmdir()

    def _holds_other_kind(self) -> bool:
        suffix = format_suffix(self.path)
        if suffix in self.endings or _is_empty(self.path) or written_kind(self.path) == self.kind:
            return False
        if is_structured_ending(suffix):
            return True
        with self.path.open("rb") as file:
            return bool(_BINARY_START.match(file.read(_START_BYTES))) and self.kind not in ("docx", "pptx")

    def _has_content(self, content: bytes) -> bool:
        try:
            with open_binary(self.path) as file:
                return file.read(len(content) + 1) == content
        except DragomanError:
            return False


@contextmanager
def _open_compressed(path: Path) -> Iterator[BinaryIO]:
    open_compressed = COMPRESSIONS.get(path.suffix.lower())
    with open_output(path) as file:
        if not open_compressed:
            yield file
            return
        with open_compressed(file, "wb") as compressed:
            yield compressed


def _is_empty(path: Path) -> bool:
    return path.stat().st_size == 0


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
