"""Write the files of one language, with the lock and the memory."""

import logging
from collections.abc import Sequence
from pathlib import Path

from dragoman.project.files import check_inside
from dragoman.record.lock import record_name
from dragoman.record.store import FileChange, RecordStore, check_unchanged
from dragoman.record.updating import UpdatedFile, make_record
from dragoman.runtime.state import save_copy, written_kind
from dragoman.workflows.destinations import Destination
from dragoman.workflows.sync.planner import LanguagePlan, PlannedFile
from dragoman.workflows.translation_outputs import write_update

log = logging.getLogger(__name__)


def write_language(language: LanguagePlan, updates: dict[str, UpdatedFile], store: RecordStore) -> list[str]:
    """Write a language's updates, which are keyed by path, and return the paths of the files that have changed."""
    givers = _files_that_give_text(language.files)
    # A text that moves to another file is written there before it is taken out here.
    files = sorted(language.files, key=lambda file: (file.is_gone, file.plan.path in givers))
    changes = [_change_of(file, updates.get(file.plan.path), language.language) for file in files]
    rewritten = [(file, change) for file, change in zip(files, changes, strict=True) if change.is_rewrite]
    for file, change in rewritten:
        check_unchanged(check_inside(store.folder, file.plan.path), change.old_content)

    with store.changing(changes + [FileChange(path, None, None, None) for path in language.forgotten]):
        for file, change in rewritten:
            path = store.folder / file.plan.path
            check_unchanged(path, change.old_content)
            _write_file(path, file, change.content, gives_text=file.plan.path in givers)
    return [file.plan.path for file, _ in rewritten]


def _change_of(file: PlannedFile, update: UpdatedFile | None, language: str) -> FileChange:
    name = record_name(file.plan.path, file.plan.file.format, language)
    if not update:
        return FileChange(name, file.old_content, content=None, record=None)
    return FileChange(name, file.old_content, update.content, make_record(file.plan, file.source, update.entries))


def _files_that_give_text(files: Sequence[PlannedFile]) -> set[str]:
    """Return the paths of the files from which a text that isn't ours moves to another file."""
    moved = set()
    for file in files:
        plan = file.plan
        for kept in plan.kept.values():
            if not kept.entry.is_machine and kept.existing not in plan.traces:
                moved.add(kept.existing)
    return {file.plan.path for file in files if not moved.isdisjoint(file.plan.traces)}


def _write_file(path: Path, file: PlannedFile, content: bytes | None, gives_text: bool) -> None:
    plan = file.plan
    if content is None:
        if not written_kind(path):
            log.info(f"{plan.path} is deleted, as its source has gone. A copy is saved as {save_copy(path)}.")
        path.unlink()
        return
    receives_text = any(kept.existing not in plan.traces for kept in plan.kept.values())
    write_update(Destination(path, plan.file.format), plan, content, is_at_risk=gives_text and receives_text)
