"""Find the record of a file that `translate` is to write: its project's if it belongs to one, or else a private one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dragoman.project.settings import LOCK_FILE, SETTINGS_FILE
from dragoman.record.lock import record_name, recorded_path
from dragoman.record.store import RecordStore, one_at_a_time
from dragoman.runtime.outputs import would_create_or_replace_file, would_replace_file
from dragoman.runtime.state import can_keep_state, record_folder

log = logging.getLogger(__name__)


class OutputRecord(NamedTuple):
    store: RecordStore
    path: str  # What the store calls the output.


@contextmanager
def open_record(
    output: Path, source_language: str, format: str = "text", language: str = ""
) -> Iterator[OutputRecord | None]:
    """Yield an output's record, which no other run can use meanwhile. A stream has none."""
    if not would_create_or_replace_file(output):
        yield None
        return
    if not can_keep_state():
        log.warning(f"No record of {output} is kept, as the state folder can't be written. Set DRAGOMAN_STATE.")
        yield None
        return

    real_path = output.resolve()
    for folder in _project_folders(output):
        with one_at_a_time(folder):
            store = RecordStore(folder, source_language, is_project=True)
            for name in store.files:
                path = recorded_path(name)
                if name == record_name(path, format, language) and (folder / path).resolve() == real_path:
                    yield OutputRecord(store, name)
                    return
    with one_at_a_time(output):
        store = RecordStore(record_folder(output), source_language, is_project=False)
        yield OutputRecord(store, record_name(str(real_path), format, language))


def forget_output(output: Path, source_language: str) -> None:
    """Forget what an output held. It is about to get text that no record will know, and that isn't a person's."""
    has_record = would_replace_file(output) and (record_folder(output) / LOCK_FILE).exists()
    if has_record or (would_create_or_replace_file(output) and _project_folders(output)):
        with open_record(output, source_language) as record:
            if record:
                record.store.forget(record.path)


def _project_folders(output: Path) -> list[Path]:
    folders = dict.fromkeys([*output.absolute().parents, *output.resolve().parents])
    return [folder for folder in folders if (folder / SETTINGS_FILE).is_file() and (folder / LOCK_FILE).is_file()]
