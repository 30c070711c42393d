"""Read all of a project's files in one language, and plan what is to become of them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from dragoman.data.glossaries import read_glossary
from dragoman.documents.document import Document, InputFile, MergeError, is_other_language
from dragoman.documents.registry import FORMATS
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Entry
from dragoman.memory.memory import Memory
from dragoman.project.files import ProjectFile, check_inside, find_gone_file, has_neighbours
from dragoman.project.settings import SETTINGS_FILE, ProjectSettings
from dragoman.protect.glossary import Glossary
from dragoman.record.deciding import LanguageInputs, finish_plans
from dragoman.record.history import History
from dragoman.record.lock import record_name, recorded_path
from dragoman.record.match_filter import MatchFilter
from dragoman.record.plan import FilePlan, Policy, Redo, open_view, open_view_without_source, with_earlier
from dragoman.record.prose import PlacementError
from dragoman.record.rules import begin_plan
from dragoman.record.store import RecordStore, read_if_there
from dragoman.record.units import UnitView
from dragoman.record.verdicts import ReturnedRows
from dragoman.text.lines import open_binary, read_whole
from dragoman.workflows.sync.report import Problem

_CONFLICT_MARK = re.compile(rb"^<{7} ", re.MULTILINE)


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
    forgotten: list[str] = field(default_factory=list)  # The records that the lock has no more use for.
    problems: list[Problem] = field(default_factory=list)

    @property
    def plans(self) -> list[FilePlan]:
        return [file.plan for file in self.files]


@dataclass(frozen=True)
class Planner:
    settings: ProjectSettings
    store: RecordStore
    files: Sequence[ProjectFile]
    redo: Redo = Redo.NONE
    confirmed_paths: Collection[str] = ()
    match_filter: MatchFilter = field(default_factory=MatchFilter)

    def plan(self, language: str, review_rows: Sequence[Entry] = ()) -> LanguagePlan:
        """Plan a language's files. One that has a fault is left as it is, and doesn't hold up the others."""
        result = LanguagePlan(language, self._read_memory(language), self._read_glossary(language))
        files = [file for file in self.files if file.language == language]
        for file in files:
            try:
                result.files.append(self._plan_file(file))
            except DragomanError as error:
                result.problems.append(Problem("error", file.target, self._explain(error, file)))
        self._plan_gone_files(result)

        inputs = LanguageInputs(
            policy=Policy(is_project=True, redo=self.redo),
            written=self.store.written,
            memory=result.memory,
            glossary=result.glossary,
            returned_rows=ReturnedRows(review_rows) if review_rows else None,
            confirmed_paths=self.confirmed_paths,
            match_filter=self.match_filter,
        )
        result.memory = finish_plans(result.plans, inputs)
        return result

    def _read_memory(self, language: str) -> Memory:
        memory = Memory((self.settings.source, language))
        corpora = self.settings.memories_for(language)
        if not corpora:
            return memory
        try:
            return memory.with_corpora(corpora)
        except DragomanError as error:
            remedy = f"Name its languages in it, or in {SETTINGS_FILE} give each language its own memory."
            raise DragomanError(re.sub(r"Check --from.*", remedy, str(error))) from error

    def _read_glossary(self, language: str) -> Glossary | None:
        path = self.settings.glossary_for(language)
        if not path:
            return None
        is_shared = list(self.settings.glossaries.values()).count(path) > 1
        return read_glossary(path, self.settings.source, language, must_name_languages=is_shared)

    def _plan_file(self, file: ProjectFile) -> PlannedFile:
        folder = self.settings.folder
        with open_binary(folder / file.source) as stream:
            source = self._as_input(read_whole(stream, file.source), file.source, file)
        old_content = source.content if file.is_in_place else read_if_there(folder / file.target)
        source = with_earlier(source._replace(encoding=file.encoding), old_content, file.target)
        if source.earlier:
            self.store.check_language(_record_name(file), file.language)

        history = self.store.history(_record_name(file), file.language)
        view = open_view(source, history, file.is_skipped if file.skip else None)
        if view.existing and not source.earlier:  # A bilingual source has translations of its own.
            _check_declared_languages(view.document)
        record = self.store.files.get(_record_name(file))
        if record and record.source not in (file.source, "") and view.has_keys:
            history = _without_other_units(history, view)
        return PlannedFile(begin_plan(file.target, view, history), file.source, old_content)

    def _plan_gone_files(self, result: LanguagePlan) -> None:
        """Plan to delete the translations of source files that have gone, once their texts are moved or saved."""
        names = set(map(_record_name, self.files))
        for name, record in self.store.files.items():
            if name in names or record.language != result.language:
                continue
            path = recorded_path(name)
            if not (self.settings.folder / path).exists():
                result.forgotten.append(name)
                continue
            file = find_gone_file(self.settings, record.source, path, result.language)
            if not file:
                continue
            try:
                result.files.append(self._plan_gone_file(file))
            except DragomanError as error:
                message = f"{file.source} has gone, but {path} stays. {error} If it isn't needed, delete it."
                result.problems.append(Problem("stale", path, message))

    def _plan_gone_file(self, file: ProjectFile) -> PlannedFile:
        if not has_neighbours(self.settings, self.files, file):
            raise DragomanError("No other source of its entry is there, so its folder may just not be checked out.")
        content = read_if_there(check_inside(self.settings.folder, file.target)) or b""
        history = self.store.history(_record_name(file), file.language)
        view = open_view_without_source(self._as_input(content, file.target, file), history)
        plan = begin_plan(file.target, view, history)
        if not all(trace.is_recorded for trace in plan.traces.values()):
            raise DragomanError("It has text that isn't of that source.")
        return PlannedFile(plan, file.source, content, is_gone=True)

    def _explain(self, error: DragomanError, file: ProjectFile) -> str:
        """Return the message for a file's fault, with a remedy that suits a project."""
        for path in (file.source, file.target):
            full_path = self.settings.folder / path
            if full_path.is_file() and _CONFLICT_MARK.search(full_path.read_bytes()):
                return f"{path} has the marks of a merge conflict. Resolve it."
        if isinstance(error, PlacementError):
            return f"{error} Give both files the same paragraphs, or move the translation away to have a new one made."
        if isinstance(error, MergeError):
            return f"{error} Move it away, or give it another place in the settings."
        return str(error)

    def _as_input(self, content: bytes, path: str, file: ProjectFile) -> InputFile:
        source = self.settings.source
        input_file = InputFile(content, path, file.format, source, file.language, target_spelling=file.spelling)
        if FORMATS[file.format].is_markdown:
            return input_file.with_site_of(self.settings.folder / file.source)
        return input_file


def _record_name(file: ProjectFile) -> str:
    return record_name(file.target, file.format, file.language)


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
    return history.with_entries(entries)
