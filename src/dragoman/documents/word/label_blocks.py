"""The blocks of a document's labels, and how labels are written.

A label is a block of its own, so a correction of it is kept whatever becomes of its paragraph. The items of a list of
choices are one block, as programs add items when they save it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.documents.document import Block, Document
from dragoman.documents.office.editing import FileCopy
from dragoman.documents.segments import Segment
from dragoman.documents.spacing import collapse_spaces
from dragoman.documents.word.choices import distinguish_items, replace_items, show_translated_item, values_of
from dragoman.documents.word.labels import Label, label_text, write_label
from dragoman.documents.word.markup import WordPayload, parent_of
from dragoman.documents.word.skeleton import WordSkeleton
from dragoman.formats.safe_xml import Element


class CarriedLabel(NamedTuple):
    """A carried label is one of an earlier translation, with the source's. A list's first item stands for the list."""

    source: Label
    earlier: Label


@dataclass
class _Group:
    """A group is the labels of one block."""

    control: Element | None  # The list of choices that they are the items of.
    labels: list[Label] = field(default_factory=list)
    segment_ids: list[str] = field(default_factory=list)


def find_label_blocks(document: Document[WordPayload, WordSkeleton]) -> list[Block]:
    groups: dict[Element | str, _Group] = {}
    for label, segment in _with_segments(document):
        control = _list_of(label)
        group = groups.setdefault(segment.id if control is None else control, _Group(control))
        group.labels.append(label)
        if segment.source:
            group.segment_ids.append(segment.id)
    return [_make_block(group) for group in sorted(groups.values(), key=_rank)]


def write_labels(
    copy: FileCopy, document: Document[WordPayload, WordSkeleton], carried_labels: Iterable[CarriedLabel]
) -> None:
    for label, segment in _with_segments(document):
        if segment.is_translated:
            write_label(copy, label, label_text(segment.target))
    for control, member_name in _lists_of(document.skeleton.labels).items():
        distinguish_items(copy.tree(member_name)[control], control)

    for label, earlier in carried_labels:
        if label.kind != "choice":
            write_label(copy, label, earlier.text)
        earlier_control = _list_of(earlier)
        if earlier_control is not None:
            for control, member_name in _lists_of([label]).items():
                replace_items(copy.tree(member_name)[control], earlier_control)


def show_choices(copy: FileCopy, labels: Sequence[Label]) -> None:
    """Have each list of choices show the translation of its chosen item."""
    for control, member_name in _lists_of(labels).items():
        show_translated_item(copy.tree(member_name)[control], control)


def _rank(group: _Group) -> tuple[int, str, str]:
    """Order a paragraph's labels by their objects' names, as a translation may put the objects in another order."""
    label = group.labels[0]
    if group.control is not None:
        return label.line, label.kind, values_of(group.control)
    shape = label.places[0].element
    if label.kind == "WordArt":
        shape = parent_of(shape)
    return label.line, label.kind, f"{shape.get('name', '')} {shape.get('id', '')}"


def _make_block(group: _Group) -> Block:
    first = group.labels[0]
    lines = [collapse_spaces(label.text) for label in group.labels]
    if group.control is not None:
        lines.append(values_of(group.control))
    return Block(
        line=first.line,
        kind=first.kind,
        content="\n".join(lines),
        typed="\n".join(label.text for label in group.labels),
        segment_ids=tuple(group.segment_ids),
        original=first,
        is_aside=True,
    )


def _with_segments(document: Document[WordPayload, WordSkeleton]) -> Iterator[tuple[Label, Segment[WordPayload]]]:
    skeleton = document.skeleton
    return zip(skeleton.labels, document.segments[len(skeleton.paragraphs) :], strict=True)


def _list_of(label: Label) -> Element | None:
    """Return the list of choices that shows a label as an item, if there is one."""
    return next(iter(_lists_of([label])), None)


def _lists_of(labels: Iterable[Label]) -> dict[Element, str]:
    """Return the lists of choices that any of some labels is an item of, each with the name of its part."""
    places = [place for label in labels if label.kind == "choice" for place in label.places]
    lists = {}
    for place in places:
        control = next(place.element.iterancestors("{*}sdt"), None)
        if control is not None:
            lists[control] = place.member_name
    return lists
