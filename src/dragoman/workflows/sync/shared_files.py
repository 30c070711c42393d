"""Write one language after another into a file that holds them all."""

from dataclasses import replace
from typing import Any

from dragoman.documents import extract, render
from dragoman.documents.document import Document
from dragoman.record.updating import UpdatedFile
from dragoman.workflows.sync.planner import PlannedFile


class SharedFiles:
    """Every language is planned from a file as the run found it. This keeps what the run has made of it since."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}  # By path.

    def add_language(
        self, file: PlannedFile, update: UpdatedFile, document: Document[Any, Any]
    ) -> tuple[PlannedFile, UpdatedFile]:
        """Return a file and its update as they are with the languages that were written before this one."""
        path = file.plan.path
        if path != file.source:
            return file, update
        current = self._contents.get(path)
        if current:
            content = current
            if update.content != file.old_content:
                content = _render_into(current, document)
            file = replace(file, old_content=current)
            update = update._replace(content=content)
        self._contents[path] = update.content
        return file, update


def _render_into(content: bytes, document: Document[Any, Any]) -> bytes:
    """Render a document's segments into another version of its file, in which only other languages differ."""
    current = extract(document.file._replace(content=content, earlier=None))
    return render(current.with_segments(document.segments))
