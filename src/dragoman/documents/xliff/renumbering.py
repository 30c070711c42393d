"""Give the codes, sentences and segments of an old unit the ids that they have in the new unit of the same source."""

from collections import defaultdict, deque
from collections.abc import Iterator
from copy import deepcopy

from dragoman.documents.xliff.editing import remove_element
from dragoman.documents.xliff.fragments import address_of, is_annotation
from dragoman.documents.xliff.keys import unused_id
from dragoman.documents.xliff.sentences import definition_id, marked_sentences
from dragoman.documents.xliff.sources import ENCLOSING_CODES, sides_in
from dragoman.formats.safe_xml import Element, local_name
from dragoman.formats.xliff_segments import SENTENCE_MARK, segments_in

_LINK_ATTRIBUTES = ("id", "rid", "startRef")
_DATA_ATTRIBUTES = ("dataRef", "dataRefStart", "dataRefEnd")


def renumber_codes(unit: Element, new: Element) -> None:
    """Make each code of a unit like the new source's code that stands where its own stood in the old source."""
    old_codes = _codes_in(sides_in(unit, "source"))
    new_codes = _codes_in(sides_in(new, "source"))
    has_new_data = _data_of(new).items() <= _data_of(unit).items()
    if has_new_data and list(map(_describe, old_codes)) == list(map(_describe, new_codes)):
        return
    counterparts: dict[str, deque[tuple[str, Element]]] = defaultdict(deque)  # Some tools repeat a code's id.
    for old_code, new_code in zip(old_codes, new_codes, strict=True):
        counterparts[address_of(old_code)].append((_markup_of(old_code), new_code))

    added_codes = []
    for sides in _sides_of(unit):
        unused = {address: namesakes.copy() for address, namesakes in counterparts.items()}
        for code in _codes_in(sides):
            namesakes = unused.get(address_of(code))
            if namesakes:
                _make_like(code, *namesakes[0])
                namesakes.rotate(-1)
            else:
                added_codes.append(code)
    new_ids = {code.get(attribute) for code in new_codes for attribute in _LINK_ATTRIBUTES}
    for code in added_codes:
        _avoid_ids(code, _LINK_ATTRIBUTES, new_ids)
    _update_data(unit, new, added_codes)


def renumber_sentences(unit: Element, new: Element) -> None:
    """Give the marked sentences of version 1 their new ids, if the new unit has as many."""
    sentences = marked_sentences(unit)
    new_sentences = marked_sentences(new)
    if not sentences or len(sentences) != len(new_sentences):
        return
    new_ids = {}
    for sentence, new_sentence in zip(sentences, new_sentences, strict=True):
        new_ids[sentence.source.get("mid")] = new_sentence.source.get("mid", "")
        if sentence.definition is not None:
            sentence.definition.set("id", definition_id(new_sentence.source))
    for element in unit.findall(".//" + SENTENCE_MARK) + unit.findall("{*}alt-trans"):
        if element.get("mid") and element.get("mid") in new_ids:
            element.set("mid", new_ids[element.get("mid")])


def renumber_segments(unit: Element, new: Element) -> None:
    """Give the `<segment>` elements of version 2 their new ids, also where a match refers to them."""
    new_references = {}
    for element, new_element in zip(segments_in(unit), segments_in(new), strict=True):
        new_id = new_element.get("id")
        if new_id:
            new_references[f"#{element.get('id')}"] = f"#{new_id}"
            element.set("id", new_id)
    for match in unit.iterfind("{*}matches/{*}match"):
        if match.get("ref") in new_references:
            match.set("ref", new_references[match.get("ref", "")])


def _sides_of(unit: Element) -> list[list[Element]]:
    """Return each version of a unit's text whose codes have its source's ids, as the elements that hold it."""
    sides = [sides_in(unit, name) for name in ("source", "seg-source", "target")]
    for alternative in unit.iterfind("{*}alt-trans"):
        if alternative.find("{*}source") is None:
            sides.append(alternative.findall("{*}target"))
    return sides


def _codes_in(sides: list[Element]) -> list[Element]:
    return [code for side in sides for code in _walk_codes(side)]


def _walk_codes(parent: Element) -> Iterator[Element]:
    for child in parent:
        if not is_annotation(child):
            yield child
        if local_name(child) in ENCLOSING_CODES:
            yield from _walk_codes(child)


def _describe(code: Element) -> tuple[object, str]:
    return dict(code.items()), _markup_of(code)


def _markup_of(code: Element) -> str:
    if local_name(code) in ENCLOSING_CODES:
        return ""
    return "".join(map(str, code.itertext()))


def _make_like(code: Element, old_markup: str, new_code: Element) -> None:
    """Give a code the new code's attributes, and its markup unless a translator has changed that."""
    code.attrib.clear()
    for attribute, value in new_code.items():
        code.set(attribute, value)
    if local_name(code) not in ENCLOSING_CODES and _markup_of(code) == old_markup:
        code.text = new_code.text
        del code[:]
        code.extend(map(deepcopy, new_code))


def _avoid_ids(element: Element, attributes: tuple[str, ...], used_ids: set[str | None]) -> None:
    for attribute in attributes:
        value = element.get(attribute)
        if value:
            element.set(attribute, unused_id(value, used_ids))


def _data_of(unit: Element) -> dict[str | None, str | None]:
    """Return the markup to which the codes of a version 2 unit refer, by its id."""
    return {data.get("id"): data.text for data in unit.iterfind("{*}originalData/{*}data")}


def _update_data(unit: Element, new: Element, added_codes: list[Element]) -> None:
    """Take the new unit's `<originalData>`, and keep the old data of the codes that a translator added."""
    new_holder = new.find("{*}originalData")
    if new_holder is None:
        return
    holder = deepcopy(new_holder)
    new_ids = set(_data_of(new))
    needed_ids = {code.get(attribute) for code in added_codes for attribute in _DATA_ATTRIBUTES}
    for code in added_codes:
        _avoid_ids(code, _DATA_ATTRIBUTES, new_ids)
    for data in unit.findall("{*}originalData/{*}data"):
        if data.get("id") in needed_ids:
            _avoid_ids(data, ("id",), new_ids)
            holder.append(data)
    for old_holder in unit.findall("{*}originalData"):
        remove_element(old_holder)
    next(unit.iterchildren("{*}segment", "{*}ignorable")).addprevious(holder)
