"""Decide what the translator is given for each new segment of a document."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dragoman.documents.coded_text import CodedText, with_typed_translation
from dragoman.documents.document import Document
from dragoman.documents.segments import Message, Segment, State, message_text
from dragoman.memory.memory import ExactMatch, Memory
from dragoman.protect.glossary import Glossary
from dragoman.protect.markers import MARKER
from dragoman.results import Translation
from dragoman.review.places import document_key, place_in, places_of
from dragoman.text.languages import Languages
from dragoman.text.words import has_letters
from dragoman.translation.look_up import SYNTAX_SIGNS, ExactMatches, exact_matches, unused_match_warning, whole_match
from dragoman.translation.reviewing import describe_text, locate_rows
from dragoman.translation.source_text import SourceText
from dragoman.translation.split import is_written_otherwise, split


class SegmentJob(NamedTuple):
    """A job is a segment with the text that the translator is given for it.

    Usually that is its coded text, in which markers such as `<m1>` stand for the inline codes. A message whose whole
    text has an approved translation goes as it was typed in its file.
    """

    segment: Segment[Any]
    source: SourceText
    coded_text: CodedText[Any] | None  # None if it goes as it was typed.

    @property
    def query(self) -> SourceText:
        """Return the source without the fields that can't change its translation, so that more duplicates are found."""
        memory = self.source.memory
        if not memory:
            return self.source._replace(context="", place="")
        if not memory.reviewed:
            return self.source._replace(place="")
        return self.source

    def filled(self, translation: Translation) -> Segment[Any]:
        """Return the segment with a translation in it."""
        if self.coded_text:
            return self.coded_text.with_translation(translation.text)
        return with_typed_translation(self.segment, _with_own_spaces(self.source.text, translation))


class SegmentSources(NamedTuple):
    """A segment can be looked up in two forms, which are the same unless it is a message."""

    coded_text: CodedText[Any]
    coded: SourceText
    typed: SourceText


def plan_jobs(document: Document[Any, Any], user_memory: Memory, glossary: Glossary | None) -> list[SegmentJob]:
    """Return a job for each new segment that has words, or an approved translation."""
    if not any(segment.state is State.NEW for segment in document.segments):
        return []
    memory = _with_approved_translations(user_memory, document)
    all_sources = segment_sources(document, memory, glossary)
    memory.check_reviews(all_sources[document.segments[0].id].coded.place)

    jobs = []
    for segment in document.segments:
        if segment.state is not State.NEW:
            continue
        sources = all_sources[segment.id]
        coded_text, coded, typed = sources
        coded = coded._replace(fields=coded_text.fields, forms=segment.forms)
        unusable = find_unusable_match(sources, memory)
        if unusable:
            jobs.append(_job_without_memory(segment, coded, unusable, memory.languages))
        elif segment.message and _is_approved_as_typed(segment.message, typed, memory):
            jobs.append(SegmentJob(segment, typed, coded_text=None))
        elif needs_translation(segment, memory.languages):
            jobs.append(SegmentJob(segment, coded, coded_text))
    return jobs


def segment_sources(
    document: Document[Any, Any], memory: Memory, glossary: Glossary | None = None
) -> dict[str, SegmentSources]:
    """Return the texts by which each of a document's segments is looked up in a memory, by the segment's id."""
    coded_texts = [CodedText(segment) for segment in document.segments]
    places = _review_places(document, coded_texts, memory, glossary)
    sources = {}
    for coded_text, place in zip(coded_texts, places, strict=True):
        segment = coded_text.segment
        coded = SourceText(coded_text.text, segment.context, place, memory)
        typed = coded._replace(text=segment.message.typed) if segment.message else coded
        sources[segment.id] = SegmentSources(coded_text, coded, typed)
    return sources


def find_exact_matches(sources: SegmentSources, memory: Memory) -> list[ExactMatches]:
    """Return the exact matches of a segment and of its sentences, for each of its forms."""
    return [_exact_matches(source, memory) for source in dict.fromkeys([sources.typed, sources.coded])]


