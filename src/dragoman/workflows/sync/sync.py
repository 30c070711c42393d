"""Bring a project's translations up to date, or check that they are."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dragoman.documents import find_overflows
from dragoman.documents.document import Document
from dragoman.errors import DragomanError
from dragoman.options import TranslationOptions
from dragoman.project.files import ProjectFile, check_inside, find_files
from dragoman.project.settings import LOCK_FILE, MEMORY_FILE, SETTINGS_FILE, ProjectSettings, read_settings
from dragoman.record.entries import RecordEntry
from dragoman.record.plan import FilePlan, Redo
from dragoman.record.reporting import UnitCounts, count_units, kept_warnings
from dragoman.record.store import JOURNAL_FILE, RecordStore, one_at_a_time
from dragoman.record.updating import count_new_texts, finish_file, prepare_document
from dragoman.runtime.files import PathLike, as_path_list, user_path, write_atomically
from dragoman.text.languages import spell_tag
from dragoman.translation.documents import ReportProgress, TranslatedDocument, translate_documents
from dragoman.warnings import WarningKind
from dragoman.workflows.sync.models import ProjectModels
from dragoman.workflows.sync.planner import LanguagePlan, Planner
from dragoman.workflows.sync.problems import find_lasting_problems, find_problems
from dragoman.workflows.sync.report import SyncReport
from dragoman.workflows.sync.reviewing import ProjectReview
from dragoman.workflows.sync.shared_files import SharedFiles
from dragoman.workflows.sync.writing import write_language

log = logging.getLogger(__name__)

# A run says where these arise, since the file isn't all translated or may not work. Other doubts are only counted.
_LOGGED_KINDS = (WarningKind.MARKUP_LOST, WarningKind.BRANCHES_KEPT, WarningKind.TOO_WIDE, WarningKind.OTHER_LANGUAGE)


def sync(
    folder: PathLike = ".",
    *,
    check: bool = False,
    review: PathLike | None = None,
    confirm: PathLike | Sequence[PathLike] | None = None,
    init: bool = False,
    device: str = "auto",
    progress: ReportProgress = lambda translated_count, total: None,
) -> SyncReport:
    """Translate what is new or has changed in the project whose `dragoman.toml` is in `folder`.

    With `check`, nothing is written and no model is loaded. `review` names a file that lists what needs review, and
    whose corrections are taken back. `confirm` names translated files or folders whose unverified text is approved.
    With `init`, the settings are proposed from the folder's files, and nothing is translated.
    """
    folder = user_path(folder)
    if (check and init) or ((check or init) and (review or confirm)):
        raise DragomanError("--check and --init each go alone. Leave out the other options.")
    if init:
        _write_proposal(folder)
        return SyncReport(written=[SETTINGS_FILE])

    settings = read_settings(folder)
    for name in (LOCK_FILE, MEMORY_FILE, JOURNAL_FILE):
        check_inside(settings.folder, name)
    if check:
        store = RecordStore(settings.folder, settings.source, is_project=True)
        return _check(Planner(settings, store, find_files(settings)))
    with one_at_a_time(settings.folder):
        files = find_files(settings)
        store = RecordStore(settings.folder, settings.source, is_project=True)
        redo = Redo.MARKED if review else Redo.NONE
        planner = Planner(settings, store, files, redo, _confirmed_files(confirm, settings, files))
        project_review = None
        if review:
            project_review = ProjectReview(user_path(review), settings.source, _all_paths(settings, files))
        return _Run(planner, project_review, device, progress).run()


def _write_proposal(folder: Path) -> None:
    from dragoman.project.proposal import propose_settings

    path = folder / SETTINGS_FILE
    if path.exists():
        raise DragomanError(f"{path} exists already. Edit it, or move it away to have another proposed.")
    write_atomically(path, propose_settings(folder))


def _check(planner: Planner) -> SyncReport:
    report = SyncReport()
    for language in planner.settings.targets:
        planned = planner.plan(language)
        for file in planned.files:
            report.problems += find_problems(file)
        _add_language(report, planned, [[kept.entry for kept in plan.kept.values()] for plan in planned.plans])
    return report


def _add_language(report: SyncReport, planned: LanguagePlan, entries: list[list[RecordEntry]]) -> None:
    """Add a language to a report, given the entries that each of its files is to have."""
    report.languages[spell_tag(planned.language)] = sum(count_units(planned.plans, entries), UnitCounts())
    report.problems += planned.problems
    for plan in planned.plans:
        report.unused += [f"{plan.path}: {trace.existing.place}" for trace in plan.staying]


def _confirmed_files(
    names: PathLike | Sequence[PathLike] | None, settings: ProjectSettings, files: Sequence[ProjectFile]
) -> set[str]:
    """Return the translated files that are among these names, or below them."""
    confirmed = set()
    for name in as_path_list(names):
        path = user_path(name).resolve()
        below = {file.target for file in files if (settings.folder / file.target).resolve().is_relative_to(path)}
        if not below:
            raise DragomanError(
                f"{name} is none of the project's translations. Give --confirm one, or a folder of them."
            )
        confirmed |= below
    return confirmed


def _all_paths(settings: ProjectSettings, files: Sequence[ProjectFile]) -> list[Path]:
    paths = [settings.folder / path for file in files for path in (file.source, file.target)]
    for language in settings.targets:
        paths += settings.memories_for(language)
    return paths + list(settings.glossaries.values())


class _Run:
    """A run plans every language before it writes any, so that a fault in the settings leaves the project as it was."""

    def __init__(self, planner: Planner, review: ProjectReview | None, device: str, progress: ReportProgress) -> None:
        self._planner = planner
        self._review = review
        self._models = ProjectModels(planner.settings, device)
        self._progress = progress
        self._report = SyncReport({spell_tag(language): UnitCounts() for language in planner.settings.targets})
        self._text_counts: dict[str, int] = {}  # How many texts each language has to translate.
        self._translated_count = 0
        self._shared_files = SharedFiles()

    def run(self) -> SyncReport:
        settings = self._planner.settings
        prepared = [self._prepare(language) for language in sorted(settings.targets, key=settings.model_for)]
        while prepared:  # A language's documents are let go once they are written.
            self._update(*prepared.pop(0))
        if self._review:
            self._review.write()
        return self._report

    def _prepare(self, language: str) -> tuple[LanguagePlan, list[Document[Any, Any]]]:
        planned = self._planner.plan(language, self._review.returned_rows(language) if self._review else ())
        # What a bilingual file has approved is in the project's memory already.
        documents = [replace(prepare_document(file.plan), approved=()) for file in planned.files if not file.is_gone]
        self._text_counts[language] = sum(map(count_new_texts, documents))
        if self._text_counts[language]:
            self._models.check(language)
        return planned, documents

    def _update(self, planned: LanguagePlan, documents: list[Document[Any, Any]]) -> None:
        files = [file for file in planned.files if not file.is_gone]
        files_to_write = [file for file in planned.files if file.is_gone]
        updates = {}
        for file, result in zip(files, self._translate(planned, documents), strict=True):
            plan = file.plan
            update = finish_file(plan, result.document)
            _log_warnings(plan, result, is_rewritten=update.content != file.old_content)
            file_to_write, updates[plan.path] = self._shared_files.add_language(file, update, result.document)
            files_to_write.append(file_to_write)
            self._report.problems += find_lasting_problems(plan)
            if self._review:
                self._review.add_file(plan, result.rows, planned.memory)

        written = write_language(replace(planned, files=files_to_write), updates, self._planner.store)
        self._report.written = list(dict.fromkeys([*self._report.written, *written]))
        self._report.confirmed += sum(len(plan.confirmed) for plan in planned.plans)
        entries = [updates[plan.path].entries if plan.path in updates else [] for plan in planned.plans]
        _add_language(self._report, planned, entries)

    def _translate(self, planned: LanguagePlan, documents: list[Document[Any, Any]]) -> list[TranslatedDocument]:
        text_count = self._text_counts[planned.language]
        if not text_count:
            return [TranslatedDocument(document) for document in documents]

        def report_progress(translated_count: int, total: int) -> None:
            done = self._translated_count + text_count * translated_count // total
            self._progress(done, sum(self._text_counts.values()))

        translator = self._models.translator(planned.language, planned.memory)
        options = TranslationOptions(beam=self._planner.settings.beam, glossary=planned.glossary)
        results = translate_documents(translator, documents, report_progress, bool(self._review), **options)
        self._translated_count += text_count
        return results


def _log_warnings(plan: FilePlan, result: TranslatedDocument, is_rewritten: bool) -> None:
    """Log what concerns a file as a whole, its kept text, and whatever couldn't be written into it or doesn't fit."""
    warnings = []
    if is_rewritten:
        warnings += [*plan.view.document.warnings, *kept_warnings(plan)]
        warnings += [warning for warning in result.warnings if warning.warning.kind in _LOGGED_KINDS]
    if is_rewritten or any(kept.is_new_text for kept in plan.kept.values()):  # A correction may overflow too.
        warnings += find_overflows(result.document)
    for warning in (*kept_warnings(plan), *result.warnings):
        if warning.warning.kind is WarningKind.MATCH_UNUSED:  # That is just why the file may not have changed.
            warnings.append(warning)
    for warning in dict.fromkeys(warnings):
        if warning.warning.kind not in (WarningKind.BOTH_CHANGED, WarningKind.NOT_MERGED):  # These are problems.
            log.warning(f"{plan.label}: {warning.message(plan.file.name, plan.file.place_noun)}")
