"""Add notes to an XLIFF file, and the translations of an earlier one."""

from collections import defaultdict, deque
from collections.abc import Iterator
from copy import deepcopy

from lxml import etree

from dragoman.documents.document import InputFile, check_language
from dragoman.documents.segments import EARLIER_NOTE, REVIEW_NOTE
from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import Element, local_name, parse, sentence_in
from dragoman.formats.xliff import language_holder, segments_in, state_of, unit_of

Key = tuple[str, str]  # Of a unit's file, and of the unit.


def add_note(element: Element, text: str, like: Element | None = None) -> None:
    """Add a note to a unit, or to a segment's unit, where its version's schema wants it."""
    unit = unit_of(element)
    namespace = str(unit.tag).removesuffix(local_name(unit))
    note = etree.Element(f"{namespace}note", {"category" if local_name(unit) == "unit" else "from": "dragoman"})
    note = note if like is None else deepcopy(like)
    note.text = text
    if local_name(unit) != "unit":
        last = [each for each in unit if local_name(each) in ("source", "seg-source", "target", "note")][-1]
        note.tail, last.tail = last.tail, unit.text
        last.addnext(note)
    elif (notes := unit.find(f"{namespace}notes")) is not None:
        notes.append(note)
    else:
        notes = etree.Element(f"{namespace}notes")
        notes.append(note)
        notes.tail = unit.text
        next(each for each in unit if str(each.tag).startswith(namespace)).addprevious(notes)


def keep_translations(root: Element, earlier: InputFile) -> None:
    """Put in the earlier file's translations and notes. An outdated or superseded translation becomes a note."""
    old_root = parse(earlier.content, earlier.name, "xliff")
    if old_root.tag != root.tag:
        raise DragomanError(f"{earlier.name} is of another version of XLIFF. Give -o another name, or add --force.")
    check_languages(old_root, earlier)
    units: dict[Key, deque[Element]] = defaultdict(deque)  # Some tools repeat an id.
    for key, unit in _units(root):
        units[key].append(unit)
    for key, old in _units(old_root):
        new, translated = units[key].popleft() if units[key] else None, _translated(old)
        if new is not None and (_source_of(new) != _source_of(old) or _progress(old) < max(_progress(new), 1)):
            _copy_notes(old, new)
            for segment in translated:
                sides = (sentence_in(segment.find(f"{{*}}{side}")) for side in ("source", "target"))
                add_note(new, EARLIER_NOTE.format(*sides))
            continue
        if not (translated or _notes(old)):
            continue
        kept = _put(deepcopy(old), new, root, old)
        if new is not None:
            _copy_notes(new, kept)
        if translated:
            old_holder, _, attribute = language_holder(translated[0])
            if language := old_holder.get(attribute):
                holder = language_holder(segments_in(kept)[0])[0]
                holder.set(attribute, holder.get(attribute) or language)


def check_languages(root: Element, file: InputFile) -> None:
    """Refuse a file that has translations into another language than its target."""
    for segment in _translated(root):
        holder, _, attribute = language_holder(segment)
        check_language(file, holder.get(attribute))


def _translated(element: Element) -> list[Element]:
    return [segment for segment in segments_in(element) if state_of(segment) != "untranslated"]


def _progress(unit: Element) -> int:
    """Return how far along a unit's best segment is."""
    return max((("untranslated", "fuzzy", "done").index(state_of(each)) for each in segments_in(unit)), default=0)


def _notes(unit: Element) -> list[Element]:
    return [note for note in unit.iter("{*}note") if not (note.text or "").startswith(REVIEW_NOTE)]


def _copy_notes(old: Element, new: Element) -> None:
    present = {note.text for note in _notes(new)}
    for note in (each for each in _notes(old) if each.text not in present):
        add_note(new, note.text or "", note)


def _units(root: Element) -> Iterator[tuple[Key, Element]]:
    for unit in list(root.iter("{*}trans-unit", "{*}unit")):
        yield (_name_of(_file_of(unit)), unit.get("id", "")), unit


def keys_of(root: Element) -> dict[Element, str]:
    """Return what tells each segment from the others of its file, and stays the same when that is translated."""
    return {
        segment: repr((*key, turn, sentence_in(segment.find("{*}source"))))
        for key, unit in _units(root)
        for turn, segment in enumerate(segments_in(unit))
    }


def _file_of(unit: Element) -> Element:
    return next(unit.iterancestors("{*}file"), unit.getroottree().getroot())


def _name_of(file: Element) -> str:
    return file.get("original") or file.get("id", "")


def _source_of(unit: Element) -> tuple[str, list[tuple[str, str | None]]]:
    """Return a unit's source with its codes, however it is laid out or divided into segments."""
    sources = [*unit.iterfind("{*}source"), *unit.iterfind("{*}segment/{*}source")]
    codes = [(local_name(code), code.get("id")) for source in sources for code in source.iterdescendants()]
    return " ".join(" ".join(map(sentence_in, sources)).split()), codes


def _put(kept: Element, new: Element | None, root: Element, old: Element) -> Element:
    """Put an earlier unit in the place of the new one, or else at the end of its file."""
    if new is not None and (parent := new.getparent()) is not None:
        parent.replace(new, kept)
        kept.tail = new.tail
        return kept
    old_file = _file_of(old)
    file = next((each for each in root.iter("{*}file") if _name_of(each) == _name_of(old_file)), None)
    if file is None:
        file = etree.SubElement(root, old_file.tag, old_file.attrib)  # type: ignore[arg-type]
        if local_name(old) != "unit":
            etree.SubElement(file, str(old.tag).removesuffix(local_name(old)) + "body")
    next(file.iterfind("{*}body"), file).append(kept)
    return kept
