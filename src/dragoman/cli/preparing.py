"""The commands `align` and `inspect`."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

import dragoman
from dragoman.cli.options import Corpora, Json
from dragoman.cli.output import json_line, messages, print_columns, print_json, results
from dragoman.options import AlignmentOptions, InspectionOptions

if TYPE_CHECKING:
    from dragoman.formats.pairs import Pair
    from dragoman.workflows.inspect import Inspection

SHOWN_CHARACTERS = 100
ROLES = {"train": "training", "valid": "validation", "test": "testing"}


def align(
    original: Annotated[Path, Argument(metavar="SOURCE", help="Text or a document, or a folder of them.")],
    translation: Annotated[Path, Argument(metavar="TARGET", help="Its translation, or a folder of theirs.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .tsv or .tmx. By default, standard output.")
    ] = None,
    as_json: Json = False,
    **options: Unpack[AlignmentOptions],
) -> None:
    """Turn documents and their translations into sentence pairs, each with a score.

    It reads any format that `translate` does, and needs no model. Files in folders are matched by name.
    """
    pairs = dragoman.align(original, translation, out=output or (None if as_json else "-"), **options)
    for pair in pairs if as_json else ():
        print(json_line({name: value for name, value in asdict(pair).items() if value is not None}))


def inspect(corpus: Corpora, as_json: Json = False, **options: Unpack[InspectionOptions]) -> None:
    """Show how a corpus is read, and what training would drop and why."""
    found = dragoman.inspect(corpus, **options)
    if as_json:
        print_json(found)
    else:
        _print_inspection(found, options["source"], options["target"])
    for warning in found.warnings:
        messages.print(f"Warning: {warning}", style="yellow")


def _print_inspection(found: "Inspection", source: str, target: str) -> None:
    def show(pair: "Pair", indent: str) -> None:
        print_columns(*((indent + side, _shortened(text)) for side, text in zip((source, target), pair, strict=True)))

    results.print("Files", style="bold")
    for file in found.files:
        overlap = "" if file.in_training is None else f", of which {file.in_training:,} are in the training data"
        results.print(f"  {file.name}\n    {file.units:,} for {ROLES[file.role]}{overlap}. Read as {file.read_as}.")
    if found.source_lengths and found.target_lengths:
        results.print("\nSome pairs", style="bold")
        for pair in found.examples:
            show(pair, "  ")
            results.print()
        results.print("Lengths in characters", style="bold")
        lengths = zip((source, target), (found.source_lengths, found.target_lengths), strict=True)
        rows = ((f"  {side}", *(f"{number:,}" for number in astuple(each))) for side, each in lengths)
        print_columns(("", "Shortest", "Median", "95% up to", "Longest"), *rows)
    results.print(f"\nKept: {found.pairs_kept:,}", style="bold")
    results.print(f"  {found.repeated_sources:,} repeat a source with another translation")
    results.print(f"  {found.copies:,} have the same text on both sides")
    if found.pairs_split:
        left_out = f"leaving out {found.pieces_left_out:,} unsure pieces"
        results.print(f"  {found.pairs_split:,} are too long, and are split into their sentences, {left_out}")
    results.print(f"\nDropped: {sum(found.pairs_dropped.values()):,}", style="bold")
    for reason, count in found.pairs_dropped.items():
        results.print(f"  {count:,} {reason.replace('_', ' ')}")
        for pair in found.dropped_examples.get(reason, []):
            show(pair, "      ")
    if found.advice:
        results.print("\nWhat suits this corpus", style="bold")
    for advice in found.advice:
        results.print(f"  {advice.reason}\n    {advice.command}")


def _shortened(text: str) -> str:
    """Shorten a text, and show control characters by their codes so that a corpus can't steer the terminal."""
    shown = "".join(
        each if each >= " " and not "\x7f" <= each <= "\x9f" else repr(each)[1:-1] for each in text[:SHOWN_CHARACTERS]
    )
    return shown + "…" * (len(text) > SHOWN_CHARACTERS)
