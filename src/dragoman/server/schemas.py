"""The schemas of requests and replies. The names are LibreTranslate's, where it has them.

A schema's docstring and its fields' descriptions are published at /docs.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from dragoman.documents.document import InputFile
from dragoman.documents.registry import format_of
from dragoman.results import Match, Origin, Reason, TranslatedSentence
from dragoman.server.detection import Guess
from dragoman.server.results import ENDINGS
from dragoman.server.service import MAX_WARNINGS, Answer, FileAnswer
from dragoman.text.alignment import Link
from dragoman.text.languages import spell_tag
from dragoman.translation.documents import SegmentReport

Code = Annotated[str, Field(min_length=1, max_length=35)]
Format = Annotated[Literal["text", "html"], BeforeValidator(lambda value: str(value).lower())]


def _as_list(texts: str | list[str]) -> list[str]:
    if isinstance(texts, str):
        return [texts]
    return texts


class ApiRequest(BaseModel):
    api_key: str = Field("", description="Needed if the server has one, and otherwise ignored.")


class LanguagePairRequest(ApiRequest):
    source: Code = Field(description="A code from /languages, or auto.", examples=["auto"])
    target: Code = Field(description="A code from /languages.", examples=["de"])


class DetectRequest(ApiRequest):
    q: str | list[str] = Field(
        description="A text, or a list to judge together.", examples=["A dog runs through the snow."]
    )

    @property
    def texts(self) -> list[str]:
        return _as_list(self.q)


class TranslateRequest(LanguagePairRequest):
    q: str | list[str] = Field(description="A text, or a list of them.", examples=["A dog runs through the snow."])
    format: Format = "text"
    alternatives: Annotated[int, AfterValidator(lambda count: max(0, count))] = Field(
        0, description="The most other translations to give. Plain text only."
    )
    alignment: bool = Field(False, description="Say which source word each word comes from. Plain text only.")

    @property
    def texts(self) -> list[str]:
        return _as_list(self.q)


class SuggestRequest(LanguagePairRequest):
    q: str = Field(description="A sentence or a text.", examples=["A dog runs through the snow."])
    s: str = Field(description="Its right translation.", examples=["Ein Hund läuft durch den Schnee."])


class UploadRequest(LanguagePairRequest):
    file: bytes = Field(description="Its name's ending gives its format.", json_schema_extra={"format": "binary"})
    encoding: Code | None = Field(None, description="Of a file that isn't UTF-8, and doesn't say so itself.")
    wrapped: bool = Field(False, description="Join the lines of each paragraph of a .txt, and wrap it again.")

    def input_file(self, ending: str) -> InputFile:
        """Return the upload as a file in the format of this ending of its name."""
        format = format_of(None, ENDINGS[ending], self.wrapped)
        return InputFile(self.file, "The file", format, self.source, self.target, encoding=self.encoding)


class FileRequest(UploadRequest):
    progress: str = Field("", pattern=r"^[0-9a-f]{0,64}$", description="A random name by which to ask /progress.")


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class Problem(Reply):
    error: str


class Detection(Reply):
    confidence: float = Field(ge=0, le=100)
    language: str

    @classmethod
    def of(cls, guess: Guess) -> Self:
        return cls(confidence=guess.confidence, language=spell_tag(guess.language))


class WordLink(Reply):
    """Two words, each as the code points from its start up to its end."""

    source: tuple[int, int]
    target: tuple[int, int]


class NearestMatch(Reply):
    """The nearest approved pair. Its text is given only by a server that has an API key."""

    similarity: int = Field(ge=0, le=100)
    source: str | None = None
    target: str | None = None

    @classmethod
    def of(cls, match: Match | None, shows_pairs: bool) -> Self | None:
        if not match:
            return None
        if shows_pairs:
            return cls(similarity=match.similarity, source=match.source, target=match.target)
        return cls(similarity=match.similarity)


class SentenceReview(WordLink):
    """A sentence and its translation, each as the code points from its start up to its end."""

    confidence: int
    review: bool
    reasons: list[Reason]
    origin: Origin
    match: NearestMatch | None


class TranslateReply(Reply):
    """If q is a list, each field is a list with an entry for each text."""

    translated_text: str | list[str]
    confidence: int | list[int] = Field(description="From 0 to 100, of the least sure sentence.")
    review: bool | list[bool] = Field(description="A person should read it.")
    reasons: list[Reason] | list[list[Reason]] = Field(description="Why. It is empty exactly when review is false.")
    origin: Origin | list[Origin] = Field(description="The model alone, the model guided by matches, or the memory.")
    match: NearestMatch | list[NearestMatch | None] | None
    sentences: list[SentenceReview] | list[list[SentenceReview]] | None = Field(None, description="Plain text only.")
    detected_language: Detection | list[Detection] | None = Field(None, description="Only for source=auto.")
    alternatives: list[str] | list[list[str]] | None = Field(None, description="Only if asked for.")
    alignment: list[WordLink] | list[list[WordLink]] | None = Field(None, description="Only if asked for.")
    alternative_alignments: list[list[WordLink]] | list[list[list[WordLink]]] | None = Field(
        None, description="Only if both of those were asked for."
    )
    alternative_sentences: list[list[SentenceReview]] | list[list[list[SentenceReview]]] | None = Field(
        None, description="Only with the alternatives' alignments."
    )
    warnings: list[str] | list[list[str]] | None = Field(None, description="Only if there are any.")

    @classmethod
    def of(cls, answers: list[Answer], request: TranslateRequest, shows_pairs: bool) -> Self:
        """Return the reply to a request. A field that doesn't apply is left unset, so that it isn't sent."""
        fields: dict[str, list[Any]] = {
            "translated_text": [answer.text for answer in answers],
            "confidence": [answer.confidence for answer in answers],
            "review": [bool(answer.reasons) for answer in answers],
            "reasons": [answer.reasons for answer in answers],
            "origin": [answer.origin for answer in answers],
            "match": [NearestMatch.of(answer.match, shows_pairs) for answer in answers],
        }
        if request.format == "text":
            fields["sentences"] = [_sentence_fields(answer.sentences, shows_pairs) for answer in answers]
        detections = [Detection.of(answer.detected) for answer in answers if answer.detected]
        if detections:
            fields["detected_language"] = detections
        if request.alternatives:
            fields["alternatives"] = [answer.alternatives for answer in answers]
        if request.alignment:
            fields["alignment"] = [_link_fields(answer.alignment) for answer in answers]
        if request.alignment and request.alternatives:
            fields["alternative_alignments"] = [
                list(map(_link_fields, answer.alternative_alignments)) for answer in answers
            ]
            fields["alternative_sentences"] = [
                [_sentence_fields(sentences, shows_pairs) for sentences in answer.alternative_sentences]
                for answer in answers
            ]
        if any(answer.warnings for answer in answers):
            fields["warnings"] = [answer.warnings for answer in answers]

        if isinstance(request.q, list):
            return cls.model_validate(fields)
        return cls.model_validate({name: values[0] for name, values in fields.items()})


def _sentence_fields(sentences: Sequence[TranslatedSentence], shows_pairs: bool) -> list[dict[str, Any]]:
    """Return the fields of a `SentenceReview` for each sentence."""
    return [
        sentence.public_fields() | {"match": NearestMatch.of(sentence.match, shows_pairs)} for sentence in sentences
    ]


def _link_fields(links: Sequence[Link]) -> list[dict[str, Any]]:
    """Return the fields of a `WordLink` for each link."""
    return [link._asdict() for link in links]


class DoubtfulSegment(Reply):
    line: int = Field(description="Of the file that was sent. In a presentation, it is the slide.")
    source: str
    text: str
    confidence: int
    reasons: list[Reason]

    @classmethod
    def of(cls, report: SegmentReport) -> Self:
        return cls(
            line=report.line,
            source=report.source,
            text=report.text,
            confidence=report.confidence,
            reasons=list(report.reasons),
        )


class FileReply(Reply):
    translated_file_url: str
    sentences: int
    review: int = Field(description="The number of sentences that a person should read.")
    from_memory: int = Field(description="The number of sentences that had an exact match.")
    guided: int = Field(description="The number of sentences that near matches guided.")
    summary: str = Field(description="The same, in words.")
    doubtful: list[DoubtfulSegment] = Field(description=f"The first {MAX_WARNINGS} segments that need review.")
    warnings: list[str] | None = Field(default=None, description="Only if there are any.")

    @classmethod
    def of(cls, answer: FileAnswer, url: str) -> Self:
        count = answer.count
        doubtful = [report for report in answer.reports if report.review]
        reply = cls(
            translated_file_url=url,
            sentences=count.sentences,
            review=count.review,
            from_memory=count.origins["memory"],
            guided=count.origins["guided"],
            summary=f"{count.summary(answer.place_noun)} {count.reuse()}".strip(),
            doubtful=[DoubtfulSegment.of(report) for report in doubtful[:MAX_WARNINGS]],
        )
        if answer.warnings:  # Otherwise the field stays unset, and isn't sent.
            reply.warnings = answer.warnings
        return reply


class Progress(Reply):
    done: int
    total: int = Field(description="The different texts of the file, or 0 until it has been read.")


class SuggestReply(Reply):
    success: bool


class NamedLanguage(Reply):
    code: str
    name: str


class Language(NamedLanguage):
    targets: list[str]


class DefaultDirection(Reply):
    source: NamedLanguage
    target: NamedLanguage


class FrontendSettings(Reply):
    char_limit: int
    frontend_timeout: int = Field(description="The milliseconds to wait after a key, before translating.")
    api_keys: bool
    key_required: bool
    suggestions: bool
    files_translation: bool = True
    supported_files_format: list[str]
    language: DefaultDirection


class Health(Reply):
    status: Literal["ok"] = "ok"
