"""`extract` and `render` for any format of an app's strings, given its `Syntax`."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from dragoman.documents.codes import Code
from dragoman.documents.document import Document, DocumentWarning, InputFile, MergeError, Orphan
from dragoman.documents.resources.comments import has_only_comments
from dragoman.documents.resources.editing import Editor, layout_of, with_values
from dragoman.documents.resources.merging import Merge, merge_trees
from dragoman.documents.resources.orphans import find_orphans, nodes_to_remove
from dragoman.documents.resources.source import Source, SourceString, read_source
from dragoman.documents.resources.tree import Node, Syntax, all_nodes, parse_tree, translatable_values, write_tree
from dragoman.documents.segments import EarlierTranslation, Segment, State, first_state, make_ids, message_text
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.plurals import categories_of
from dragoman.warnings import TranslationWarning, WarningKind

_PLURAL_WARNINGS = (TranslationWarning(WarningKind.PLURAL_FORMS),)

_Pair = tuple[Node, Node | None]  # A string of the source, and its node in the earlier file if that has one.


class _EarlierFile(NamedTuple):
    decoded: DecodedText
    merge: Merge
    orphans: dict[Node, Orphan]


class ResourceSkeleton(NamedTuple):
    syntax: Syntax
    source: Source
    pairs: list[_Pair]  # One for each segment.
    earlier: _EarlierFile | None = None


def extract(file: InputFile, syntax: Syntax) -> Document[str, ResourceSkeleton]:
    source = read_source(file, syntax)
    if not file.earlier:
        skeleton = ResourceSkeleton(syntax, source, pairs=[(node, None) for node in source.strings])
        segments = _make_segments(skeleton, file.target)
        return Document(file, segments, skeleton, warnings=_code_warnings(skeleton), all_keys=source.all_keys)

    earlier = _read_earlier_file(file, file.earlier, source, syntax)
    skeleton = ResourceSkeleton(syntax, source, earlier.merge.pairs, earlier)
    warnings = _code_warnings(skeleton)
    if earlier.merge.clashes:
        clashing_keys = [node.key for node in earlier.merge.clashes]
        warnings.append(DocumentWarning(TranslationWarning(WarningKind.NOT_MERGED, *clashing_keys)))
    return Document(
        file=file,
        segments=_make_segments(skeleton, file.target),
        skeleton=skeleton,
        warnings=warnings,
        all_keys=source.all_keys,
        kept_count=_count_kept(earlier),
        orphans=list(earlier.orphans.values()),
    )


def render(document: Document[str, ResourceSkeleton]) -> bytes:
    skeleton = document.skeleton
    values = _new_values(document)
    if not skeleton.earlier:
        decoded = skeleton.source.decoded
        newline = layout_of(skeleton.source.root, decoded.text).newline
        text = _write(with_values(skeleton.source.root, values), newline, skeleton.syntax)
        return _encode(skeleton.syntax.add_declarations(text, decoded.text), decoded)

    earlier = skeleton.earlier
    removed = nodes_to_remove(earlier.merge, earlier.orphans, document.removed_orphans)
    is_complete = not values and not removed and not earlier.merge.lacks_copied_node
    if document.segments and is_complete:  # A missing number or the like isn't worth changing it for.
        return _encode(earlier.decoded.text, earlier.decoded)
    return _encode(_write_merged(earlier, skeleton.source, values, removed), earlier.decoded)


def _read_earlier_file(file: InputFile, earlier: InputFile, source: Source, syntax: Syntax) -> _EarlierFile:
    decoded = decode_file(earlier.content, earlier.name)
    if source.root.head and has_only_comments(decoded.text):
        root = _empty_root(source.root, comments=decoded.text)
    else:
        root = syntax.earlier_root(parse_tree(decoded.text, earlier.name, syntax), source.root, file)
    merge = merge_trees(root, source.root, syntax, file.recorded_names)
    if root in merge.clashes:
        raise MergeError(f"{earlier.name} has another shape than {file.name}.")
    return _EarlierFile(decoded, merge, find_orphans(merge))


def _empty_root(source_root: Node, comments: str) -> Node:
    """Return the root that a file of nothing but comments lacks, with those comments above it."""
    root = replace(source_root, children=[], closing="")
    if comments.strip():
        root.heading = comments.rstrip()
        root.before = ""
    return root


def _code_warnings(skeleton: ResourceSkeleton) -> list[DocumentWarning]:
    """Name the new strings that are copied because they seem to be code. A list is named once, for all its items."""
    names = []
    for source_node, node in skeleton.pairs:
        string = skeleton.source.strings[source_node]
        if string.seems_code and not node:
            names.append(re.sub(r"\.\d+$", "", string.name))
    if not names:
        return []
    return [DocumentWarning(TranslationWarning(WarningKind.LEFT_UNTRANSLATED, *dict.fromkeys(names)))]


def _make_segments(skeleton: ResourceSkeleton, language: str) -> list[Segment[str]]:
    strings = skeleton.source.strings
    ids = make_ids([strings[source_node].key for source_node, _ in skeleton.pairs])
    form_counts = Counter(_plural_text(strings[node], node) for node, _ in skeleton.pairs if node.category)
    segments = []
    for segment_id, (source_node, node) in zip(ids, skeleton.pairs, strict=True):
        string = strings[source_node]
        earlier = _translation_in(node, skeleton.syntax)
        segment = Segment(
            line=source_node.line,
            source=string.fragment,
            key=string.key,
            name=string.name,
            message=string.message,
            forms=source_node.forms,
            earlier=earlier,
            id=segment_id,
            state=first_state(earlier),
        )
        if source_node.category:
            shares_source = form_counts[_plural_text(string, source_node)] > 1
            segment = _as_plural_form(segment, source_node.category, language, shares_source)
        segments.append(segment)
    return segments


def _translation_in(node: Node | None, syntax: Syntax) -> EarlierTranslation | None:
    if not node:
        return None
    text = syntax.unescape(node.value or "")
    if not text.strip():
        return None
    return EarlierTranslation(text)


def _plural_text(string: SourceString, node: Node) -> tuple[str, str]:
    """Return what is equal for two forms of one plural that have the same source."""
    return string.name.removesuffix(node.category), string.message.typed


def _as_plural_form(segment: Segment[str], category: str, language: str, shares_source: bool) -> Segment[str]:
    context = ""
    if shares_source or len(categories_of(language) or ()) > 2:  # Only this tells two forms with one source apart.
        context = f"[plural form {category}]"
    return replace(segment, context=context, warnings=_PLURAL_WARNINGS)


def _count_kept(earlier: _EarlierFile) -> int:
    """Count the translations that have no segment, and that stay unless they are removed as orphans."""
    merge = earlier.merge
    nodes = [node for node, orphan in earlier.orphans.items() if not orphan.must_go]
    for clash in merge.clashes:
        nodes += [node for _, node in translatable_values(clash)]
    return merge.alias_count + len([node for node in nodes if _translation_in(node, merge.syntax)])


def _new_values(document: Document[str, ResourceSkeleton]) -> dict[Node, str]:
    """Return the raw values to write, by their nodes in the earlier file, or else in the source."""
    skeleton = document.skeleton
    earlier_values = _earlier_values(skeleton)
    values = {}
    for (source_node, node), segment in zip(skeleton.pairs, document.segments, strict=True):
        if segment.state is State.KEPT:
            continue
        raw = source_node.value or ""
        if segment.is_translated:
            raw = _escape(segment, raw, earlier_values, skeleton.syntax)
        if not node or node.value != raw:
            values[node or source_node] = raw
    return values


def _earlier_values(skeleton: ResourceSkeleton) -> dict[str, str]:
    """Map the texts of the earlier file to their raw values."""
    if not skeleton.earlier:
        return {}
    nodes = [node for node in all_nodes(skeleton.earlier.merge.root) if node.holds_text]
    return {skeleton.syntax.unescape(node.value): node.value for node in nodes if node.value}


def _escape(segment: Segment[str], raw_source: str, earlier_values: dict[str, str], syntax: Syntax) -> str:
    """Escape a translation in its source's style. A finished one, as from another key, must read as it did."""
    text = message_text(segment)
    raw = syntax.escape(text, raw_source)
    if not _is_typed(segment) or syntax.unescape(raw) == text:
        return raw
    if text in earlier_values:
        return earlier_values[text]
    return (syntax.escape_typed or syntax.escape)(text, raw_source)


def _is_typed(segment: Segment[str]) -> bool:
    return any(isinstance(part, Code) and part.role == "verbatim" for part in segment.target)


def _write_merged(earlier: _EarlierFile, source: Source, values: dict[Node, str], removed: set[Node]) -> str:
    merge = earlier.merge
    changed = {*values, *removed, *merge.additions}
    all_removed = set(removed)
    for known_list, untranslated_values in merge.untranslated_values.items():
        if not changed.isdisjoint(all_nodes(known_list)):
            all_removed.update(untranslated_values)

    source_layout = layout_of(source.root, source.decoded.text)
    layout = layout_of(merge.root, earlier.decoded.text)
    root = Editor(merge, values, all_removed, layout, source_layout).edit(merge.root)
    return merge.syntax.add_declarations(_write(root, layout.newline, merge.syntax), source.decoded.text)


def _write(root: Node, newline: str, syntax: Syntax) -> str:
    write = syntax.write or write_tree
    return write(root, newline)


def _encode(text: str, decoded: DecodedText) -> bytes:
    if decoded.has_mark:
        return decoded.encode_alike(text)
    return text.encode()
