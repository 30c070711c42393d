"""The commands `train`, `demo` and `cache`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Unpack

from rich.filesize import decimal
from typer import Option

import dragoman
from dragoman.cli.options import Corpora, Json
from dragoman.cli.output import print_columns, print_json, results
from dragoman.options import DeviceOption, TrainingOptions


def train(corpus: Corpora, as_json: Json = False, **options: Unpack[TrainingOptions]) -> None:
    """Train a translator on parallel text.

    With no budget, the preset chooses one. Ctrl-C leaves a usable model, and the same command resumes the run.
    """
    from dragoman.cli.progress import progress_display
    from dragoman.config import describe_duration
    from dragoman.runtime.machine import keep_freed_memory
    from dragoman.training.distributed.process_group import launched_rank
    from dragoman.workflows.training.report import describe_corpus, describe_direction
    from dragoman.workflows.training.side_by_side import side_by_side

    keep_freed_memory(shared=bool(options["init"]))  # A model to start from is often large.
    with progress_display() as progress:
        report = dragoman.train(corpus, progress=progress, **options)
    if launched_rank():
        return
    if as_json:
        print_json(report)
        return
    out, before = Path(options["out"]), (report.initial_bleu, report.initial_chrf)
    made = {"Back-translated": report.back_translation, "From the teacher": report.distillation}
    translate = "translate", str(out), *["--to", options["target"]] * options["both_directions"]
    if report.teacher and report.student:
        print_columns(*side_by_side(report.teacher, report.student))
        results.print()
    print_columns(
        *(
            (how, f"{each['pairs']:,} pairs, in {describe_duration(each['seconds'])}")
            for how, each in made.items()
            if each
        ),
        ("Trained", f"{report.steps:,} steps, {report.epochs:.1f} epochs, {describe_duration(report.seconds)}"),
        ("Speed", f"{report.target_tokens_per_second:,.0f} target tokens a second, {report.flops:.2e} FLOPs in all"),
        *([("Before", "BLEU {:.1f}, chrF {:.1f}".format(*before))] if options["init"] else []),
        (
            "Validation",
            f"BLEU {report.valid_bleu:.1f}, chrF {report.valid_chrf:.1f} (greedy, step {report.best_step:,})",
        ),
        *((f"  {corpus[each['corpus'] - 1]}", describe_corpus(each)) for each in report.by_corpus),
        *((f"  {each['source']} to {each['target']}", describe_direction(each)) for each in report.by_direction),
        ("Learning curve", _curve(out)),
        ("Translate", _command(*translate)),
        ("With its corpus as a memory", _command(*translate, *_as_memory(corpus, options))),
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
