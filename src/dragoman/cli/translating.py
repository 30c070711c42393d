"""The commands `translate`, `serve` and `export`."""

import logging
import sys
from collections.abc import Iterator
from dataclasses import asdict
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack, cast

from typer import Argument, Option

import dragoman
from dragoman.cli.options import MODEL_HELP, Ensemble, Json, Model
from dragoman.cli.output import json_line, messages, print_columns, print_json
from dragoman.documents import FORMATS, format_of
from dragoman.errors import DragomanError, need_extra
from dragoman.options import BeamOption, EncodingOption, TranslationOptions, TranslatorOptions, only
from dragoman.runtime.files import user_path
from dragoman.warnings import TranslationWarning, WarningKind

if TYPE_CHECKING:
    from dragoman.translation.result import Translation
    from dragoman.translation.segment import SourceText
    from dragoman.translation.translator import Translator

log = logging.getLogger(__name__)

USUAL_LINE_CHARACTERS = 100  # A block of longer lines has fewer, so that its memory is bounded.


class _TranslateOptions(TranslatorOptions, EncodingOption, TranslationOptions): ...


def translate(
    model: Model,
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Text or a document. By default, standard input.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help=f"{', '.join(FORMATS)}. Else FILE's ending tells.")
    ] = None,
    wrapped: Annotated[bool, Option("--wrapped", help="Join the lines of a paragraph, and wrap it again.")] = False,
    n_best: Annotated[int, Option(metavar="N", help="Give the N best, up to the beam, separated by tabs.")] = 1,
    force: Annotated[
        bool, Option("--force", help="Let -o replace anything: an input, or the translations that a file has.")
    ] = False,
    review: Annotated[
        Path | None,
        Option(metavar="FILE", help="List the sentences in this .xlsx or .xlf, to correct and give as --memory."),
    ] = None,
    as_json: Json = False,
    ensemble: Ensemble = None,
    **given: Unpack[_TranslateOptions],
) -> None:
    """Translate text, or a document: Word, Markdown, HTML, subtitles, PO, XLIFF or an app's strings.

    In plain text, each line in gives one line out. In a document, only the text changes.
    """
    from dragoman.review.counts import ReviewCount
    from dragoman.review.rows import rows_of
    from dragoman.review.writing import write_review_file
    from dragoman.runtime.machine import keep_freed_memory
    from dragoman.translation.translator import log_review
    from dragoman.workflows.translate_file import check_beside_memory, check_destination, output_stream, translate_file

    format, options, as_json = (
        format_of(file, format, wrapped),
        only(TranslationOptions, given),
        as_json or given["align"],
    )
    file, output = file or Path("-"), output or Path("-")
    if format != "text" and (given["align"] or n_best != 1):
        raise DragomanError(f"--align and --n-best are for plain text, and this is {format}. Leave them out.")
    if format != "text" and as_json and str(output) == "-":
        raise DragomanError("--json prints a document's segments, so the document itself needs a file. Add -o.")
    check_destination(output, file, format, options["glossary"], force)
    keep_freed_memory(shared=not given["fast"])
    translator = dragoman.Translator.load([model, *(ensemble or [])], **only(TranslatorOptions, given))
    options["glossary"] = options["glossary"] and translator.glossary(options["glossary"])
    translator.n_best([], n_best, **options)  # Refuses an impossible search before anyone types.
    if format != "text":
        report = translate_file(
            translator, file, output, format=format, encoding=given["encoding"], force=force, review=review, **options
        )
        for segment in report.segments if as_json else ():
            print_json(segment)
        return

    check_beside_memory(output, file, format, review, translator, force)
    number, count, rows = 0, ReviewCount(), []
    with output_stream(output) as sink:
        blocks = _blocks(file, given["encoding"], translator.block_texts)
        for lines in _source_texts(blocks, translator, for_review=bool(review)):
            for line, found in zip(lines, translator.n_best(lines, n_best, **options), strict=True):
                number += 1
                count.add(found[0], number)
                rows += rows_of(number, line, found[0], translator.source) if review else []
                for warning in found[0].warnings:
                    log.warning(f"Line {number}: {warning}")
                sink.write(f"{_as_json(found, n_best) if as_json else _as_text(found, n_best)}\n".encode())
            sink.flush()
    if review:
        write_review_file(review, rows, translator.memory.languages)
    log_review(count)


def _as_text(found: "list[Translation]", n_best: int) -> str:
    from dragoman.documents.plain import one_line

    return one_line(found[0].text if n_best == 1 else "\t".join(each.text.replace("\t", " ") for each in found))


def _as_json(found: "list[Translation]", n_best: int) -> str:
    best, *others = map(_fields, found)
    return json_line(best | {"alternatives": others} if n_best > 1 else best)


def _fields(translation: "Translation") -> dict[str, object]:
    fields = asdict(translation) | {"sentences": [sentence.public() for sentence in translation.sentences]}
    del fields["alignment"]
    if translation.alignment is not None:
        fields["alignment"] = [link._asdict() for link in translation.alignment]
    return fields


