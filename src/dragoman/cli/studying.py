"""`attention` and `study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dragoman.cli.options import (
    Assignments,
    Beam,
    Columns,
    Config,
    Corpora,
    Device,
    From,
    Model,
    Preset,
    Source,
    Target,
    To,
    Valid,
)
from dragoman.cli.output import print_columns, results


def attention(
    model: Model,
    text: Annotated[str, Argument(metavar="TEXT", help="One sentence, in quotes.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Ending in .html, .png, .svg or .json.")],
    translation: Annotated[str | None, Option(metavar="TEXT", help="To show in place of the model's own.")] = None,
    kind: Annotated[str | None, Option(metavar="NAME", help="encoder, decoder or cross (the default).")] = None,
    layer: Annotated[int | None, Option(metavar="N", help="Only this layer, counted from 1.")] = None,
    head: Annotated[int | None, Option(metavar="N", help="Only this head, counted from 1.")] = None,
    beam: Beam = None,
    source: Source = None,
    target: Target = None,
    device: Device = "auto",
) -> None:
    """Show where a model looks as it translates a sentence.

    HTML is one page to explore, which works offline. PNG and SVG are heat maps, and JSON has the numbers.
    """
    from dragoman.studies.attention.recording import attention
    from dragoman.studies.attention.view import checked_format

    checked_format(output)
    view = attention(model, text, translation, source=source, target=target, beam=beam, device=device)
    view.save(output, kind=kind, layer=layer, head=head)
    results.print(view.translation)


def study(
    name: Annotated[str, Argument(metavar="STUDY", help="variations, architectures or positions.")],
    corpus: Corpora,
    source: From,
    target: To,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the runs, the table and the report.")],
    valid: Valid = None,
    columns: Columns = None,
    time: Annotated[str | None, Option(metavar="1h", help="A budget in time, for the whole study.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="A budget in steps, for each run.")] = None,
    epochs: Annotated[float | None, Option(metavar="N", help="A budget in epochs, for each run.")] = None,
    seeds: Annotated[int, Option(metavar="N", help="The runs of each row. Their spread is the noise.")] = 2,
    base_seeds: Annotated[int | None, Option(metavar="N", help="The same for the base row of variations.")] = None,
    rows: Annotated[list[str] | None, Option(metavar="A,C1", help="Run only these rows.")] = None,
    add_rows: Annotated[Path | None, Option(metavar="FILE.toml", help="Rows of your own, for variations.")] = None,
    pairs: Annotated[int | None, Option(metavar="N", help="Use only this many of the corpus's pairs.")] = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = "auto",
) -> None:
    """Rerun one of the paper's experiments, and write a table and a report.

    variations is its Table 3. architectures sets it against recurrent and convolutional models at equal FLOPs.
    positions tests whether it carries over to longer sentences. The same command resumes a study.
    """
    from dragoman.cli.progress import describe_study, progress_display
    from dragoman.config import parse_assignments
    from dragoman.studies.study import study

    with progress_display(describe_study) as progress:
        findings = study(
            name,
            corpus,
            source=source,
            target=target,
            out=out,
            valid=valid,
            columns=columns,
            rows=" ".join(rows or []).replace(",", " ").split(),
            add_rows=add_rows,
            seeds=seeds,
            base_seeds=base_seeds,
            pairs=pairs,
            preset=preset,
            config=config,
            settings=parse_assignments(assignments or []),
            time=time,
            steps=steps,
            epochs=epochs,
            device=device,
            progress=progress,
        )
    for table in findings.tables:
        results.print(f"\n{table.title}\n", style="bold")
        print_columns(table.header, *table.rows)
    results.print()
    print_columns(("Report", str(findings.report)), ("Every run", str(findings.csv)))
