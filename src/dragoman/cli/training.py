"""The commands `train`, `demo` and `cache`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.filesize import decimal
from typer import Argument, Option

import dragoman
from dragoman.cli.options import Corpora, Json
from dragoman.cli.output import print_columns, print_json, result_console
from dragoman.errors import DragomanError
from dragoman.options import DeviceOption, TrainingOptions
from dragoman.plugins import imported_files

if TYPE_CHECKING:
    from dragoman.workflows.demo import Demonstration
    from dragoman.workflows.training.report import TrainingReport


def train(corpus: Corpora, as_json: Json = False, **options: Unpack[TrainingOptions]) -> None:
    """Train a translator on parallel text.

    With no budget, the preset chooses one. Ctrl-C leaves a usable model, and the same command resumes the run.
    """
    from dragoman.cli.progress import training_display
    from dragoman.runtime.machine import keep_freed_memory
    from dragoman.training.distributed.process_group import launched_rank

    keep_freed_memory(shared=bool(options["init"]))  # A model to start from is often large.
    with training_display() as progress:
        report = dragoman.train(corpus, progress=progress, **options)
    if launched_rank():  # Of the processes that a launcher started, only rank 0 prints the report.
        return
    if as_json:
        print_json(report)
    else:
        _print_report(report, corpus, options)


def _print_report(report: "TrainingReport", corpora: list[str], options: TrainingOptions) -> None:
    from dragoman.workflows.training.side_by_side import side_by_side

    if report.teacher and report.student:
        print_columns(*side_by_side(report.teacher, report.student))
        result_console.print()
    print_columns(*_cost_rows(report), *_score_rows(report, corpora), *_next_step_rows(corpora, options))


def _cost_rows(report: "TrainingReport") -> list[tuple[str, str]]:
    from dragoman.config import describe_duration

    rows = []
    for label, phase in (("Back-translated", report.back_translation), ("From the teacher", report.distillation)):
        if phase:
            rows.append((label, f"{phase['pairs']:,} pairs, in {describe_duration(phase['seconds'])}"))
    return [
        *rows,
        ("Trained", f"{report.steps:,} steps, {report.epochs:.1f} epochs, {describe_duration(report.seconds)}"),
        ("Speed", f"{report.target_tokens_per_second:,.0f} target tokens a second, {report.flops:.2e} FLOPs in all"),
    ]


def _score_rows(report: "TrainingReport", corpora: list[str]) -> list[tuple[str, str]]:
    from dragoman.workflows.training.report import describe_corpus, describe_direction

    rows = []
    if report.initial_bleu is not None:
        rows.append(("Before", f"BLEU {report.initial_bleu:.1f}, chrF {report.initial_chrf:.1f}"))
    scores = f"BLEU {report.valid_bleu:.1f}, chrF {report.valid_chrf:.1f}"
    rows.append(("Validation", f"{scores} (greedy, step {report.best_step:,})"))
    for corpus in report.by_corpus:
        rows.append((f"  {corpora[corpus['corpus'] - 1]}", describe_corpus(corpus)))  # Corpora are numbered from 1.
    for direction in report.by_direction:
        rows.append((f"  {direction['source']} to {direction['target']}", describe_direction(direction)))
    return rows


def _next_step_rows(corpora: list[str], options: TrainingOptions) -> list[tuple[str, str]]:
    folder = Path(options["out"])
    translate = ["translate", str(folder)]
    if options["both_directions"]:
        translate += ["--to", options["target"]]
    for path in imported_files():
        translate += ["--plugin", str(path)]
    memory_flags = []
    for corpus in corpora:
        memory_flags += ["--memory", corpus]
    if options["columns"]:
        memory_flags += ["--columns", str(options["columns"])]
    return [
        ("Learning curve", _describe_curve(folder)),
        ("Translate", _command(*translate)),
        ("With its corpus as a memory", _command(*translate, *memory_flags)),
    ]


def demo(
    target: Annotated[str, Option("--to", metavar="LANG", help="Other than de, it comes from gettext.")] = "de",
    time: Annotated[str, Option(metavar="5m", help="How long to train.")] = "3m30s",
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the model goes. By default, under runs/.")] = None,
    **options: Unpack[DeviceOption],
) -> None:
    """Train an English to German translator in about four minutes, and show what it does."""
    from dragoman.cli.progress import training_display
    from dragoman.runtime.machine import keep_freed_memory
    from dragoman.workflows.demo import demo

    keep_freed_memory()
    with training_display() as progress:
        demonstration = demo(target, time, out, options["device"], progress)
    _print_demonstration(demonstration)


def _print_demonstration(demonstration: "Demonstration") -> None:
    from dragoman.cli.scoring import print_scores

    memory = f"{demonstration.data_set}:train"
    result_console.print("\nSentences that it has never seen:\n", style="bold")
    for example in demonstration.examples:
        print_columns(
            ("  Source", example.pair.source), ("  Dragoman", example.translation), ("  Reference", example.pair.target)
        )
        result_console.print()
    result_console.print(f"On all of {demonstration.data_set}:test:\n", style="bold")
    print_scores(demonstration.scores)
    result_console.print(f"\nWith {memory} as a memory:\n", style="bold")
    _print_effect_of_memory(demonstration)
    result_console.print(f"\nLearning curve: {_describe_curve(demonstration.folder)}")
    result_console.print("\nNext, type sentences of your own (Ctrl-D ends):\n", style="bold")
    result_console.print(f"  {_command('translate', str(demonstration.folder), '--memory', memory)}")


def _print_effect_of_memory(demonstration: "Demonstration") -> None:
    bleu = demonstration.scores.bleu
    memory_bleu = demonstration.memory_scores.bleu
    recall = demonstration.recall
    print_columns(
        ("", "Model alone", "With the memory"),
        ("BLEU on the test set", f"{bleu:.2f}", f"{memory_bleu:.2f}"),
        (f"Of {recall.sentences} approved sentences, back as approved", str(recall.by_model), str(recall.with_memory)),
    )
    if memory_bleu < bleu:
        result_console.print(
            "\nNear matches lend their wording. That raises BLEU only where a text keeps to one, as manuals do."
        )


def _describe_curve(folder: Path) -> str:
    """Say where a run's learning curve is: as a picture if it can be drawn, and otherwise as numbers."""
    from dragoman.training.curve import CURVE, METRICS, can_draw

    if can_draw():
        return str(folder / CURVE)
    return f"{folder / METRICS} (for a picture too: pip install matplotlib)"


