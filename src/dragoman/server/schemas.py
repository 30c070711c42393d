"""The schemas of requests and replies. The names are LibreTranslate's, where it has them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from dragoman.memory.memory import Match
from dragoman.review.keys import Origin
from dragoman.server.detection import Guess
from dragoman.server.service import MAX_WARNINGS, Answer
from dragoman.text.languages import spelled_tag
from dragoman.translation.documents import TranslatedDocument

Code = Annotated[str, Field(min_length=1, max_length=35)]
Format = Annotated[Literal["text", "html"], BeforeValidator(lambda value: str(value).lower())]


class ApiRequest(BaseModel):
    api_key: str = Field("", description="Needed if the server has one, and otherwise ignored.")


class LanguagePairRequest(ApiRequest):
    source: Code = Field(description="A code from /languages, or auto.", examples=["auto"])
    target: Code = Field(description="A code from /languages.", examples=["de"])


class DetectRequest(ApiRequest):
    q: str | list[str] = Field(
        description="A text, or a list to judge together.", examples=["A dog runs through the snow."]
    )


class TranslateRequest(LanguagePairRequest):
    q: str | list[str] = Field(description="A text, or a list of them.", examples=["A dog runs through the snow."])
    format: Format = "text"
    alternatives: int = Field(0, ge=0, description="The most other translations to give. Plain text only.")
    alignment: bool = Field(False, description="Say which source word each word comes from. Plain text only.")


class SuggestRequest(LanguagePairRequest):
    q: str = Field(description="A sentence or a text.", examples=["A dog runs through the snow."])
    s: str = Field(description="Its right translation.", examples=["Ein Hund läuft durch den Schnee."])


class FileRequest(LanguagePairRequest):
    file: bytes = Field(description="Its name's ending gives its format.", json_schema_extra={"format": "binary"})
    encoding: Code | None = Field(None, description="Of a file that isn't UTF-8, and doesn't say so itself.")
    wrapped: bool = Field(False, description="Join the lines of each paragraph of a .txt, and wrap it again.")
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
        return cls(confidence=guess.confidence, language=spelled_tag(guess.language))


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
        if match and shows_pairs:
            return cls(similarity=match.similarity, source=match.source, target=match.target)
        return cls(similarity=match.similarity) if match else None


class SentenceReview(WordLink):
    """A sentence and its translation, each as the code points from its start up to its end."""

    confidence: int
    review: bool
    origin: Origin
    match: NearestMatch | None


class TranslateReply(Reply):
    """If q is a list, each field is a list with an entry for each text."""

    translated_text: str | list[str]
    confidence: int | list[int] = Field(description="From 0 to 100, of the least sure sentence.")
    review: bool | list[bool] = Field(description="A person should read it.")
    origin: Origin | list[Origin] = Field(description="The model alone, the model guided by matches, or the memory.")
    match: NearestMatch | list[NearestMatch | None] | None
    sentences: list[SentenceReview] | list[list[SentenceReview]] | None = Field(None, description="Plain text only.")
    detected_language: Detection | list[Detection] | None = Field(None, description="Only for source=auto.")
    alternatives: list[str] | list[list[str]] | None = Field(None, description="Only if asked for.")
    alignment: list[WordLink] | list[list[WordLink]] | None = Field(None, description="Only if asked for.")
    alternative_alignments: list[list[WordLink]] | list[list[list[WordLink]]] | None = Field(
        None, description="Only if both of those were asked for."
    )
    warnings: list[str] | list[list[str]] | None = Field(None, description="Only if there are any.")

    @classmethod
    def of(cls, answers: list[Answer], request: TranslateRequest, shows_pairs: bool) -> Self:
        fields: dict[str, list[Any]] = {"translated_text": [answer.text for answer in answers]}
        fields |= {"confidence": [each.confidence for each in answers], "review": [each.review for each in answers]}
        fields["origin"] = [answer.origin for answer in answers]
        fields["match"] = [NearestMatch.of(answer.match, shows_pairs) for answer in answers]
        if request.format == "text":
            fields["sentences"] = [
                [each.public() | {"match": NearestMatch.of(each.match, shows_pairs)} for each in answer.sentences]
                for answer in answers
            ]
        if detected := [Detection.of(answer.detected) for answer in answers if answer.detected]:
            fields["detected_language"] = detected
        if request.alternatives:
            fields["alternatives"] = [answer.alternatives for answer in answers]
        if request.alignment:
            fields["alignment"] = [[link._asdict() for link in answer.alignment] for answer in answers]
        if request.alignment and request.alternatives:
            each = (answer.alternative_alignments for answer in answers)
            fields["alternative_alignments"] = [[[link._asdict() for link in links] for links in own] for own in each]
        if any(answer.warnings for answer in answers):
            fields["warnings"] = [answer.warnings for answer in answers]
        return cls.model_validate(
            {name: each if isinstance(request.q, list) else each[0] for name, each in fields.items()}
        )


class DoubtfulSegment(Reply):
    line: int = Field(description="Of the file that was sent.")
    source: str
    text: str
    confidence: int


class FileReply(Reply):
    translated_file_url: str
    sentences: int
    review: int = Field(description="The number of sentences that a person should read.")
    from_memory: int = Field(description="The number of sentences that had an exact match.")
    guided: int = Field(description="The number of sentences that near matches guided.")
    summary: str = Field(description="The same, in words.")
    doubtful: list[DoubtfulSegment] = Field(description=f"The first {MAX_WARNINGS} segments that need review.")
    warnings: list[str] | None = Field(None, description="Only if there are any.")

    @classmethod
    def of(cls, address: str, document: TranslatedDocument, warnings: list[str]) -> Self:
        doubtful = [segment for segment in document.reports if segment.review][:MAX_WARNINGS]
        return cls(
            translated_file_url=address,
            sentences=document.count.sentences,
            review=document.count.review,
            from_memory=document.count.origins["memory"],
            guided=document.count.origins["guided"],
            summary=f"{document.count.summary()} {document.count.reuse()}".strip(),
            doubtful=[DoubtfulSegment.model_validate(segment, from_attributes=True) for segment in doubtful],
            **({"warnings": warnings} if warnings else {}),
        )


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
