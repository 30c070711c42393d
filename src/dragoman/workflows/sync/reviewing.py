"""A project's review file, which `sync` reads back and then writes again with what still needs review."""

import logging
from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.formats.pairs import Entry
from dragoman.memory.memory import Memory
from dragoman.record.plan import FilePlan
from dragoman.record.reporting import kept_rows, units_to_confirm
from dragoman.review.contents import ReviewContents
from dragoman.review.inspecting import inspect_review_file
from dragoman.review.rows import ReviewRow
from dragoman.review.writing import write_review_file
from dragoman.runtime.state import file_digest
from dragoman.text.languages import Languages
from dragoman.translation.document_jobs import segment_sources
from dragoman.workflows.translation_outputs import check_review_name

log = logging.getLogger(__name__)


class ProjectReview:
    def __init__(self, path: Path, source: str, project_files: list[Path]) -> None:
        check_review_name(path, project_files)
        self._path = path
        self._source = source
        self._contents = ReviewContents()
        self._digest = self._current_digest()
        self._rows: dict[Languages, list[ReviewRow]] = {}
        self._taken_back: set[Languages] = set()
        if path.exists():
            self._contents = inspect_review_file(path)
            if not self._contents.is_review_file:
                raise DragomanError(f"{path} isn't a review file, and would be lost. Give --review another name.")

    def returned_rows(self, language: str) -> list[Entry]:
        """Return the rows that the file has in one language."""
        languages = (self._source, language)
        self._taken_back.add(languages)
        return self._contents.entries.get(languages, [])

    def add_file(self, plan: FilePlan, translated_rows: list[ReviewRow], memory: Memory) -> None:
        """List those of a file's sentences that need review, or that nobody has vouched for."""
        rows = [row for row in translated_rows if row.sentence.review]
        rows += kept_rows(plan, units_to_confirm(plan), memory)
        if not rows:
            return
        labels = {}
        for sources in segment_sources(plan.view.document, memory).values():
            segment = sources.coded_text.segment
            name = f": {segment.name}" if plan.view.has_names else ""
            labels[sources.coded.place] = plan.file.name + name
        for row in sorted(rows, key=lambda row: row.line):
            place, _, _ = row.place.partition(".")
            labelled = row._replace(file=labels[place], place_noun=plan.file.place_noun)
            self._rows.setdefault(memory.languages, []).append(labelled)

    def write(self) -> None:
        """Write the file again, unless it holds work that the project hasn't taken in."""
        if self._contents.has_approvals:
            log.info(f"The corrections and approvals in {self._path} are taken.")
        other_work = list(self._contents.other_work)
        for languages, entries in self._contents.entries.items():
            if languages not in self._taken_back and not all(entry.draft for entry in entries):
                other_work.append(f"corrections from {languages[0]} to {languages[1]}")
        if self._current_digest() != self._digest:
            other_work.append("changes that were saved during this run")
        if other_work:
            log.warning(f"{self._path} stays, as it holds {other_work[0]}. For a new list, give --review another name.")
            return
        write_review_file(self._path, self._rows)
        row_count = sum(map(len, self._rows.values()))
        if row_count:
            log.info(f"Sentences in {self._path}: {row_count:,}. Correct or approve them, and run this command again.")

    def _current_digest(self) -> str:
        if not self._path.exists():
            return ""
        return file_digest(self._path)
