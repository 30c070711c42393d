"""Do what a request asks for, in its own thread. Nothing here knows HTTP."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, NamedTuple

from dragoman.documents import extract, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import Document, DocumentWarning, InputFile
from dragoman.errors import DragomanError
from dragoman.inference.loading import LoadedModel
from dragoman.memory.memory import Memory
from dragoman.record.deciding import plan_without_record
from dragoman.record.plan import FilePlan
from dragoman.record.updating import prepare_document
from dragoman.results import (
    Match,
    Origin,
    Reason,
    TranslatedSentence,
    Translation,
    join_reasons,
    joint_origin,
    to_reasons,
)
from dragoman.review.counts import UNFAMILIAR, ReviewCount
from dragoman.server.detection import SURE_ODDS, Detector, Guess
from dragoman.server.memory_budget import BoundedTranslator, Reservation
from dragoman.server.registry import ModelRegistry, ServedModel, language_name
from dragoman.server.remote_backend import RemoteBackend
from dragoman.server.scheduler import Client, Scheduler
from dragoman.storage.manifest import ANY_LANGUAGE
from dragoman.text.alignment import Link
from dragoman.text.words import has_letters
from dragoman.translation.documents import ReportProgress, SegmentReport, TranslatedDocument, translate_documents
from dragoman.translation.translator import Translator
from dragoman.warnings import TranslationWarning, WarningKind

AUTO = "auto"  # As a source language, this asks for detection.
# A file's progress is reported after each block of texts. The blocks grow, so that the first report comes soon.
BLOCK_SIZES = (4, 8, 16, 32, 64, 128, 200)
MAX_WARNINGS = 100  # The most warnings that are listed for one document.
FULL_CONFIDENCE = 100


@dataclass
class Answer:
    """The answer for one text. It begins as the text itself, and stays so if no model translates it."""

    text: str
    detected: Guess | None = None  # None unless the source language was left to detection.
    warnings: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    alignment: Sequence[Link] = ()
    alternative_alignments: Sequence[Sequence[Link]] = ()
    alternative_sentences: Sequence[Sequence[TranslatedSentence]] = ()
    confidence: int = FULL_CONFIDENCE
    reasons: tuple[Reason, ...] = ()
    sentences: Sequence[TranslatedSentence] = ()
    origin: Origin = "model"
    match: Match | None = None

    def warn(self, warnings: Sequence[TranslationWarning]) -> None:
        """Add warnings, each of which is also a reason for review."""
        self.warnings += warnings
        self.reasons += to_reasons(warnings)

    def fill_from_n_best(self, translations: list[Translation]) -> None:
        """Take the best translation of a plain text, and as alternatives the other translations whose text differs."""
        best, *others = translations
        self.text = best.text
        self.alignment = best.alignment or ()
        self.confidence = best.confidence
        self.sentences = best.sentences
        self.origin = best.origin
        self.match = best.match
        self.reasons += best.reasons

        others_by_text = {other.text: other for other in others if other.text != best.text}
        self.alternatives = list(others_by_text)
        self.alternative_alignments = [other.alignment or () for other in others_by_text.values()]
        self.alternative_sentences = [other.sentences for other in others_by_text.values()]

        self.warnings += best.warnings
        count = ReviewCount()
        count.add(best, place=1)
        if count.is_unfamiliar:
            self.warnings.append(UNFAMILIAR)

    def fill_from_html(self, result: TranslatedDocument) -> None:
        """Take the translation of some HTML. Report the memory match of the longest segment that has a match."""
        self.text = render(result.document).decode()
        self.confidence = min((report.confidence for report in result.reports), default=FULL_CONFIDENCE)
        self.origin = joint_origin(report.origin for report in result.reports)
        matched_reports = [report for report in result.reports if report.match]
        if matched_reports:
            self.match = max(matched_reports, key=lambda report: len(report.source)).match
        self.reasons += join_reasons(report.reasons for report in result.reports)[:MAX_WARNINGS]

        self.warnings += list_warnings(result.warnings, result.document.file)
        if result.count.is_unfamiliar:
            self.warnings.append(UNFAMILIAR)


@dataclass(frozen=True)
class FileAnswer:
    """The translation of an upload, and what the client is told of it."""

    content: bytes
    reports: list[SegmentReport]
    count: ReviewCount
    warnings: list[str]
    place_noun: str  # What the numbers of its reports count.


class Upload(NamedTuple):
    """An upload that is ready for the translator."""

    document: Document[Any, Any]
    plan: FilePlan | None  # What becomes of the translations that it has already, if it has any.


class _ModelGroup(NamedTuple):
    """The texts of a request that go to one model."""

    model: ServedModel
    indexes: list[int]


@dataclass(frozen=True)
class Service:
    """The translating that one request can ask for. Its public methods take languages as the client named them."""

    registry: ModelRegistry
    detector: Detector
    scheduler: Scheduler
    client: Client
    reservation: Reservation

    def translate_texts(
        self, texts: list[str], source: str, target: str, alternatives: int, align: bool
    ) -> list[Answer]:
        answers = [Answer(text) for text in texts]
        for model, indexes in self._group_by_model(answers, texts, source, target):
            n = min(1 + alternatives, model.beam)  # A wider beam could change the best translation.
            group = [texts[index] for index in indexes]
            translator = self.make_translator(model)
            n_best_lists = translator.n_best(group, n, **model.options | {"align": align})
            for index, translations in zip(indexes, n_best_lists, strict=True):
                answers[index].fill_from_n_best(translations)
        return answers

    def translate_html(self, pages: list[str], source: str, target: str) -> list[Answer]:
        answers = [Answer(page) for page in pages]
        files = [
            InputFile(page.encode(), name="q", format="html", source=ANY_LANGUAGE, target=target, encoding="utf-8")
            for page in pages
        ]
        samples = (_text_of(file) for file in files)  # They are extracted only if languages are to be detected.
        for model, indexes in self._group_by_model(answers, samples, source, target):
            results = self._translate_files(model, [files[index] for index in indexes])
            for index, result in zip(indexes, results, strict=True):
                answers[index].fill_from_html(result)
        return answers

    def translate_file(self, file: InputFile, progress: ReportProgress) -> FileAnswer:
        model, warnings = self.choose_model_for_file(file)
        (result,) = self._translate_files(model, [file], progress)
        warnings += list_warnings(result.warnings, file)
        return FileAnswer(render(result.document), result.reports, result.count, warnings, file.place_noun)

    def choose_model_for_file(self, file: InputFile) -> tuple[ServedModel, list[str]]:
        """Return the model for a file, with a warning if its language was detected and is in doubt."""
        source = file.source
        target = self.registry.resolve_language(file.target)
        warnings: list[str] = []
        if source.lower() == AUTO:
            sample = _text_of(file._replace(source=ANY_LANGUAGE, target=target))
            guess = self._guess_source(sample, target)
            source = guess.language
            if source not in self.registry.sources_of(target):
                reason = _explain_no_model(source, target)
                raise DragomanError(f"{file.name} {reason}. If it isn't, choose its language.")
            warnings += _detection_warnings(guess, subject=file.name)
        return self.registry.find(self.registry.resolve_language(source), target), warnings

    def choose_model(self, text: str, source: str, target: str) -> ServedModel:
        """Return the model that would translate a text, whose language may be left to detection."""
        target = self.registry.resolve_language(target)
        if source.lower() == AUTO:
            return self.registry.find(self._guess_source(text, target).language, target)
        return self.registry.find(self.registry.resolve_language(source), target)

    def _group_by_model(
        self, answers: list[Answer], samples: Iterable[str], source: str, target: str
    ) -> list[_ModelGroup]:
        """Say which texts go to which model. A text that is already in the target language goes to no model."""
        target = self.registry.resolve_language(target)
        if source.lower() == AUTO:
            return self._group_by_detection(answers, samples, target)
        source = self.registry.resolve_language(source)
        if source == target:
            return []
        return [_ModelGroup(self.registry.find(source, target), indexes=list(range(len(answers))))]

    def _group_by_detection(self, answers: list[Answer], samples: Iterable[str], target: str) -> list[_ModelGroup]:
        """Group texts by the languages of their samples, and note in each answer what was detected."""
        groups = {
            source: _ModelGroup(self.registry.find(source, target), indexes=[])
            for source in self.registry.sources_of(target)
        }
        for index, (answer, sample) in enumerate(zip(answers, samples, strict=True)):
            guess = self._guess_source(sample, target)
            answer.detected = guess
            if guess.language in groups:
                groups[guess.language].indexes.append(index)
                answer.warn(_detection_warnings(guess, subject="The text"))
            else:
                answer.warn([TranslationWarning(WarningKind.NO_MODEL, _explain_no_model(guess.language, target))])
        return list(groups.values())

    def _guess_source(self, text: str, target: str) -> Guess:
        """Return the likeliest language that is translated to the target.

        Return the likeliest of all the served languages instead if the text is surely in another language.
        """
        sources = self.registry.sources_of(target)
        if not sources:
            raise DragomanError(f"Nothing is translated to {language_name(target)}. This server has {self.registry}.")
        guesses = self.detector.rank(text)
        likeliest = guesses[0]
        likeliest_source = next(guess for guess in guesses if guess.language in sources)
        is_far_ahead = likeliest.confidence > max(FULL_CONFIDENCE / 2, SURE_ODDS * likeliest_source.confidence)
        if is_far_ahead and not likeliest_source.rival:
            return likeliest
        return likeliest_source

    def _translate_files(
        self,
        model: ServedModel,
        files: list[InputFile],
        progress: ReportProgress = lambda translated_count, total: None,
    ) -> list[TranslatedDocument]:
        """Translate files in the model's direction, whatever languages they were given."""
        documents = [open_upload(file, model, model.memory).document for file in files]
        translator = self.make_translator(model)
        return translate_documents(translator, documents, progress, block_sizes=block_sizes(), **model.options)

    def make_translator(self, model: ServedModel) -> Translator:
        loaded_model = LoadedModel(
            manifest=model.manifest,
            direction=model.direction,
            vocabularies=model.vocabularies,
            backend=RemoteBackend(self.scheduler, model.backend, self.client),
            calibration=model.calibration,
        )
        return BoundedTranslator(loaded_model, model.memory, self.reservation)


