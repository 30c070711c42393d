"""Translate a file into another."""

import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path
from typing import Unpack, cast

from dragoman.documents.document import DocumentWarning, InputFile
from dragoman.documents.registry import FORMATS, format_of
from dragoman.errors import DragomanError
from dragoman.inference.loading import ModelOrEnsemble
from dragoman.options import TranslationOptions
from dragoman.review.counts import ReviewCount
from dragoman.review.writing import log_how_to_return, write_review_file
from dragoman.runtime.files import PathLike, user_path
from dragoman.text.lines import open_binary, read_whole
from dragoman.text.words import has_letters
from dragoman.translation.documents import SegmentReport
from dragoman.translation.translator import Translator
from dragoman.workflows.destinations import Destination
from dragoman.workflows.translate_document import DocumentTask
from dragoman.workflows.translate_text import TranslatedLine, input_name, translate_text
from dragoman.workflows.translation_outputs import check_against_memory, translation_destination

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DocumentReport:
    """A document's report says what became of its segments, which are its lines, paragraphs, cues or messages."""

    format: str
    translated: int  # The segments that were translated.
    warned: int  # The segments that came with a warning.
    sentences: int
    review: int  # The sentences that a person should read.
    segments: list[SegmentReport] = field(repr=False)
    from_memory: int = 0  # The sentences that had an exact match.
    guided: int = 0  # The sentences that near matches guided.
    replaced: int = 0  # The segments whose earlier translation was replaced by another.
    kept: int = 0  # The translations that the file had already, and still has.


@dataclass(frozen=True)
class _Task:
    """A task is a file to translate, once its options have been checked."""

    translator: Translator
    file: Path
    destination: Destination
    format: str
    encoding: str | None
    review: Path | None
    options: TranslationOptions


def translate_file(
    model: "Translator | ModelOrEnsemble",
    file: PathLike,
    out: PathLike,
    *,
    format: str | None = None,
    encoding: str | None = None,
    wrapped: bool = False,
    force: bool = False,
    memory: PathLike | Sequence[PathLike] | None = None,
    review: PathLike | None = None,
    **options: Unpack[TranslationOptions],
) -> DocumentReport:
    """Translate plain text or a document into `out`, which appears whole or not at all.

    The format follows from the file's ending, unless it is given. A path of `-` is standard input or output. A PO,
    XLIFF or resource file at `out` keeps its translations, and any other document its corrections. With `force`,
    whatever is there is replaced. `memory` adds to a translator's own memories, and wins over them. `review` names a
    file to list the sentences in.
    """
    file = user_path(file)
    out = user_path(out)
    review = user_path(review) if review else None
    format = format_of(file, format, wrapped)
    _check_options(format, options)
    destination = translation_destination(out, file, format, options.get("glossary"), force)

    translator = model if isinstance(model, Translator) else Translator.load(model)
    if memory:
        translator = translator.with_memory(translator.memory.with_corpora(memory))
    check_against_memory(destination, file, review, translator.memory)
    glossary = options.get("glossary")
    if glossary is not None:
        options["glossary"] = translator.glossary(glossary)

    task = _Task(translator, file, destination, format, encoding, review, options)
    if format == "text":
        return _translate_plain_text(task)
    return _translate_document(task)


def _check_options(format: str, options: TranslationOptions) -> None:
    if format != "text" and (not options.get("protect", True) or options.get("prefix")):
        raise DragomanError(f"--no-protect and --prefix are for plain text, and this is {format}. Leave them out.")
    if not isinstance(options.get("prefix") or "", str):
        raise TypeError("translate_file takes one prefix for all lines, not a list")


def _translate_plain_text(task: _Task) -> DocumentReport:
    segments = []

    def report_line(line: TranslatedLine) -> None:
        for warning in line.best.warnings:
            log.warning(DocumentWarning(warning, line.number).message(input_name(task.file)))
        if has_letters(line.source.text):
            segments.append(SegmentReport.of(line.number, line.source.text.strip(), line.best.text.strip(), line.best))

    count = translate_text(
        task.translator,
        task.file,
        task.destination,
        task.options,
        encoding=task.encoding,
        review=task.review,
        on_line=report_line,
    )
    report = _make_report(task.format, segments, count, translated=len(segments))
    _log_totals(report)
    count.log()
    return report


def _translate_document(task: _Task) -> DocumentReport:
    file = _read_input(task)
    result = DocumentTask(task.translator, file, task.destination, bool(task.review), task.options).run()
    report = _make_report(
        task.format,
        result.reports,
        result.count,
        translated=result.translated_count,
        replaced=result.replaced_count,
        kept=result.kept_count,
    )
    for warning in result.warnings:
        message = warning.message(file.name, file.place_noun)
        if not warning.line and file.name not in message:
            message = f"{file.name}: {message}"
        log.warning(message)
    if report.kept:
        log.info(f"Translations that were there already, and stay: {report.kept:,}.")
    _log_totals(report)
    if task.review:
        rows = [row._replace(place_noun=file.place_noun) for row in result.rows]
        write_review_file(task.review, {task.translator.memory.languages: rows})
        log_how_to_return(task.review)
    result.count.log(file.place_noun)
    return report


def _read_input(task: _Task) -> InputFile:
    name = input_name(task.file)
    if str(task.file) == "-":
        content = read_whole(cast(BufferedIOBase, sys.stdin.buffer), name)
    else:
        with open_binary(task.file) as stream:
            content = read_whole(stream, name)
    translator = task.translator
    file = InputFile(content, name, task.format, translator.source, translator.target, encoding=task.encoding)
    if FORMATS[task.format].is_markdown and str(task.file) != "-":
        return file.with_site_of(Path(task.file))
    return file


def _make_report(
    format: str, segments: list[SegmentReport], count: ReviewCount, *, translated: int, replaced: int = 0, kept: int = 0
) -> DocumentReport:
    return DocumentReport(
        format=format,
        translated=translated,
        warned=len([segment for segment in segments if segment.warnings]),
        sentences=count.sentences,
        review=count.review,
        segments=segments,
        from_memory=count.origins["memory"],
        guided=count.origins["guided"],
        replaced=replaced,
        kept=kept,
    )


def _log_totals(report: DocumentReport) -> None:
    action = "translated"
    if FORMATS[report.format].is_bilingual:
        action += ", and marked as unreviewed"
    log.info(f"Texts {action}: {report.translated:,}. With a warning: {report.warned:,}.")
    if report.replaced:
        log.info(f"Earlier translations that are replaced: {report.replaced:,}.")
