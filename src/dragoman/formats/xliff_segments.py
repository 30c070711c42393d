"""What a segment of XLIFF says: its languages, its state and its translations.

A segment is a `<trans-unit>` of version 1, which is its own unit, or a `<segment>` within a `<unit>` of version 2.

Version 1 can divide a unit into sentences. Its `<seg-source>` then repeats the `<source>` with a `<mrk>` around each
sentence, and the `<target>` has a `<mrk>` with the same `mid` around each sentence's translation.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from dragoman.formats.coded_pairs import coded_pair
from dragoman.formats.inline_codes import plain_text
from dragoman.formats.pairs import Pair
from dragoman.formats.safe_xml import XML_LANG, Element, local_name

SEGMENT_NAMES = ("trans-unit", "segment")
NEEDS_REVIEW = "dragoman:needs-review"  # Version 2 has no such state, and leaves it to a tool's own `subState`.
SENTENCE_MARK = "{*}mrk[@mtype='seg']"  # With these, version 1 divides a unit into sentences.

# "fuzzy" is gettext's word for a translation that still needs work or review.
Progress = Literal["untranslated", "fuzzy", "done"]

_STATE_ATTRIBUTES = ("state", "subState", "state-qualifier")
_INITIAL_STATES = {"new", "needs-translation", "initial"}
_REVIEWED_STATES = {"reviewed", "signed-off", "final"}
_CONFIRMED_STATES = {"translated", *_REVIEWED_STATES}
_SUGGESTION_QUALIFIERS = {"fuzzy-match", "mt-suggestion", "tm-suggestion"}


class DeclaredLanguages(NamedTuple):
    source: str | None
    target: str | None


class LanguageHolder(NamedTuple):
    """The element that declares the languages of some segments, with the names of its two attributes."""

    element: Element
    source_attribute: str
    target_attribute: str

    @property
    def languages(self) -> DeclaredLanguages:
        return DeclaredLanguages(self.element.get(self.source_attribute), self.element.get(self.target_attribute))

    def set_default_target(self, language: str) -> None:
        """Declare the target language, unless one is declared already."""
        if not self.languages.target:
            self.element.set(self.target_attribute, language)


def segments_in(element: Element) -> list[Element]:
    tags = [f"{{*}}{name}" for name in SEGMENT_NAMES]
    return list(element.iter(*tags))


def is_version_2(segment: Element) -> bool:
    return local_name(segment) == "segment"


def unit_of(segment: Element) -> Element:
    return next(segment.iterancestors("{*}unit"), segment)


def file_of(element: Element) -> Element:
    """Return the `<file>` that holds a unit or a segment, or the root if there is none."""
    return next(element.iterancestors("{*}file"), element.getroottree().getroot())


def language_holder(segment: Element) -> LanguageHolder:
    if is_version_2(segment):
        return LanguageHolder(segment.getroottree().getroot(), "srcLang", "trgLang")
    return LanguageHolder(file_of(segment), "source-language", "target-language")


def declared_languages(segment: Element) -> DeclaredLanguages:
    """Return the languages that a segment declares, falling back on the languages of its file."""
    defaults = language_holder(segment).languages
    source = _language_of(segment.find("{*}source")) or defaults.source
    target = _language_of(segment.find("{*}target")) or defaults.target
    return DeclaredLanguages(source, target)


def plain_pair(segment: Element) -> Pair:
    """Return a segment's source and target without their formatting."""
    return Pair(plain_text(segment.find("{*}source")), plain_text(segment.find("{*}target")))


def coded_pairs_of(segment: Element) -> Iterator[Pair]:
    """Yield a segment's pairs for a memory: its whole text, and then its sentences if version 1 marks them.

    The pairs are "coded": their inline codes are written into the text, as tags, variables or markers such as <m0>.
    """
    source = segment.find("{*}source")
    divided_source = segment.find("{*}seg-source")
    # A target that is divided into sentences is paired with `<seg-source>`, which has the same sentence marks, so that
    # both sides get the same markers. The single slash tests only the target's direct children.
    if divided_source is not None and segment.find("{*}target/" + SENTENCE_MARK) is not None:
        source = divided_source
    yield coded_pair(source, segment.find("{*}target"))

    # The double slash finds sentence marks at any depth, since a mark may be inside formatting such as `<g>`.
    targets = {mark.get("mid"): mark for mark in segment.iterfind("{*}target//" + SENTENCE_MARK)}
    for mark in segment.iterfind("{*}seg-source//" + SENTENCE_MARK):
        yield coded_pair(mark, targets.get(mark.get("mid")))


def has_gaps(segment: Element) -> bool:
    """Tell whether a unit of version 1 is divided into sentences, of which only some are translated."""
    return any(not plain_text(mark).strip() for mark in segment.iterfind("{*}target/" + SENTENCE_MARK))


def progress_of(segment: Element) -> Progress:
    """Sum up a segment's target and its states, which differ between versions and between tools."""
    target = segment.find("{*}target")
    translation = plain_text(target).strip()
    if target is None or not translation:
        return "untranslated"

    state = target.get("state") or segment.get("state") or ""
    if state in _INITIAL_STATES:
        if translation == plain_text(segment.find("{*}source")).strip():  # Many tools begin with a copy of the source.
            return "untranslated"
        return "fuzzy"
    if segment.get("approved") == "yes" or state in _REVIEWED_STATES:
        return "done"

    is_suggestion = not state and target.get("state-qualifier") in _SUGGESTION_QUALIFIERS
    is_trados_draft = any(sentence.get("conf") == "Draft" for sentence in segment.iterfind("{*}seg-defs/{*}seg"))
    needs_work = state.startswith("needs-") or segment.get("subState") == NEEDS_REVIEW
    if is_suggestion or is_trados_draft or needs_work:
        return "fuzzy"
    return "done"


def is_approved(segment: Element, with_gaps: bool = False) -> bool:
    """Tell whether a segment may go into a memory.

    It must be translated, with no blank sentences unless `with_gaps` is set. A person's verdict then decides. Without a
    verdict, it is approved unless it is marked `approved="no"` or as a machine's translation.
    """
    if progress_of(segment) != "done":
        return False
    if has_gaps(segment) and not with_gaps:
        return False
    verdict = verdict_on(segment)
    if verdict is not None:
        return verdict
    is_from_machine = any(target.get("state-qualifier") == "leveraged-mt" for target in segment.iterfind("{*}target"))
    return segment.get("approved") != "no" and not is_from_machine


def verdict_on(segment: Element) -> bool | None:
    """Return True if a person has confirmed a segment, False if they have rejected it, and None if it doesn't say."""
    states = set()
    for element in (segment, *segment.iterfind("{*}target")):
        states |= {element.get(attribute, "") for attribute in _STATE_ATTRIBUTES}
    if any("rejected" in state for state in states):
        return False
    is_confirmed = segment.get("approved") == "yes" or bool(states & _CONFIRMED_STATES)
    if is_confirmed and progress_of(segment) == "done":
        return True
    return None


def _language_of(side: Element | None) -> str | None:
    if side is None:
        return None
    return side.get(XML_LANG)
