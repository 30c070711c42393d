"""A Word paragraph as pieces, and as runs again.

Text in the paragraph's commonest formatting is plain, and each stretch of any other is a pair of codes. So runs that
Word split for no visible reason are joined.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import groupby
from typing import NamedTuple

from lxml import etree

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.formats.inline_codes import XML_SPACE
from dragoman.formats.safe_xml import NOT_XML, Element, local_name

_CHARACTERS = {"noBreakHyphen": "\u2011", "softHyphen": "\u00ad"}
_DROPPED = {"proofErr", "lastRenderedPageBreak", "rPr", ""}
_CONTAINERS = {"hyperlink", "smartTag", "sdt", "customXml", "dir", "bdo"}
_ROLES: dict[str, CodeRole] = {"tab": "divider", "ptab": "divider", "br": "line end", "cr": "line end"}
_ROLES |= dict.fromkeys(("footnoteReference", "endnoteReference", "commentReference"), "note")
_ROLES |= dict.fromkeys(("fldSimple", "oMath", "oMathPara", "sym", "sdt", "ruby", "pgNum"), "word")
_RANGE = re.compile("(bookmark|commentRange|perm)(Start|End)")
_INVISIBLE = {"lang", "noProof", "webHidden", "bCs", "iCs", "szCs", "kern", "rPrChange"}
_SHOWN_ON_SPACES = {"u", "strike", "dstrike", "highlight", "shd", "bdr", "vanish", "rStyle"}
_CODE_STYLE = re.compile(
    r"Verbatim(Char)?|(Source|Inline|HTML)?Code(Char|Block)?|SourceText|(HTML)?Preformatted(Text)?|\w+Tok"
)
_SET_BY_WORD = "dataBinding", "checkbox", "date", "dropDownList", "comboBox", "picture"  # Kinds of content control.


class Atom(NamedTuple):
    """An atom is a child of a run, with that run's properties, or else a child of the paragraph that is no run."""

    element: Element
    properties: Element | None = None
    is_in_run: bool = False

    @property
    def name(self) -> str:
        return local_name(self.element)

    @property
    def text(self) -> str | None:
        return self.element.text or "" if self.name == "t" else _CHARACTERS.get(self.name)


class Formatting(NamedTuple):
    properties: Element | None


class Container(NamedTuple):
    element: Element
    properties: Element | None  # The commonest within it.


Payload = Formatting | Container | list[Atom]


def is_code(element: Element | None, style: str) -> bool:
    """Tell whether the properties of a paragraph or a run give it a style for program text."""
    found = None if element is None else element.find(f"{{*}}{style}")
    return found is not None and bool(_CODE_STYLE.fullmatch(_value(found)))


def pieces_of(holder: Element) -> tuple[Fragment[Payload], Element | None]:
    """Return the pieces of a paragraph or a container, and the properties of its plain text."""
    items = list(_items(list(_atoms(holder))))
    texts = [item for item in items if isinstance(item, Atom)]
    keys = {id(atom): _key(atom.properties) for atom in texts}
    sizes = Counter[str]()
    for atom in texts:
        sizes[keys[id(atom)]] += len((atom.text or "").strip())
    usual = max(texts, key=lambda atom: sizes[keys[id(atom)]]).properties if texts else None
    for before, atom, after in zip([*texts[:1], *texts], texts, [*texts[1:], *texts[-1:]], strict=False):
        if not (atom.text or "").strip() and not _shows_on_spaces(atom):  # A bold space looks like any other.
            is_within = before is not atom and keys[id(before)] == keys[id(after)] and not _shows_on_spaces(before)
            if is_within or not _shows_on_spaces(Atom(atom.element, usual)):
                keys[id(atom)] = keys[id(before)] if is_within else _key(usual)

    pieces: Fragment[Payload] = []
    for key, group in groupby(items, lambda item: keys[id(item)] if isinstance(item, Atom) else None):
        stretch = list(group)
        if not isinstance(first := stretch[0], Atom):
            pieces += (piece for item in stretch if isinstance(item, list) for piece in item)
            continue
        text = "".join(atom.text or "" for atom in stretch if isinstance(atom, Atom))
        style = Formatting(first.properties)
        pieces += [text] if key == _key(usual) else [Code("open", style, key), text, Code("close", style, key)]
    return pieces, usual


def rebuild(paragraph: Element, pieces: Fragment[Payload], usual: Element | None) -> None:
    """Replace a paragraph's content with these pieces."""
    namespace = str(paragraph.tag).removesuffix("p")
    path, styles = [(paragraph, _emptied(paragraph), usual)], list[Formatting]()

    def add_run(properties: Element | None, child: Element) -> None:
        run = etree.SubElement(path[-1][1], f"{namespace}r")
        run.extend([child] if properties is None else [deepcopy(properties), child])

    for piece in pieces:
        if isinstance(piece, str):
            for child in _text_elements(piece, namespace):
                add_run(styles[-1].properties if styles else path[-1][2], child)
        elif isinstance(payload := piece.payload, Formatting):
            styles = [*styles, payload] if piece.role == "open" else [each for each in styles if each is not payload]
        elif isinstance(payload, Container) and piece.role == "open":
            path[-1][1].append(payload.element)
            path.append((payload.element, _emptied(payload.element), payload.properties))
        elif isinstance(payload, Container):
            path = [each for each in path if each[0] is not payload.element]
        else:
            for atom in payload:
                add_run(atom.properties, atom.element) if atom.is_in_run else path[-1][1].append(atom.element)


