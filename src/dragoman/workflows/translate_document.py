"""Translate a document into a file that may hold an earlier translation, with a record of what is written there."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dragoman.documents import extract, render
from dragoman.documents.document import Document, InputFile, MergeError
from dragoman.documents.registry import FORMATS
from dragoman.errors import DragomanError
from dragoman.memory.written import WrittenMemory
from dragoman.options import TranslationOptions
from dragoman.project.settings import LOCK_FILE, SETTINGS_FILE
from dragoman.protect.glossary import Glossary
from dragoman.record.entries import FileRecord
from dragoman.record.history import History
from dragoman.record.learning import approve_pairs
from dragoman.record.plan import FilePlan, Policy, Redo, open_view
from dragoman.record.planning import LanguageInputs, finish_plans
from dragoman.record.prose import PlacementError
from dragoman.record.reporting import kept_reports, kept_rows, kept_warnings, units_to_confirm
from dragoman.record.rules import begin_plan
from dragoman.record.store import FileChange, RecordStore, one_at_a_time, read_if_there
from dragoman.record.updating import finish_file, prepare_document
from dragoman.record.verdicts import MemoryVerdicts
from dragoman.runtime.outputs import would_create_or_replace_file, would_replace_file
from dragoman.runtime.state import can_keep_state, record_folder
from dragoman.translation.documents import TranslatedDocument, translate_documents
from dragoman.translation.translator import Translator
from dragoman.workflows.destinations import Destination
from dragoman.workflows.translation_outputs import write_update

log = logging.getLogger(__name__)


class _Record(NamedTuple):
    store: RecordStore
    path: str  # What the store calls the output.


@dataclass(frozen=True)
class DocumentTask:
    translator: Translator
    file: InputFile
    destination: Destination
    for_review: bool
    options: TranslationOptions  # Its glossary has been read.

    def run(self) -> TranslatedDocument:
        """Write the translation, and return what users are to be told of it."""
        self.destination.check_writable()
        with _open_record(self.destination.path, self.file) as record:
            if record or FORMATS[self.file.format].has_keys:
                return self._update(record)
        result = self._translate(extract(self.file), self.translator)
        self.destination.write(render(result.document))
        return result

    def _update(self, record: _Record | None) -> TranslatedDocument:
        old_content = None
        if would_replace_file(self.destination.path) and not self.destination.force:
            old_content = read_if_there(self.destination.path)
        plan = self._begin_plan(record, old_content)
        written = record.store.written if record else WrittenMemory.empty(self.file.source)
        if self.destination.force and record and not record.store.is_project:
            approve_pairs(written, self.file.target, pairs=[], overruled=written.entries(self.file.target))
        memory = finish_plans([plan], self._inputs(plan, written))

        result = self._translate(prepare_document(plan), self.translator.with_memory(memory))
        updated = finish_file(plan, result.document)
        if not record:
            self._write(plan, updated.content, old_content)
        else:
            store = record.store
            approve_pairs(written, self.file.target, plan.reviewed_pairs, overruled=plan.reviewed_pairs)
            source = store.files[record.path].source if store.is_project else ""
            new_record = FileRecord(source, self.file.target, updated.entries)
            change = FileChange(record.path, old_content, updated.content, new_record)
            store.begin([change])
            self._write(plan, updated.content, old_content)
            store.finish([change])
        self._add_kept_units(result, plan)
        return result

    def _begin_plan(self, record: _Record | None, old_content: bytes | None) -> FilePlan:
        file = self.file
        name = str(self.destination.path)
        has_keys = FORMATS[file.format].has_keys
        history = record.store.history(record.path, file.target) if record else History()
        # Prose that no record knows can't be told from our own, and is replaced.
        is_usable = has_keys or bool(history.entries)
        if old_content and is_usable and not (has_keys and old_content.strip() in (b"", file.content.strip())):
            file = file._replace(earlier=InputFile(old_content, name, file.format, file.source, file.target))
        try:
            if record and file.earlier and has_keys:
                record.store.check_language(record.path, file.target)
            return begin_plan(name, open_view(file, history), history)
        except PlacementError as error:
            raise DragomanError(
                f"{error} Make it part of a paragraph, or take it out. {self.destination.remedy}"
            ) from error
        except MergeError as error:
            raise DragomanError(f"{error} {self.destination.remedy}") from error

    def _inputs(self, plan: FilePlan, written: WrittenMemory) -> LanguageInputs:
        """Return what to plan with. Prose follows this command's model and options, as a file of keys never has."""
        redo = Redo.ALL if self.for_review or not plan.view.has_keys else Redo.NONE
        glossary = self.options.get("glossary")
        assert glossary is None or isinstance(glossary, Glossary)
        memory = self.translator.memory
        verdict = MemoryVerdicts(plan, memory) if memory.reviewed else None
        return LanguageInputs(Policy(redo=redo), written, memory, glossary, verdict)

    def _translate(self, document: Document[Any, Any], translator: Translator) -> TranslatedDocument:
        def log_progress(translated_count: int, total: int) -> None:
            if translated_count:
                log.info(f"{self.file.name}: {translated_count:,} of {total:,} texts.")

        (result,) = translate_documents(translator, [document], log_progress, self.for_review, **self.options)
        return result

    def _write(self, plan: FilePlan, content: bytes, old_content: bytes | None) -> None:
        destination = self.destination
        if old_content is not None and read_if_there(destination.path) != old_content:
            raise DragomanError(f"{destination.path} was changed during this run. Run the command again.")
        write_update(destination, plan, content)

    def _add_kept_units(self, result: TranslatedDocument, plan: FilePlan) -> None:
        """Add what users are told of the units that weren't translated. Prose has a report and a row for each."""
        result.warnings += kept_warnings(plan)
        result.replaced_count += len(plan.corrected)
        listed = units_to_confirm(plan)
        if not plan.view.has_keys:
            listed = list(plan.kept)
            result.reports = sorted(result.reports + kept_reports(plan), key=lambda report: report.line)
        elif listed:
            log.info(
                f"Translations in {self.destination.path} that have no record, and so may be of another wording of "
                f"their source: {len(listed):,}. --review lists them."
            )
        if self.for_review:
            rows = result.rows + kept_rows(plan, listed, self.translator.memory)
            result.rows = sorted(rows, key=lambda row: row.line)


@contextmanager
def _open_record(out: Path, file: InputFile) -> Iterator[_Record | None]:
    """Yield an output's record: its project's if it belongs to one, and else its private one. A stream has none."""
    if not would_create_or_replace_file(out):
        yield None
        return
    if not can_keep_state():
        log.warning(f"No record of {out} is kept, as the state folder can't be written. Set DRAGOMAN_STATE.")
        yield None
        return

    out = out.resolve()
    for folder in out.parents:
        if (folder / SETTINGS_FILE).is_file() and (folder / LOCK_FILE).is_file():
            with one_at_a_time(folder):
                record = _Record(RecordStore(folder, file.source, is_project=True), out.relative_to(folder).as_posix())
                if record.path in record.store.files:
                    yield record
                    return
    with one_at_a_time(out):
        yield _Record(RecordStore(record_folder(out), file.source, is_project=False), str(out))
