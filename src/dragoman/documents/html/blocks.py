"""Find a page's blocks, and carry a block from an earlier translation into a new one.

Which elements are foreign depends on the page's language, and where a run ends depends on its words. A translation
changes both, so the blocks depend on neither.
"""

import html
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.document import Block, Document
from dragoman.documents.html.attributes import quote_of, raw_value, shown_attributes
from dragoman.documents.html.normal_form import normal_code, normal_markup, normal_prose, with_line_ends
from dragoman.documents.html.runs import KEPT_ELEMENTS, SPACES, TEMPLATE_TAG, HtmlPayload
from dragoman.documents.html.skeleton import AttributePlace, HtmlSkeleton
from dragoman.documents.html.tokens import Token

HtmlDocument = Document[HtmlPayload, HtmlSkeleton]

EDGE_SPACES = SPACES + "\ufeff"  # At the edges of a block, these belong to the page's layout.

# Text after any other tag is a paragraph.
_KIND_AFTER_TAG = dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "heading")
_KIND_AFTER_TAG |= {"td": "cell", "th": "cell", "title": "title"}
PREFORMATTED_KINDS = ("pre", "textarea", "xmp")
_KINDS_WITHOUT_REFERENCES = ("script", "style", "xmp")  # In these, `&#233;` is no character reference.


class CarriedHtml(NamedTuple):
    """The text that is to replace an attribute's value or a range of tokens."""

    place: AttributePlace | range
    text: str
    is_preformatted: bool = False  # It replaces the white space at the edges too.


class _Place(NamedTuple):
    kind: str
    where: AttributePlace | range


class _Original(NamedTuple):
    where: AttributePlace | range
    skeleton: HtmlSkeleton


def blocks(document: HtmlDocument) -> list[Block]:
    finder = _SegmentFinder(document)
    page_blocks = []
    for kind, where in _find_places(document.skeleton.tokens):
        if isinstance(where, AttributePlace):
            page_blocks.append(_attribute_block(where, document.skeleton, finder))
        elif any(token.raw.strip(EDGE_SPACES) for token in document.skeleton.tokens[where.start : where.stop]):
            page_blocks.append(_text_block(kind, where, document.skeleton, finder))
    return page_blocks


def carry_over(document: HtmlDocument, block: Block, translation: Block) -> CarriedHtml | None:
    if block.kind != translation.kind:
        return None
    assert isinstance(block.original, _Original)
    assert isinstance(translation.original, _Original)
    skeleton = document.skeleton
    where = block.original.where
    text = with_line_ends(translation.typed, skeleton.line_end)
    if not _is_encoded_alike(skeleton, translation.original.skeleton):
        encoding = "ascii" if skeleton.is_ascii_only else skeleton.decoded.encoding
        escaped = text.encode(encoding, "xmlcharrefreplace").decode(encoding)
        if escaped != text and block.kind in _KINDS_WITHOUT_REFERENCES:
            return None
        text = escaped
    if isinstance(where, AttributePlace):
        quote = quote_of(skeleton.tokens[where.token_index].raw, where.name)
        if any(quote in tag for tag in TEMPLATE_TAG.findall(text)):  # A template's code can't be escaped.
            return None
        text = text.replace(quote, html.escape(quote))
    return CarriedHtml(where, text, is_preformatted=block.kind in PREFORMATTED_KINDS)


def _is_encoded_alike(page: HtmlSkeleton, other: HtmlSkeleton) -> bool:
    """Tell whether two pages can hold the same characters, and a browser would read them in the same way."""
    return (
        page.declared_encoding == other.declared_encoding
        and page.decoded.encoding == other.decoded.encoding
        and page.decoded.has_mark == other.decoded.has_mark
    )


