"""Write the inline codes of TMX and XLIFF into a pair's text, as a translation memory keeps them.

Text is "coded" when its inline codes are written into it, as tags, variables or markers such as <m0>.
"""

from collections import Counter
from typing import NamedTuple

from dragoman.formats.inline_codes import Inline, LoneRole, is_one_span, meaning_of, native_code, walk_content
from dragoman.formats.pairs import Pair
from dragoman.formats.safe_xml import Element, local_name

_MARKER_FORMS: dict[LoneRole, str] = {
    "open": "<m{}>",
    "close": "</m{}>",
    "point": "<m{}/>",
    "word": "{{m{}}}",
    "line end": "<br m{}/>",
}


class _Fragment(NamedTuple):
    text: str
    is_formatting: bool = False


def coded_pair(source: Element | None, target: Element | None, with_sentence_marks: bool = True) -> Pair:
    """Return both sides with their codes: each as the tag or variable that it stands for, or else as a marker.

    Formatting that only the target has is left out, as no document could be given it. Without
    `with_sentence_marks`, the marks that divide a unit into sentences are left out too.
    """
    coder = _PairCoder(with_sentence_marks)
    source_texts = [fragment.text for fragment in coder.write_side(source)]
    in_source = set(source_texts)
    target_texts = []
    for fragment in coder.write_side(target):
        if not fragment.is_formatting or fragment.text in in_source:
            target_texts.append(fragment.text)
        elif fragment.text.startswith("<br"):
            target_texts.append(" ")
    return Pair("".join(source_texts).strip(), "".join(target_texts).strip())


def coded_text(side: Element | None) -> str:
    """Return a source or a target by itself, with its codes."""
    return coded_pair(side, None).source


class _PairCoder:
    """Writes the two sides of one pair, so that a code has the same marker on both.

    A code's key identifies it on either side. It is made from the code's id, or else its markup, or else its turn,
    which is its number among the elements of the same name on its side.
    """

    def __init__(self, with_sentence_marks: bool) -> None:
        self._with_sentence_marks = with_sentence_marks
        self._numbers: dict[str, int] = {}  # Each key's number in its marker.
        self._lone_roles: dict[str, LoneRole] = {}  # A lone code keeps the role that it first had.
        # These three are about the side that is being written.
        self._turns = Counter[str]()  # How many elements of each name have been met.
        # The opening codes' keys, by the id that their closing codes use.
        self._opening_keys: dict[str | None, str] = {}
        self._entered_keys: list[str] = []

    def write_side(self, side: Element | None) -> list[_Fragment]:
        if side is None:
            return []
        self._turns.clear()
        self._opening_keys.clear()
        fragments = []
        for item in walk_content(side):
            if isinstance(item, str):
                fragments.append(_Fragment(item))
            elif not self._is_left_out(item):
                fragments.append(self._write_inline(item))
        return fragments

    def _is_left_out(self, inline: Inline) -> bool:
        if inline.kind in ("enter", "leave"):
            return inline.element.get("mtype") == "seg" and not self._with_sentence_marks
        return inline.kind == "comment"

    def _write_inline(self, inline: Inline) -> _Fragment:
        match inline.kind:
            case "control":
                return _Fragment(" ")
            case "protected":
                return self._marker(self._take_key(inline.element), "word")
            case "enter":
                key = self._take_key(inline.element)
                self._entered_keys.append(key)
                return self._marker(key, "open")
            case "leave":
                return self._marker(self._entered_keys.pop(), "close")
            case _:
                return self._write_code(inline)

    def _write_code(self, inline: Inline) -> _Fragment:
        code = inline.element
        markup = native_code(code)
        if is_one_span(markup, "variable", "tag"):
            return _Fragment(markup, is_formatting=markup.startswith("<"))

        link = code.get("startRef") or code.get("rid") or code.get("i") or code.get("id")
        if inline.kind == "closing":
            key = self._opening_keys.get(link) or self._take_key(code)
            return self._marker(key, "close")
        key = self._take_key(code)
        if inline.kind == "opening":
            self._opening_keys[link] = key
            return self._marker(key, "open")
        role = self._lone_roles.setdefault(key, meaning_of(inline).role)
        # A lone code has no declared partner, so its marker stands alone even if its markup opens or closes something.
        if role in ("open", "close"):
            role = "point"
        return self._marker(key, role)

    def _take_key(self, element: Element) -> str:
        """Count an element's turn, and return its key."""
        name = local_name(element)
        self._turns[name] += 1
        identifier = element.get("x") or element.get("id") or element.get("mid") or element.get("i")
        return f"{name} {identifier or native_code(element) or self._turns[name]}"

    def _marker(self, key: str, role: LoneRole) -> _Fragment:
        number = self._numbers.setdefault(key, len(self._numbers))
        return _Fragment(_MARKER_FORMS[role].format(number), is_formatting=True)
