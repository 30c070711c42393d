"""`extract` and `render` for any format of an app's strings, given its `Syntax`."""

import re
from typing import NamedTuple

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.documents.patterns import insert_codes
from dragoman.documents.resources.merging import add_missing, has_same_shape
from dragoman.documents.resources.plurals import adapt_plurals
from dragoman.documents.resources.tree import KeyPath, Node, Syntax, translatable_values, write_tree
from dragoman.documents.segments import EarlierTranslation, Segment, State, message_text
from dragoman.errors import DragomanError
from dragoman.protect.icu import is_icu
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.plurals import categories_of
from dragoman.warnings import TranslationWarning, WarningKind

# Markup that apps commonly put in their strings, whatever the file's format.
_CONVENTIONAL_MARKUP = re.compile(
    r"""
    (?P<link_start> \[ (?= [^\[\]]*+ \]\( [^\s()]++ \) ) )    # A link in Markdown: [text](address)
    | (?P<link_end> \]\( [^\s()]++ \) )
    | [ ] \| [ ]                                              # The bar between the plural forms of Vue and Laravel
    """,
    re.VERBOSE,
)


class _Slot(NamedTuple):
    """The node of the output tree that takes a segment's translation."""

    node: Node
    raw_source: str  # The source text as its file has it, with its escapes.


class ResourceSkeleton(NamedTuple):
    syntax: Syntax
    decoded: DecodedText
    root: Node  # The source's tree, or else the existing translation's tree with its missing strings added.
    slots: list[_Slot]  # One for each segment.


class _Output(NamedTuple):
    """The tree that the translations go in."""

    decoded: DecodedText
    root: Node
    earlier_texts: dict[Node, str]  # The translations that it has already, unescaped.
    warnings: list[DocumentWarning]


def extract(file: InputFile, syntax: Syntax) -> Document[str, ResourceSkeleton]:
    decoded = decode_file(file.content, file.name, file.encoding)
    source_root = syntax.parse(decoded.text, file.name)
    adapt_plurals(source_root, syntax, file)
    source_nodes = dict(translatable_values(source_root))
    output = _Output(decoded, source_root, earlier_texts={}, warnings=[])
    if file.earlier:
        output = _complete_earlier_file(file.earlier, source_root, file.name, syntax)

    has_many_forms = len(categories_of(file.target) or ()) > 2
    segments = []
    slots = []
    for path, node in translatable_values(output.root):
        if path not in source_nodes:
            continue
        # A key may occur twice in the source, and `source_nodes` has only the last. Without an earlier file, the output
        # tree is the source tree, so each of the two nodes is its own source.
        source_node = source_nodes[path] if file.earlier else node
        segments.append(_make_segment(source_node, path, syntax, output.earlier_texts.get(node), has_many_forms))
        slots.append(_Slot(node, raw_source=source_node.value or ""))

    without_source = output.earlier_texts.keys() - {slot.node for slot in slots}
    return Document(
        file=file,
        segments=segments,
        skeleton=ResourceSkeleton(syntax, output.decoded, output.root, slots),
        warnings=output.warnings,
        all_keys=[repr((path, node.value)) for path, node in source_nodes.items()],
        kept_count=len(without_source),
    )


def render(document: Document[str, ResourceSkeleton]) -> bytes:
    skeleton = document.skeleton
    new_values = {}
    for slot, segment in zip(skeleton.slots, document.segments, strict=True):
        if segment.is_translated:
            new_values[slot.node] = skeleton.syntax.escape(message_text(segment), slot.raw_source)
        elif segment.state is not State.KEPT:
            new_values[slot.node] = slot.raw_source
    text = write_tree(skeleton.root, new_values)
    if skeleton.decoded.has_mark:
        return skeleton.decoded.encode_alike(text)
    return text.encode()


def _complete_earlier_file(earlier: InputFile, source_root: Node, source_name: str, syntax: Syntax) -> _Output:
    """Read an existing translation, and add the source's strings that it lacks."""
    decoded = decode_file(earlier.content, earlier.name)
    root = syntax.parse(decoded.text, earlier.name)
    if not has_same_shape(root, source_root):
        raise DragomanError(
            f"{earlier.name} has another shape than {source_name}. Give -o another name, or add --force."
        )
    earlier_texts = {}
    for _, node in translatable_values(root):
        text = syntax.unescape(node.value or "")
        if text.strip():
            earlier_texts[node] = text

    warnings = []
    clashing_keys = add_missing(root, source_root)
    if clashing_keys:
        warnings.append(DocumentWarning(TranslationWarning(WarningKind.NOT_MERGED, *clashing_keys)))
    return _Output(decoded, root, earlier_texts, warnings)


def _make_segment(
    source_node: Node, path: KeyPath, syntax: Syntax, earlier_text: str | None, has_many_forms: bool
) -> Segment[str]:
    raw_source = source_node.value or ""
    fragment, message = syntax.message_of(syntax.unescape(raw_source), raw_source)

    earlier = None
    if earlier_text:
        earlier = EarlierTranslation(earlier_text)
    context = ""
    warnings: tuple[TranslationWarning, ...] = ()
    if source_node.category:
        warnings = (TranslationWarning(WarningKind.PLURAL_FORMS),)
        if has_many_forms:  # Several forms share one source text, and only the context tells them apart.
            context = f"[plural form {source_node.category}]"
    return Segment(
        line=source_node.line,
        source=_protect_conventional_markup(fragment),
        context=context,
        key=repr(path),
        message=message,
        earlier=earlier,
        warnings=warnings,
    )


def _protect_conventional_markup(fragment: Fragment[str]) -> Fragment[str]:
    parts: Fragment[str] = []
    for part in fragment:
        if isinstance(part, str) and not is_icu(part):
            parts += insert_codes([part], _CONVENTIONAL_MARKUP, _conventional_code)
        else:
            parts.append(part)
    return parts


def _conventional_code(match: re.Match[str]) -> Code[str]:
    markup = match.group()
    if match["link_start"]:
        return Code("open", markup, name="link", text=markup)
    if match["link_end"]:
        return Code("close", markup, name="link", text=markup)
    return Code("divider", markup, text=markup)
