"""The messages.json of a browser's extension, in which each entry has a message, a description and placeholders."""

import re
from pathlib import PurePath

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.format_strings import read_message
from dragoman.documents.patterns import insert_codes
from dragoman.documents.placeholders import has_other_placeholders
from dragoman.documents.resources.tree import Node, ValueKind
from dragoman.documents.segments import Message

PLACEHOLDER = re.compile(r"\$[A-Za-z][\w@]*\$", re.ASCII)

_FIELDS = ("message", "description")
_MIN_ENTRY_SHARE = 0.9  # Of a file's members. The others may be comments, or a translation service's settings.
_SUBSTITUTION = re.compile(
    r"""
    \$ (?P<name> [\w@]+ ) \$
    | \$ (?P<number> [1-9] )
    | \$\$ (?: \d (?: [\d.,]* \d )? )?    # A dollar sign, with its amount.
    | \$
    """,
    re.ASCII | re.VERBOSE,
)
_OPENING_NAME = re.compile("start|begin|open", re.IGNORECASE)
_CLOSING_NAME = re.compile("(?:^|_)(?:end|close)|(?:end|close)$", re.IGNORECASE)


def is_extension_file(root: Node, file_name: str) -> bool:
    """Tell whether a file is an extension's. Its shape isn't enough, since an app may show a `description` too."""
    members = root.children or []
    entries = [member for member in members if _is_entry(member)]
    if not entries or len(entries) < _MIN_ENTRY_SHARE * len(members):
        return False
    fields = [field for entry in entries for field in entry.children or ()]
    if any(field.key == "placeholders" or PLACEHOLDER.search(field.value or "") for field in fields):
        return True
    return PurePath(file_name).name == "messages.json" and all(field.key in _FIELDS for field in fields)


def mark_entries(root: Node) -> None:
    """Leave only the messages of a newly parsed file as text. A translation needs its placeholders' contents too."""
    for entry in root.children or ():
        _mark_fields(entry, main_key="message")
        for field in entry.children or ():
            if field.key == "placeholders":
                field.is_for_translation = True
                for placeholder in field.children or ():
                    _mark_fields(placeholder, main_key="content", kind=ValueKind.CODE)


def read_value(text: str, node: Node) -> tuple[Fragment[str], Message[str]]:
    """Return the fragment and the message of a node, given its unescaped value."""
    plain_fragment, message = read_message(text, flags=[])

    def write(translation: Fragment[str]) -> str:
        return message.write([part.replace("$", "$$") if isinstance(part, str) else part for part in translation])

    def breaks_program(translation: str) -> bool:
        if _substitutions(translation) != _substitutions(text):
            return True
        return has_other_placeholders(translation, text, flags=[])

    roles = _paired_roles(text)
    fragment = plain_fragment
    if "$" in text:
        fragment = []
        for part in insert_codes([text], _SUBSTITUTION, lambda match: _code(match, roles.get(match.start(), "word"))):
            fragment += read_message(part, flags=[])[0] if isinstance(part, str) else [part]
    return fragment, Message(text, write, message.may_hold, breaks_program)


def _is_entry(node: Node) -> bool:
    return any(field.key == "message" and field.value is not None for field in node.children or ())


def _mark_fields(node: Node, main_key: str, kind: ValueKind = ValueKind.TEXT) -> None:
    node.is_record = True
    for field in node.children or ():
        field.is_for_translation = field.key == main_key
        field.kind = kind


def _substitutions(text: str) -> set[str]:
    names = [match["name"] or match["number"] for match in _SUBSTITUTION.finditer(text)]
    return {name.lower() for name in names if name}  # Browsers ignore their case.


def _paired_roles(text: str) -> dict[int, CodeRole]:
    """Return the roles of the placeholders that enclose words as tags do, by their positions.

    `$START$the guide$END$` has such a pair, and `$START$ to $END$` has two values.
    """
    roles: dict[int, CodeRole] = {}
    openings: list[re.Match[str]] = []
    for match in PLACEHOLDER.finditer(text):
        name = match.group().strip("$")
        before = text[match.start() - 1 : match.start()]
        after = text[match.end() : match.end() + 1]
        if openings and _CLOSING_NAME.search(name) and not before.isspace():
            roles[openings.pop().start()] = "open"
            roles[match.start()] = "close"
        elif after.isalnum() or (_OPENING_NAME.search(name) and after in "$\"'“"):
            openings.append(match)
    return roles


def _code(match: re.Match[str], role: CodeRole) -> Code[str]:
    return Code(role, match.group(), name="placeholder" if role != "word" else None, text=match.group())
