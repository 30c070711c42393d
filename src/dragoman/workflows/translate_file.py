"""Translate a file into another."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, Unpack, cast

from dragoman.documents import FORMAT_OF_ENDING, FORMATS, format_of
from dragoman.documents.units import InputFile
from dragoman.errors import DragomanError
from dragoman.options import TranslationOptions
from dragoman.review.writing import check_review_file, write_review_file
from dragoman.runtime.files import PathLike, user_path
from dragoman.runtime.outputs import check_output, is_replaced, opened_output
from dragoman.text.lines import COMPRESSIONS, format_suffix, opened, read_whole
from dragoman.translation.documents import TranslatedSegment, translate_documents
from dragoman.translation.translator import Translator, log_review

log = logging.getLogger(__name__)

_REMEDY = "Give -o another name, or add --force."


@dataclass(frozen=True)
class DocumentReport:
    format: str
    translated: int  # Segments: lines, paragraphs, cues or messages.
    warned: int  # Those that came with a warning.
    sentences: int
    review: int  # The sentences that a person should read.
    segments: list[TranslatedSegment] = field(repr=False)
    from_memory: int = 0  # Sentences that had an exact match.
    guided: int = 0  # Sentences that near matches guided.
    replaced: int = 0  # Segments whose earlier translation by us has given way.
    kept: int = 0  # Translations that the file had already.


def translate_file(
    model: Translator | PathLike | Sequence[PathLike],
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
    XLIFF or resource file at `out` keeps its translations. With `force`, whatever is there is replaced. `memory`
    adds to a translator's own memories, and wins over them. `review` names a file to list the sentences in.
    """
    path, out = user_path(file), user_path(out)
    format = format_of(path, format, wrapped)
    if format != "text" and (not options.get("protect", True) or options.get("prefix")):
        raise DragomanError(f"--no-protect and --prefix are for plain text, and this is {format}. Leave them out.")
    if not isinstance(options.get("prefix") or "", str):
        raise TypeError("translate_file takes one prefix for all lines, not a list")
    check_destination(out, path, format, options.get("glossary"), force)
    translator = model if isinstance(model, Translator) else Translator.load(model)
    translator = translator.with_memory(translator.memory.with_corpora(memory)) if memory else translator
    check_beside_memory(out, path, format, review, translator, force)
    if (glossary := options.get("glossary")) is not None:
        options["glossary"] = translator.glossary(glossary)
    given = _read(path, format, translator)._replace(encoding=encoding)
    if FORMATS[format].is_merged and is_replaced(out) and not force:
        earlier = _read(out, format, translator)
        given = given._replace(earlier=earlier if earlier.content.strip() not in (b"", given.content.strip()) else None)

    def progress(done: int, total: int) -> None:
        if done:
            log.info(f"{given.name}: {done:,} of {total:,} texts.")

    with output_stream(out) as sink:
        (document,) = translate_documents(translator, [given], progress, bool(review), **options)
        sink.write(document.content)
    for warning in document.warnings:
        log.warning(warning.message(given.name))
    if given.earlier:
        log.info(f"The translations that {out} had are kept: {document.kept:,}. --force would translate them again.")
    marked = ", and marked as unreviewed" if FORMATS[format].is_bilingual else ""
    log.info(f"Texts translated{marked}: {document.translated:,}. With a warning: {document.warned:,}.")
    if document.replaced:
        log.info(f"Earlier translations of ours that nobody had touched, and that are replaced: {document.replaced:,}.")
    if review:
        write_review_file(user_path(review), document.rows, translator.memory.languages)
    log_review(count := document.count)
    counts = document.translated, document.warned, count.sentences, count.review
    reuse = count.origins["memory"], count.origins["guided"], document.replaced, document.kept
    return DocumentReport(format, *counts, document.segments, *reuse)


def _read(path: Path, format: str, translator: Translator) -> InputFile:
    name = "standard input" if str(path) == "-" else str(path)
    with nullcontext(cast(BufferedIOBase, sys.stdin.buffer)) if str(path) == "-" else opened(path) as stream:
        return InputFile(read_whole(stream, name), name, format, translator.source, translator.target)


def check_destination(out: Path, file: Path, format: str, glossary: object, force: bool) -> None:
    """Refuse an output that belies its format, or that would replace something other than an earlier output."""
    named = FORMAT_OF_ENDING.get(format_suffix(out), format)
    if format == "docx" and str(out) == "-" and sys.stdout.isatty():
        raise DragomanError("A Word document can't be shown in a terminal. Give -o the name of a file.")
    if format not in ("text", "wrapped") and named != format:
        raise DragomanError(f"{out} is named as {named}, but the translation stays {format}. Change its ending.")
    if force:
        return
    if named != format and FORMATS[named].is_merged and is_replaced(out):
        raise DragomanError(f"Plain text would replace {out}, whose translations would be lost. {_REMEDY}")
    inputs = [] if FORMATS[format].is_bilingual else [file]
    check_output(out, [*inputs, user_path(glossary)] if isinstance(glossary, str | Path) else inputs, _REMEDY)


def check_beside_memory(
    out: Path, file: Path, format: str, review: PathLike | None, translator: Translator, force: bool
) -> None:
    """Refuse an output that would replace a memory, other than by merging into it, or a review file that would."""
    memories = translator.memory.paths
    if not (force or FORMATS[format].is_bilingual):
        check_output(out, memories, _REMEDY)
    if review:
        check_review_file(user_path(review), [file, out, *memories], translator.memory.languages, force)


@contextmanager
def output_stream(path: Path) -> Iterator[BinaryIO]:
    """Open a file for writing, compressed as its name says. `-` is standard output."""
    compression = COMPRESSIONS.get(path.suffix.lower())
    with opened_output(path) as file, compression(file, "wb") if compression else nullcontext(file) as sink:
        yield sink
