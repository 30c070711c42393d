"""Parse the command line and print results. Commands import their work when they run, so that help is instant."""

import io
import logging
import sys
from collections.abc import Callable

import typer

from dragoman.cli import preparing, scoring, studying, training, translating
from dragoman.cli.options import Command, Group, with_flags
from dragoman.cli.output import MessageHandler, messages
from dragoman.errors import DragomanError
from dragoman.runtime.machine import collect_garbage_rarely

app = typer.Typer(
    help='Turn parallel text into a translator, with the Transformer of "Attention Is All You Need".',
    cls=Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Train": (training.demo, preparing.align, preparing.inspect, training.train, training.cache),
    "Translate": (translating.translate, translating.serve, translating.export),
    "Measure": (scoring.evaluate, scoring.compare, scoring.score, scoring.info),
    "Study": (studying.attention, studying.study),
}
for section, commands in COMMANDS.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=section)(with_flags(command))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # As the input is, whatever the locale.
    logger = logging.getLogger("dragoman")
    logger.addHandler(MessageHandler())
    logger.setLevel(logging.INFO)
    if sys.argv[1:2] != ["serve"]:  # A server's garbage can hold whole uploads.
        collect_garbage_rarely()
    try:
        app(prog_name="dragoman")
    except DragomanError as error:
        messages.print(f"Error: {error}", style="red")
        sys.exit(1)
    except OSError as error:  # A full disk behind standard output, say, or a sentence given in place of a file's name.
        messages.print(f"Error: Can't use {error.filename or 'a file'}: {error.strerror or error}.", style="red")
        sys.exit(1)
