"""Read a Word paragraph as a fragment."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.office.relationships import Relationships
from dragoman.documents.office.runs import StyledText, join_runs
from dragoman.documents.word.fields import (
    field_mark,
    find_fields,
    instruction_of,
    is_prose_field,
    untranslated_in_field,
)
from dragoman.documents.word.formatting import appearance_of, shows_on_spaces
from dragoman.documents.word.links import field_address, link_address
from dragoman.documents.word.markup import RANGE_MARK, Atom, Container, WordPayload, attribute_of, content_of
from dragoman.documents.word.styles import Styles, child_value, paragraph_style_id, table_style_id
from dragoman.documents.word.untranslated import Untranslated
from dragoman.formats.safe_xml import Element, local_name
from dragoman.text.words import has_letters

_DROPPED_ELEMENTS = {"proofErr", "lastRenderedPageBreak", "rPr", ""}  # An XML comment has an empty name.
_CONTAINERS = {"hyperlink", "smartTag", "customXml", "dir", "bdo"}
_CHARACTER_ELEMENTS = {"t", "noBreakHyphen", "softHyphen", "sym", "tab", "ptab", "br", "cr"}
_ROLE_OF_ELEMENT: dict[str, CodeRole] = {
    "tab": "divider",
    "ptab": "divider",
    "br": "line end",
    "cr": "line end",
    "footnoteReference": "note",
    "endnoteReference": "note",
    "commentReference": "note",
    "oMath": "word",
    "oMathPara": "word",
    "sym": "word",
    "sdt": "word",
    "ruby": "word",
    "pgNum": "word",
}


class Content(NamedTuple):
    """The content of a paragraph or a container."""

    fragment: Fragment[WordPayload]
    plain_properties: Element | None  # The run properties of the text that has no formatting codes around it.


_Item = StyledText | str | Code[WordPayload]  # A bare string is text within a container, which is read already.


class PartContext(NamedTuple):
    """A part's context is what its paragraphs can't be read without."""

    styles: Styles
    relationships: Relationships
    bibliographies: Collection[Element]  # All that lies within one.
    automatic_controls: Mapping[Element, Untranslated | None]  # Each with the kind of text that stays in it.


class ParagraphReader:
    """Reads one paragraph, and notes the text that it leaves out of the fragment."""

    def __init__(self, paragraph: Element, context: PartContext) -> None:
        self.untranslated: list[Untranslated] = []
        self._paragraph = paragraph
        self._context = context
        self._paragraph_style = paragraph_style_id(paragraph)
        self._table_style = table_style_id(paragraph)

    def read(self) -> Content:
        automatic_controls = self._context.automatic_controls
        controls = [control for control in self._paragraph.iterancestors("{*}sdt") if control in automatic_controls]
        if controls:
            untranslated = automatic_controls[controls[0]]
        elif self._context.styles.is_program(self._paragraph_style):
            untranslated = Untranslated.CODE
        elif self._context.styles.is_bibliography(self._paragraph_style):
            untranslated = Untranslated.CITATION
        else:
            return self._read_content(self._paragraph)
        self._leave(untranslated, [Atom(self._paragraph)])
        return Content(fragment=[], plain_properties=None)

    def _read_content(self, holder: Element) -> Content:
        """Read a paragraph or a container."""
        return Content(*join_runs(list(self._read_items(self._atoms_of(holder)))))

    def _atoms_of(self, holder: Element) -> list[Atom]:
        atoms = []
        for child in content_of(holder):
            if local_name(child) == "r":
                properties = child.find("{*}rPr")
                is_hidden = self._is_hidden(properties)
                atoms += [Atom(element, properties, is_in_run=True, is_hidden=is_hidden) for element in child]
            else:
                atoms.append(Atom(child))
        return [atom for atom in atoms if atom.name not in _DROPPED_ELEMENTS]

    def _read_items(self, atoms: list[Atom]) -> Iterator[_Item]:
        """Yield the text of the atoms, and codes for all else.

        A field is one code, unless its result is prose. Then the prose is text between a pair of codes.
        """
        field_ends = find_fields(atoms)
        prose_field_ends = set()
        index = 0
        while index < len(atoms):
            atom = atoms[index]
            text = atom.text
            taken = [atom]
            if self._is_in_bibliography(atom):
                taken = _take_while(self._is_in_bibliography, atoms, index)
                self._leave(Untranslated.CITATION, taken)
                yield Code("divider", taken)
            elif index in field_ends:
                taken = atoms[index : field_ends[index] + 1]
                opening = self._opening_of_prose_field(taken)
                if opening:
                    taken = opening
                    prose_field_ends.add(field_ends[index])
                    yield Code("open", opening, name="link", address=field_address(instruction_of(opening)))
                else:
                    yield self._field_code(taken, instruction_of(taken))
            elif index in prose_field_ends:
                yield Code("close", taken, name="link")
            elif _is_hidden_text(atom):
                taken = _take_while(_is_hidden_text, atoms, index)
                self._leave(Untranslated.HIDDEN, taken)
                yield Code("point", taken, name="hidden")
            elif text is None:
                yield from self._read_non_text(atom)
            elif self._is_program_text(atom):
                taken = _take_while(self._is_program_text, atoms, index)
                yield Code("word", taken, text=self._visible_text(taken))
            elif text:
                properties = atom.properties
                yield StyledText(text, properties, appearance_of(properties), shows_on_spaces(properties))
            index += len(taken)

    def _opening_of_prose_field(self, field: list[Atom]) -> list[Atom] | None:
        """Return the atoms that come before a field's result, or None unless that result is prose."""
        marks = [field_mark(atom) for atom in field]
        if "separate" not in marks:
            return None
        separator = marks.index("separate")
        if not is_prose_field(instruction_of(field), self._visible_text(field[separator:])):
            return None
        return field[: separator + 1]

    def _field_code(self, field: list[Atom], instruction: str) -> Code[WordPayload]:
        text = self._visible_text(field)
        untranslated = untranslated_in_field(instruction, text)
        if untranslated:
            self.untranslated.append(untranslated)
        elif not text:
            self._leave(Untranslated.HIDDEN, field)
        is_yet_to_be_computed = field[0].name == "fldSimple" and not _all_text(field)
        if text or is_yet_to_be_computed:
            return Code("word", field, text=text)
        return Code("point", field)

    def _read_non_text(self, atom: Atom) -> Fragment[WordPayload]:
        """Return the code of an atom, or a container's content between a pair of codes."""
        element = atom.element
        instruction = attribute_of(element, "instr")  # A simple field is one element, with this attribute.
        if atom.name == "fldSimple":
            if not is_prose_field(instruction, self._visible_text([atom])):
                return [self._field_code([atom], instruction)]
        elif atom.name == "sdt":
            if element in self._context.automatic_controls:
                return [self._control_code(atom)]
        elif atom.name not in _CONTAINERS:
            return [self._code_for(atom)]

        content = self._read_content(element)
        container = Container(element, content.plain_properties)
        name = id(element)
        address = field_address(instruction) or link_address(element, self._context.relationships)
        opening: Code[WordPayload] = Code("open", container, name=name, address=address)
        return [opening, *content.fragment, Code("close", container, name=name)]

    def _control_code(self, atom: Atom) -> Code[WordPayload]:
        untranslated = self._context.automatic_controls[atom.element]
        if untranslated is None:  # It shows a choice, whose text changes with its list and so doesn't tell the code.
            return Code("word", [atom], name="choice")
        self._leave(untranslated, [atom])
        return self._code_for(atom)

    def _code_for(self, atom: Atom) -> Code[WordPayload]:
        """Return the code of an atom that is written back as it is."""
        range_mark = RANGE_MARK.fullmatch(atom.name)
        if range_mark:
            name = (range_mark["kind"], attribute_of(atom.element, "id"))
            if range_mark["edge"] == "Start":
                return Code("open", [atom], name=name, address=attribute_of(atom.element, "name"))
            return Code("close", [atom], name=name)
        if atom.name in ("fldChar", "instrText"):
            # The field continues in another paragraph. It is written as an opening code with no partner, because such
            # codes keep their order among themselves.
            return Code("open", [atom], name=id(atom.element))
        if atom.name == "br" and attribute_of(atom.element, "type") in ("page", "column"):
            return Code("divider", [atom])
        role = _ROLE_OF_ELEMENT.get(atom.name, "point")
        if role == "word":
            return Code(role, [atom], text=self._visible_text([atom]))
        return Code(role, [atom])

    def _leave(self, untranslated: Untranslated | None, atoms: Sequence[Atom]) -> None:
        if untranslated and has_letters(_all_text(atoms)):
            self.untranslated.append(untranslated)

    def _visible_text(self, atoms: Sequence[Atom]) -> str:
        texts = [text for atom in atoms for text in atom.element.iter("{*}t")]
        return "".join(text.text or "" for text in texts if not self._is_hidden(_properties_of(text.getparent())))

    def _is_hidden(self, properties: Element | None) -> bool:
        return self._context.styles.is_hidden(properties, self._paragraph_style, self._table_style)

    def _is_program_text(self, atom: Atom) -> bool:
        if atom.text is None or atom.is_hidden:
            return False
        return self._context.styles.is_program(child_value(atom.properties, "rStyle"))

    def _is_in_bibliography(self, atom: Atom) -> bool:
        return atom.element in self._context.bibliographies


def _is_hidden_text(atom: Atom) -> bool:
    return atom.is_hidden and atom.name in _CHARACTER_ELEMENTS


def _take_while(condition: Callable[[Atom], bool], atoms: list[Atom], start: int) -> list[Atom]:
    stop = start
    while stop < len(atoms) and condition(atoms[stop]):
        stop += 1
    return atoms[start:stop]


def _properties_of(run: Element | None) -> Element | None:
    # Properties come first, and looking no further keeps a run with very many children from taking quadratic time.
    if run is not None:
        for child in run:
            if local_name(child) == "rPr":
                return child
            if local_name(child):
                break
    return None


def _all_text(atoms: Sequence[Atom]) -> str:
    return "".join(text.text or "" for atom in atoms for text in atom.element.iter("{*}t"))
