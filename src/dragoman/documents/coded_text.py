"""A unit as one string, with a marker for each of its inline codes.

The translator protects markers as it does any tag or variable. So it knows nothing of formats, and a format nothing of
alignment.
"""

import re
from collections.abc import Sequence
from typing import Generic

from dragoman.documents.units import Code, CodeRole, Payload, Pieces, Unit
from dragoman.protect.icu import is_icu
from dragoman.protect.markers import marker_pattern
from dragoman.protect.masking import nested_pairs

_FORMS = {"note": "<sup {}/>", "word": "{{{}}}", "wrap": "<br {}/>", "divider": "<hr {}/>"}
_ORDERED = {"{{{}}}": "{{:{}}}", "<{}>": '<{} n="%s">', "<{}/>": '<{} n="%s"/>'}
_NEARBY = 5  # Pieces. A few codes may stand between a line end and its next word.


class CodedText(Generic[Payload]):
    def __init__(self, unit: Unit[Payload]) -> None:
        self._codes = [piece for piece in unit.pieces if isinstance(piece, Code)]
        letters = "m" * (1 + max(map(len, re.findall(r"(?<!m)m++(?=\d)", unit.text)), default=0))
        self._pattern = marker_pattern(letters)
        self._partners = self._pairs(range(len(self._codes)))
        self._markers: dict[str, int] = {}
        parts = []
        for place, piece in enumerate(unit.pieces):
            if isinstance(piece, Code):
                index = len(self._markers)
                role = _line_end_role(unit.pieces, place) if piece.role == "line end" else piece.role
                form = _FORMS.get(role, "<{}/>")
                if index in self._partners:
                    form = "<{}>" if role == "open" else "</{}>"
                form = _ORDERED.get(form, form) if piece.keeps_order else form
                piece = form.format(f"{letters}{min(index, self._partners.get(index, index))}")
                self._markers[piece] = index
            parts.append(piece)
        self.text = "".join(parts)

    def pieces_of(self, translation: str) -> Pieces[Payload] | None:
        """Put the codes back, or return None unless each is there once. Tags that nest wrongly get their old order."""
        parts = self._pattern.split(translation)
        if (
            is_icu(self.text) and set(parts[1::2]) <= self._markers.keys()
        ):  # A code is in each branch made from its own.
            return [self._codes[self._markers[part]] if index % 2 else part for index, part in enumerate(parts)]
        if sorted(parts[1::2]) != sorted(self._markers):
            return None
        order = [self._markers[marker] for marker in parts[1::2]]
        tags = [index for index in order if self._codes[index].role in ("open", "close")]
        lone = [index for index in tags if index not in self._partners]
        if self._pairs(order) != self._partners or lone != sorted(lone):
            in_order = iter(sorted(tags))
            order = [next(in_order) if self._codes[index].role in ("open", "close") else index for index in order]
        pieces: Pieces[Payload] = [parts[0]]
        for index, text in zip(order, parts[2::2], strict=True):
            pieces += [self._codes[index], text]
        return pieces

    def _pairs(self, order: Sequence[int]) -> dict[int, int]:
        codes = ((index, self._codes[index]) for index in order)
        return nested_pairs(
            (index, code.name, code.role == "close") for index, code in codes if code.role in ("open", "close")
        )


def _line_end_role(pieces: Sequence[object], place: int) -> CodeRole:
    """Tell a wrap from a divider: a line that begins with a small letter goes on from the one before."""
    following = (piece.strip() for piece in pieces[place + 1 : place + _NEARBY] if isinstance(piece, str))
    return "wrap" if next(filter(None, following), "")[:1].islower() else "divider"
