"""Translate the segments of documents. This is the step between `documents.extract` and `documents.render`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, Unpack

from dragoman.documents import find_overflows
from dragoman.documents.coded_text import CodedText, with_text
from dragoman.documents.codes import readable_text
from dragoman.documents.document import Document, DocumentWarning, is_other_language
from dragoman.documents.segments import FileMark, Provenance, Segment, State, message_text
from dragoman.documents.verifying import find_malformed
from dragoman.options import TranslationOptions
from dragoman.results import Match, Origin, Reason, Translation
from dragoman.review.checks.consistency import Occurrence
from dragoman.review.counts import ReviewCount
from dragoman.review.rows import ReviewRow, whole_row
from dragoman.translation.check import TranslatedText, check_document
from dragoman.translation.document_jobs import SegmentJob, plan_jobs
from dragoman.translation.reviewing import text_rows, with_carried_state
from dragoman.translation.shortening import shorten
from dragoman.translation.source_text import SourceText
from dragoman.translation.translator import Translator
from dragoman.warnings import TranslationWarning, WarningKind

_NO_DRAFT = (FileMark.NONE, FileMark.APPROVED)

ReportProgress = Callable[[int, int], None]
"""It is called with the number of texts translated so far, and the number in all."""

ShowDrafts = Callable[[list[ReviewRow]], None]
"""It is called with the next rows, in order, before the checks that need the whole document have seen them."""


@dataclass(frozen=True, slots=True)
class SegmentReport:
    """A segment's report is what users are told of it. Both its texts are as a person would read them."""

    line: int  # In the input.
    source: str
    text: str
    confidence: int
    review: bool
    reasons: tuple[Reason, ...]
    warnings: tuple[TranslationWarning, ...]
    origin: Origin
    match: Match | None

    @classmethod
    def of(cls, line: int, source: str, text: str, translation: Translation) -> "SegmentReport":
        return cls(
            line=line,
            source=source,
            text=text,
            confidence=translation.confidence,
            review=translation.review,
            reasons=translation.reasons,
            warnings=translation.warnings,
            origin=translation.origin,
            match=translation.match,
        )


@dataclass
class TranslatedDocument:
    """A translated document is ready for `render`, and comes with what users are told of its translation."""

    document: Document[Any, Any]
    reports: list[SegmentReport] = field(default_factory=list)  # One for each segment that was attempted, by line.
    warnings: list[DocumentWarning] = field(default_factory=list)  # About the whole document and its segments.
    count: ReviewCount = field(default_factory=ReviewCount)
    rows: list[ReviewRow] = field(default_factory=list)  # Empty unless they were asked for.
    replaced_count: int = 0  # How many earlier translations of ours were replaced by different translations.

    @property
    def translated_count(self) -> int:
        return self._count_in(State.TRANSLATED) + self._count_in(State.UNCHANGED)

    @property
    def kept_count(self) -> int:
        """Return how many translations the file had already, and still has."""
        return self.document.kept_count + self._count_in(State.KEPT)

    def _count_in(self, state: State) -> int:
        return len([segment for segment in self.document.segments if segment.state is state])


def translate_documents(
    translator: Translator,
    documents: Sequence[Document[Any, Any]],
    progress: ReportProgress = lambda translated_count, total: None,
    for_review: bool = False,
    block_sizes: Iterable[int] | None = None,
    show_drafts: ShowDrafts | None = None,
    **options: Unpack[TranslationOptions],
) -> list[TranslatedDocument]:
    """Translate the new segments of several documents in shared batches. Equal texts are translated once.

    With `for_review`, each document gets rows for a review file. `block_sizes`, which must not run out, says how many
    texts to translate before each report of progress.
    """
    glossary = None
    if options.get("glossary") is not None:
        glossary = translator.glossary(options["glossary"] or {})
    jobs_of_documents = [plan_jobs(document, translator.memory, glossary) for document in documents]
    for jobs in jobs_of_documents:
        # A format may extract its segments out of order, as HTML does its attributes.
        jobs.sort(key=lambda job: job.segment.position)
    unshown_jobs = deque(chain.from_iterable(jobs_of_documents))
    queries = list(dict.fromkeys(job.query for job in unshown_jobs))

    sizes = iter(block_sizes or repeat(translator.block_texts))
    translations: dict[SourceText, Translation] = {}
    while len(translations) < len(queries):
        start = len(translations)
        progress(start, len(queries))
        block = queries[start : start + next(sizes)]
        for query, ranked in zip(block, translator.n_best(block, **options), strict=True):
            translations[query] = ranked[0]
        if show_drafts:
            show_drafts(_take_drafts(unshown_jobs, translations))

    results = []
    for document, jobs in zip(documents, jobs_of_documents, strict=True):
        fitting = shorten(translator, jobs, [translations[job.query] for job in jobs], options)
        results.append(_fill_document(document, jobs, fitting, for_review))
    return results


