"""Write a segment as one string, with a marker such as <m0> for each inline code, and parse its translation.

The translator protects markers as it does any tag or variable. So it needs to know nothing of formats, and a format
needs to know nothing of word alignment.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Generic

from dragoman.documents.code_matching import match_codes
from dragoman.documents.codes import Code, CodeRole, Fragment, Payload, visible_text
from dragoman.documents.segments import Segment, State
from dragoman.protect.counts import Field
from dragoman.protect.icu import is_icu
from dragoman.protect.markers import marker_pattern
from dragoman.protect.masking import nested_pairs

_LIKE_A_MARKER = re.compile(r"(?<!m)m++(?=\d)")
_VARIABLE_SIGNS = ("%", "{", "$")
_LOOKAHEAD_PARTS = 4  # A few codes may stand between a line end and the next word.


class CodedText(Generic[Payload]):
    """A coded text is a segment's source as one string, such as `Press <m0>Save</m0> in {m2}`."""

    __slots__ = ("_codes", "_index_of_marker", "_letters", "_partners", "segment", "text")

    def __init__(self, segment: Segment[Payload]) -> None:
        self.segment = segment
        # Throughout this class, an "index" is a code's index in `_codes`, and an "order" is a list of such indices.
        self._codes = [part for part in segment.source if isinstance(part, Code)]
        self._partners = self._pair_tags(range(len(self._codes)))
        self._letters = _marker_letters(segment.text)
        self._index_of_marker: dict[str, int] = {}

        strings = []
        for position, part in enumerate(segment.source):
            if isinstance(part, str):
                strings.append(part)
                continue
            index = len(self._index_of_marker)
            marker = self._marker(index, _role_at(segment.source, position, part))
            self._index_of_marker[marker] = index
            strings.append(marker)
        self.text = "".join(strings)

    @property
    def fields(self) -> tuple[Field, ...]:
        """Return the variables that the text's markers stand for."""
        fields = []
        for marker, code in zip(self._index_of_marker, self._codes, strict=True):
            if code.role == "word" and code.text.startswith(_VARIABLE_SIGNS):
                fields.append(Field(marker, code.text, code.label))
        return tuple(fields)

    @property
    def labels(self) -> dict[str, str]:
        """Return what a reader sees of each marker, for those of which anything is seen."""
        labels = {}
        for marker, code in zip(self._index_of_marker, self._codes, strict=True):
            if code.text.strip() or code.label:
                labels[marker] = code.text.strip() or code.label
        return labels

    def with_translation(self, translation: str) -> Segment[Payload]:
        """Return the segment with a translation of `text`, whose markers become inline codes again."""
        target = self._parse(translation)
        if target is None:
            return replace(self.segment, state=State.FAILED, target=[])
        if translation == self.text:
            return replace(self.segment, state=State.UNCHANGED, target=[])
        return replace(self.segment, state=State.TRANSLATED, target=target)

    def is_out_of_order(self, translation: str) -> bool:
        """Tell whether a translation has reordered codes that mustn't be, which `with_translation` puts right."""
        markers = dict.fromkeys(marker_pattern(self._letters).findall(translation))
        order = [self._index_of_marker[marker] for marker in markers if marker in self._index_of_marker]
        return not is_icu(self.text) and self._keep_order(order) != order

    def write(self, translation: Fragment[Payload]) -> str:
        """Write a translation that was read from another file as text, with this text's markers for its codes.

        A code that the source lacks is written as what a reader sees of it.
        """
        codes = [part for part in translation if isinstance(part, Code)]
        source_indices = match_codes(codes, self._codes)
        markers = list(self._index_of_marker)
        strings = []
        index = 0
        for part in translation:
            if isinstance(part, str):
                strings.append(part)
                continue
            if index in source_indices:
                strings.append(markers[source_indices[index]])
            else:
                strings.append(visible_text(part))
            index += 1
        return "".join(strings)

    def _marker(self, index: int, role: CodeRole) -> str:
        """Return a marker that the translator will treat as the code's role requires."""
        partner = self._partners.get(index, index)
        name = f"{self._letters}{min(index, partner)}"
        keeps_order = self._codes[index].keeps_order
        if role == "note":
            return f"<sup {name}/>"
        if role == "wrap":
            return f"<br {name}/>"
        if role == "divider":
            return f"<hr {name}/>"
        if role == "word":
            return f"{{:{name}}}" if keeps_order else f"{{{name}}}"
        if role == "close" and partner != index:
            return f"</{name}>"

        # The translator never reorders tags that hold a variable such as %s, so a dummy attribute keeps this tag in
        # order.
        attribute = ' n="%s"' if keeps_order else ""
        if partner != index:
            return f"<{name}{attribute}>"
        return f"<{name}{attribute}/>"

    def _parse(self, translation: str) -> Fragment[Payload] | None:
        """Turn a translation's markers into codes. Return None unless each marker is there exactly once."""
        strings = marker_pattern(self._letters).split(translation)
        texts = strings[0::2]
        markers = strings[1::2]

        if is_icu(self.text) and set(markers) <= self._index_of_marker.keys():
            # A code is repeated in each plural form that was made from its branch.
            order = [self._index_of_marker[marker] for marker in markers]
        elif sorted(markers) == sorted(self._index_of_marker):
            order = [self._index_of_marker[marker] for marker in markers]
            order = self._nest_properly(self._keep_order(order))
        else:
            return None

        fragment: Fragment[Payload] = [texts[0]]
        for index, text in zip(order, texts[1:], strict=True):
            fragment.append(self._codes[index])
            fragment.append(text)
        return fragment

    def _keep_order(self, order: list[int]) -> list[int]:
        """Return the order of the codes, with those that mustn't be reordered back in the source's order."""
        ordered = iter(sorted(index for index in order if self._codes[index].keeps_order))
        return [next(ordered) if self._codes[index].keeps_order else index for index in order]

    def _nest_properly(self, order: list[int]) -> list[int]:
        """Return the order of the codes unchanged, or with the tags back in source order if they now nest wrongly."""
        tags = [index for index in order if self._is_tag(index)]
        unpaired = [index for index in tags if index not in self._partners]
        if self._pair_tags(order) == self._partners and unpaired == sorted(unpaired):
            return order

        positions = [position for position, index in enumerate(order) if self._is_tag(index)]
        repaired = list(order)
        for position, index in zip(positions, sorted(tags), strict=True):
            repaired[position] = index
        return repaired

    def _pair_tags(self, order: Sequence[int]) -> dict[int, int]:
        """Map each tag's index to its partner's index, supposing that the codes occur in this order."""
        tags = []
        for index in filter(self._is_tag, order):
            code = self._codes[index]
            tags.append((index, code.name, code.role == "close"))
        return nested_pairs(tags)

    def _is_tag(self, index: int) -> bool:
        return self._codes[index].role in ("open", "close")


