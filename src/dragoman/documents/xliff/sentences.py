"""The sentences into which a unit of XLIFF 1.2 is divided. In Trados's SDLXLIFF, each has a state of its own."""

from copy import deepcopy
from typing import NamedTuple

from dragoman.documents.segments import Provenance
from dragoman.formats.inline_codes import plain_text
from dragoman.formats.safe_xml import Element
from dragoman.formats.xliff_segments import SENTENCE_MARK, is_approved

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

    def is_approved(self, trans_unit: Element) -> bool:
        if self.definition is None:
            return not self.is_blank and is_approved(trans_unit, with_gaps=True)
        return self.definition.get("conf") in _TRADOS_CONFIRMED


def marked_sentences(trans_unit: Element) -> list[MarkedSentence]:
    targets = {mark.get("mid"): mark for mark in trans_unit.iterfind(_TARGET_MARKS)}
    definitions = {definition.get("id"): definition for definition in trans_unit.iterfind("{*}seg-defs/{*}seg")}
    sentences = []
    for source in trans_unit.iterfind(_SOURCE_MARKS):
        definition_id = source.get("mid", "").replace("_x0020_", " ")  # Trados escapes a space in the mark's id only.
        sentences.append(MarkedSentence(source, targets.get(source.get("mid")), definitions.get(definition_id)))
    return sentences


def target_mark_for(trans_unit: Element, target: Element, sentence: MarkedSentence) -> Element:
    """Return a sentence's mark in its unit's target, and add it if there is none."""
    is_empty = len(target) == 0 and not (target.text or "").strip()
    if is_empty:
        _copy_divisions(trans_unit, target)
    for mark in trans_unit.iterfind(_TARGET_MARKS):
        if mark.get("mid") == sentence.source.get("mid"):
            return mark
    mark = deepcopy(sentence.source)
    target.append(mark)
    return mark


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
    """Give a target an empty mark for each sentence, and whatever stands between the marks in the source."""
    divided_source = trans_unit.find("{*}seg-source")
    assert divided_source is not None
    target.text = divided_source.text
    target.extend(map(deepcopy, divided_source))
    for mark in target.findall(".//" + SENTENCE_MARK):
        mark.text = None
        del mark[:]