def _take_drafts(jobs: deque[SegmentJob], translations: dict[SourceText, Translation]) -> list[ReviewRow]:
    """Take the jobs that are translated from the front of a queue, and return their rows."""
    rows = []
    while jobs and jobs[0].query in translations:
        job = jobs.popleft()
        segment, translation = _fill_segment(job, translations[job.query])
        rows += _review_rows(segment, job.source, translation)
    return rows


def _fill_document(
    document: Document[Any, Any], jobs: list[SegmentJob], translations: list[Translation], for_review: bool
) -> TranslatedDocument:
    result = TranslatedDocument(document, warnings=[*document.warnings, *_language_warnings(document)])
    segments = []
    for job, (segment, translation) in zip(jobs, _fill_segments(document, jobs, translations), strict=True):
        segments.append(segment)

        text = readable_text(segment.target_or_source)
        result.reports.append(SegmentReport.of(segment.line, readable_text(segment.source), text, translation))
        result.warnings += [DocumentWarning(warning, segment.line) for warning in translation.warnings]
        result.count.add(translation, segment.line)
        if segment.message:
            text = message_text(segment)
        if segment.earlier and segment.earlier.text != text:
            result.replaced_count += 1
        if for_review:
            result.rows += _review_rows(segment, job.source, translation)

    attempted_ids = {segment.id for segment in segments}
    for segment in document.segments:
        if segment.state is State.NEW and segment.id not in attempted_ids:
            segments.append(replace(segment, state=State.SKIPPED))
    result.document = document.with_segments(segments)
    result.warnings += find_overflows(result.document)
    return result


def _fill_segments(
    document: Document[Any, Any], jobs: list[SegmentJob], translations: list[Translation]
) -> list[tuple[Segment[Any], Translation]]:
    """Fill each job's segment. One whose translation would make the file malformed keeps its source."""
    texts = [
        TranslatedText(job.segment.line, job.source, translation)
        for job, translation in zip(jobs, translations, strict=True)
    ]
    checked = check_document(texts, _kept_twins(document, jobs), document.file.place_noun)
    filled = [_fill_segment(job, translation) for job, translation in zip(jobs, checked, strict=True)]

    translated = document.with_segments(segment for segment, _ in filled)
    malformed_ids = find_malformed(translated, [segment.id for segment, _ in filled if segment.is_translated])
    for index, (segment, translation) in enumerate(filled):
        if segment.id in malformed_ids:
            failed = _mark_as_failed(translation, jobs[index].source.text)
            filled[index] = (_with_provenance(replace(segment, state=State.FAILED, target=[]), failed), failed)
    return filled


def _kept_twins(document: Document[Any, Any], jobs: list[SegmentJob]) -> list[Occurrence]:
    """Return the translations that a file of keys has already for the jobs' sources, except its drafts."""
    sources = {job.segment.text for job in jobs}
    twins = []
    for segment in document.segments:
        if segment.text not in sources:
            continue
        translated = segment
        if segment.state is State.KEPT and segment.earlier and segment.earlier.mark in _NO_DRAFT:
            translated = with_text(segment, segment.earlier.text)
        if translated.is_translated:
            coded_text = CodedText(segment)
            twins.append(
                Occurrence(coded_text.text, coded_text.write(translated.target), segment.line, segment.context)
            )
    return twins


