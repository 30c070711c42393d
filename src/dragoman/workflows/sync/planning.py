"""Read all of a project's files in one language, and plan what is to become of them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dragoman.data.glossaries import read_glossary
from dragoman.documents.document import Document, InputFile, MergeError, is_other_language
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Entry
from dragoman.memory.memory import Memory
from dragoman.project.files import ProjectFile, check_inside, find_gone_file
from dragoman.project.settings import ProjectSettings
from dragoman.protect.glossary import Glossary
from dragoman.record.history import History
from dragoman.record.learning import learn_rows
from dragoman.record.match_filter import MatchFilter
from dragoman.record.plan import FilePlan, Policy, Redo, open_view, open_view_without_source
from dragoman.record.planning import LanguageInputs, finish_plans
from dragoman.record.prose import PlacementError
from dragoman.record.rules import begin_plan
from dragoman.record.store import RecordStore, read_if_there
from dragoman.record.units import UnitView
from dragoman.record.verdicts import RowVerdicts
from dragoman.workflows.sync.report import Problem

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlannedFile:
    plan: FilePlan
    source: str
    old_content: bytes | None
    is_gone: bool = False  # Its source file has gone, so it is to be deleted.


@dataclass
class LanguagePlan:
    language: str
    memory: Memory
    glossary: Glossary | None
    files: list[PlannedFile] = field(default_factory=list)
    forgotten: list[str] = field(default_factory=list)  # The paths that the lock has no more use for.
    errors: list[Problem] = field(default_factory=list)

    @property
    def plans(self) -> list[FilePlan]:
        return [file.plan for file in self.files]


@dataclass(frozen=True)
class Planner:
    settings: ProjectSettings
    store: RecordStore
    files: Sequence[ProjectFile]
    redo: Redo = Redo.NONE
    is_confirmed: Callable[[str], bool] = lambda path: False  # A person vouches for the unverified text of such a file.
    match_filter: MatchFilter = field(default_factory=MatchFilter)

    def plan(self, language: str, approved_rows: Sequence[Entry] = ()) -> LanguagePlan:
        """Plan a language's files. One that has a fault is left as it is, and doesn't hold up the others."""
        result = LanguagePlan(language, self._read_memory(language), self._read_glossary(language))
        files = [file for file in self.files if file.language == language]
        for file in files:
            try:
                result.files.append(self._plan_file(file))
            except DragomanError as error:
                result.errors.append(Problem("error", file.target, _with_remedy(error)))
        self._plan_gone_files(result)

        learn_rows(approved_rows, self.store.written, language)
        verdict = RowVerdicts(approved_rows) if approved_rows else None
        policy = Policy(is_project=True, redo=self.redo)
        inputs = LanguageInputs(
            policy, self.store.written, result.memory, result.glossary, verdict, self.is_confirmed, self.match_filter
        )
        result.memory = finish_plans(result.plans, inputs)
        return result

    def _read_memory(self, language: str) -> Memory:
        memory = Memory((self.settings.source, language))
        corpora = self.settings.memories_for(language)
        if not corpora:
            return memory
        return memory.with_corpora(corpora)

    def _read_glossary(self, language: str) -> Glossary | None:
        path = self.settings.glossary_for(language)
        if not path:
            return None
        is_shared = list(self.settings.glossaries.values()).count(path) > 1
        return read_glossary(path, self.settings.source, language, must_name_languages=is_shared)

    def _plan_file(self, file: ProjectFile) -> PlannedFile:
        folder = self.settings.folder
        content = read_if_there(folder / file.source) or b""
        source = self._as_input(content, file.source, file)._replace(encoding=file.encoding)
        old_content = read_if_there(folder / file.target)
        if old_content and old_content.strip():
            self.store.check_language(file.target, file.language)
            source = source._replace(earlier=self._as_input(old_content, file.target, file))

        history = self.store.history(file.target, file.language)
        view = open_view(source, history, file.is_skipped if file.skip else None)
        if view.existing and not source.earlier:  # A bilingual source has translations of its own.
            _check_declared_languages(view.document)
        record = self.store.files.get(file.target)
        if record and record.source not in (file.source, "") and view.has_keys:
            history = _without_other_units(history, view)
        return PlannedFile(begin_plan(file.target, view, history), file.source, old_content)

    def _plan_gone_files(self, result: LanguagePlan) -> None:
        """Plan to delete the translations of source files that have gone, once their texts are moved or saved."""
        targets = {file.target for file in self.files}
        for path, record in self.store.files.items():
            if path in targets or record.language != result.language:
                continue
            if not (self.settings.folder / path).exists():
                result.forgotten.append(path)
                continue
            file = find_gone_file(self.settings, self.files, record.source, path, result.language)
            if not file:
                continue
            try:
                result.files.append(self._plan_gone_file(file))
            except DragomanError:
                log.warning(f"{file.source} has gone, but {path} stays, as it has text that isn't of that source.")
                result.forgotten.append(path)

    def _plan_gone_file(self, file: ProjectFile) -> PlannedFile:
        content = read_if_there(check_inside(self.settings.folder, file.target)) or b""
        history = self.store.history(file.target, file.language)
        view = open_view_without_source(self._as_input(content, file.target, file), history)
        plan = begin_plan(file.target, view, history)
        if not all(trace.is_recorded for trace in plan.traces.values()):
            raise PlacementError
        return PlannedFile(plan, file.source, content, is_gone=True)

    def _as_input(self, content: bytes, path: str, file: ProjectFile) -> InputFile:
        return InputFile(content, path, file.format, self.settings.source, file.language)


def _check_declared_languages(document: Document[Any, Any]) -> None:
    for _, target in document.languages:
        if is_other_language(target, document.file.target):
            raise DragomanError(
                f"{document.file.name} holds translations into {target}. Give a template as the source."
            )


def _without_other_units(history: History, view: UnitView) -> History:
    """Leave out the entries of units that came from another source file, so that those units aren't removed."""
    names = {unit.name for unit in view.units} - {""}
    sources = {unit.source for unit in view.units}
    entries = [entry for entry in history.entries if entry.name in names or entry.source in sources]
    return History(entries, history.language, history.private)


def _with_remedy(error: DragomanError) -> str:
    if isinstance(error, PlacementError):
        return f"{error} Give the two files the same paragraphs, or move the translation away to have a new one made."
    if isinstance(error, MergeError):
        return f"{error} Move it away, or give it another place in the settings."
    return str(error)