def _atoms(holder: Element) -> Iterator[Atom]:
    for child in _content(holder):
        if local_name(child) == "r":
            properties = child.find("{*}rPr")
            yield from (Atom(each, properties, True) for each in child if local_name(each) not in _DROPPED)
        elif local_name(child) not in _DROPPED:
            yield Atom(child)


def _items(atoms: list[Atom]) -> Iterator[Atom | Fragment[Payload]]:
    """Yield each atom of plain text, and the codes of all else. A field is one code, unless it shows prose."""
    ends, opened, index = dict[int, int](), list[int](), 0
    for at, atom in enumerate(atoms):
        if _field_mark(atom) == "begin":
            opened.append(at)
        elif _field_mark(atom) == "end" and opened:
            ends[opened.pop()] = at
    link_ends = set()
    while index < len(atoms):
        atom, stop = atoms[index], index + 1
        if index in ends:
            field = atoms[index : (stop := ends[index] + 1)]
            instruction = "".join(each.element.text or "" for each in field if each.name == "instrText")
            middle = next((at for at, each in enumerate(field) if _field_mark(each) == "separate"), 0)
            if middle and _shows_prose(instruction, field[middle:]):
                link_ends.add(ends[index])
                yield [Code("open", atoms[index : (stop := index + middle + 1)], "link")]
            else:
                yield [Code("word" if (shown := _shown(field)) else "point", field, text=shown)]
        elif index in link_ends:
            yield [Code("close", [atom], "link")]
        elif atom.text is not None and is_code(atom.properties, "rStyle"):
            while stop < len(atoms) and atoms[stop].text is not None and is_code(atoms[stop].properties, "rStyle"):
                stop += 1
            yield [Code("word", atoms[index:stop], text=_shown(atoms[index:stop]))]
        elif atom.text != "":
            yield _codes(atom) if atom.text is None else atom
        index = stop


def _codes(atom: Atom) -> Fragment[Payload]:
    element, name = atom.element, atom.name
    is_set_by_word = name == "sdt" and any(element.find(f"{{*}}sdtPr/{{*}}{kind}") is not None for kind in _SET_BY_WORD)
    if (name in _CONTAINERS and not is_set_by_word) or _shows_prose(_value(element, "instr"), [atom]):
        inner, usual = pieces_of(element)
        container = Container(element, usual)
        return [Code("open", container, id(element)), *inner, Code("close", container, id(element))]
    if mark := _RANGE.fullmatch(name):
        return [Code("open" if mark[2] == "Start" else "close", [atom], (mark[1], _value(element, "id")))]
    if name in ("fldChar", "instrText"):  # Of a field that goes on in other paragraphs. Lone tags keep their order.
        return [Code("open", [atom], id(element))]
    role = "divider" if name == "br" and _value(element, "type") in ("page", "column") else _ROLES.get(name, "point")
    return [Code(role, [atom], text=_shown([atom]) if role == "word" else "")]


def _shows_prose(instruction: str, result: Sequence[Atom]) -> bool:
    """Tell whether a field's result is text to translate, as a link's is, and a page number's or a citation's isn't."""
    return bool(
        re.match(r"\s*(HYPERLINK|REF|FORMTEXT|TOC)\b", instruction) and re.search(r"[^\W\d_]{2}", _shown(result))
    )


def _content(holder: Element) -> list[Element]:
    inner = holder.find("{*}sdtContent")
    return [child for child in (holder if inner is None else inner) if not local_name(child).endswith("Pr")]


def _emptied(holder: Element) -> Element:
    """Take the content out of a paragraph or a container, and return the element that it goes in."""
    inner = holder.find("{*}sdtContent")
    for child in _content(holder):
        (holder if inner is None else inner).remove(child)
    return holder if inner is None else inner


def _text_elements(text: str, namespace: str) -> Iterator[Element]:
    names = {character: name for name, character in _CHARACTERS.items()} | {"\t": "tab", "\n": "br"}
    for part in filter(None, re.split(f"([{''.join(names)}])", text.translate(NOT_XML))):
        element = etree.Element(namespace + names.get(part, "t"))
        if part not in names:
            element.text = part
            element.set(XML_SPACE, "preserve")
        yield element


def _key(properties: Element | None) -> str:
    """Return what tells two runs' formatting apart to the eye."""
    visible = (each for each in (() if properties is None else properties) if local_name(each) not in _INVISIBLE)
    described = (
        (
            local_name(each),
            sorted(item for item in each.items() if not str(item[0]).endswith("}hint")),
            list(map(_key, each)),
        )
        for each in visible
        if not (local_name(each) == "spacing" and re.fullmatch(r"-?\d", _value(each)))  # Under half a point.
    )
    return repr([each for each in described if each != ("rFonts", [], [])])


def _shows_on_spaces(atom: Atom) -> bool:
    return atom.properties is not None and any(local_name(each) in _SHOWN_ON_SPACES for each in atom.properties)


def _shown(atoms: Sequence[Atom]) -> str:
    return "".join(each.text or "" for atom in atoms for each in atom.element.iter("{*}t"))


def _field_mark(atom: Atom) -> str:
    return _value(atom.element, "fldCharType") if atom.name == "fldChar" else ""


def _value(element: Element, attribute: str = "val") -> str:
    return element.get(str(element.tag).removesuffix(local_name(element)) + attribute, "")