def _fill_segment(job: SegmentJob, translation: Translation) -> tuple[Segment[Any], Translation]:
    """Return a job's segment with its translation in it, and that translation with the segment's warnings."""
    segment = job.filled(translation)
    if segment.state is State.FAILED:
        translation = _mark_as_failed(translation, job.source.text)
    else:
        translation = _add_warnings(translation, segment.warnings)
    if job.coded_text and job.coded_text.is_out_of_order(translation.text):
        translation = translation.with_warnings([TranslationWarning(WarningKind.SPAN_FORCED)])
    if segment.size_warnings:
        translation = translation.with_warnings(segment.size_warnings)
    segment = _with_provenance(segment, translation)
    if _is_approved_in_place(segment, job.source, translation):
        segment = replace(segment, provenance=segment.provenance._replace(is_approved=True))
    return segment, translation


def _is_approved_in_place(segment: Segment[Any], source: SourceText, translation: Translation) -> bool:
    """Tell whether a review file has approved each of a segment's own rows, and nothing has marked them since."""
    if not source.memory or not source.memory.reviewed or translation.origin != "memory" or translation.review:
        return False
    rows = _review_rows(segment, source, translation)
    return bool(rows) and all(row.carried in ("approved", "confirmed") for row in rows)


def _with_provenance(segment: Segment[Any], translation: Translation) -> Segment[Any]:
    provenance = _provenance(translation)._replace(replaces_person=segment.provenance.replaces_person)
    return replace(segment, provenance=provenance)


def _mark_as_failed(translation: Translation, source: str) -> Translation:
    sentences = tuple(sentence._replace(confidence=0, reasons=()) for sentence in translation.sentences)
    untranslated = replace(translation, text=source, warnings=(), confidence=0, reasons=(), sentences=sentences)
    return untranslated.with_warnings([TranslationWarning(WarningKind.MARKUP_LOST)])


def _add_warnings(translation: Translation, warnings: tuple[TranslationWarning, ...]) -> Translation:
    """Add a segment's own warnings to its translation, unless that is approved as it stands."""
    is_approved = translation.origin == "memory" and not translation.review
    if not warnings or is_approved:
        return translation
    return translation.with_warnings(warnings)


def _provenance(translation: Translation) -> Provenance:
    doubt = ""
    if translation.review:
        messages = [reason.message for reason in translation.reasons]
        doubt = " ".join([f"Confidence {translation.confidence}.", *messages])
    has_approved = any(sentence.origin == "memory" for sentence in translation.sentences)
    return Provenance(translation.origin, _mean_similarity(translation), doubt, has_approved)


def _mean_similarity(translation: Translation) -> int:
    """Return the matches' mean similarity, weighted by sentence length. An unmatched sentence counts as 0."""
    total_length = 0
    weighted_sum = 0
    for sentence in translation.sentences:
        total_length += sentence.source_length
        if sentence.match:
            weighted_sum += sentence.source_length * sentence.match.similarity
    return weighted_sum // max(1, total_length)


def _review_rows(segment: Segment[Any], source: SourceText, translation: Translation) -> list[ReviewRow]:
    """Return a segment's rows. A message is one row, as its file holds it, and so is a segment that failed."""
    assert source.memory is not None
    if not translation.sentences:
        return []
    if segment.message:
        typed = replace(translation, text=message_text(segment))
        row = whole_row(segment.line, segment.message.typed, typed, source.place, source.context)
        rows = [with_carried_state(row, source.memory)]
    elif segment.state is State.FAILED:
        row = whole_row(segment.line, source.text, translation, source.place, source.context)
        rows = [with_carried_state(row, source.memory)]
    else:
        rows = text_rows(segment.line, source, translation, source.memory)
    return [row._replace(segment_id=segment.id) for row in rows]


def _language_warnings(document: Document[Any, Any]) -> Iterator[DocumentWarning]:
    """Warn of each language that a file declares, and that it isn't being translated from or to."""
    file = document.file
    for declared_source, declared_target in document.languages:
        sides = [("source", declared_source, file.source), ("target", declared_target, file.target)]
        for side, declared, expected in sides:
            if declared and is_other_language(declared, expected):
                warning = TranslationWarning(WarningKind.OTHER_LANGUAGE, file.name, declared, side, expected)
                yield DocumentWarning(warning)
