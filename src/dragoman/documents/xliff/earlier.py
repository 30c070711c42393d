"""Keep the translations and the notes of the XLIFF file that a result is to replace."""

from dataclasses import dataclass, field

from dragoman.documents.document import InputFile, MergeError, check_language
from dragoman.documents.xliff.editing import add_children, replace_element
from dragoman.documents.xliff.headers import keep_headers, keep_target_language
from dragoman.documents.xliff.notes import copy_notes, peoples_notes
from dragoman.documents.xliff.orphans import Leftover
from dragoman.documents.xliff.pairing import Unit, pair_units
from dragoman.documents.xliff.slots import Slot, find_slots
from dragoman.documents.xliff.states import is_our_match
from dragoman.documents.xliff.updating import updated_copy
from dragoman.formats.inline_codes import plain_text
from dragoman.formats.safe_xml import Element, parse
from dragoman.formats.xliff_segments import language_holder, progress_of, segments_in


@dataclass(frozen=True)
class Merge:
    """A merge is what remains of an earlier file when the input's tree has taken the units that it can."""

    leftovers: list[Leftover] = field(default_factory=list)
    divided_later: set[int] = field(default_factory=set)  # The indices of the units that only the earlier file divides.


def merge_earlier(root: Element, earlier: InputFile) -> Merge:
    """Put the earlier file's translations and notes into the units of a tree that have their sources."""
    old_root = parse(earlier.content, earlier.name, "xliff")
    if old_root.tag != root.tag:
        raise MergeError(f"{earlier.name} is of another version of XLIFF.")
    check_languages(old_root, earlier)

    merge = Merge()
    old_units = pair_units(old_root, root)
    keep_headers(old_units, old_root, root)
    for old in old_units:
        translated_slots = _translated_slots(old.element)
        if old.partner:
            _merge_partners(old, old.partner, translated_slots, merge)
        elif old.heir:
            copy_notes(peoples_notes(old.element), old.heir.element)
            merge.leftovers.append(Leftover(old, translated_slots, old.heir.index))
        elif translated_slots or peoples_notes(old.element):
            merge.leftovers.append(Leftover(old, translated_slots))
    return merge


def check_languages(root: Element, file: InputFile) -> None:
    """Refuse a file that has translations into another language than its target."""
    for element in segments_in(root):
        if progress_of(element) != "untranslated":
            check_language(file, language_holder(element).languages.target)


def _translated_slots(unit: Element) -> list[Slot]:
    return [slot for slot in find_slots(unit) if slot.has_translation]


def _merge_partners(old: Unit, new: Unit, old_slots: list[Slot], merge: Merge) -> None:
    """Keep the old unit in the new unit's place, unless it has no translation or the new unit's is further along."""
    new_slots = _translated_slots(new.element)
    if old_slots and (not _is_done(new_slots) or _is_done(old_slots)):
        unit = updated_copy(old.element, new.element)
        replace_element(new.element, unit)
        keep_target_language(old.element, unit)
        if new.element.find("{*}seg-source") is None:
            merge.divided_later.add(new.index)
        return

    copy_notes(peoples_notes(old.element), new.element)
    _copy_alternatives(old.element, new.element)
    new_texts = [plain_text(slot.target).split() for slot in new_slots]
    superseded_slots = [slot for slot in old_slots if plain_text(slot.target).split() not in new_texts]
    if superseded_slots:
        merge.leftovers.append(Leftover(old, superseded_slots, new.index))


def _is_done(translated_slots: list[Slot]) -> bool:
    """Tell whether any of a unit's translations is more than a draft."""
    if any(slot.is_approved for slot in translated_slots):
        return True
    return any(progress_of(slot.element) == "done" for slot in translated_slots if not slot.sentence)


def _copy_alternatives(old: Element, new: Element) -> None:
    """Keep the `<alt-trans>` elements that other tools offer for a unit, if the input offers none."""
    if new.find("{*}alt-trans") is None:
        add_children(new, [other for other in old.iterfind("{*}alt-trans") if not is_our_match(other)])
