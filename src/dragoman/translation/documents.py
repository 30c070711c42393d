"""Take documents through the stages `extract` and `merge`, with the translation of their units in between."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Unpack

from dragoman.documents import extract, merge
from dragoman.documents.coded_text import CodedText
from dragoman.documents.units import (
    Code,
    Document,
    DocumentWarning,
    InputFile,
    Message,
    Outcome,
    Pieces,
    Unit,
    is_other_language,
    readable,
)
from dragoman.memory.memory import Match, Memory
from dragoman.options import TranslationOptions
from dragoman.review.counts import ReviewCount
from dragoman.review.keys import Origin, checksum
from dragoman.review.rows import ReviewRow, document_key, place_in, places_of, rows_of
from dragoman.text.words import has_letters
from dragoman.translation.look_up import matched_sentences
from dragoman.translation.result import Translation
from dragoman.translation.segment import SourceText
from dragoman.translation.split import plain_paragraph
from dragoman.translation.translator import Translator
from dragoman.warnings import TranslationWarning, WarningKind, merged


@dataclass(frozen=True, slots=True)
class TranslatedSegment:
    """A segment of a document is a line, paragraph, cue or message. Both sides are as a person would read them."""

    line: int  # Of the input.
    source: str
    text: str
    confidence: int
    review: bool
    warnings: tuple[TranslationWarning, ...]
    origin: Origin
    match: Match | None


@dataclass
class TranslatedDocument:
    content: bytes = b""
    translated: int = 0  # The segments, but for those that lost their markup and so stay as they were.
    kept: int = 0  # The translations that the file had already, and still has.
    replaced: int = 0  # Those of them that had another translation of ours.
    warnings: list[DocumentWarning] = field(default_factory=list)  # Those of the whole document, and of its segments.
    segments: list[TranslatedSegment] = field(default_factory=list)  # All that were looked at, in the document's order.
    rows: list[ReviewRow] = field(default_factory=list)  # Only if they were asked for.
    count: ReviewCount = field(default_factory=ReviewCount)

    @property
    def warned(self) -> int:
        """Return the number of segments that came with a warning."""
        return sum(bool(segment.warnings) for segment in self.segments)


class _Job(NamedTuple):
    """A job is a unit as the translator gets it: with markers, or else as it was typed if all of that is approved."""

    given: SourceText
    coded: CodedText[Any] | None


def translate_documents(
    translator: Translator,
    files: Sequence[InputFile],
    progress: Callable[[int, int], None] = lambda done, total: None,
    for_review: bool = False,
    block_texts: int | None = None,
    **options: Unpack[TranslationOptions],
) -> list[TranslatedDocument]:
    """Translate several documents in shared batches. Equal texts are translated once.

    `for_review` gives each its rows, for which the model's earlier translations in it are made again.
    """
    block_texts = block_texts or translator.block_texts
    documents = list(map(extract, files))
    translators = [_with_own_translations(translator, document) for document in documents]
    jobs = [
        _jobs(document, each.memory, translator.memory, for_review)
        for document, each in zip(documents, translators, strict=True)
    ]
    found: dict[Translator, dict[SourceText, Translation]] = {}
    for shared in dict.fromkeys(translators):
        own = (job for each, units in zip(translators, jobs, strict=True) if each is shared for job in units if job)
        found[shared] = _translated(
            shared, list(dict.fromkeys(_asked(job, shared) for job in own)), progress, block_texts, options
        )
    return [
        _merged(document, [job and (job, found[each][_asked(job, each)]) for job in units], for_review)
        for document, each, units in zip(documents, translators, jobs, strict=True)
    ]


def _with_own_translations(translator: Translator, document: Document[Any, Any]) -> Translator:
    if not (document.approved and document.units):
        return translator
    name = (document.file.earlier or document.file).name
    return translator.with_memory(translator.memory.with_document(document.approved, name))


def _jobs(document: Document[Any, Any], memory: Memory, given_memory: Memory, for_review: bool) -> list[_Job | None]:
    """Return each unit's job. `memory` is the `given_memory` together with the document's own translations."""
    coded = list(map(CodedText, document.units))
    whole = document_key(document.all_keys)
    places = (
        [place_in(whole, unit.key) for unit in document.units]
        if document.all_keys
        else places_of([each.text for each in coded])
    )
    memory.check_reviews(places[0] if places else "")

    def job(unit: Unit[Any], text: CodedText[Any], place: str) -> _Job | None:
        given = SourceText(text.text, unit.context, place)
        typed = given._replace(text=unit.message.typed) if unit.message else given
        if unit.earlier_fill and not unit.earlier_fill.is_surely_ours:
            row = given_memory.exact(typed.text, typed.context, typed.place_of(0))
            if not (row and row.shown == checksum(unit.earlier_fill.text)):
                return None
        is_kept = unit.earlier_fill and (unit.earlier_fill.has_approved or not for_review)
        if is_kept and not (given_memory and any(_has_match(each, given_memory) for each in {typed, given})):
            return None
        if unit.message and memory and _is_approved_as_typed(unit.message, typed, memory):
            return _Job(typed, None)
        return _Job(given, text) if has_letters(unit.text) else None

    return list(map(job, document.units, coded, places))


def _has_match(given: SourceText, memory: Memory) -> bool:
    return bool(memory.exact(given.text, given.context, given.place_of(0)) or matched_sentences(given, memory))


def _is_approved_as_typed(message: Message[Any], given: SourceText, memory: Memory) -> bool:
    """Tell whether a whole message has an exact match that needs no change, and none of its sentences a better one."""
    whole = memory.exact(given.text, given.context, given.place_of(0))
    if not (whole and whole.translation.has_markup and message.may_hold(whole.translation.text)):
        return False
    texts = enumerate(plain_paragraph(given.text, memory.languages[0]).texts())
    each = (memory.exact(text, given.context, given.place_of(index)) for index, text in texts)
    return all(found.rank <= whole.rank for found in each if found)


def _asked(job: _Job, translator: Translator) -> SourceText:
    """Return a job's text with only what can change its translation, so that more texts are equal."""
    if translator.memory.reviewed:
        return job.given
    return SourceText(job.given.text, job.given.context if translator.memory else "")


