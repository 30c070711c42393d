"""Decide which segments of a document to translate, and what the translator is given for each."""

from typing import Any, NamedTuple

from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import Document
from dragoman.documents.segments import EarlierTranslation, FileMark, Message, Segment
from dragoman.memory.memory import Memory
from dragoman.protect.glossary import Glossary
from dragoman.review.keys import text_checksum
from dragoman.review.places import document_key, place_in, places_of
from dragoman.text.words import has_letters
from dragoman.translation.look_up import ExactMatches, exact_matches, whole_match
from dragoman.translation.reviewing import describe_text, locate_rows
from dragoman.translation.source_text import SourceText
from dragoman.translation.split import split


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
            return SourceText(self.source.text)
        if not memory.reviewed:
            return self.source._replace(place="")
        return self.source


def plan_jobs(document: Document[Any, Any], user_memory: Memory, for_review: bool) -> list[SegmentJob]:
    """Return a job for each segment, unless the segment has no words or its earlier translation stays."""
    memory = _with_approved_translations(user_memory, document)
    coded_texts = [CodedText(segment) for segment in document.segments]
    places = _review_places(document, coded_texts, memory)
    if places:
        memory.check_reviews(places[0])

    jobs = []
    for coded_text, place in zip(coded_texts, places, strict=True):
        segment = coded_text.segment
        coded = SourceText(coded_text.text, segment.context, place, memory)
        typed = coded._replace(text=segment.message.typed) if segment.message else coded
        if segment.earlier and _earlier_stays(segment.earlier, typed, coded, user_memory, for_review):
            continue
        if segment.message and _is_approved_as_typed(segment.message, typed, memory):
            jobs.append(SegmentJob(segment, typed, coded_text=None))
        elif has_letters(segment.text):
            jobs.append(SegmentJob(segment, coded, coded_text))
    return jobs


def _with_approved_translations(memory: Memory, document: Document[Any, Any]) -> Memory:
    """Add the translations that a bilingual file has already to a memory, for that file's other segments."""
    if not document.approved or not document.segments:
        return memory
    file = document.file.earlier or document.file
    return memory.with_document(document.approved, file.name)


def _review_places(
    document: Document[Any, Any], coded_texts: list[CodedText[Any]], memory: Memory, glossary: Glossary | None = None
) -> list[str]:
    """Return each segment's review place, which is its id in a review file, and let the memory find its rows."""
    if document.all_keys:
        key = document_key(document.all_keys)
        places = [place_in(key, segment.key) for segment in document.segments]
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


def _earlier_stays(
    earlier: EarlierTranslation, typed: SourceText, coded: SourceText, user_memory: Memory, for_review: bool
) -> bool:
    """Tell whether the translation that a file has already is to stay."""
    if earlier.mark is not FileMark.OURS and not _was_shown_for_review(earlier, typed, user_memory):
        return True  # A person may have written it.
    if for_review and earlier.mark is FileMark.OURS and not earlier.has_approved:
        return False  # Its row needs a confidence and warnings, which only translating it again gives.
    if not user_memory:
        return True
    return all(_exact_matches(source, user_memory).is_empty for source in {typed, coded})


def _was_shown_for_review(earlier: EarlierTranslation, source: SourceText, memory: Memory) -> bool:
    """Tell whether a review file in the memory has a row for this segment that showed this very translation."""
    match = whole_match(source, memory)
    return match is not None and match.shown == text_checksum(earlier.text)


def _is_approved_as_typed(message: Message[Any], source: SourceText, memory: Memory) -> bool:
    """Tell whether a whole message has an approved translation that its file can hold with no change."""
    if not memory or not whole_match(source, memory):
        return False  # Most messages end here, without being split into sentences.
    match = _exact_matches(source, memory).winning_whole
    return match is not None and match.translation.has_markup and message.may_hold(match.translation.text)


def _exact_matches(source: SourceText, memory: Memory) -> ExactMatches:
    return exact_matches(source, split(source.text, memory.languages).sentence_texts(), memory)
