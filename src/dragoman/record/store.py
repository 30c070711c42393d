"""Keep a record on disk, and write translated files so that a kill at any moment does no harm.

People's text goes into the memory first. Then a journal says what each file is about to become, with its new entries.
The files are written, and last the lock. Whoever finds a journal can tell from each file which entries hold for it.
"""

import glob
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from dragoman.documents.document import MergeError
from dragoman.errors import DragomanError
from dragoman.memory.written import WrittenMemory
from dragoman.project.settings import LOCK_FILE, MEMORY_FILE
from dragoman.record.entries import FileRecord, RecordEntry
from dragoman.record.history import NO_ENTRIES, EntryIndex, History
from dragoman.record.lock import format_entries, format_lock, parse_lock, recorded_path
from dragoman.runtime.files import write_atomically
from dragoman.runtime.state import content_digest, record_folder, save_copy
from dragoman.text.languages import same_language
from dragoman.text.lines import open_binary, read_whole

log = logging.getLogger(__name__)

JOURNAL_FILE = "dragoman.lock.pending"
MAX_LOCK_BYTES = 512 << 20

_MACHINE_FILE = "machine.lock"  # In a project's private folder: every entry that this machine has written for it.


class FileChange(NamedTuple):
    """A change is what a translated file is to become. None stands for no file."""

    path: str  # As `lock.record_name` gives it.
    old_content: bytes | None  # As it was read.
    content: bytes | None
    record: FileRecord | None

    @property
    def is_rewrite(self) -> bool:
        return self.content != self.old_content


class _Journal(BaseModel):
    digests: dict[str, tuple[str, str]]  # For each file, a digest of what it was and of what it is to be.
    lock: str  # Their new records.


