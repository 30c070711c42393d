"""The commands `align` and `inspect`."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

import dragoman
from dragoman.cli.options import Corpora, Json
from dragoman.cli.output import json_line, print_columns, print_json, print_warning, result_console
from dragoman.options import AlignmentOptions, InspectionOptions

if TYPE_CHECKING:
    from dragoman.formats.pairs import Pair
    from dragoman.workflows.inspect import Inspection, Lengths

STANDARD_OUTPUT = "-"
SHOWN_CHARACTERS = 100
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
PURPOSES = {"train": "training", "valid": "validation", "test": "testing"}


def align(
    original: Annotated[Path, Argument(metavar="SOURCE", help="Text or a document, or a folder of them.")],
    translation: Annotated[Path, Argument(metavar="TARGET", help="Its translation, or a folder of theirs.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .tsv or .tmx. By default, standard output.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Let -o replace a file that may have corrections.")] = False,
    as_json: Json = False,
    **options: Unpack[AlignmentOptions],
) -> None:
    """Turn documents and their translations into sentence pairs, each with a score.

    It reads any format that `translate` does, and needs no model. Files in folders are matched by name.
    """
    out: Path | str | None = output
    if not output and not as_json:
        out = STANDARD_OUTPUT
    pairs = dragoman.align(original, translation, out=out, force=force, **options)
    if as_json:
        for pair in pairs:
            fields = {name: value for name, value in asdict(pair).items() if value is not None}
            print(json_line(fields))


def inspect(corpus: Corpora, as_json: Json = False, **options: Unpack[InspectionOptions]) -> None:
    """Show how a corpus is read, and what training would drop and why."""
    inspection = dragoman.inspect(corpus, **options)
    if as_json:
        print_json(inspection)
    else:
        _print_inspection(inspection, options["source"], options["target"])
    for warning in inspection.warnings:
        print_warning(warning)


def _print_inspection(inspection: "Inspection", source: str, target: str) -> None:
    _print_files(inspection)
    if inspection.source_lengths and inspection.target_lengths:
        result_console.print("\nSome pairs", style="bold")
        for pair in inspection.examples:
            _print_pair(pair, source, target, indent="  ")
            result_console.print()
        result_console.print("Lengths in characters", style="bold")
        print_columns(
            ("", "Shortest", "Median", "95% up to", "Longest"),
            _lengths_row(source, inspection.source_lengths),
            _lengths_row(target, inspection.target_lengths),
        )
    _print_kept(inspection)
    _print_dropped(inspection, source, target)
    if inspection.advice:
        result_console.print("\nWhat suits this corpus", style="bold")
        for advice in inspection.advice:
            result_console.print(f"  {advice.reason}\n    {advice.command}")


def _print_files(inspection: "Inspection") -> None:
    result_console.print("Files", style="bold")
    for file in inspection.files:
        use = f"{file.units:,} for {PURPOSES[file.role]}"
        if file.in_training is not None:
            use += f", of which {file.in_training:,} are in the training data"
        result_console.print(f"  {file.name}\n    {use}. Read as {file.read_as}.")


def _lengths_row(language: str, lengths: "Lengths") -> tuple[str, ...]:
    return (
        f"  {language}",
        f"{lengths.shortest:,}",
        f"{lengths.median:,}",
        f"{lengths.percentile_95:,}",
        f"{lengths.longest:,}",
    )


def _print_kept(inspection: "Inspection") -> None:
    result_console.print(f"\nKept: {inspection.pairs_kept:,}", style="bold")
    result_console.print(f"  {inspection.repeated_sources:,} repeat a source with another translation")
    result_console.print(f"  {inspection.copies:,} have the same text on both sides")
    if inspection.pairs_split:
        result_console.print(
            f"  {inspection.pairs_split:,} are too long, and are split into their sentences, "
            f"leaving out {inspection.pieces_left_out:,} unsure pieces"
        )


def _print_dropped(inspection: "Inspection", source: str, target: str) -> None:
    result_console.print(f"\nDropped: {sum(inspection.pairs_dropped.values()):,}", style="bold")
    for reason, count in inspection.pairs_dropped.items():
        result_console.print(f"  {count:,} {reason.replace('_', ' ')}")
        for pair in inspection.dropped_examples.get(reason, []):
            _print_pair(pair, source, target, indent="      ")


def _print_pair(pair: "Pair", source: str, target: str, indent: str) -> None:
    """Print the start of each side, after the code of its language."""
    print_columns(
        (indent + source, _excerpt(pair.source)),
        (indent + target, _excerpt(pair.target)),
    )


def _excerpt(text: str) -> str:
    """Return the start of a text, with control characters escaped so that a corpus can't steer the terminal."""
    excerpt = CONTROL_CHARACTER.sub(_escape, text[:SHOWN_CHARACTERS])
    if len(text) > SHOWN_CHARACTERS:
        excerpt += "…"
    return excerpt


def _escape(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()