def _command(*arguments: str) -> str:
    """Return a command that works in the user's shell, where the virtual environment may not be active."""
    program = Path(sys.argv[0])
    if program.stem != "dragoman":
        return shlex.join([sys.executable, "-m", "dragoman", *arguments])
    if shutil.which("dragoman") == str(program):
        return shlex.join(["dragoman", *arguments])
    return shlex.join([sys.argv[0], *arguments])


def cache(
    section: Annotated[str | None, Argument(metavar="SECTION", help="With --clear, the one to delete.")] = None,
    clear: Annotated[bool, Option("--clear", help="Delete the cache, or else the section that is named.")] = False,
    as_json: Json = False,
) -> None:
    """Show or clear the cache of corpora and converted models, and the saved copies of replaced files."""
    from dragoman.runtime import state
    from dragoman.runtime.cache import SECTIONS

    if section and not clear:
        raise DragomanError(f"A section is named in order to delete it. To delete {section}, add --clear.")
    contents = dragoman.cache(clear=section or clear)
    if as_json:
        print_json(contents)
    elif section:
        folder = contents.state_folder if section in state.SECTIONS else contents.folder
        size = (contents.bytes | contents.state_bytes).get(section, 0)
        result_console.print(f"Deleted {decimal(size)} from {folder}")
    else:
        total = _print_sections(contents.bytes, SECTIONS)
        result_console.print(f"Deleted {total} from {contents.folder}" if clear else f"{total} in {contents.folder}")
        if contents.state_bytes:
            result_console.print()
            total = _print_sections(contents.state_bytes, state.SECTIONS)
            result_console.print(f"{total} in {contents.state_folder}. These are deleted only by name: --clear copies")


def _print_sections(bytes_by_section: dict[str, int], descriptions: dict[str, str]) -> str:
    """Print a row for each section, and return their total size."""
    print_columns(*[(name, decimal(size), descriptions[name]) for name, size in bytes_by_section.items()])
    return decimal(sum(bytes_by_section.values()))
