"""The commands `train`, `demo` and `inspect`."""

import shlex
import shutil
import sys
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.filesize import decimal
from typer import Option

import dragoman
from dragoman.cli.options import Corpora, Json
from dragoman.cli.output import messages, print_columns, print_json, results
from dragoman.options import DeviceOption, InspectionOptions, TrainingOptions

if TYPE_CHECKING:
    from dragoman.data.pairs import Pair
    from dragoman.workflows.inspect import Inspection

SHOWN_CHARACTERS = 100
ROLES = {"train": "training", "valid": "validation", "test": "testing"}


def train(corpus: Corpora, as_json: Json = False, **options: Unpack[TrainingOptions]) -> None:
    """Train a translator on parallel text.

    With no budget, the preset chooses one. Ctrl-C leaves a usable model, and the same command resumes the run.
    """
    from dragoman.cli.progress import progress_display
    from dragoman.config import describe_duration
    from dragoman.runtime.machine import keep_freed_memory
    from dragoman.training.distributed.process_group import launched_rank
    from dragoman.workflows.report import describe_corpus

    keep_freed_memory()
    with progress_display() as progress:
        report = dragoman.train(corpus, progress=progress, **options)
    if launched_rank():
        return
    if as_json:
        print_json(report)
        return
    out, before = Path(options["out"]), (report.initial_bleu, report.initial_chrf)
    print_columns(
        ("Trained", f"{report.steps:,} steps, {report.epochs:.1f} epochs, {describe_duration(report.seconds)}"),
        ("Speed", f"{report.target_tokens_per_second:,.0f} target tokens a second, {report.flops:.2e} FLOPs in all"),
        *([("Before", "BLEU {:.1f}, chrF {:.1f}".format(*before))] if options["init"] else []),
        (
            "Validation",
            f"BLEU {report.valid_bleu:.1f}, chrF {report.valid_chrf:.1f} (greedy, step {report.best_step:,})",
        ),
        *((f"  {corpus[each['corpus'] - 1]}", describe_corpus(each)) for each in report.by_corpus),
        ("Learning curve", _curve(out)),
        ("Translate", _command("translate", str(out))),
        ("With its corpus as a memory", _command("translate", str(out), *_as_memory(corpus, options))),
    )


def demo(
    target: Annotated[str, Option("--to", metavar="LANG", help="Other than de, it comes from gettext.")] = "de",
    time: Annotated[str, Option(metavar="5m", help="How long to train.")] = "3m30s",
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the model goes. By default, under runs/.")] = None,
    **options: Unpack[DeviceOption],
) -> None:
    """Train an English to German translator in about four minutes, and show what it does."""
    from dragoman.cli.progress import progress_display
    from dragoman.cli.scoring import print_scores
    from dragoman.runtime.machine import keep_freed_memory
    from dragoman.workflows.demo import demo

    keep_freed_memory()
    with progress_display() as progress:
        shown = demo(target, time, out, options["device"], progress)
    results.print("\nSentences that it has never seen:\n", style="bold")
    for pair, translation in shown.examples:
        print_columns(("  Source", pair.source), ("  Dragoman", translation), ("  Reference", pair.target))
        results.print()
    results.print(f"On all of {shown.data_set}:test:\n", style="bold")
    print_scores(shown.scores)
    results.print(f"\nWith {shown.data_set}:train as a memory:\n", style="bold")
    print_columns(
        ("", "Model alone", "With the memory"),
        ("BLEU on the test set", f"{shown.scores.bleu:.2f}", f"{shown.memory_scores.bleu:.2f}"),
        (f"Of {shown.asked} approved sentences, back as approved", *map(str, shown.came_back)),
    )
    if shown.memory_scores.bleu < shown.scores.bleu:
        results.print(
            "\nNear matches lend their wording. That raises BLEU only where a text keeps to one, as manuals do."
        )
    results.print(f"\nLearning curve: {_curve(shown.folder)}")
    results.print("\nNext, type sentences of your own (Ctrl-D ends):\n", style="bold")
    results.print(f"  {_command('translate', str(shown.folder), '--memory', f'{shown.data_set}:train')}")


def _as_memory(corpora: list[str], options: TrainingOptions) -> list[str]:
    columns = ["--columns", str(options["columns"])] if options["columns"] else []
    return [*(argument for corpus in corpora for argument in ("--memory", corpus)), *columns]


def _curve(folder: Path) -> str:
    from dragoman.training.curve import CURVE, METRICS, can_draw

    return str(folder / CURVE) if can_draw() else f"{folder / METRICS} (for a picture too: pip install matplotlib)"


def _command(*arguments: str) -> str:
    """Return a command that works in the user's shell, where the virtual environment may not be active."""
    program = Path(sys.argv[0])
    if program.stem != "dragoman":
        return shlex.join([sys.executable, "-m", "dragoman", *arguments])
    if shutil.which("dragoman") == str(program):
        return shlex.join(["dragoman", *arguments])
    return shlex.join([sys.argv[0], *arguments])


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
    results.print(f"\nDropped: {sum(found.pairs_dropped.values()):,}", style="bold")
    for reason, count in found.pairs_dropped.items():
        results.print(f"  {count:,} {reason.replace('_', ' ')}")
        for pair in found.dropped_examples.get(reason, []):
            show(pair, "      ")


def _shortened(text: str) -> str:
    """Shorten a text, and show control characters by their codes so that a corpus can't steer the terminal."""
    shown = "".join(
        each if each >= " " and not "\x7f" <= each <= "\x9f" else repr(each)[1:-1] for each in text[:SHOWN_CHARACTERS]
    )
    return shown + "…" * (len(text) > SHOWN_CHARACTERS)


def cache(clear: Annotated[bool, Option("--clear", help="Delete it all.")] = False, as_json: Json = False) -> None:
    """Show or clear the cache, which holds copies of your corpora, and converted models."""
    from dragoman.runtime.cache import SECTIONS

    contents = dragoman.cache(clear=clear)
    if as_json:
        print_json(contents)
        return
    print_columns(*((name, decimal(size), SECTIONS[name]) for name, size in contents.bytes.items()))
    total = decimal(sum(contents.bytes.values()))
    results.print(f"Deleted {total} from {contents.folder}" if clear else f"{total} in {contents.folder}")