def open_upload(file: InputFile, model: ServedModel, memory: Memory) -> Upload:
    """Read a file in a model's direction, whatever languages it was given."""
    source, target = model.languages
    document = extract(file._replace(source=source, target=target))
    plan = plan_without_record(document, memory, model.glossary)
    if plan:
        document = prepare_document(plan)
    return Upload(document, plan)


def block_sizes() -> Iterator[int]:
    return chain(BLOCK_SIZES, repeat(BLOCK_SIZES[-1]))


def _text_of(file: InputFile) -> str:
    """Return the text of a document, to tell its language by."""
    segments = extract(file).segments
    return "\n".join(CodedText(segment).text for segment in segments if has_letters(segment.text))


def list_warnings(warnings: Sequence[DocumentWarning], file: InputFile) -> list[str]:
    """Return the messages of a file's first warnings, and a count of the rest."""
    messages = [warning.message(file.name, file.place_noun) for warning in warnings[:MAX_WARNINGS]]
    omitted_count = len(warnings) - len(messages)
    if omitted_count:
        messages.append(f"There are {omitted_count:,} more warnings.")
    return messages


def _detection_warnings(guess: Guess, subject: str) -> list[TranslationWarning]:
    """Warn of a doubtful guess. The text is still translated, as a language is easily taken for a close relative."""
    if not guess.rival:
        return []
    names = map(language_name, (guess.rival, guess.language))
    return [TranslationWarning(WarningKind.LANGUAGE_IN_DOUBT, subject, *names)]


def _explain_no_model(source: str, target: str) -> str:
    """Say why a text in a detected language can't be translated. The caller puts the subject in front."""
    if source == target:
        return f"seems to be in {language_name(source)} already"
    return f"seems to be in {language_name(source)}, which no model here translates to {language_name(target)}"
