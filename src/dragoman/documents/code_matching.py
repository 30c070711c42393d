"""Tell which inline code of a source each code of its translation stands for, when the two were read from two files."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from dragoman.documents.codes import BREAKS, Code
from dragoman.protect.masking import nested_pairs


class _Element(NamedTuple):
    """An element is a lone code, or an opening code with its closing code."""

    indices: tuple[int, ...]
    shape: tuple[str, ...]  # Its codes' roles.
    name: str
    text: str
    address: str


# Elements are matched by each of these in turn, so that the surest matches are made first.
_LIKENESSES: tuple[Callable[[_Element], Hashable], ...] = (
    lambda element: (element.shape, element.name, element.text, element.address),
    lambda element: (element.shape, element.name, element.text),
)


def match_codes(codes: Sequence[Code[Any]], source_codes: Sequence[Code[Any]]) -> dict[int, int]:
    """Map the index of each of a translation's codes to that of the source's code, where the source has one like it."""
    unmatched = _elements(codes)
    unused = _elements(source_codes)
    source_indices = _own_codes(codes, source_codes)
    for likeness in _LIKENESSES:
        used_indices = set(source_indices.values())
        unmatched = [element for element in unmatched if not any(index in source_indices for index in element.indices)]
        unused = [element for element in unused if used_indices.isdisjoint(element.indices)]
        candidates: dict[Hashable, deque[_Element]] = defaultdict(deque)
        for element in unused:
            candidates[likeness(element)].append(element)
        for element in unmatched:
            alike = candidates[likeness(element)]
            if alike:
                source_indices.update(zip(element.indices, alike.popleft().indices, strict=True))
    return source_indices


def _own_codes(codes: Sequence[Code[Any]], source_codes: Sequence[Code[Any]]) -> dict[int, int]:
    """Match the codes that are the source's very own, as they are if a format has found them by their addresses."""
    source_indices = {id(code): index for index, code in enumerate(source_codes) if code.address}
    return {index: source_indices[id(code)] for index, code in enumerate(codes) if id(code) in source_indices}


def _elements(codes: Sequence[Code[Any]]) -> list[_Element]:
    tags = []
    for index, code in enumerate(codes):
        if code.role in ("open", "close"):
            tags.append((index, code.name, code.role == "close"))
    partners = nested_pairs(tags)

    elements = []
    for index, code in enumerate(codes):
        partner = partners.get(index, index)
        if partner < index:
            continue
        indices = tuple(sorted({index, partner}))
        element = _Element(
            indices=indices,
            shape=tuple(_general_role(codes[member]) for member in indices),
            name=code.name
            if isinstance(code.name, str)
            else "",  # Any other name means something only in its own file.
            text=code.text,
            address=code.address or codes[partner].address,
        )
        elements.append(element)
    return elements


def _general_role(code: Code[Any]) -> str:
    """Return a code's role. All breaks have one, as the kind of a break depends on the words around it."""
    if code.role in BREAKS:
        return "break"
    return code.role
