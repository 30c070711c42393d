"""The inline codes of TMX and XLIFF: what each is for, and how a memory keeps them in its text."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dragoman.formats.safe_xml import Element, is_code, local_name, native_code
from dragoman.protect.spans import find_spans

OPENING, CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

LoneRole = Literal["open", "close", "point", "word", "line end"]
_FORMS = {"open": "<m{}>", "close": "</m{}>", "point": "<m{}/>", "word": "{{m{}}}", "line end": "<br m{}/>"}


def inherited(element: Element, attribute: str) -> str | None:
    return next(filter(None, (each.get(attribute) for each in (element, *element.iterancestors()))), None)


def without_layout(text: str | None, element: Element) -> str:
    """Drop a line end with an indent after it, which is the file's layout unless the file says otherwise."""
    if not text or "\n" not in text or inherited(element, XML_SPACE) == "preserve":
        return text or ""
    return re.sub(r"(?<![ \t])[ \t]*+\n[ \t]\s*", " ", text)


def is_protected(element: Element) -> bool:
    return element.get("mtype") == "protected" or (local_name(element) == "mrk" and element.get("translate") == "no")


def lone_role(code: Element, touches_word: bool) -> tuple[LoneRole, str | None]:
    """Tell whether a lone code is a field or formatting: by what it stands for, or else by where it stands."""
    native = native_code(code)
    if "lb" in (code.get("ctype"), code.get("type")) or code.get("subType") == "xlf:lb" or re.match(r"<br\b", native):
        return "line end", None
    if paired := re.fullmatch(r"(START|CLOSE)_(.*?)(?:_\d+)?", code.get("id", "")):  # Angular's.
        return "open" if paired[1] == "START" else "close", paired[2]
    if tag := re.match(r"<(/?)([\w-]+)", native):
        return "close" if tag[1] else "open", f"<{tag[2]}"
    if local_name(code) == "it" or code.get("ctype") == "image" or (touches_word and not native):
        return "point", None
    return "word", None


def coded_pair(source: Element | None, target: Element | None, with_segments: bool = True) -> tuple[str, str]:
    """Return both sides with their codes: each as the tag or variable that it stands for, or else as a marker.

    Formatting that only the target has is left out, as no document could be given it. Without
    `with_segments`, so are the marks that divide a unit into sentences.
    """
    markers = _Markers(with_segments)
    first, second = markers.parts_of(source), markers.parts_of(target)
    known = {part.text for part in first}
    kept = (part.text if part.text in known or not part.is_format else part.space for part in second)
    return "".join(part.text for part in first).strip(), "".join(kept).strip()


class _Part(NamedTuple):
    text: str
    is_format: bool = False

    @property
    def space(self) -> str:
        return " " * self.text.startswith("<br")


class _Markers:
    """A code has the same marker on both sides of a pair. It is known by its id, or else by its turn."""

    def __init__(self, with_segments: bool) -> None:
        self._with_segments = with_segments
        self._numbers: dict[str, int] = {}
        self._roles: dict[str, LoneRole] = {}

    def parts_of(self, side: Element | None) -> list[_Part]:
        self._turns, self._opened = Counter[str](), dict[str | None, str]()
        return [] if side is None else list(self._parts(side))

    def _parts(self, element: Element) -> Iterator[_Part]:
        yield _Part(before := without_layout(element.text, element))
        for child in element:
            name, after = local_name(child), without_layout(child.tail, element)
            if is_protected(child):
                yield self._marker(self._key(child), "word")
            elif is_code(child) or name in OPENING + CLOSING:
                yield self._code(child, touches_word=before[-1:].isalpha() or after[:1].isalpha())
            elif name == "cp":  # A control character.
                yield _Part(" ")
            elif child.get("mtype") == "seg" and not self._with_segments:
                yield from self._parts(child)
            elif name:
                key = self._key(child)
                yield from (self._marker(key, "open"), *self._parts(child), self._marker(key, "close"))
            yield _Part(before := after)

    def _code(self, code: Element, touches_word: bool) -> _Part:
        name, native = local_name(code), native_code(code)
        if find_spans(native) in ([(0, len(native), "variable")], [(0, len(native), "tag")]):
            return _Part(native, is_format=native.startswith("<"))
        link = code.get("startRef") or code.get("rid") or code.get("i") or code.get("id")
        if name in CLOSING:
            return self._marker(self._opened.get(link) or self._key(code), "close")
        key = self._key(code)
        if name in OPENING:
            self._opened[link] = key
            return self._marker(key, "open")
        role = self._roles.setdefault(key, lone_role(code, touches_word)[0])
        return self._marker(key, "point" if role in ("open", "close") else role)

    def _key(self, code: Element) -> str:
        self._turns[name := local_name(code)] += 1
        given = code.get("x") or code.get("id") or code.get("mid") or code.get("i")
        return f"{name} {given or native_code(code) or self._turns[name]}"

    def _marker(self, key: str, role: LoneRole) -> _Part:
        return _Part(_FORMS[role].format(self._numbers.setdefault(key, len(self._numbers))), is_format=True)
