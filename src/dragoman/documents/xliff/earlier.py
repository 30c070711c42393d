"""Keep the translations and the notes of the XLIFF file that a result is to replace."""

from collections import defaultdict, deque
from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from dragoman.documents.document import InputFile, check_language
from dragoman.documents.segments import EARLIER_NOTE
from dragoman.documents.xliff.keys import UnitKey, file_name, unit_key, units_in
from dragoman.documents.xliff.notes import add_note, copy_notes, lasting_notes
from dragoman.errors import DragomanError
from dragoman.formats.inline_codes import plain_text
from dragoman.formats.safe_xml import Element, local_name, namespace_of, parse
from dragoman.formats.xliff_segments import Progress, file_of, language_holder, plain_pair, progress_of, segments_in

# "fuzzy" is gettext's word for a translation that still needs work or review.
_RANKS: dict[Progress, int] = {"untranslated": 0, "fuzzy": 1, "done": 2}


class _Source(NamedTuple):
    """A unit's source, however it is laid out or divided."""

    words: list[str]
    codes: list[tuple[str, str | None]]  # The name and the id of each inline code.


def keep_translations(root: Element, earlier: InputFile) -> None:
    """Put the earlier file's translations and notes into a tree. A superseded translation becomes a note."""
    old_root = parse(earlier.content, earlier.name, "xliff")
    if old_root.tag != root.tag:
        raise DragomanError(f"{earlier.name} is of another version of XLIFF. Give -o another name, or add --force.")
    check_languages(old_root, earlier)

    new_units: dict[UnitKey, deque[Element]] = defaultdict(deque)  # Some tools repeat an id.
    for unit in units_in(root):
        new_units[unit_key(unit)].append(unit)
    for old in units_in(old_root):
        namesakes = new_units[unit_key(old)]
        new = namesakes.popleft() if namesakes else None
        if new is not None and _is_superseded(old, new):
            _keep_as_notes(old, new)
        elif _translated_elements(old) or lasting_notes(old):
            _keep_whole(old, new, root)


def check_languages(root: Element, file: InputFile) -> None:
    """Refuse a file that has translations into another language than its target."""
    for element in _translated_elements(root):
        check_language(file, language_holder(element).languages.target)


def _translated_elements(parent: Element) -> list[Element]:
    return [element for element in segments_in(parent) if progress_of(element) != "untranslated"]


def _is_superseded(old: Element, new: Element) -> bool:
    """Tell whether the old unit has an outdated source, has no translation, or ranks below the new unit."""
    if _source_of(old) != _source_of(new):
        return True
    old_rank = _rank(old)
    return old_rank == _RANKS["untranslated"] or old_rank < _rank(new)


def _rank(unit: Element) -> int:
    """Return how far along a unit's best element is."""
    ranks = [_RANKS[progress_of(element)] for element in segments_in(unit)]
    return max(ranks, default=_RANKS["untranslated"])


def _source_of(unit: Element) -> _Source:
    words = []
    codes = []
    for source in (*unit.iterfind("{*}source"), *unit.iterfind("{*}segment/{*}source")):
        words += plain_text(source).split()
        codes += [(local_name(code), code.get("id")) for code in source.iterdescendants()]
    return _Source(words, codes)


def _keep_as_notes(old: Element, new: Element) -> None:
    copy_notes(old, new)
    for element in _translated_elements(old):
        pair = plain_pair(element)
        add_note(new, EARLIER_NOTE.format(pair.source, pair.target))


def _keep_whole(old: Element, new: Element | None, root: Element) -> None:
    """Replace the new unit with a copy of the earlier unit. With no new unit, add the copy at the end of its file."""
    copy = deepcopy(old)
    if new is None:
        _container_for(old, root).append(copy)
    else:
        parent = new.getparent()
        assert parent is not None
        parent.replace(new, copy)
        copy.tail = new.tail
        copy_notes(new, copy)

    translated = _translated_elements(old)
    if translated:
        language = language_holder(translated[0]).languages.target
        if language:
            language_holder(segments_in(copy)[0]).set_default_target(language)


def _container_for(old: Element, root: Element) -> Element:
    """Return the element of `root` that holds the units of an earlier unit's `<file>`, adding it if it is missing."""
    old_file = file_of(old)
    for file in root.iter("{*}file"):
        if file_name(file) == file_name(old_file):
            return next(file.iterfind("{*}body"), file)
    file = etree.SubElement(root, old_file.tag, old_file.attrib)  # type: ignore[arg-type]
    if local_name(old) == "unit":
        return file
    return etree.SubElement(file, f"{namespace_of(old)}body")
