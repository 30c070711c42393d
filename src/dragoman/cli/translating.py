"""The commands `translate`, `serve` and `export`."""

import logging
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack, cast

from typer import Argument, Option

import dragoman
from dragoman.cli.options import MODEL_HELP, Ensemble, Json, Model
from dragoman.cli.output import json_line, message_console, print_columns, print_json
from dragoman.documents.registry import FORMATS, format_of
from dragoman.errors import DragomanError, need_extra
from dragoman.options import BeamOption, EncodingOption, TranslationOptions, TranslatorOptions, select_options
from dragoman.runtime.files import user_path

if TYPE_CHECKING:
    from dragoman.results import Translation
    from dragoman.workflows.translate_text import TranslatedLine

log = logging.getLogger(__name__)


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
        bool,
        Option("--force", help="Replace all of the -o and --review files, even an input or a person's translations."),
    ] = False,
    review: Annotated[
        Path | None,
        Option(metavar="FILE", help="List the sentences in this .xlsx or .xlf, to correct and give as --memory."),
    ] = None,
    as_json: Json = False,
    ensemble: Ensemble = None,
    **arguments: Unpack[_TranslateOptions],
) -> None:
    """Translate text, or a document: Word, PowerPoint, Markdown, HTML, subtitles, PO, XLIFF or an app's strings.

    In plain text, each line in gives one line out. In a document, only the text changes.
    """
    from dragoman.runtime.machine import keep_freed_memory
    from dragoman.workflows.translate_file import translate_file
    from dragoman.workflows.translate_text import translate_text
    from dragoman.workflows.translation_outputs import check_against_memory, translation_destination

    format = format_of(file, format, wrapped)
    options = select_options(TranslationOptions, arguments)
    encoding = arguments["encoding"]
    as_json = as_json or options["align"]
    file = file or Path("-")
    output = output or Path("-")
    review = user_path(review) if review else None
    if format != "text" and (options["align"] or n_best != 1):
        raise DragomanError(f"--align and --n-best are for plain text, and this is {format}. Leave them out.")
    if format != "text" and as_json and str(output) == "-":
        raise DragomanError("--json prints a document's segments, so the document itself needs a file. Add -o.")
    endings = _endings_of_lines(as_json, n_best) if format == "text" else ()
    destination = translation_destination(output, file, format, options["glossary"], force, endings)

    keep_freed_memory(shared=not arguments["fast"])
    translator = dragoman.Translator.load([model, *(ensemble or [])], **select_options(TranslatorOptions, arguments))
    if options["glossary"]:
        options["glossary"] = translator.glossary(options["glossary"])
    # Translating no texts checks the options, so a bad one is refused before the user types anything.
    translator.n_best([], n_best, **options)

    if format != "text":
        report = translate_file(
            translator, file, output, format=format, encoding=encoding, force=force, review=review, **options
        )
        if as_json:
            for segment in report.segments:
                print_json(segment)
        return

    check_against_memory(destination, file, review, translator.memory)
    if str(file) == "-" and sys.stdin.isatty():
        message_console.print("Type a line and press Enter. Ctrl-D ends.", style="dim")
    count = translate_text(
        translator,
        file,
        destination,
        options,
        encoding=encoding,
        review=review,
        n_best=n_best,
        format_line=partial(_format_as_json if as_json else _format_as_text, with_alternatives=n_best > 1),
        on_line=_log_warnings,
    )
    count.log()


def _endings_of_lines(as_json: bool, n_best: int) -> tuple[str, ...]:
    """Return the endings that suit plain text's output, other than those of plain text."""
    if as_json:
        return (".jsonl",)
    if n_best > 1:
        return (".tsv",)
    return ()


def _log_warnings(line: "TranslatedLine") -> None:
    for warning in line.best.warnings:
        log.warning(f"Line {line.number}: {warning}")


def _format_as_text(line: "TranslatedLine", with_alternatives: bool) -> str:
    from dragoman.documents.plain import one_line
    from dragoman.workflows.translate_text import best_text

    if not with_alternatives:
        return best_text(line)
    return one_line("\t".join(translation.text.replace("\t", " ") for translation in line.translations))


def _format_as_json(line: "TranslatedLine", with_alternatives: bool) -> str:
    fields = _json_fields(line.best)
    if with_alternatives:
        fields["alternatives"] = [_json_fields(translation) for translation in line.translations[1:]]
    return json_line(fields)


def _json_fields(translation: "Translation") -> dict[str, object]:
    fields = asdict(translation)
    fields["match"] = translation.match.public_fields() if translation.match else None
    fields["review"] = translation.review
    fields["sentences"] = [sentence.public_fields() for sentence in translation.sentences]
    del fields["source"]
    del fields["alignment"]
    if translation.alignment is not None:
        fields["alignment"] = [link._asdict() for link in translation.alignment]
    return fields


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

    limit_settings = {}
    for assignment in limit or ():
        name, _, value = assignment.partition("=")
        limit_settings[name] = value
    limits = Limits.with_changes(limit_settings)
    registry = read_registry(models, options["source"], options["target"], options["beam"], options["fast"])
    for argument in glossary or ():
        registry.add_glossary(argument)
    for corpus in cast(list[str], options["memory"]):
        registry.add_memory(corpus, options["columns"])
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes a malformed body.
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
    running.serve(
        registry,
        host=host,
        port=port,
        origins=origin or (),
        limits=limits,
        worker_count=workers,
        device=options["device"],
        fast=options["fast"],
        corrections_file=user_path(corrections) if corrections else None,
        float32=options["float32"],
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
