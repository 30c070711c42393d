"""Read which arguments a printf string takes, and of what types."""

import re
from typing import NamedTuple

Arguments = dict[str, str]
"""The type of each argument, by its name or its number."""

ANY_TYPE = "any"
_NO_ARGUMENT = "none"

_DIRECTIVE = re.compile(
    r"""
    % (?: (?P<number>\d+)\$ | \((?P<name>[^()]*)\) | (?P<is_repeat><)(?!PRI) )?
    (?: \#@ (?P<rule>[\w.-]+) @                                 # Apple's reference to a plural rule.
      | (?P<flags> [-+\#0'I,(\ ]* )
        (?P<size> (?: \d+ | \*(?:\d+\$)? )? (?: \. (?: \*(?:\d+\$)? | \d* ) )? )
        (?: <PRI[diouxX] (?P<bits>\w+) >                        # gettext's spelling of a macro such as PRIu64.
          | (?P<time> [tT][a-zA-Z] )                            # A field of a date in Java.
          | (?P<length> hh | ll | [hlLqjzZ] )? (?P<conversion> .? )
        )
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_REST_OF_WORD = re.compile("[a-z]{2}")
_STAR = re.compile(r"\*(?:(?P<number>\d+)\$)?")  # A width or a precision that is given as an argument.


class Dialect(NamedTuple):
    """A dialect is one language's kind of printf."""

    types: dict[str, str]  # The type that each conversion needs.
    has_lengths: bool = False  # Integers of different lengths, as `%d` and `%ld` need, are different types.


def _invert(conversions_by_type: dict[str, str]) -> dict[str, str]:
    types = {}
    for needed_type, conversions in conversions_by_type.items():
        types.update(dict.fromkeys(conversions, needed_type))
    return types


_C_CONVERSIONS = {
    "integer": "diouxX",
    "real": "eEfFgG",
    "text": "sS",
    "character": "cC",
    "pointer": "p",
    "object": "@",
    _NO_ARGUMENT: "%mn",
}
# Scripting languages make text of any value, and convert one kind of number to another.
_SCRIPT_CONVERSIONS = {"number": "bdiouxXeEfFgG", "character": "c", ANY_TYPE: "srj", _NO_ARGUMENT: "%"}

C = Dialect(_invert(_C_CONVERSIONS), has_lengths=True)  # It serves for Android's and Apple's strings too.
SCRIPT = Dialect(_invert(_SCRIPT_CONVERSIONS))


def read_arguments(text: str, dialect: Dialect) -> Arguments | None:
    """Return the arguments that a string takes, or None if it isn't a valid format string."""
    uses = []
    next_number = 1
    for directive in _DIRECTIVE.finditer(text):
        needed_type = _type_of(directive, dialect)
        if needed_type is None:
            return None
        if needed_type == _NO_ARGUMENT or directive["is_repeat"]:
            continue
        slots = [(star["number"], "integer") for star in _STAR.finditer(directive["size"] or "")]
        slots.append((directive["number"] or directive["name"], needed_type))
        for name, slot_type in slots:
            uses.append((name or str(next_number), slot_type))
            if not name:
                next_number += 1
    return _combine(uses)


def may_be_prose(text: str) -> bool:
    """Tell whether a string's directives may be accidents, as in "100% sure" and "%-encoding"."""
    directives = list(_DIRECTIVE.finditer(text))
    if any(" " in (directive["flags"] or "") for directive in directives):
        return True
    return bool(directives) and all(_REST_OF_WORD.match(text, directive.end()) for directive in directives)


def _type_of(directive: re.Match[str], dialect: Dialect) -> str | None:
    if directive["rule"]:
        return f"rule {directive['rule']}"
    if directive["bits"]:
        return f"integer {directive['bits']}"
    if directive["time"]:
        return "time"
    needed_type = dialect.types.get(directive["conversion"])
    if needed_type == "integer" and directive["length"] and dialect.has_lengths:
        return f"integer {directive['length']}"
    return needed_type


def _combine(uses: list[tuple[str, str]]) -> Arguments:
    """Give each argument one type. An argument that is used as two types gets a type that names both."""
    types_by_name: dict[str, set[str]] = {}
    for name, needed_type in uses:
        types_by_name.setdefault(name, set()).add(needed_type)
    return {name: " and ".join(sorted(types - {ANY_TYPE})) or ANY_TYPE for name, types in types_by_name.items()}
