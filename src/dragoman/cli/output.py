"""Results go to standard output, and everything else to standard error."""

import json
import logging
from dataclasses import asdict
from typing import Any

from rich.console import Console

# JSON allows these line separators bare, but many readers of JSON Lines end a line at them.
_SEPARATOR_ESCAPES = str.maketrans({"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"})


def _plain_console(stderr: bool) -> Console:
    """Return a console that leaves users' text alone: it reads no markup or emoji codes, and breaks no lines."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


result_console = _plain_console(stderr=False)
message_console = _plain_console(stderr=True)


class MessageHandler(logging.Handler):
    """A handler that shows the library's log to the user, on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print_warning(record.getMessage())
        else:
            message_console.print(record.getMessage())


def print_warning(message: str) -> None:
    message_console.print(f"Warning: {message}", style="yellow")


def json_line(content: Any) -> str:
    """Return JSON that any reader takes for a single line."""
    return json.dumps(content, ensure_ascii=False).translate(_SEPARATOR_ESCAPES)


def print_json(record: Any) -> None:
    """Print a dataclass as one line of JSON."""
    print(json_line(asdict(record)))


def print_columns(*rows: tuple[str, ...]) -> None:
    """Print rows of cells, with each column as wide as its widest cell."""
    columns = zip(*rows, strict=True)
    widths = [max(map(len, column)) for column in columns]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        result_console.print("  ".join(cells).rstrip())