def _translated(
    translator: Translator,
    texts: list[SourceText],
    progress: Callable[[int, int], None],
    size: int,
    options: TranslationOptions,
) -> dict[SourceText, Translation]:
    found: dict[SourceText, Translation] = {}
    for start in range(0, len(texts), size):
        progress(start, len(texts))
        block = texts[start : start + size]
        found.update(zip(block, (best for best, *_ in translator.n_best(block, **options)), strict=True))
    return found


def _merged(
    document: Document[Any, Any], results: Sequence[tuple[_Job, Translation] | None], for_review: bool
) -> TranslatedDocument:
    translations: list[Pieces[Any] | None] = [None] * len(results)
    done = TranslatedDocument(warnings=[*document.warnings, *_other_languages(document)])
    # A page's attributes are extracted before its text.
    for index in sorted(range(len(results)), key=lambda index: document.units[index].line):
        if found := results[index]:
            unit, ((given, coded), result) = document.units[index], found
            pieces = coded.pieces_of(result.text) if coded else _verbatim(given.text, result)
            result = _with_warnings(result, unit.warnings) if pieces else _with_markup_lost(result, given.text)
            translations[index], unit.outcome = (
                None if coded and result.text == given.text else pieces,
                _outcome(result),
            )
            source, text = readable(unit.pieces), readable(pieces or unit.pieces)
            judgement = result.confidence, result.review, result.warnings, result.origin, result.match
            done.segments.append(TranslatedSegment(unit.line, source, text, *judgement))
            done.warnings += [DocumentWarning(warning, unit.line) for warning in result.warnings]
            done.count.add(result, unit.line)
            done.translated += bool(pieces)
            if message := unit.message:
                text = message.written(new) if (new := translations[index]) else message.typed
                given, result = given._replace(text=message.typed), replace(result, text=text)
            done.replaced += bool(unit.earlier_fill and unit.earlier_fill.text != text)
            if for_review:
                done.rows += rows_of(unit.line, given, result, None if message or not pieces else document.file.source)
    done.kept = document.kept + sum(bool(unit.earlier_fill and not unit.outcome) for unit in document.units)
    done.content = merge(document, translations)
    return done


def _verbatim(typed: str, translation: Translation) -> Pieces[Any]:
    """Return a message's approved translation. If even the spaces around its source are the same, it keeps its own."""
    match, text = translation.match, translation.text
    is_same = match and match.source == typed and match.target.strip() == text.strip()
    return [Code("verbatim", None, text=match.target if match and is_same else text)]


def _outcome(translation: Translation) -> Outcome:
    """Return a unit's outcome. Its similarity is the mean of its sentences', by their lengths."""
    sizes = [
        (each.source[1] - each.source[0], each.match.similarity if each.match else 0) for each in translation.sentences
    ]
    similarity = sum(size * similarity for size, similarity in sizes) // (sum(size for size, _ in sizes) or 1)
    doubt = " ".join([f"Confidence {translation.confidence}.", *translation.warnings]) if translation.review else ""
    return Outcome(
        translation.origin, similarity, doubt, any(each.origin == "memory" for each in translation.sentences)
    )


def _with_warnings(translation: Translation, warnings: tuple[TranslationWarning, ...]) -> Translation:
    if not warnings or (translation.origin == "memory" and not translation.review):
        return translation
    sentences = tuple(sentence._replace(review=True) for sentence in translation.sentences)
    return replace(translation, warnings=merged(translation.warnings + warnings), review=True, sentences=sentences)


def _with_markup_lost(translation: Translation, source: str) -> Translation:
    sentences = tuple(sentence._replace(confidence=0, review=True) for sentence in translation.sentences)
    warnings = (TranslationWarning(WarningKind.MARKUP_LOST),)
    return replace(translation, text=source, warnings=warnings, confidence=0, review=True, sentences=sentences)


def _other_languages(document: Document[Any, Any]) -> Iterator[DocumentWarning]:
    file = document.file
    for languages in document.languages:
        for side, declared, own in zip(("source", "target"), languages, (file.source, file.target), strict=True):
            if declared and is_other_language(declared, own):
                yield DocumentWarning(TranslationWarning(WarningKind.OTHER_LANGUAGE, file.name, declared, side, own))