def _find_places(tokens: list[Token]) -> Iterator[_Place]:
    """Yield the places of a page's blocks, including the empty ones between two block tags."""
    kind = "paragraph"
    start = 0
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if not token.is_block_tag:
            index = token.element_stop if _may_be_one_code(token) else index + 1
            continue
        yield _Place(kind, range(start, index))
        for name in shown_attributes(token):
            yield _Place("attribute", AttributePlace(index, name))
        kind = "paragraph"
        start = index + 1
        if token.kind == "start" and (token.name in KEPT_ELEMENTS or token.forbids_translation):
            yield _copied_place(tokens, index)
            start = token.element_stop
        elif token.kind == "start":
            kind = _KIND_AFTER_TAG.get(token.name, kind)
        index = start
    yield _Place(kind, range(start, len(tokens)))


def _may_be_one_code(token: Token) -> bool:
    """Tell whether an inline element is kept whole in some language or with some words, with any block tags in it."""
    if token.kind != "start":
        return False
    return (
        token.name in KEPT_ELEMENTS or token.name in ("sub", "sup") or token.forbids_translation or token.language != ""
    )


def _copied_place(tokens: list[Token], index: int) -> _Place:
    """Return the place of what is inside an element that is never translated. Its kind is mostly the tag's name."""
    token = tokens[index]
    last = tokens[token.element_stop - 1]
    stop = token.element_stop
    if last.kind == "end" and last.name == token.name:
        stop -= 1
    kind = token.name if token.name in KEPT_ELEMENTS else "copied"
    return _Place(kind, range(index + 1, stop))


class _SegmentFinder:
    """Finds the ids of the segments that come from a place in a page."""

    def __init__(self, document: HtmlDocument) -> None:
        self._skeleton = document.skeleton
        self._ids = [segment.id for segment in document.segments]
        self._attribute_tokens = [place.token_index for place in self._skeleton.attributes]
        self._run_starts = [run.start for run in self._skeleton.runs]

    def in_attribute(self, place: AttributePlace) -> tuple[str, ...]:
        indices = _indices_within(self._attribute_tokens, range(place.token_index, place.token_index + 1))
        return tuple(self._ids[index] for index in indices if self._skeleton.attributes[index] == place)

    def in_tokens(self, tokens: range) -> tuple[str, ...]:
        """Return the attributes' ids and then the runs'. A translation that swaps two images keeps this order."""
        indices = sorted(_indices_within(self._attribute_tokens, tokens), key=self._address_of_attribute)
        for index in _indices_within(self._run_starts, tokens):
            if self._skeleton.runs[index]:
                indices.append(len(self._attribute_tokens) + index)
        return tuple(self._ids[index] for index in indices)

    def _address_of_attribute(self, index: int) -> str:
        return self._skeleton.tokens[self._attribute_tokens[index]].address


def _indices_within(sorted_values: list[int], values: range) -> range:
    return range(bisect_left(sorted_values, values.start), bisect_left(sorted_values, values.stop))


def _attribute_block(place: AttributePlace, skeleton: HtmlSkeleton, finder: _SegmentFinder) -> Block:
    token = skeleton.tokens[place.token_index]
    return Block(
        line=token.line,
        kind="attribute",
        content=normal_prose(html.escape(token.attributes[place.name], quote=False)),
        typed=raw_value(token.raw, place.name),
        segment_ids=finder.in_attribute(place),
        original=_Original(place, skeleton),
    )


def _text_block(kind: str, indices: range, skeleton: HtmlSkeleton, finder: _SegmentFinder) -> Block:
    tokens = skeleton.tokens[indices.start : indices.stop]
    raw = "".join(token.raw for token in tokens)
    if kind in PREFORMATTED_KINDS:
        typed = raw
        content = normal_code(normal_markup(tokens)).removeprefix("\n")  # A browser drops a first line end.
    else:
        typed = raw.strip(EDGE_SPACES)
        content = normal_prose(normal_markup(tokens))
    return Block(
        line=tokens[0].line + raw.count("\n", 0, raw.index(typed)),
        kind=kind,
        content=content,
        typed=typed,
        segment_ids=finder.in_tokens(indices),
        original=_Original(indices, skeleton),
    )
