"""Make the finished document, or its review file, from the rows that the editor sends back.

The rows become the memory that their review file would be, and the document is translated with that, as the command
would translate it.
"""

from collections import defaultdict
from io import BytesIO
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from dragoman.documents import render
from dragoman.documents.document import Document, InputFile
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Entry
from dragoman.memory.memory import Memory
from dragoman.record.reporting import kept_rows
from dragoman.review.reading import row_records
from dragoman.review.returned import ReturnedRow
from dragoman.review.rows import ReviewRow
from dragoman.review.writing import write_review
from dragoman.server.editor.opening import ordered_segments
from dragoman.server.editor.schemas import DownloadKind, ReviewedRow
from dragoman.server.registry import ServedModel
from dragoman.server.service import Service, open_upload
from dragoman.text.languages import language_code
from dragoman.translation.documents import translate_documents

_MAX_NAMED_ROWS = 20
_ROWS = TypeAdapter(list[ReviewedRow], config={"cache_strings": "keys"})


class _Finished(NamedTuple):
    document: Document[Any, Any]
    lost_rows: list[ReviewedRow]  # The document has other text than these rows show.


def make_download(service: Service, file: InputFile, rows_json: str, kind: DownloadKind) -> bytes:
    service.reservation.add_rows(len(rows_json))
    rows = read_rows(rows_json)
    if kind == "document":
        return _make_document(service, file, rows)
    return make_review_file(file, rows, as_workbook=kind == "xlsx")


def read_rows(text: str) -> list[ReviewedRow]:
    try:
        rows = _ROWS.validate_json(text)
    except ValidationError as error:
        raise DragomanError("Invalid request: rows isn't a list of the editor's rows.") from error
    emptied = [row for row in rows if row.edit is not None and not row.edit.strip()]
    if emptied:
        raise DragomanError(f"There is no translation in {_name_rows(emptied)}. Write one, or restore the draft.")
    return rows


def make_review_file(file: InputFile, rows: list[ReviewedRow], as_workbook: bool) -> bytes:
    languages = (language_code(file.source), language_code(file.target))
    review_rows = [row.as_review_row(file.place_noun) for row in rows]
    content = BytesIO()
    write_review(content, {languages: review_rows}, as_workbook)
    return content.getvalue()


def _make_document(service: Service, file: InputFile, rows: list[ReviewedRow]) -> bytes:
    """Return a file's translation as these rows have it. Refuse if a row differs there, and a person can mend that."""
    model, _ = service.choose_model_for_file(file)
    document, lost_rows = _finish(service, model, file, rows)
    lost_edits = [row for row in lost_rows if row.edit]
    if lost_edits:
        raise DragomanError(
            f"The file can't hold what is written in {_name_rows(lost_edits)}. Check the placeholders and tags there, "
            "or restore the draft."
        )

    if lost_rows:  # A draft is set aside if it lacks a term of the glossary, say, but a confirmed row never is.
        confirmed = {row.number: row.model_copy(update={"edit": row.text, "is_confirmed": True}) for row in lost_rows}
        trial = _finish(service, model, file, [confirmed.get(row.number, row) for row in rows])
        still_lost = {row.number for row in trial.lost_rows}
        mendable = [row for row in lost_rows if row.number not in still_lost]
        if mendable:
            raise DragomanError(f"The draft in {_name_rows(mendable)} can't be used until you confirm or edit it.")
    return render(document)


def _finish(service: Service, model: ServedModel, file: InputFile, rows: list[ReviewedRow]) -> _Finished:
    # The server's own memory is left out, since a colleague's later correction mustn't change what a person has read.
    records = row_records([ReturnedRow.from_row(row.as_review_row(file.place_noun)) for row in rows])
    entries = [record for record in records if isinstance(record, Entry)]
    memory = Memory(model.languages).with_entries(entries, file="")

    document, plan = open_upload(file, model, memory)
    translator = service.make_translator(model).with_memory(memory)
    (result,) = translate_documents(translator, [document], for_review=True, **model.options)
    written_rows = result.rows
    if plan:
        written_rows += kept_rows(plan, list(plan.kept), memory)
    segment_numbers = {segment.id: number for number, segment in enumerate(ordered_segments(document))}
    written_by_segment = defaultdict(list)
    for written in written_rows:
        written_by_segment[segment_numbers[written.segment_id]].append(written)
    return _Finished(result.document, [row for row in rows if not _is_written(row, written_by_segment[row.segment])])


def _is_written(row: ReviewedRow, written_rows: list[ReviewRow]) -> bool:
    """Tell whether the finished rows of a row's segment have its text. They may be divided otherwise than they were."""
    text = _without_spaces(row.text)
    for written in written_rows:
        if (written.place, written.source) == (row.place, row.source):
            return text == _without_spaces(written.target)
    return text in "".join(_without_spaces(written.target) for written in written_rows)


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _name_rows(rows: list[ReviewedRow]) -> str:
    if len(rows) == 1:
        return f"row {rows[0].number}"
    names = "rows " + ", ".join(str(row.number) for row in rows[:_MAX_NAMED_ROWS])
    if len(rows) > _MAX_NAMED_ROWS:
        names += f" and {len(rows) - _MAX_NAMED_ROWS:,} more"
    return names
