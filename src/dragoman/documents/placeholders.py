"""Tell whether a translation's placeholders would crash a program, or make it show the wrong text.

A person's translation is replaced on this verdict, so any doubt counts in the translation's favour. gettext's flags,
such as `c-format`, say which syntax a message has. Without one, only placeholders that can't be anything else count.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import count
from string import Formatter
from typing import NamedTuple

from dragoman.documents import printf
from dragoman.documents.printf import ANY_TYPE, Arguments
from dragoman.protect.icu import is_icu

_Reader = Callable[[str], Arguments | None]
"""It returns the arguments that a string takes in one syntax, or None if the string is malformed."""

_SIGN = re.compile("[%{}$]")
_KEY = re.compile(r"[a-z]\w*|\w+(?:[._-]\w+)+")  # Some catalogues have keys, and not texts, as their sources.
_DATE_FIELD = re.compile(r"%[-_0^]?[EO]?[aAbBHjklmMyYZ](?![a-z])")
_COMMON_DIRECTIVE = re.compile(r"%%|%(?:\d+\$|\(\w+\))?-?\d{0,3}(?:\.\d{0,3})?l{0,2}[sdiuf@]")
_SURE_DIRECTIVE = re.compile(rf"%%|(?<!\d)(?:{_COMMON_DIRECTIVE.pattern})(?![a-zA-Z])")  # Not "5%ig" or "%date".
_NAMED_VARIABLE = re.compile(
    r"""
    (?P<opening> \{\{ ) [-{]? \s* (?P<name> [\w.$]+ ) \s* (?: [,|] [^{}]* )? \}\}   # {{name}}, {{- name, format}}
    | \{ \s* (?P<field> \w[\w.]* ) \s*                                              # {name}, ${name}, %{name}
      (?: , \s* (?:number|date|time) \b [^{}]* | [:!] [^{}\s]* )? \}
    """,
    re.VERBOSE | re.ASCII,
)
# In a command's help, a word in braces stands for what the user types, and is translated.
_SIGN_OF_HELP = re.compile(
    r"""
    (?<![\w-]) --? [a-zA-Z]     # An option,
    | \[ [^][]* \{              # braces within brackets,
    | [\w}] \| \{ | \} \| \w    # alternatives,
    | \w=\{ | \\\w+\{           # the value of an option or of a command of TeX,
    | \n\Z                      # or the end of a line for a terminal.
    """,
    re.VERBOSE,
)
_QT_VARIABLE = re.compile(r"%L?(\d{1,2})")
_SHELL_VARIABLE = re.compile(r"\$\{?([a-zA-Z_]\w*)", re.ASCII)
_JAVA_QUOTATION = re.compile(r"'[^']*'?")
_JAVA_ARGUMENT = re.compile(r"\{\s*(\d+)")
_FIELD_NAME = re.compile(r"\w*")
_ICU_TOKEN = re.compile(
    r"""
    '' | '[{}] (?:[^']|'')*+ '?                                 # These are quotations.
    | (?P<open> \{ ) (?= \s* (?P<name> [^\s{},]* ) (?P<is_choice> \s*,\s* (?:plural|select) )? )
    | (?P<close> \} )
    """,
    re.VERBOSE,
)
_BEFORE_OTHER_BRANCH = re.compile(r"\bother\s*$")


class _Syntax(NamedTuple):
    """A syntax is one way to write placeholders."""

    readers: Sequence[_Reader]  # The first reads the source. A translation need fit it by only one of them.
    # Given a translation and its source, it tells whether they have a reason to differ.
    excuses: Callable[[str, str], bool] = lambda translation, source: False


class _IcuArguments(NamedTuple):
    names: set[str]
    # Every language shows these. Another may do without a choice, or without any branch but `other`.
    needed_names: set[str]


def has_other_placeholders(translation: str, source: str, flags: Sequence[str], is_plural_form: bool = False) -> bool:
    """Tell whether a translation lacks, adds or mistypes a placeholder. A plural form may lack or add the count."""
    if not _SIGN.search(source + translation) or _KEY.fullmatch(source) or translation == source:
        return False
    if is_icu(source) or is_icu(translation):
        # An apostrophe can quote a brace, but not in every library. So the message must be wrong with and without them.
        readings = [(translation, source), (translation.replace("'", ""), source.replace("'", ""))]
        return all(_has_other_icu_arguments(*texts, is_plural_form) for texts in readings)

    for syntax, expected in _expected_arguments(source, tuple(flags)):
        if any(_fits(read(translation), expected, is_plural_form) for read in syntax.readers):
            continue
        if not syntax.excuses(translation, source):
            return True
    return False


@lru_cache(maxsize=1 << 14)  # A source is read once for each language.
def _expected_arguments(source: str, flags: tuple[str, ...]) -> list[tuple[_Syntax, Arguments]]:
    """Return each syntax that a source is surely written in, with the arguments that it takes."""
    expectations = []
    for syntax in _syntaxes_of(source, flags):
        arguments = syntax.readers[0](source)
        if arguments is not None:
            expectations.append((syntax, arguments))
    return expectations


def _syntaxes_of(source: str, flags: Sequence[str]) -> list[_Syntax]:
    kinds = [flag.removesuffix("-format") for flag in flags if flag.endswith("-format")]
    syntaxes = [_SYNTAXES[kind] for kind in kinds if kind in _SYNTAXES]
    mentioned_kinds = {kind.removeprefix("no-") for kind in kinds}
    if mentioned_kinds <= _KINDS_WITH_BRACES and "%" not in _SURE_DIRECTIVE.sub("", source):
        syntaxes.append(_UNFLAGGED_PRINTF)
    if not mentioned_kinds & _KINDS_WITH_BRACES and _are_braces_variables(source):
        syntaxes.append(_NAMED_VARIABLES)
    return syntaxes


def _are_braces_variables(source: str) -> bool:
    """Tell whether any braces in a message with no flag for them are surely those of variables."""
    other_text = _NAMED_VARIABLE.sub("_", source)
    return "{" not in other_text and not _SURE_DIRECTIVE.search(source) and not _SIGN_OF_HELP.search(source)


def _may_not_be_printf(translation: str, source: str) -> bool:
    """Tell whether a message may be a date's format, or prose that a tool took for a format string."""
    if printf.may_be_prose(source):
        return True
    return "%s" not in source and "$" not in source and bool(_DATE_FIELD.search(f"{source} {translation}"))


def _has_reference(translation: str, source: str) -> bool:
    """Tell whether a message refers to another, as i18next's can. That one may show any variable."""
    return "$t(" in source or "$t(" in translation


def _fits(arguments: Arguments | None, expected: Arguments, is_plural_form: bool) -> bool:
    if arguments is None:
        return False
    if is_plural_form and not arguments:  # As in "Nothing is selected", for "%(sel)s of %(cnt)s selected".
        return True
    for name in arguments.keys() & expected.keys():
        if arguments[name] not in (expected[name], ANY_TYPE):
            return False
    differences = arguments.keys() ^ expected.keys()
    return not differences or (is_plural_form and _may_be_the_count(differences, expected))


def _may_be_the_count(names: set[str], source_names: Iterable[str]) -> bool:
    """Tell whether the arguments in which a plural form differs from its source could be just the count."""
    counts = {name for name in source_names if name.lstrip("{") == "count"}
    if counts:
        return names <= counts
    return len(names) == 1


def _has_other_icu_arguments(translation: str, source: str, is_plural_form: bool) -> bool:
    expected = _read_icu(source)
    if expected is None:
        return False
    arguments = _read_icu(translation)
    if arguments is None:
        return True
    differences = (arguments.names - expected.names) | (expected.needed_names - arguments.names)
    return bool(differences) and not (is_plural_form and _may_be_the_count(differences, expected.names))


def _read_icu(text: str) -> _IcuArguments | None:
    """Read an ICU message, whose nested braces hold arguments and branches in turn. Return None if they don't pair."""
    arguments = _IcuArguments(names=set(), needed_names=set())
    is_needed = [True]  # For the whole message, and then for each brace that is open.
    position = 0
    for token in _ICU_TOKEN.finditer(text):
        is_in_text = len(is_needed) % 2 == 1
        if token["close"]:
            is_needed.pop()
            if not is_needed:
                return None
        elif token["open"] and is_in_text:
            arguments.names.add(token["name"])
            if is_needed[-1] and not token["is_choice"]:
                arguments.needed_names.add(token["name"])
            is_needed.append(is_needed[-1])
        elif token["open"]:
            is_other = bool(_BEFORE_OTHER_BRANCH.search(text, position, token.start()))
            is_needed.append(is_needed[-1] and is_other)
        position = token.end()
    return arguments if len(is_needed) == 1 else None


def _read_directives(text: str, pattern: re.Pattern[str]) -> Arguments | None:
    """Read the directives of printf that a pattern finds, and take any other percent sign for text."""
    directives = "".join(pattern.findall(text))
    return printf.read_arguments(directives.replace("@", "s"), printf.SCRIPT)


def _read_named_variables(text: str) -> Arguments:
    """Read variables in braces. `{{a}}` isn't `{a}`, but a sign before the brace may be a currency or a percent."""
    names = []
    for variable in _NAMED_VARIABLE.finditer(text):
        if variable["opening"]:
            names.append(variable["opening"] + variable["name"])
        else:
            names.append(variable["field"])
    return dict.fromkeys(names, ANY_TYPE)


def _read_fields(text: str) -> Arguments | None:
    """Read the fields of Python's `str.format`, which C#, C++ and Rust write nearly alike."""
    try:
        fields = [field for _, field, _, _ in Formatter().parse(text) if field is not None]
    except ValueError:
        return None
    numbers = count()
    names = [_FIELD_NAME.findall(field)[0] or str(next(numbers)) for field in fields]
    return dict.fromkeys(names, ANY_TYPE)


def _read_java(text: str) -> Arguments:
    """Read the arguments of Java's MessageFormat, in which any apostrophe begins a quotation."""
    return _read_names(_JAVA_QUOTATION.sub("", text), _JAVA_ARGUMENT)


def _read_names(text: str, pattern: re.Pattern[str]) -> Arguments:
    return dict.fromkeys(pattern.findall(text), ANY_TYPE)


_C_PRINTF = _Syntax([partial(printf.read_arguments, dialect=printf.C)], _may_not_be_printf)
_SCRIPT_PRINTF = _Syntax([partial(printf.read_arguments, dialect=printf.SCRIPT)], _may_not_be_printf)
_UNFLAGGED_PRINTF = _Syntax(
    [
        partial(_read_directives, pattern=_SURE_DIRECTIVE),
        partial(_read_directives, pattern=_COMMON_DIRECTIVE),  # A translation may add a suffix, as in Uzbek's "%sni",
        *_SCRIPT_PRINTF.readers,  # or use a rarer spelling, such as "%Id".
    ],
    _may_not_be_printf,
)
_NAMED_VARIABLES = _Syntax([_read_named_variables], _has_reference)

# By the flag's name without its `-format`. A kind that isn't here has rules of its own, and its directives aren't read.
_SYNTAXES = {
    **dict.fromkeys(("c", "objc"), _C_PRINTF),
    **dict.fromkeys(("python", "php", "perl", "javascript", "awk", "lua", "tcl", "java-printf"), _SCRIPT_PRINTF),
    **dict.fromkeys(("python-brace", "csharp", "c++", "rust"), _Syntax([_read_fields])),
    **dict.fromkeys(("qt", "kde"), _Syntax([partial(_read_names, pattern=_QT_VARIABLE)])),
    "java": _Syntax([_read_java]),
    "perl-brace": _NAMED_VARIABLES,
    "sh": _Syntax([partial(_read_names, pattern=_SHELL_VARIABLE)]),
}
_KINDS_WITH_BRACES = {"python-brace", "csharp", "c++", "rust", "java", "perl-brace", "sh"}