def with_typed_translation(segment: Segment[Payload], translation: str) -> Segment[Payload]:
    """Return a message's segment with a translation that is to go into the file exactly as it is."""
    # A "verbatim" code holds a finished translation, which the message's writer returns without escaping it.
    verbatim: Code[Payload] = Code("verbatim", None, text=translation)  # type: ignore[arg-type]
    return replace(segment, state=State.TRANSLATED, target=[verbatim])


def with_text(segment: Segment[Payload], translation: str) -> Segment[Payload]:
    """Return a segment with a finished translation, which is typed if the segment is a message, and otherwise coded."""
    if segment.message:
        return with_typed_translation(segment, translation)
    return CodedText(segment).with_translation(translation)


def _marker_letters(text: str) -> str:
    """Return the prefix of the markers' names: enough letters m that nothing in the text is taken for a marker."""
    longest = max(map(len, _LIKE_A_MARKER.findall(text)), default=0)
    return "m" * (longest + 1)


def _role_at(fragment: Fragment[Payload], position: int, code: Code[Payload]) -> CodeRole:
    """Return a code's role. A line end is a wrap if the next line begins with a small letter, and else a divider."""
    if code.role != "line end":
        return code.role
    for part in fragment[position + 1 : position + 1 + _LOOKAHEAD_PARTS]:
        if isinstance(part, str) and part.strip():
            return "wrap" if part.strip()[0].islower() else "divider"
    return "divider"
