"""The stage `look up`, in which a segment gets its approved translation from the memory, or else its near matches."""

from collections.abc import Sequence
from dataclasses import replace

from dragoman.memory.adapting import lost_spans
from dragoman.memory.memory import ExactMatch, Memory, NearMatch
from dragoman.protect.glossary import Glossary, occurrences
from dragoman.protect.masking import Markup, MaskedText, mask, numbered, restored
from dragoman.protect.spans import find_spans
from dragoman.protect.tags import SplitText
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.words import Range
from dragoman.translation.segment import Candidate, Segment, SourceText
from dragoman.translation.split import Paragraph, plain_paragraph, spans_in
from dragoman.warnings import TranslationWarning, WarningKind

NEAR_MATCHES = 4
DOUBTED_CONFIDENCE = 90  # Of an approved translation that comes with a warning.


def look_up(paragraph: Paragraph, given: SourceText, memory: Memory, glossary: Glossary | None) -> Paragraph:
    """Look the whole text up, and then each sentence. The whole wins, unless a sentence has a match of higher rank."""
    prefix = tidy(paragraph.segments[0].prefix) if paragraph.segments else ""

    def exact(text: str, index: int) -> ExactMatch | None:
        found = memory.exact(text, given.context, given.place_of(index))
        return found if found and (index or tidy(found.translation.text).startswith(prefix)) else None

    texts, whole = paragraph.texts(), exact(given.text, 0) if given.text.strip() else None
    each = [whole if text == given.text.strip() else exact(text, index) for index, text in enumerate(texts)]
    if whole and all(found.rank <= whole.rank for found in each if found):
        paragraph, texts = _whole(paragraph, given.text, whole, memory, glossary), [given.text]
    else:
        segments = [
            _matched(segment, text, paragraph.markup_of(index), found, memory, glossary)
            if found
            else replace(segment, matches=memory.near_matches(text, NEAR_MATCHES))
            for index, (segment, text, found) in enumerate(zip(paragraph.segments, texts, each, strict=True))
        ]
        paragraph = replace(paragraph, segments=segments)
    lost = [marker for text in dict.fromkeys([given.text, *texts]) for marker in memory.lost_markers(text)]
    unused = [TranslationWarning(WarningKind.MATCH_UNUSED, *lost)] if lost else []
    return replace(paragraph, warnings=paragraph.warnings + unused)


def matched_sentences(given: SourceText, memory: Memory) -> dict[Range, str]:
    """Return the place and the masked text of each sentence that has an exact match, whatever the model."""
    plain = plain_paragraph(given.text, memory.languages[0])
    whole = restored(plain.masked.text, plain.masked.spans, plain.masked.markup)
    return {
        Range(*whole.place_of(start, end)): plain.masked.text[start:end]
        for index, ((start, end), text) in enumerate(zip(plain.source.sentences, plain.texts(), strict=True))
        if memory.exact(text, given.context, given.place_of(index))
    }


def _whole(paragraph: Paragraph, text: str, found: ExactMatch, memory: Memory, glossary: Glossary | None) -> Paragraph:
    """Return the paragraph as one segment. It stays masked only if its markup is still to be placed."""
    masked = MaskedText(text, [], []) if found.translation.has_markup else paragraph.masked
    before, core, after = masked.text.partition(masked.text.strip()) if masked.text.strip() else ("", "", masked.text)
    place = Range(len(before), len(before) + len(core))
    segment = Segment(numbered(core), spans_in(masked, *place))
    segment = _matched(segment, text, masked.markup, found, memory, glossary)
    return Paragraph([segment], masked, SplitText(masked.text, [place]), [before, after], [])


def _matched(
    segment: Segment, text: str, markup: Sequence[Markup], found: ExactMatch, memory: Memory, glossary: Glossary | None
) -> Segment:
    translation = found.translation.text
    # Its spans are masked, so that no tag is placed inside one.
    masked = mask(translation, [span._replace(role="literal") for span in find_spans(translation)])
    warnings = warnings_of(found, text, memory.languages, glossary)
    confidence, review = DOUBTED_CONFIDENCE if warnings else 100, bool(warnings)
    candidate = Candidate(numbered(masked.text), 0.0, warnings, 1, confidence, review, "memory", masked.spans)
    if draft := found.draft:
        warnings = (TranslationWarning(WarningKind.REJECTED),) * draft.is_rejected
        review = draft.review or draft.is_rejected
        candidate = replace(
            candidate, warnings=warnings, confidence=draft.confidence, review=review, origin=draft.origin
        )
    held = frozenset(mark.number for mark in markup if found.translation.has_markup)
    matches = memory.near_matches(text, 1) if draft else [NearMatch(found.match)]
    return replace(segment, matches=matches, is_matched=True, held_markup=held, candidates=[candidate])


def warnings_of(
    found: ExactMatch, text: str, languages: tuple[str, str], glossary: Glossary | None
) -> tuple[TranslationWarning, ...]:
    """Return each reason why a person should read an exact match."""
    translation = found.translation
    terms = [term.translation for term in glossary.find(tidy_source(mask(text).text))] if glossary else []
    about = {
        WarningKind.MATCH_REPLACED: translation.replaced,
        WarningKind.MATCH_SPANS: lost_spans(text, translation.text, languages, translation.has_markup),
        WarningKind.MATCH_TERMS: [term for term in terms if not any(occurrences(term, translation.text, languages[1]))],
    }
    holds = {
        WarningKind.MATCH_DIFFERS: not (translation.is_equal or translation.replaced),
        WarningKind.MATCH_CONTEXT: found.has_other_context,
        WarningKind.MATCH_RIVALS: found.has_rivals,
        WarningKind.MATCH_PART: found.is_part,
        WarningKind.MATCH_TAGS: not (translation.has_markup and translation.is_sure),
    }
    warnings = [TranslationWarning(kind, *words) for kind, words in about.items() if words]
    return (*warnings, *(TranslationWarning(kind) for kind in holds if holds[kind]))
