"""What the formats of an app's strings share: a tree of keys and values, its plurals, and an existing translation.

Each format parses its text into `Node`s that together are that very text, and says how a value is escaped.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.documents.segments import EarlierTranslation, Message, Segment, State, message_text
from dragoman.errors import DragomanError
from dragoman.protect.icu import is_icu
from dragoman.protect.spans import find_spans
from dragoman.text.encodings import Decoded, decode
from dragoman.text.plurals import CATEGORIES, categories_of, nearest_forms
from dragoman.warnings import TranslationWarning, WarningKind

MAX_DEPTH = 100

_COMMENT_OF_LINE = re.compile(r"[ \t]*(?://[^\r\n]*|/\*.*?\*/|<!--.*?-->)(?=\r?\n)")
# Markdown's links, and the bar between the plural forms of Vue and Laravel.
_CONVENTIONS = re.compile(r"(?P<open>\[(?=[^\[\]]*+\]\([^\s()]++\)))|(?P<close>\]\([^\s()]++\))|(?P<divider> \| )")


@dataclass
class Node:
    """A node is written as its head, then its value or its children, and then its tail."""

    key: str
    line: int
    head: str  # With the spaces and comments before it.
    tail: str = ""
    value: str | None = None  # As the file has it, with its escapes.
    children: list["Node"] | None = None
    separator: str = ""  # Between its children.
    is_for_translation: bool = True
    is_list: bool = False  # Its children are known only by their places.
    category: str = ""  # If it is a plural form, once those are the target's.


class PluralForm(NamedTuple):
    group: str  # What the forms of one message have in common, among their siblings.
    category: str
    is_ordinal: bool = False
    always_stays: bool = False  # It is used whatever the language's categories.
    is_certain: bool = False  # Otherwise its key may just happen to end like a form's.


class Syntax(NamedTuple):
    parse: Callable[[str, str], Node]  # From a file's text and its name.
    unescaped: Callable[[str], str]
    escaped: Callable[[str, str], str]  # From a translation, and the value that it replaces.
    message_of: Callable[[str, str], tuple[Fragment[str], Message[str]]]  # From a value, unescaped and as it is.
    plural_form: Callable[[Node], PluralForm | None] = lambda node: None
    as_category: Callable[[Node, str], Node] = lambda node, category: node


@dataclass
class Skeleton:
    syntax: Syntax
    decoded: Decoded
    root: Node
    places: list[tuple[Node, str]] = field(default_factory=list)  # Each unit's node, and its source as the file has it.


def extract(file: InputFile, syntax: Syntax) -> Document[str, Skeleton]:
    decoded = decode(file.content, file.name, file.encoding)
    source, clashes = syntax.parse(decoded.text, file.name), list[str]()
    _give_plurals(source, syntax, file)
    sources, root, existing = dict(_values(source)), source, set[int]()
    if earlier := file.earlier:
        decoded = decode(earlier.content, earlier.name)
        root = syntax.parse(decoded.text, earlier.name)
        existing = {id(node) for _, node in _values(root) if syntax.unescaped(node.value or "").strip()}
        if not _is_alike(root, source):
            raise DragomanError(
                f"{earlier.name} has another shape than {file.name}. Give -o another name, or add --force."
            )
        _add_missing(root, source, clashes)
    skeleton, units, forms = Skeleton(syntax, decoded, root), [], len(categories_of(file.target) or ())
    for path, node in list(_values(root)):
        if own := sources.get(path):
            own = own if file.earlier else node  # A key may be there twice.
            pieces, message = syntax.message_of(syntax.unescaped(raw := own.value or ""), raw)
            fill = (
                EarlierTranslation(syntax.unescaped(node.value or ""), True, is_surely_ours=False)
                if id(node) in existing
                else None
            )
            context = f"[plural form {own.category}]" if own.category and forms > 2 else ""
            warnings = (TranslationWarning(WarningKind.PLURAL_FORMS),) * bool(own.category)
            units.append(
                Segment(own.line, list(_with_conventions(pieces)), context, repr(path), message, fill, warnings)
            )
            skeleton.places.append((node, raw))
    kept = len(existing) - sum(bool(unit.earlier) for unit in units)
    unmerged = [DocumentWarning(TranslationWarning(WarningKind.NOT_MERGED, *clashes))] if clashes else []
    keys = [repr((path, node.value)) for path, node in sources.items()]
    return Document(file, units, skeleton, warnings=unmerged, all_keys=keys, kept_count=kept)


def render(document: Document[str, Skeleton]) -> bytes:
    skeleton = document.skeleton
    for (node, source), unit in zip(skeleton.places, document.segments, strict=True):
        if unit.state is not State.KEPT:
            node.value = skeleton.syntax.escaped(message_text(unit), source) if unit.is_translated else source
    text = "".join(_written(skeleton.root))
    return skeleton.decoded.encoded(text) if skeleton.decoded.has_mark else text.encode()


def printf_flags(text: str) -> list[str]:
    """Return the flags of a message that a program will pass through printf, as one with a directive shows."""
    has_directive = any(role == "variable" and text[start] == "%" for start, _, role in find_spans(text))
    return ["c-format"] * (has_directive and not re.search(r"\d ?%(?![%\w@(#])", text))  # "100% sure" can't be.


def _with_conventions(pieces: Fragment[str]) -> Iterator[str | Code[str]]:
    for piece in pieces:
        done = 0
        for match in _CONVENTIONS.finditer(piece) if isinstance(piece, str) and not is_icu(piece) else ():
            role = cast(CodeRole, match.lastgroup)
            yield from (match.string[done : match.start()], Code(role, match[0], "link", text=match[0]))
            done = match.end()
        yield piece[done:] if isinstance(piece, str) else piece


def _written(node: Node) -> Iterator[str]:
    yield node.head + (node.value or "")
    for index, child in enumerate(node.children or ()):
        yield node.separator * bool(index)
        yield from _written(child)
    yield node.tail


def _values(node: Node, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Node]]:
    for child in (each for each in node.children or () if each.is_for_translation):
        yield from [((*path, child.key), child)] if child.value is not None else _values(child, (*path, child.key))


def _give_plurals(node: Node, syntax: Syntax, file: InputFile) -> None:
    """Replace the forms of each plural by those of the target language, in the place of the first."""
    groups: dict[str, dict[str, Node]] = {}
    staying = set[tuple[str, str]]()
    for child in (each for each in node.children or () if each.is_for_translation):
        _give_plurals(child, syntax, file)
        if (form := syntax.plural_form(child)) and form.always_stays:
            staying.add((form.group, form.category))
        elif form:
            groups.setdefault(form.group, {})[form.category] = child
    replaced: dict[int, list[Node]] = {}
    for group in groups.values():
        form = syntax.plural_form(group["other"]) if "other" in group else None
        if form and (form.is_certain or _looks_plural(group, file.source, form.is_ordinal)):
            shows = {name: _has_variable(syntax.unescaped(each.value or "")) for name, each in group.items()}
            wanted = nearest_forms(shows, file.target, form.is_ordinal)
            names = (name for name in CATEGORIES if name in wanted and (form.group, name) not in staying)
            made = [_form(group, name, wanted[name], syntax) for name in names]
            replaced |= {id(each): [] if index else made for index, each in enumerate(group.values())}
    if replaced and node.children:
        node.children = [each for child in node.children for each in replaced.get(id(child), [child])]


def _looks_plural(group: dict[str, Node], language: str, is_ordinal: bool) -> bool:
    """Tell a plural from keys such as `step_one`, `step_two` and `step_other`, by its count or by its categories."""
    has_count = any(re.search(r"\{\s*count\b", each.value or "") for each in group.values())
    return has_count or (len(group) > 1 and group.keys() == set(categories_of(language, is_ordinal) or group))


def _form(group: dict[str, Node], category: str, source: str, syntax: Syntax) -> Node:
    if not (node := group.get(category)):  # A new one gets the indent of `other`, and not its comments.
        other = group["other"]
        head = re.sub(r"(?s)^(?:\s*+(?:<!--.*?-->|/\*.*?\*/|//[^\n]*))++", "", other.head)
        node = syntax.as_category(replace(other, head=head), category)
    return replace(node, value=group[source].value, category=category)


def _has_variable(text: str) -> bool:
    return any(role == "variable" for _, _, role in find_spans(text))


def _add_missing(existing: Node, source: Node, clashes: list[str]) -> None:
    """Add the nodes that an existing translation lacks, each after the one that it follows in the source."""
    children, following, last = existing.children or [], dict[int | None, list[Node]](), None
    present = {child.key: child for child in children}
    for child in source.children or ():
        if not (own := present.get(child.key)):
            following.setdefault(last, []).extend([_copy(child)] * (child.is_for_translation or source.is_list))
            continue
        last = id(own)
        if not _is_alike(own, child):
            clashes += [child.key] * child.is_for_translation
            own.is_for_translation = False
        elif child.children is not None:
            _add_missing(own, child, clashes)
    first = following.pop(None, [])
    if existing.separator or not children:
        children = first + children
    else:  # The comments at the top of a file stay there.
        following.setdefault(id(children[-1]), []).extend(first)
        for node in (each for added in following.values() for each in added if not each.head[:1].isspace()):
            node.head = f"\n{node.head}"
    for child, after in zip(children, [*children[1:], None], strict=False):
        added = following.get(id(child))
        if added and (comment := _COMMENT_OF_LINE.match(after.head if after else existing.tail)):
            added[0].head = (
                comment[0] + added[0].head if added[0].head[:1] in "\r\n" else f"{comment[0]}\n{added[0].head}"
            )
            if after:
                after.head = after.head[comment.end() :]
            else:
                existing.tail = existing.tail[comment.end() :]
    existing.children = [each for child in children for each in (child, *following.get(id(child), ()))]


def _is_alike(own: Node, source: Node) -> bool:
    """Tell whether an existing node can be filled from the source's. In a list of another length, no place is sure."""
    shapes = [(each.children is None, each.value is None, each.is_list) for each in (own, source)]
    return shapes[0] == shapes[1] and not (
        own.is_list and len(own.children or ()) not in (0, len(source.children or ()))
    )


def _copy(node: Node) -> Node:
    return replace(node, children=node.children and list(map(_copy, node.children)))
