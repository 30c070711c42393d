"""Translate a document into a file that may hold an earlier translation, with a record of what is written there."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dragoman.documents import extract, render
from dragoman.documents.document import Document, InputFile, MergeError
from dragoman.documents.registry import FORMATS
from dragoman.errors import DragomanError
from dragoman.memory.written import WrittenMemory
from dragoman.options import TranslationOptions
from dragoman.protect.glossary import Glossary
from dragoman.record.deciding import LanguageInputs, finish_plans
from dragoman.record.entries import Status
from dragoman.record.history import History
from dragoman.record.learning import note_confirmations
from dragoman.record.outputs import OutputRecord, open_record
from dragoman.record.overruling import save_reviewed_pairs
from dragoman.record.plan import FilePlan, Policy, Redo, open_view, with_earlier
from dragoman.record.prose import PlacementError
from dragoman.record.reporting import kept_reports, kept_rows, kept_warnings, units_to_confirm
from dragoman.record.rules import begin_plan
from dragoman.record.store import FileChange, check_unchanged, read_if_there
from dragoman.record.updating import UpdatedFile, finish_file, make_record, prepare_document
from dragoman.runtime.outputs import would_replace_file
from dragoman.translation.documents import TranslatedDocument, translate_documents
from dragoman.translation.translator import Translator
from dragoman.workflows.destinations import Destination
from dragoman.workflows.translation_outputs import write_update

log = logging.getLogger(__name__)

# A source is another document if it has under this share of the recorded paragraphs, and there are enough to judge by.
_MIN_SHARED = 1 / 3
_MIN_TO_JUDGE = 6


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
        with open_record(self.destination.path, self.file.source, self.file.format, self.file.target) as record:
            if record or self._has_keys:
                return self._update(record)
        result = self._translate(extract(self.file), self.translator)
        self.destination.write(render(result.document))
        return result

    @property
    def _has_keys(self) -> bool:
        return FORMATS[self.file.format].has_keys

    @property
    def _source_label(self) -> str:
        """Return what a private record calls the source."""
        return f"{self.file.format}:{Path(self.file.name).resolve()}"

    def _update(self, record: OutputRecord | None) -> TranslatedDocument:
        old_content = None
        if would_replace_file(self.destination.path) and not self.destination.force:
            old_content = read_if_there(self.destination.path)
        if record and not record.store.is_project and self._starts_afresh(record, old_content):
            record.store.start_afresh()
        plan = self._begin_plan(record, old_content)
        written = record.store.written if record else WrittenMemory.empty(self.file.source)
        inputs = self._inputs(written)
        memory = finish_plans([plan], inputs)

        result = self._translate(prepare_document(plan), self.translator.with_memory(memory))
        save_reviewed_pairs(written, self.file.target, plan.reviewed_pairs)
        note_confirmations(written, plan.confirmed_pairs, memory.languages, inputs.glossary)
        self._write(plan, finish_file(plan, result.document), old_content, record)
        self._add_kept_units(result, plan)
        return result

    def _starts_afresh(self, record: OutputRecord, old_content: bytes | None) -> bool:
        """Tell whether an output's record is to be dropped. Another document's corrections may be another client's."""
        file_record = record.store.files.get(record.path)
        if not file_record and FORMATS[self.file.format].is_multilingual:  # Its other languages' records must stay.
            file_record = next(iter(record.store.files.values()), None)
        if self.destination.force or not file_record:
            return True
        if self._has_keys:  # The translations of several sources may be merged into one such file.
            return old_content is None and file_record.source != self._source_label
        if file_record.source != self._source_label:
            return True
        recorded = {entry.source for entry in file_record.entries if not entry.is_past}
        has_persons_text = any(not entry.is_machine for entry in file_record.entries)
        if len(recorded) < _MIN_TO_JUDGE or not (has_persons_text or old_content):
            return False
        shared = recorded & {unit.source for unit in open_view(self.file, History()).units}
        return len(shared) < _MIN_SHARED * len(recorded)

    def _begin_plan(self, record: OutputRecord | None, old_content: bytes | None) -> FilePlan:
        file = self.file
        name = str(self.destination.path)
        history = record.store.history(record.path, file.target) if record else History()
        if self._has_keys or history.entries:  # Prose that no record knows can't be told from our own, and is replaced.
            file = with_earlier(file, old_content, name)
        try:
            if record and file.earlier and self._has_keys:
                record.store.check_language(record.path, file.target)
            return begin_plan(name, open_view(file, history), history)
        except PlacementError as error:
            raise DragomanError(f"{error} Undo that change. {self.destination.remedy}") from error
        except MergeError as error:
            raise DragomanError(f"{error} {self.destination.remedy}") from error

    def _inputs(self, written: WrittenMemory) -> LanguageInputs:
        """Return what to plan with. The machine's prose is always made again, with this command's model and options."""
        redo = Redo.NONE if self._has_keys and not self.for_review else Redo.ALL
        glossary = self.options.get("glossary")
        assert glossary is None or isinstance(glossary, Glossary)
        return LanguageInputs(Policy(redo=redo), written, self.translator.memory, glossary)

    def _translate(self, document: Document[Any, Any], translator: Translator) -> TranslatedDocument:
        def log_progress(translated_count: int, total: int) -> None:
            if translated_count:
                log.info(f"{self.file.name}: {translated_count:,} of {total:,} texts.")

        (result,) = translate_documents(translator, [document], log_progress, self.for_review, **self.options)
        return result

    def _write(
        self, plan: FilePlan, updated: UpdatedFile, old_content: bytes | None, record: OutputRecord | None
    ) -> None:
        if old_content is not None:
            check_unchanged(self.destination.path, old_content)
        if not record:
            write_update(self.destination, plan, updated.content)
            return
        store = record.store
        source = store.files[record.path].source if store.is_project else self._source_label
        change = FileChange(record.path, old_content, updated.content, make_record(plan, source, updated.entries))
        with store.changing([change]):
            write_update(self.destination, plan, updated.content)

    def _add_kept_units(self, result: TranslatedDocument, plan: FilePlan) -> None:
        """Add what users are told of the units that weren't translated. Prose has a report and a row for each."""
        result.warnings += kept_warnings(plan)
        result.replaced_count += len(plan.corrected)
        if self._has_keys:
            listed = [unit for unit in units_to_confirm(plan) if not plan.kept[unit].existing.is_marked_unreviewed]
            self._log_unverified(len([unit for unit in listed if plan.kept[unit].entry.status is Status.UNVERIFIED]))
        else:
            listed = list(plan.kept)
            result.reports = sorted(result.reports + kept_reports(plan), key=lambda report: report.line)
        if self.for_review:
            rows = result.rows + kept_rows(plan, listed, self.translator.memory)
            result.rows = sorted(rows, key=lambda row: row.line)

    def _log_unverified(self, count: int) -> None:
        if count:
            log.info(
                f"Translations in {self.destination.path} that nobody has confirmed, and that may be of another "
                f"wording of their source: {count:,}. --review lists them."
            )
