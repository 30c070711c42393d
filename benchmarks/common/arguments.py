"""Every script parses its command line with this parser, which adds `--toy`."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any


class Parser(argparse.ArgumentParser):
    """This parser requires a script's inputs at full size. Under `--toy` it generates them, and shrinks the sizes."""

    def __init__(self, description: str | None) -> None:
        super().__init__(description=description)
        self.add_argument("--toy", action="store_true", help="Run at a size that shows only that the script works.")
        self._toy_inputs: dict[str, Callable[[], object]] = {}
        self._full_sizes: dict[str, object] = {}
        self._toy_sizes: dict[str, object] = {}

    def add_input(self, name: str, toy: Callable[[], object], help: str, nargs: str = "?") -> None:
        """Add an argument that is a path, a data set or a hub name. Under `--toy` it defaults to what `toy` returns."""
        action = self.add_argument(name, nargs=nargs, type=path_or_name, help=help)
        self._toy_inputs[action.dest] = toy

    def add_size(self, flag: str, full: Any, toy: Any, help: str, type: Callable[[str], object] = int) -> None:
        """Add an option that has one default at full size and another under `--toy`. The defaults may be lists."""
        if isinstance(full, list):
            action = self.add_argument(flag, nargs="+", type=type, help=f"{help} Default: {' '.join(map(str, full))}.")
        else:
            action = self.add_argument(flag, type=type, help=f"{help} Default: {full}.")
        self._full_sizes[action.dest] = full
        self._toy_sizes[action.dest] = toy

    def add_runs(self) -> None:
        self.add_size("--runs", full=3, toy=1, help="How often to repeat each timing.")

    def add_parts(self, parts: Sequence[str]) -> None:
        self.add_argument("--only", nargs="+", choices=parts, default=parts, help="Measure only these parts.")

    def add_target(self, default: str = "de") -> None:
        self.add_argument("--to", default=default, help="The target language. The source is English.")

    def add_eole(self) -> None:
        help = "The virtual environment that has Eole. Without it, only Dragoman is measured."
        self.add_argument("--eole", type=absolute, help=help)

    def parse(self) -> argparse.Namespace:
        """Return the arguments, with every input and size filled in."""
        arguments = self.parse_args()
        for name, generate in self._toy_inputs.items():
            if getattr(arguments, name):
                continue
            if not arguments.toy:
                self.error(f"give {name}, or --toy")
            setattr(arguments, name, generate())

        sizes = self._toy_sizes if arguments.toy else self._full_sizes
        for name, size in sizes.items():
            if getattr(arguments, name) is None:
                setattr(arguments, name, size)
        return arguments


def absolute(path: str) -> Path:
    """Return the absolute path, since commands run in temporary folders."""
    return Path(path).absolute()


def path_or_name(argument: str) -> str:
    """Make a path or a corpus's prefix absolute, and leave the name of a data set or hub model as it is."""
    path = absolute(argument)
    is_prefix = any(path.parent.glob(f"{path.name}.*"))
    if path.exists() or is_prefix:
        return str(path)
    return argument
