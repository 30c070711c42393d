"""Do what a request asks for, in its own thread. Nothing here knows HTTP."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from dragoman.documents import extract, render
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import InputFile
from dragoman.errors import DragomanError
from dragoman.inference.loading import LoadedModel
from dragoman.memory.memory import Match
from dragoman.options import TranslationOptions
from dragoman.review.counts import UNFAMILIAR, ReviewCount
from dragoman.review.keys import Origin
from dragoman.server.detection import ODDS, Detector, Guess
from dragoman.server.memory import BoundedTranslator, Reservation
from dragoman.server.registry import ModelRegistry, ServedModel, language_name
from dragoman.server.scheduler import Client, RemoteBackend, Scheduler
from dragoman.storage.manifest import ANY_LANGUAGE
from dragoman.text.alignment import Link
from dragoman.text.words import has_letters
from dragoman.translation.documents import TranslatedDocument, translate_documents
from dragoman.translation.result import TranslatedSentence, joint_origin
from dragoman.translation.translator import Translator

AUTO = "auto"
BLOCK_TEXTS = 200  # Of a file, between two reports of its progress.
MAX_WARNINGS = 100  # Of one document.


@dataclass
class Answer:
    text: str
    detected: Guess | None = None
    warnings: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    alignment: Sequence[Link] = ()
    alternative_alignments: Sequence[Sequence[Link]] = ()
    confidence: int = 100
    review: bool = False
    sentences: Sequence[TranslatedSentence] = ()
    origin: Origin = "model"
    match: Match | None = None


@dataclass(frozen=True)
class Service:
    registry: ModelRegistry
    detector: Detector
    scheduler: Scheduler
    client: Client
    reservation: Reservation

    def texts(self, texts: list[str], source: str, target: str, alternatives: int, align: bool) -> list[Answer]:
        answers = list(map(Answer, texts))
        for model, places in self._route(answers, texts, source, target):
            n = min(1 + alternatives, model.beam)  # A wider beam could change the best translation.
            translator, own = self._translator(model), [texts[place] for place in places]
            found = translator.n_best(own, n, beam=model.beam, glossary=model.glossary, align=align)
            for place, (best, *others) in zip(places, found, strict=True):
                different = [text for text in dict.fromkeys(other.text for other in others) if text != best.text]
                answer, links = answers[place], {other.text: other.alignment or () for other in others}
                answer.text, answer.alternatives, answer.alignment = best.text, different, best.alignment or ()
                answer.alternative_alignments = [links[text] for text in different]
                answer.confidence, answer.sentences = best.confidence, best.sentences
                answer.origin, answer.match = best.origin, best.match
                answer.review |= best.review
                (count := ReviewCount()).add(best, 1)
                answer.warnings += [*best.warnings, *[UNFAMILIAR] * count.is_unfamiliar]
        return answers

    def pages(self, pages: list[str], source: str, target: str) -> list[Answer]:
        answers = list(map(Answer, pages))
        files = [InputFile(page.encode(), "q", "html", ANY_LANGUAGE, target, encoding="utf-8") for page in pages]
        for model, places in self._route(answers, map(_sample, files), source, target):
            for place, document in zip(places, self._documents(model, [files[i] for i in places]), strict=True):
                answer = answers[place]
                answer.text = render(document.document).decode()
                answer.confidence = min((segment.confidence for segment in document.reports), default=100)
                answer.origin = joint_origin(segment.origin for segment in document.reports)
                longest_first = sorted(document.reports, key=lambda segment: -len(segment.source))
                answer.match = next((segment.match for segment in longest_first if segment.match), None)
                answer.review |= bool(document.count.review)
                answer.warnings += _messages(document, "q") + [UNFAMILIAR] * document.count.is_unfamiliar
        return answers

    def file(
        self, file: InputFile, progress: Callable[[int, int], None]
    ) -> tuple[bytes, TranslatedDocument, list[str]]:
        """Return the translation of an upload, whose languages are as the client named them, and its warnings."""
        source, target, doubts = file.source, self.registry.language(file.target), []
        file = file._replace(source=ANY_LANGUAGE, target=target)
        if source.lower() == AUTO:
            guess = self._guess(_sample(file), target)
            source, doubts = guess.language, _doubts(guess, file.name)
            if source not in self.registry.sources(target):
                raise DragomanError(f"{file.name} {_no_model(source, target)}. If it isn't, choose its language.")
        (document,) = self._documents(self.registry.find(self.registry.language(source), target), [file], progress)
        return render(document.document), document, doubts + _messages(document, file.name)

    def direction(self, text: str, source: str, target: str) -> tuple[str, str]:
        """Return the served direction of a text, whose language may be left to detection."""
        target = self.registry.language(target)
        source = self._guess(text, target).language if source.lower() == AUTO else self.registry.language(source)
        return self.registry.find(source, target).memory.languages

    def _route(
        self, answers: list[Answer], samples: Iterable[str], source: str, target: str
    ) -> list[tuple[ServedModel, list[int]]]:
        """Say which texts go to which model. One that is in the target language goes to none."""
        target = self.registry.language(target)
        if source.lower() != AUTO:
            source = self.registry.language(source)
            return [] if source == target else [(self.registry.find(source, target), list(range(len(answers))))]
        places: dict[str, list[int]] = {code: [] for code in self.registry.sources(target)}
        for place, (answer, sample) in enumerate(zip(answers, samples, strict=True)):
            answer.detected = guess = self._guess(sample, target)
            if guess.language in places:
                places[guess.language].append(place)
                answer.warnings += _doubts(guess, "The text")
            else:
                answer.warnings.append(f"The text {_no_model(guess.language, target)}, so it is unchanged.")
            answer.review = bool(answer.warnings)
        return [(self.registry.find(code, target), found) for code, found in places.items()]

    def _guess(self, text: str, target: str) -> Guess:
        if not (sources := self.registry.sources(target)):
            raise DragomanError(f"Nothing is translated to {language_name(target)}. This server has {self.registry}.")
        ranked = self.detector.rank(text)
        usable = next(each for each in ranked if each.language in sources)
        is_sure = not usable.rival and ranked[0].confidence > max(50, ODDS * usable.confidence)
        return ranked[0] if is_sure else usable

    def _documents(
        self,
        model: ServedModel,
        files: list[InputFile],
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> list[TranslatedDocument]:
        files = [file._replace(source=model.direction.source, target=model.direction.target) for file in files]
        options = TranslationOptions(beam=model.beam, glossary=model.glossary)
        return translate_documents(
            self._translator(model), list(map(extract, files)), progress, block_texts=BLOCK_TEXTS, **options
        )

    def _translator(self, model: ServedModel) -> Translator:
        backend = RemoteBackend(self.scheduler, model.backend, self.client)
        loaded = LoadedModel(model.manifest, model.direction, model.vocabularies, backend, model.calibration)
        return BoundedTranslator(loaded, model.memory, self.reservation)


def _sample(file: InputFile) -> str:
    """Return the text of a document, to tell its language by."""
    return "\n".join(CodedText(unit).text for unit in extract(file).segments if has_letters(unit.text))


def _messages(document: TranslatedDocument, name: str) -> list[str]:
    messages = [each.message(name) for each in document.warnings[:MAX_WARNINGS]]
    more = len(document.warnings) - MAX_WARNINGS
    return [*messages, f"There are {more:,} more warnings."] if more > 0 else messages


def _doubts(guess: Guess, subject: str) -> list[str]:
    """Warn of a doubtful guess. The text is still translated, as a language is easily taken for a close relative."""
    if not guess.rival:
        return []
    return [f"{subject} seems to be in {language_name(guess.rival)}, but was read as {language_name(guess.language)}."]


def _no_model(source: str, target: str) -> str:
    reason = " already" if source == target else f", which no model here translates to {language_name(target)}"
    return f"seems to be in {language_name(source)}{reason}"
