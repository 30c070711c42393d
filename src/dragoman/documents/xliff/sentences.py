"""The sentences into which a unit of XLIFF 1.2 is divided. In Trados's SDLXLIFF, each has a state of its own."""

from copy import deepcopy
from typing import NamedTuple

from dragoman.documents.segments import Provenance
from dragoman.formats.safe_xml import Element, sentence_in
from dragoman.formats.xliff import is_approved

_MARKS = "{{*}}{}//{{*}}mrk[@mtype='seg']"
_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")


class MarkedSentence(NamedTuple):
    source: Element
    target: Element | None
    definition: Element | None  # Trados's `sdl:seg`.

    @property
    def is_locked(self) -> bool:
        return self.definition is not None and self.definition.get("locked") == "true"

    @property
    def is_blank(self) -> bool:
        """Tell whether it has no translation. Trados may begin with a copy of the source, which has no state."""
        is_new = self.definition is not None and not self.definition.get("conf")
        text, source = sentence_in(self.target).strip(), sentence_in(self.source).strip()
        return bool(source) and (not text or (is_new and text == source))

    def is_approved(self, unit: Element) -> bool:
        if self.definition is None:
            return not self.is_blank and is_approved(unit, with_gaps=True)
        return self.definition.get("conf") in _CONFIRMED


def marked_sentences(unit: Element) -> list[MarkedSentence]:
    targets = {each.get("mid"): each for each in unit.iterfind(_MARKS.format("target"))}
    definitions = {each.get("id"): each for each in unit.iterfind("{*}seg-defs/{*}seg")}
    return [
        MarkedSentence(each, targets.get(each.get("mid")), definitions.get(each.get("mid", "").replace("_x0020_", " ")))
        for each in unit.iterfind(_MARKS.format("seg-source"))
    ]


def target_of(unit: Element, sentence: MarkedSentence) -> Element:
    """Return a sentence's place in its unit's target, which gets the source's divisions if it has none."""
    target, divided = unit.find("{*}target"), unit.find("{*}seg-source")
    assert target is not None
    assert divided is not None
    if not len(target) and not (target.text or "").strip():
        target.text = divided.text
        target.extend(map(deepcopy, divided))
        for mark in target.findall(".//{*}mrk[@mtype='seg']"):
            mark.text, mark[:] = None, []
    mid = sentence.source.get("mid")
    if (
        found := next((each for each in unit.iterfind(_MARKS.format("target")) if each.get("mid") == mid), None)
    ) is None:
        target.append(found := deepcopy(sentence.source))
    return found


def mark_as_draft(definition: Element, outcome: Provenance) -> None:
    """Say in Trados's own attributes that a sentence is unreviewed, and where it came from."""
    definition.attrib.update({"conf": "Draft", "origin": "tm" if outcome.origin == "memory" else "mt"})
    definition.set("origin-system", "Dragoman")
    if outcome.origin == "memory":
        definition.set("percent", str(outcome.similarity))
    elif "percent" in definition.attrib:
        del definition.attrib["percent"]
