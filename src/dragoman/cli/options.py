"""Turn the options of `dragoman.options` into flags, and declare the flags that only the command line has."""

import inspect
from collections.abc import Callable
from functools import wraps
from itertools import chain
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from typer import Argument, Option
from typer.core import TyperCommand, TyperGroup, TyperOption

from dragoman import options
from dragoman.plugins import import_plugin

CORPUS_HELP = (
    "A prefix (data/train for data/train.en and data/train.de), two files joined by a comma, a bilingual file "
    "(TSV, CSV, xlsx, JSON Lines, TMX, XLIFF, PO), a folder, or a data set (multi30k, multi30k:test, gettext, wmt14)."
)
MODEL_HELP = "A model's folder, or its name on the Hugging Face hub. Marian, T5, MADLAD, M2M100 and NLLB work too."
_ENSEMBLE_HELP = "Average with this model, of the same vocabulary. Repeatable."
_PLUGIN_HELP = "Run this Python file first, which registers layers of your own. Repeatable."

Model = Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)]
Corpus = Annotated[str, Argument(metavar="CORPUS", help=CORPUS_HELP)]
Corpora = Annotated[list[str], Argument(metavar="CORPUS...", help=CORPUS_HELP)]
Ensemble = Annotated[list[str] | None, Option(metavar="MODEL", help=_ENSEMBLE_HELP, rich_help_panel="Model")]
Plugins = Annotated[list[Path] | None, Option(metavar="FILE.py", help=_PLUGIN_HELP, rich_help_panel="Model")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that takes `**options: Unpack[Group]` a flag for each option of that group.

    Typer reads a command's flags from its signature, so this returns a wrapper whose signature spells them out.
    """
    *named_parameters, last_parameter = inspect.signature(command).parameters.values()
    if last_parameter.kind != inspect.Parameter.VAR_KEYWORD:
        return command
    (group,) = get_args(last_parameter.annotation)

    flags_by_section: dict[str, list[inspect.Parameter]] = {section: [] for section in options.SECTIONS}
    parsers = {}  # A repeatable flag has a function that parses its list of strings into one value.
    for name, (option_type, option) in options.declared_options(group).items():
        flags_by_section[option.section].append(_make_parameter(name, option_type, option))
        if option.parse:
            parsers[name] = option.parse

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        for name, parse in parsers.items():
            arguments[name] = parse(arguments[name] or [])
        command(**arguments)

    return _with_parameters(wrapper, [*named_parameters, *chain.from_iterable(flags_by_section.values())])


def with_plugins(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flag `--plugin`, whose files are imported before it runs."""

    @wraps(command)
    def wrapper(*, plugin: list[Path] | None, **arguments: Any) -> None:
        for path in plugin or []:
            import_plugin(path.expanduser())
        command(**arguments)

    flag = inspect.Parameter("plugin", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Plugins)
    return _with_parameters(wrapper, [*inspect.signature(command).parameters.values(), flag])


def _with_parameters(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _make_parameter(name: str, option_type: Any, option: options.Option) -> inspect.Parameter:
    """Return the parameter from which Typer makes an option's flag."""
    if option.parse:
        flag_type: Any = list[str]
        default = None
    else:
        flag_type = _first_type(option_type)
        default = option.default

    flag = option.flag or "--" + name.replace("_", "-")
    if flag_type is bool and default is not False:  # Unless a switch is off by default, it has a negative form too.
        flag += "/--no-" + flag.removeprefix("--")
    if default is options.REQUIRED:
        default = inspect.Parameter.empty

    typer_option = Option(flag, metavar=option.metavar, help=option.help, rich_help_panel=option.section)
    annotation = Annotated[flag_type, typer_option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _first_type(option_type: Any) -> Any:
    """Return the first member of a union, without its annotations. That is what the option takes as a flag."""
    while get_origin(option_type) in (Union, UnionType, Annotated):
        option_type = get_args(option_type)[0]
    return option_type


class Command(TyperCommand):
    """A command whose help shows no type beside a flag that takes no value."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)
        for parameter in parameters:
            if isinstance(parameter, TyperOption) and parameter.is_flag:
                parameter.metavar = ""
        return parameters


class CommandGroup(TyperGroup, Command):
    """The top-level command, whose help shows flags in the same way as the help of the other commands."""
