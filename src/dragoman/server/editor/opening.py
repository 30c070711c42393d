"""Translate an upload into the editor's rows, and send them a block at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from dragoman.documents.coded_text import CodedText
from dragoman.documents.codes import Code
from dragoman.documents.document import Document, InputFile
from dragoman.documents.segments import Segment, State
from dragoman.record.reporting import kept_rows
from dragoman.review.rows import ReviewRow
from dragoman.server.editor.schemas import Block, Closing, Draft, Opening, Row, find_chips
from dragoman.server.limits import MIB, RefusalError
from dragoman.server.schemas import Reply
from dragoman.server.service import Service, block_sizes, list_warnings, open_upload
from dragoman.text.languages import spell_tag
from dragoman.text.words import has_letters
from dragoman.translation.documents import TranslatedDocument, translate_documents
from dragoman.warnings import WarningKind

# A row comes back with its source, its draft, an edit and its reasons. These two give a generous guess of its size.
_ROW_BYTES_PER_BYTE = 5
_ROW_BYTES_PER_SEGMENT = 300


def ordered_segments(document: Document[Any, Any]) -> list[Segment[Any]]:
    """Return a document's segments in the order of the editor's rows, which know them by their indices in this list."""
    return sorted(document.segments, key=lambda segment: segment.position)


def send_rows(
    service: Service, file: InputFile, start: int, max_mib: int, shows_pairs: bool, send: Callable[[Reply], None]
) -> None:
    """Translate a file from its segment `start` on, and send its `Opening`, each `Block` and its `Closing`."""
    model, warnings = service.choose_model_for_file(file)
    document, plan = open_upload(file, model, model.memory)
    segments = ordered_segments(document)
    # A document whose rows couldn't be sent back is refused now, before a person has worked on them.
    row_bytes = _guess_row_bytes(segments)
    if row_bytes > max_mib * MIB:
        raise RefusalError(413, f"The file's rows could take more than the limit of {max_mib} MiB. Divide it.")
    service.reservation.add_rows(row_bytes)
    source, target = map(spell_tag, model.languages)
    send(Opening(source=source, target=target, place_noun=file.place_noun, segment_count=len(segments)))

    sender = _RowSender(segments, start, shows_pairs, send)
    if plan:
        sender.add_kept(kept_rows(plan, list(plan.kept), model.memory))
    skipped = [replace(segment, state=State.SKIPPED) for segment in segments[:start] if segment.state is State.NEW]
    (result,) = translate_documents(
        service.make_translator(model),
        [document.with_segments(skipped)],
        for_review=True,
        block_sizes=block_sizes(),
        show_drafts=sender.send_drafts,
        **model.options,
    )
    sender.send_until(len(segments))
    send(_closing(result, sender.revised(result.rows), warnings))


def _guess_row_bytes(segments: list[Segment[Any]]) -> int:
    texts = [segment.text for segment in segments if has_letters(segment.text)]
    return sum(_ROW_BYTES_PER_SEGMENT + _ROW_BYTES_PER_BYTE * len(text.encode()) for text in texts)


def _closing(result: TranslatedDocument, revised_rows: list[Row], detection_warnings: list[str]) -> Closing:
    """Return the last line. It leaves out the warnings that the rows give as their reasons."""
    of_rows = {(report.line, warning) for report in result.reports for warning in report.warnings}
    warnings = []
    looks_wrapped = False
    for entry in result.warnings:
        if entry.warning.kind is WarningKind.LOOKS_WRAPPED:
            looks_wrapped = True
        elif (entry.line, entry.warning) not in of_rows:
            warnings.append(entry)
    messages = detection_warnings + list_warnings(warnings, result.document.file)
    return Closing(revised_rows=revised_rows, warnings=messages, looks_wrapped=looks_wrapped)


class _RowSender:
    """This sends a document's rows in order, with the translations that the file had among the new ones."""

    def __init__(
        self, segments: list[Segment[Any]], start: int, shows_pairs: bool, send: Callable[[Reply], None]
    ) -> None:
        self._segments = segments
        self._numbers = {segment.id: number for number, segment in enumerate(segments)}
        self._next_segment = start
        self._shows_pairs = shows_pairs
        self._send = send
        self._rows: dict[int, list[ReviewRow]] = {}  # By the number of the segment.
        self._kept_numbers: set[int] = set()

    def add_kept(self, rows: list[ReviewRow]) -> None:
        rows_by_number = self._group(rows)
        self._rows |= rows_by_number
        self._kept_numbers.update(rows_by_number)

    def send_drafts(self, rows: list[ReviewRow]) -> None:
        rows_by_number = self._group(rows)
        self._rows |= rows_by_number
        if rows_by_number:
            self.send_until(max(rows_by_number) + 1)

    def send_until(self, stop: int) -> None:
        """Send the rows that haven't been sent, of the segments before this one."""
        rows = []
        for number in range(self._next_segment, stop):
            rows += self._describe(number, self._rows.get(number, []))
        self._next_segment = stop
        self._send(Block(rows=rows, next_segment=stop))

    def revised(self, final_rows: list[ReviewRow]) -> list[Row]:
        """Return the rows of each segment whose final rows differ from those that were sent."""
        revised = []
        for number, rows in self._group(final_rows).items():
            if rows != self._rows.get(number):
                revised += self._describe(number, rows)
        return revised

    def _group(self, rows: Iterable[ReviewRow]) -> dict[int, list[ReviewRow]]:
        rows_by_number = defaultdict(list)
        for row in rows:
            rows_by_number[self._numbers[row.segment_id]].append(row)
        return rows_by_number

    def _describe(self, number: int, rows: list[ReviewRow]) -> list[Row]:
        segment = self._segments[number]
        labels = CodedText(segment).labels
        is_kept = number in self._kept_numbers
        return [
            Row(
                segment=number,
                line=row.line,
                place=row.place,
                context=row.context,
                source=row.source,
                source_chips=find_chips(row.source),
                draft=Draft.of(row.target, row.sentence, self._shows_pairs),
                labels={marker: label for marker, label in labels.items() if marker in row.source},
                is_kept=is_kept,
                can_redraft=not is_kept and _stands_alone(segment),
            )
            for row in rows
        ]


def _stands_alone(segment: Segment[Any]) -> bool:
    """Tell whether the text of a segment's rows says all that a translator needs to know of it."""
    if segment.forms or segment.limits or segment.warnings:
        return False
    if not segment.message:
        return True
    return segment.message.typed.strip() == "".join(map(_as_typed, segment.source)).strip()


def _as_typed(part: str | Code[Any]) -> str:
    if isinstance(part, str):
        return part
    return part.text
