"""Parse the command line and print results. Commands import their work when they run, so that help is instant."""

import io
import logging
import sys
from collections.abc import Callable
from typing import NoReturn

import typer

from dragoman.cli import preparing, scoring, studying, syncing, training, translating
from dragoman.cli.options import Command, CommandGroup, with_flags, with_plugins
from dragoman.cli.output import MessageHandler, message_console
from dragoman.errors import DragomanError
from dragoman.runtime.machine import collect_garbage_rarely

app = typer.Typer(
    help='Turn parallel text into a translator, with the Transformer of "Attention Is All You Need".',
    cls=CommandGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS_BY_SECTION: dict[str, tuple[Callable[..., None], ...]] = {
    "Train": (training.demo, preparing.align, preparing.inspect, training.train, training.cache),
    "Translate": (translating.translate, syncing.sync, translating.serve, translating.export),
    "Measure": (scoring.evaluate, scoring.compare, scoring.score, scoring.info),
    "Study": (studying.attention, studying.study),
}
WITHOUT_PLUGINS = (training.demo, preparing.inspect, training.cache)
for section, commands in COMMANDS_BY_SECTION.items():
    for command in commands:
        register = app.command(cls=Command, rich_help_panel=section)
        if command in WITHOUT_PLUGINS:
            register(with_flags(command))
        else:
            register(with_plugins(with_flags(command)))


def main() -> None:
    """Run the command line. A mistake of the user's ends it with one message, and no traceback."""
    _set_up_output()
    is_server = sys.argv[1:2] == ["serve"]
    if not is_server:  # A server's garbage can hold whole uploads, so it is collected as often as usual.
        collect_garbage_rarely()
    try:
        app(prog_name="dragoman")
    except DragomanError as error:
        _exit_with_error(str(error))
    except OSError as error:  # A full disk behind standard output, say, or a sentence given in place of a file's name.
        file = error.filename or "a file"
        reason = error.strerror or error
        _exit_with_error(f"Can't use {file}: {reason}.")


def _set_up_output() -> None:
    """Write results as UTF-8 whatever the locale, just as input is read, and show the log on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    logger = logging.getLogger("dragoman")
    logger.addHandler(MessageHandler())
    logger.setLevel(logging.INFO)


def _exit_with_error(message: str) -> NoReturn:
    message_console.print(f"Error: {message}", style="red")
    sys.exit(1)
