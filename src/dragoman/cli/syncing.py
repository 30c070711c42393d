"""The command `sync`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Exit, Option

import dragoman
from dragoman.cli.options import Json
from dragoman.cli.output import message_console, print_columns, print_json, print_warning, result_console
from dragoman.cli.progress import progress_display
from dragoman.options import DeviceOption

if TYPE_CHECKING:
    from dragoman.workflows.sync.report import SyncReport

SHOWN_PROBLEMS = 30
SHOWN_NAMES = 6


def sync(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="It holds dragoman.toml.")] = Path(),
    check: Annotated[
        bool, Option("--check", help="Write nothing, and exit with 1 if a translation is missing or stale.")
    ] = False,
    review: Annotated[
        Path | None,
        Option(metavar="FILE", help="List what needs review in this .xlsx or .xlf, and take back its corrections."),
    ] = None,
    confirm: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Approve the unverified text of this translated file or folder. Repeatable."),
    ] = None,
    init: Annotated[bool, Option("--init", help="Write a dragoman.toml that suits the folder's files.")] = False,
    as_json: Json = False,
    **options: Unpack[DeviceOption],
) -> None:
    """Keep a project translated: translate what is new or has changed, and keep what people wrote."""
    from dragoman.runtime.machine import keep_freed_memory

    keep_freed_memory(shared=True)
    with progress_display() as show:

        def show_texts(translated_count: int, total: int) -> None:
            show(translated_count / total, f"{translated_count:,} of {total:,} texts")

        report = dragoman.sync(
            folder, check=check, review=review, confirm=confirm, init=init, progress=show_texts, **options
        )
    if as_json:
        print_json(report)
    elif init:
        _print_proposal(folder / report.written[0])
    else:
        _print_report(report, check, has_review=bool(review))
    has_failed = any(problem.kind == "error" for problem in report.problems)
    if has_failed or (check and report.problems):
        raise Exit(1)


def _print_proposal(path: Path) -> None:
    result_console.print(path.read_text(encoding="utf-8"))
    message_console.print(f"That is now {path}. Check its languages and its model, and then run `dragoman sync`.")


def _print_report(report: "SyncReport", check: bool, has_review: bool) -> None:
    errors_first = sorted(report.problems, key=lambda problem: problem.kind != "error")
    for problem in errors_first[:SHOWN_PROBLEMS]:
        if problem.kind == "error":
            message_console.print(f"Error: {problem.message}", style="red")
        elif check:
            message_console.print(problem.message)
        else:
            print_warning(problem.message)
    if len(report.problems) > SHOWN_PROBLEMS:
        message_console.print(f"There are {len(report.problems) - SHOWN_PROBLEMS:,} more. --json lists them all.")

    rows: list[tuple[str, ...]] = [("Language", "New", "Changed", "Kept", "Removed", "To review", "Unverified")]
    for language, counts in report.languages.items():
        numbers = (counts.new, counts.changed, counts.kept, counts.removed, counts.review, counts.unverified)
        rows.append((language, *(f"{number:,}" for number in numbers)))
    print_columns(*rows)
    for line in _closing_lines(report, check, has_review):
        message_console.print(line)


def _closing_lines(report: "SyncReport", check: bool, has_review: bool) -> list[str]:
    lines = []
    counts = report.languages.values()
    if report.unused:
        lines.append(f"These have no source, and stay because they were never recorded: {_list(report.unused)}.")
    if check:
        if any(problem.kind not in ("error", "unconfirmed") for problem in report.problems):
            lines.append("The translations aren't up to date. Run `dragoman sync`.")
        elif report.is_up_to_date:
            lines.append("The translations are up to date.")
        return lines
    if report.confirmed:
        lines.append(f"Translations that are now approved: {report.confirmed:,}.")
    if report.written:
        lines.append(f"Written: {_list(report.written)}.")
    if not has_review and any(count.review or count.unverified for count in counts):
        lines.append("To list what needs review, add --review review.xlsx.")
    return lines


def _list(names: list[str]) -> str:
    if len(names) <= SHOWN_NAMES:
        return ", ".join(names)
    return f"{', '.join(names[:SHOWN_NAMES])} and {len(names) - SHOWN_NAMES:,} more"
