"""The sentences into which a unit of XLIFF 1.2 is divided. In Trados's SDLXLIFF, each has a state of its own."""

from copy import deepcopy
from typing import NamedTuple

from dragoman.documents.segments import Provenance
from dragoman.formats.inline_codes import plain_text
from dragoman.formats.safe_xml import Element
from dragoman.formats.xliff_segments import SENTENCE_MARK

_SOURCE_MARKS = "{*}seg-source//" + SENTENCE_MARK
_TARGET_MARKS = "{*}target//" + SENTENCE_MARK
_TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")


class MarkedSentence(NamedTuple):
    source: Element  # Its `<mrk>` in the unit's `<seg-source>`.
    target: Element | None  # Its `<mrk>` in the unit's `<target>`.
    definition: Element | None  # Trados's `<sdl:seg>`, which has its state.

    @property
    def is_locked(self) -> bool:
        return self.definition is not None and self.definition.get("locked") == "true"

    @property
    def is_blank(self) -> bool:
        """Tell whether it lacks a translation. Trados may begin with a copy of the source, which has no state."""
        source = plain_text(self.source).strip()
        if not source:
            return False
        target = plain_text(self.target).strip()
        # Trados keeps a sentence's state in `conf`, its confirmation level.
        lacks_trados_state = self.definition is not None and not self.definition.get("conf")
        return not target or (lacks_trados_state and target == source)

    def is_approved(self, unit_is_approved: bool) -> bool:
        if self.definition is None:
            return unit_is_approved
        return self.definition.get("conf") in _TRADOS_CONFIRMED


def marked_sentences(trans_unit: Element) -> list[MarkedSentence]:
    if trans_unit.find("{*}seg-source") is None:
        return []
    targets = {mark.get("mid"): mark for mark in trans_unit.iterfind(_TARGET_MARKS)}
    definitions = {definition.get("id"): definition for definition in trados_definitions(trans_unit)}
    sentences = []
    for source in trans_unit.iterfind(_SOURCE_MARKS):
        target = targets.get(source.get("mid"))
        sentences.append(MarkedSentence(source, target, definitions.get(definition_id(source))))
    return sentences


def target_marks_for(trans_unit: Element, target: Element, sentences: list[Element]) -> list[Element]:
    """Return the marks in a unit's target for these marks of its source, and add those that it lacks."""
    is_empty = len(target) == 0 and not (target.text or "").strip()
    if is_empty:
        _copy_divisions(trans_unit, target)
    marks = {mark.get("mid"): mark for mark in trans_unit.iterfind(_TARGET_MARKS)}
    for sentence in sentences:
        if sentence.get("mid") not in marks:
            marks[sentence.get("mid")] = deepcopy(sentence)
            target.append(marks[sentence.get("mid")])
    return [marks[sentence.get("mid")] for sentence in sentences]


def trados_definitions(trans_unit: Element) -> list[Element]:
    return trans_unit.findall("{*}seg-defs/{*}seg")


def definition_id(mark: Element) -> str:
    """Return the id of a sentence's `<sdl:seg>`. Trados escapes a space in the mark's id only."""
    return mark.get("mid", "").replace("_x0020_", " ")


def mark_as_confirmed(definition: Element) -> None:
    """Say in Trados's own attributes that a sentence is confirmed, and no longer what made an earlier draft of it."""
    definition.set("conf", "Translated")
    for attribute in ("origin", "origin-system", "percent"):
        definition.attrib.pop(attribute, "")


def mark_as_draft(definition: Element, provenance: Provenance) -> None:
    """Say in Trados's own attributes that a sentence is unreviewed, and where it came from."""
    is_from_memory = provenance.origin == "memory"
    definition.set("conf", "Draft")
    definition.set("origin", "tm" if is_from_memory else "mt")
    definition.set("origin-system", "Dragoman")
    if is_from_memory:
        definition.set("percent", str(provenance.similarity))
    elif "percent" in definition.attrib:
        del definition.attrib["percent"]


def _copy_divisions(trans_unit: Element, target: Element) -> None:
    """Give a target an empty mark for each sentence that has text, and all else that the source has."""
    divided_source = trans_unit.find("{*}seg-source")
    assert divided_source is not None
    target.text = divided_source.text
    target.extend(map(deepcopy, divided_source))
    for mark in target.findall(".//" + SENTENCE_MARK):
        if plain_text(mark).strip():
            mark.text = None
            del mark[:]