def _source_texts(
    blocks: Iterator[list[str]], translator: "Translator", for_review: bool
) -> "Iterator[list[SourceText]]":
    """Yield lines as they come. Their places depend on the whole text, so for a review it is all read first."""
    from dragoman.review.rows import places_of
    from dragoman.translation.segment import SourceText

    memory = translator.memory
    if not (for_review or memory.reviewed):
        yield from (list(map(SourceText, lines)) for lines in blocks)
        return
    lines = [line for block in blocks for line in block]
    texts = [SourceText(line, place=place) for line, place in zip(lines, places_of(lines), strict=True)]
    memory.check_reviews(texts[0].place if texts else "")
    size = translator.block_texts
    yield from (texts[start : start + size] for start in range(0, len(texts), size))


def _blocks(file: Path, encoding: str | None, least_lines: int) -> Iterator[list[str]]:
    """Yield a file's lines in blocks of about `least_lines` or more, and a pipe's as they come."""
    from dragoman.documents.plain import looks_wrapped
    from dragoman.text.lines import file_blocks, stream_blocks

    name, blocks = str(file), file_blocks(file, encoding=encoding)
    if name == "-":
        name = "standard input"
        blocks = stream_blocks(cast(BufferedIOBase, sys.stdin.buffer), name, encoding=encoding)
        if sys.stdin.isatty():
            messages.print("Type a line and press Enter. Ctrl-D ends.", style="dim")
    elif file.is_file():
        for _ in file_blocks(file, encoding=encoding):  # A bad byte near the end should be reported before the work.
            pass
        blocks = _joined(blocks, least_lines)
    for index, block in enumerate(blocks):
        if not index and looks_wrapped(block):
            log.warning(TranslationWarning(WarningKind.LOOKS_WRAPPED, name))
        yield block


def _joined(blocks: Iterator[list[str]], least_lines: int) -> Iterator[list[str]]:
    lines: list[str] = []
    for block in blocks:
        lines += block
        if len(lines) >= least_lines or sum(map(len, lines)) >= USUAL_LINE_CHARACTERS * least_lines:
            yield lines
            lines = []
    if lines:
        yield lines


class _ServeOptions(TranslatorOptions, BeamOption): ...


def serve(
    models: Annotated[list[str], Argument(metavar="MODEL...", help=MODEL_HELP)],
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 opens it to other machines.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65_535, help="0 takes any that is free.")] = 5000,
    glossary: Annotated[
        list[str] | None,
        Option(metavar="[FROM:TO=]FILE", help="Terms that must come out as listed. One for each direction."),
    ] = None,
    corrections: Annotated[
        Path | None,
        Option(metavar="FILE.tsv", help="Take corrections, on the page and at /suggest, and keep them here."),
    ] = None,
    origin: Annotated[
        list[str] | None, Option(metavar="URL", help="Another site whose pages may use it, or a proxy's. Repeatable.")
    ] = None,
    limit: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Change a limit, as in characters=5000. Repeatable.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, max=256, help="Processes that decode. By default one a core, up to 4.")
    ] = None,
    **options: Unpack[_ServeOptions],
) -> None:
    """Serve models by LibreTranslate's API, with a web page.

    --from and --to narrow what is served. If DRAGOMAN_API_KEY is set in the environment, clients must send it.
    """
    need_extra("serve", "serve", "fastapi", "fastapi_offline", "prometheus_client", "python_multipart", "uvicorn")
    from dragoman.server import running
    from dragoman.server.limits import Limits
    from dragoman.server.registry import read_registry

    limits = Limits.of(dict(assignment.partition("=")[::2] for assignment in limit or ()))
    registry = read_registry(models, options["source"], options["target"], options["beam"], options["fast"])
    for argument in glossary or ():
        registry.add_glossary(argument)
    for corpus in cast(list[str], options["memory"]):
        registry.add_memory(corpus, options["columns"])
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes a malformed body.
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
    running.serve(
        registry,
        host,
        port,
        origin or (),
        limits,
        workers,
        options["device"],
        options["fast"],
        corrections and user_path(corrections),
        options["float32"],
    )


def export(
    model: Model,
    format: Annotated[str, Option(metavar="NAME", help="hf, for transformers, or ctranslate2.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder.")],
    int8: Annotated[bool, Option("--int8", help="For ctranslate2: weights of a quarter the size.")] = False,
    as_json: Json = False,
) -> None:
    """Write a model for another toolkit, and check that it gives our own output there."""
    report = dragoman.export(model, format=format, out=output, int8=int8)
    if as_json:
        print_json(report)
        return
    print_columns(
        ("Exported", str(output)),
        (
            "Checked",
            f"on {report.sentences} sentences: log-probabilities within {report.difference:.1e} a token of ours",
        ),
        ("How to use it", str(output / "README.md")),
    )