class RecordStore:
    """A store is the lock and the memory in one folder, which is a project's or else private to one output."""

    def __init__(self, folder: Path, source_language: str, is_project: bool) -> None:
        self.folder = folder
        self.is_project = is_project
        self._source_language = source_language
        self._indexes: dict[tuple[str, bool], EntryIndex] = {}
        self.written = WrittenMemory.read(folder / MEMORY_FILE, source_language)
        self._lock_text = _read_text(folder / LOCK_FILE)
        self.files = self._parse_lock()
        self._files_of_lock = dict(self.files)
        self._interrupted_paths = self._follow_journal()
        self._is_lock_checked = False  # Once the file is known to say what `files` does, only a change is written.

    def history(self, path: str, language: str) -> History:
        """Return what is known of a file. A record of another language says nothing about it."""
        record = self.files.get(path)
        if not record or (record.language and not same_language(record.language, language)):
            record = FileRecord(source="", language=language, entries=[])
        private = NO_ENTRIES
        if self.is_project:
            private = EntryIndex(lambda: self._machine_entries.get(path, ()))
        in_language = self._index(language, is_gone=False)
        gone = self._index(language, is_gone=True)
        return History(record.entries, in_language, gone, private, record.archive_hash)

    def check_language(self, path: str, language: str) -> None:
        """Refuse a file that we wrote in another language."""
        record = self.files.get(path)
        if record and record.language and not same_language(record.language, language):
            raise MergeError(f"{path} holds translations into {record.language}, not {language}.")

    @contextmanager
    def changing(self, changes: Sequence[FileChange]) -> Iterator[None]:
        """Record these changes, which the caller makes to the files within the block."""
        self._begin(changes)
        yield
        self._finish(changes)

    def forget(self, path: str) -> None:
        self._finish([FileChange(path, old_content=None, content=None, record=None)])

    def start_afresh(self) -> None:
        """Drop all of a private record. What people wrote is saved as a copy."""
        memory_path = self.folder / MEMORY_FILE
        if memory_path.exists():
            save_copy(memory_path)
            memory_path.unlink()
        self.written = WrittenMemory.read(memory_path, self._source_language)
        self.files.clear()
        self._write_lock()

    def _begin(self, changes: Sequence[FileChange]) -> None:
        """Save people's text, and say in the journal what is about to be written."""
        self._remove_drafts()
        self.written.write(private=not self.is_project)
        rewritten = [change for change in changes if change.is_rewrite]
        if not rewritten:
            return
        if self._interrupted_paths:  # The new journal replaces the old, so what that said goes into the lock first.
            self._write_lock()
        records = {change.path: change.record for change in rewritten if change.record}
        digests = {change.path: (_digest(change.old_content), _digest(change.content)) for change in rewritten}
        write_atomically(
            self.folder / JOURNAL_FILE, _Journal(digests=digests, lock=format_lock(records)).model_dump_json()
        )
        if self.is_project:
            self._note_machine_entries(records)

    def _finish(self, changes: Sequence[FileChange]) -> None:
        new_records = [change for change in changes if change.record != self.files.get(change.path)]
        for change in new_records:
            if change.record:
                self.files[change.path] = change.record
            else:
                del self.files[change.path]
        if new_records or not self._is_lock_checked:
            self._write_lock()
        (self.folder / JOURNAL_FILE).unlink(missing_ok=True)

    def _parse_lock(self) -> dict[str, FileRecord]:
        name = str(self.folder / LOCK_FILE)
        lock = parse_lock(self._lock_text, name)
        if lock.damaged_lines:
            log.warning(
                f"{name} has damaged lines: {len(lock.damaged_lines):,}, the first being line {lock.damaged_lines[0]}. "
                "The translations that they were about stay, as unverified."
            )
        return lock.files

    def _follow_journal(self) -> list[str]:
        """Take over the new records of the files that an interrupted run had written. Return all its files' paths."""
        try:
            journal = _Journal.model_validate_json(_read_text(self.folder / JOURNAL_FILE))
        except ValidationError:  # There is none.
            return []
        new_records = parse_lock(journal.lock, JOURNAL_FILE).files
        for path, (old_digest, new_digest) in journal.digests.items():
            digest = _digest(read_if_there(self.folder / recorded_path(path)))
            if digest == new_digest:
                self.files.pop(path, None)
            if digest != old_digest and path in new_records:
                self._add_record(path, new_records[path])
        return list(journal.digests)

    def _add_record(self, path: str, record: FileRecord) -> None:
        """Add a record. If the file was edited after the interruption, it has the entries of both its versions."""
        if path in self.files:
            old_entries = self.files[path].entries
            known = set(old_entries)
            record = record._replace(entries=old_entries + [entry for entry in record.entries if entry not in known])
        self.files[path] = record

    def _write_lock(self) -> None:
        self._is_lock_checked = True
        text = format_lock(self.files)
        if text == self._lock_text or not (self.files or self._lock_text):
            return
        if _read_text(self.folder / LOCK_FILE) != self._lock_text:
            raise DragomanError(f"{self.folder / LOCK_FILE} was changed during this run. Run the command again.")
        write_atomically(self.folder / LOCK_FILE, text)
        self._lock_text = text

    def _remove_drafts(self) -> None:
        """Delete the unfinished files that a killed run left."""
        for name in (LOCK_FILE, MEMORY_FILE, JOURNAL_FILE, *self._interrupted_paths):
            path = self.folder / recorded_path(name)
            for draft in path.parent.glob(f".{glob.escape(path.name)}.????????.part"):
                draft.unlink()

    def _note_machine_entries(self, records: dict[str, FileRecord]) -> None:
        lines = []
        for path, record in records.items():
            known = set(self.files[path].entries) if path in self.files else set()
            new_entries = [entry for entry in record.entries if entry.is_machine and not entry.is_past]
            lines.append(format_entries(path, [entry for entry in new_entries if entry not in known]))
        with (record_folder(self.folder, create=True) / _MACHINE_FILE).open("a", encoding="utf-8") as file:
            file.write("\n" + "".join(lines))  # The line end closes any line that a kill cut off.

    @cached_property
    def _machine_entries(self) -> dict[str, list[RecordEntry]]:
        text = _read_text(record_folder(self.folder) / _MACHINE_FILE)
        return {path: record.entries for path, record in parse_lock(text, _MACHINE_FILE).files.items()}

    def _index(self, language: str, is_gone: bool) -> EntryIndex:
        """Return an index of a language's entries, or of just those whose files are no longer there."""

        files = self.files
        if self._interrupted_paths and not is_gone:
            # That run may have copied a person's edit into another file, which mustn't make the edit look like ours.
            files = self._files_of_lock

        def read_entries() -> Iterator[RecordEntry]:
            for path, record in files.items():
                if record.language == language and not (is_gone and (self.folder / recorded_path(path)).exists()):
                    yield from record.entries

        return self._indexes.setdefault((language, is_gone), EntryIndex(read_entries))


@contextmanager
def one_at_a_time(path: Path) -> Iterator[None]:
    """Wait until no other run is writing this project or output, and keep others waiting until the end."""
    lock = FileLock(record_folder(path, create=True) / "running")
    with suppress(Timeout):
        lock.acquire(blocking=False)
    if not lock.is_locked:
        log.info(f"Another run is writing {path}. Waiting for it.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def check_unchanged(path: Path, content: bytes | None) -> None:
    """Refuse to go on if a file no longer has the content that it was read with."""
    if read_if_there(path) != content:
        raise DragomanError(f"{path} was changed during this run. Run the command again.")


def read_if_there(path: Path) -> bytes | None:
    """Return a document's content, or None if there is no such file."""
    if not path.is_file():
        return None
    with open_binary(path) as stream:
        return read_whole(stream, str(path))


def _digest(content: bytes | None) -> str:
    if content is None:
        return ""
    return content_digest(content)


def _read_text(path: Path) -> str:
    """Return the text of one of our own files, with LF as its line end. A missing file has none."""
    if not path.exists():
        return ""
    if path.stat().st_size > MAX_LOCK_BYTES:
        raise DragomanError(f"{path} has over {MAX_LOCK_BYTES >> 20} MiB. Divide the project.")
    return path.read_text(encoding="utf-8-sig", errors="replace")