def _with_own_spaces(source: str, translation: Translation) -> str:
    """Return a translation's text. An approved one of exactly this source keeps its own spaces at its ends."""
    match = translation.match
    if match and match.source == source and match.target.strip() == translation.text.strip():
        return match.target
    return translation.text


def needs_translation(segment: Segment[Any], languages: Languages) -> bool:
    """Tell whether a segment has words or, unless it is a message, numbers that need another spelling."""
    if has_letters(segment.text):
        return True
    return segment.message is None and is_written_otherwise(segment.text, languages)


def _with_approved_translations(memory: Memory, document: Document[Any, Any]) -> Memory:
    """Add the translations that a bilingual file has already to a memory, for that file's other segments."""
    if not document.approved:
        return memory
    file = document.file.earlier or document.file
    return memory.with_entries(document.approved, file.name)


def _review_places(
    document: Document[Any, Any], coded_texts: list[CodedText[Any]], memory: Memory, glossary: Glossary | None
) -> list[str]:
    """Return each segment's review place, which is its id in a review file, and let the memory find its rows."""
    if document.all_keys:
        key = document_key(document.all_keys)
        places = [place_in(key, segment_key) for segment_key in _distinct_keys(document.segments)]
    else:
        places = places_of([coded_text.text for coded_text in coded_texts])

    if memory.reviewed:
        texts = []
        for coded_text, place in zip(coded_texts, places, strict=True):
            segment = coded_text.segment
            typed = segment.message.typed if segment.message else None
            texts.append(describe_text(SourceText(coded_text.text, segment.context, place), memory, typed))
        locate_rows(texts, bool(document.all_keys), memory, glossary)
    return places


def _distinct_keys(segments: Sequence[Segment[Any]]) -> Iterator[str]:
    """Yield the segments' keys, with a number after each repetition, as of XLIFF's equal units that have no id."""
    counts = Counter[str]()
    for segment in segments:
        counts[segment.key] += 1
        if counts[segment.key] == 1:
            yield segment.key
        else:
            yield f"{segment.key}\0{counts[segment.key]}"


def find_unusable_match(sources: SegmentSources, memory: Memory) -> ExactMatch | None:
    """Return a message's approved translation if it has other placeholders, or if its file can't hold it."""
    message = sources.coded_text.segment.message
    if not message or not memory:
        return None
    match = whole_match(sources.typed, memory)
    if not match or not match.translation.has_markup or MARKER.search(match.translation.text):
        return None
    text = match.translation.text
    if message.may_hold(text):
        return match if message.breaks_program(text) else None
    return None if _can_be_escaped(text, sources, memory) else match


def _can_be_escaped(text: str, sources: SegmentSources, memory: Memory) -> bool:
    """Tell whether a translation with a stray sign, such as a bare %, can be written with that sign escaped."""
    coded_match = whole_match(sources.coded, memory)
    if not coded_match:
        return False
    written = message_text(sources.coded_text.with_translation(coded_match.translation.text))
    return all(written.count(sign) >= text.count(sign) for sign in SYNTAX_SIGNS)


def _job_without_memory(
    segment: Segment[Any], source: SourceText, unusable: ExactMatch, languages: Languages
) -> SegmentJob:
    """Return a job for the model alone. It has a warning if a person wrote the unusable match for this very text."""
    assert segment.message
    if unusable.rank.is_equal and not unusable.is_untouched_draft:
        warning = unused_match_warning(segment.message.typed, unusable.translation.text)
        segment = replace(segment, warnings=(*segment.warnings, warning))
    return SegmentJob(segment, source._replace(memory=Memory(languages)), CodedText(segment))


def _is_approved_as_typed(message: Message[Any], source: SourceText, memory: Memory) -> bool:
    """Tell whether a whole message has an approved translation that its file can hold with no change."""
    if not memory or not whole_match(source, memory):
        return False  # Most messages end here, without being split into sentences.
    match = _exact_matches(source, memory).winning_whole
    return match is not None and match.translation.has_markup and message.may_hold(match.translation.text)


def _exact_matches(source: SourceText, memory: Memory) -> ExactMatches:
    return exact_matches(source, split(source.text, memory.languages).sentence_texts(), memory)
