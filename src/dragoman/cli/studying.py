"""The commands `attention` and `study`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

import dragoman
from dragoman.cli.options import Corpora, Model
from dragoman.cli.output import print_columns, result_console
from dragoman.options import AttentionOptions, StudyOptions


def attention(
    model: Model,
    text: Annotated[str, Argument(metavar="TEXT", help="One sentence, in quotes.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Ending in .html, .png, .svg or .json.")],
    translation: Annotated[str | None, Option(metavar="TEXT", help="To show in place of the model's own.")] = None,
    kind: Annotated[str | None, Option(metavar="NAME", help="encoder, decoder or cross (the default).")] = None,
    layer: Annotated[int | None, Option(metavar="N", help="Only this layer, counted from 1.")] = None,
    head: Annotated[int | None, Option(metavar="N", help="Only this head, counted from 1.")] = None,
    **options: Unpack[AttentionOptions],
) -> None:
    """Show where a model looks as it translates a sentence.

    HTML is one page to explore, which works offline. PNG and SVG are heat maps, and JSON has the numbers.
    """
    from dragoman.studies.attention.view import choose_format

    choose_format(output)  # A wrong ending is refused before the model is loaded.
    view = dragoman.attention(model, text, translation, **options)
    view.save(output, kind=kind, layer=layer, head=head)
    result_console.print(view.translation)


def study(
    name: Annotated[str, Argument(metavar="STUDY", help="variations, architectures, positions or own.")],
    corpus: Corpora,
    **options: Unpack[StudyOptions],
) -> None:
    """Rerun one of the paper's experiments or run your own, and write a table and a report.

    variations is its Table 3. architectures sets it against recurrent and convolutional models at equal FLOPs.
    positions tests whether it carries over to longer sentences. own sets your rows against a baseline.
    The same command resumes a study. --time is for the whole study, and --steps and --epochs are for each run.
    """
    from dragoman.cli.progress import training_display

    with training_display() as progress:
        findings = dragoman.study(name, corpus, progress=progress, **options)
    for table in findings.tables:
        result_console.print(f"\n{table.title}\n", style="bold")
        print_columns(table.header, *table.rows)
    result_console.print()
    print_columns(("Report", str(findings.report)), ("Every run", str(findings.csv)))
