"""The API has LibreTranslate's routes, and /metrics."""

import logging
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from dragoman.documents.document import InputFile
from dragoman.documents.registry import format_of
from dragoman.server import schemas
from dragoman.server.limits import LONG_CHARACTERS, MIB, RefusalError
from dragoman.server.origins import may_send_work
from dragoman.server.parameters import FORM, JSON, MULTIPART
from dragoman.server.registry import language_name
from dragoman.server.results import ENDINGS, split_upload_name
from dragoman.server.service import Answer, Service
from dragoman.server.state import AppState
from dragoman.server.workers import UNAVAILABLE
from dragoman.text.languages import spelled_tag

log = logging.getLogger(__name__)

TYPING_PAUSE_MILLISECONDS = 250
WEBLATE_PROBE = ["test"], "en", "de"  # Weblate saves no service for which this fails, whatever its languages.
REFUSALS = {
    400: "The request is wrong, or its text is over a limit.",
    403: "The API key is missing or wrong, the request is from a page of another origin, or corrections are off.",
    404: "There is no such file, or it has expired.",
    408: "The body took too long to arrive.",
    413: "The body is over the limit, or it could take too much memory.",
    429: "The server is busy. Try again.",
    503: "The server is shutting down, or its model has stopped working.",
}

router = APIRouter()


async def _state(request: Request) -> AppState:
    state: AppState = request.app.state.state
    return state


State = Annotated[AppState, Depends(_state)]


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": schemas.Problem, "description": REFUSALS[status]} for status in statuses}


def _post(schema: type[schemas.ApiRequest], *media_types: str) -> dict[str, Any]:
    """Describe a POST route for OpenAPI. FastAPI describes only bodies that it reads itself, in one media type."""
    content = {media_type: {"schema": schema.model_json_schema()} for media_type in media_types}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": _refusals(400, 403, 408, 413, 429, 503),
        "response_model_exclude_unset": True,
    }


@router.post("/translate", **_post(schemas.TranslateRequest, JSON, FORM))
async def translate(request: Request, state: State) -> schemas.TranslateReply:
    """Translate plain text or HTML. The parameters may also come in the query string."""
    asked = (await state.read(request, state.limits.body_mib)).validate(schemas.TranslateRequest)
    texts = asked.q if isinstance(asked.q, list) else [asked.q]
    state.limits.check(texts)

    def work(service: Service) -> list[Answer]:
        if (texts, asked.source, asked.target) == WEBLATE_PROBE and not state.registry.serves("en", "de"):
            return [
                Answer(
                    texts[0],
                    warnings=[f"It is unchanged, as this server translates {state.registry}."],
                    confidence=0,
                    review=True,
                )
            ]
        if asked.format == "html":
            return service.pages(texts, asked.source, asked.target)
        return service.texts(texts, asked.source, asked.target, asked.alternatives, asked.alignment)

    contents, is_long = [text.encode() for text in texts], sum(map(len, texts)) > LONG_CHARACTERS
    answers = await state.run_in_thread(request, work, contents, is_long)
    return schemas.TranslateReply.of(answers, asked, shows_pairs=bool(state.api_key))


@router.post("/suggest", **_post(schemas.SuggestRequest, JSON, FORM))
async def suggest(request: Request, state: State) -> schemas.SuggestReply:
    """Correct a translation. It is kept on the disk, and holds from the next request. It needs `--corrections`."""
    if not (corrections := state.corrections):
        raise RefusalError(403, "This server takes no corrections. To turn them on, start it with --corrections.")
    if not may_send_work(request.headers, origins=()):
        raise RefusalError(403, "A page of another origin may not send corrections.")
    asked = (await state.read(request, state.limits.body_mib)).validate(schemas.SuggestRequest)
    state.limits.check([asked.q + asked.s])

    def work(service: Service) -> None:
        direction, most = service.direction(asked.q, asked.source, asked.target), state.limits.corrections_mib
        try:
            if corrections.size > most * MIB:
                raise RefusalError(413, f"The corrections have reached their limit of {most} MiB, so this isn't kept.")
            corrections.add(direction, asked.q, asked.s)
        except OSError as error:
            log.error(f"Can't write {corrections.path}: {error.strerror}.")
            raise RefusalError(503, "The correction can't be saved, and isn't kept. See the server's log.") from error

    await state.run_in_thread(request, work, [asked.q.encode(), asked.s.encode()])
    return schemas.SuggestReply(success=True)


@router.post("/detect", **_post(schemas.DetectRequest, JSON, FORM))
async def detect(request: Request, state: State) -> list[schemas.Detection]:
    """Say which of the server's languages a text is in, the likeliest first."""
    q = (await state.read(request, state.limits.body_mib)).validate(schemas.DetectRequest).q
    state.limits.check(texts := q if isinstance(q, list) else [q])
    text = "\n".join(texts)
    best, *others = await state.run_in_thread(request, lambda service: service.detector.rank(text), [])
    return [schemas.Detection.of(guess) for guess in (best, *(other for other in others if other.confidence))]


@router.post("/translate_file", **_post(schemas.FileRequest, MULTIPART))
async def translate_file(request: Request, state: State) -> schemas.FileReply:
    """Translate a document, and give the address of the result. /frontend/settings lists the formats."""
    state.long_admission.check_room()
    state.results.check_room()
    parameters = await state.read(request, state.limits.file_mib)
    asked, (stem, ending) = parameters.validate(schemas.FileRequest), split_upload_name(parameters.file_name)
    state.results.check_room()  # It may have filled while the file arrived.

    format = format_of(None, ENDINGS[ending], asked.wrapped)
    file = InputFile(asked.file, "The file", format, asked.source, asked.target, encoding=asked.encoding)
    with state.following(asked.progress) as report:
        content, document, warnings = await state.run_in_thread(
            request, lambda service: service.file(file, report), [asked.file], is_long=True
        )
    token = state.results.add(content, stem, spelled_tag(state.registry.language(asked.target)), ending)
    return schemas.FileReply.of(str(request.url_for("download_file", token=token)), document, warnings)


@router.get(
    "/download_file/{token}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}} | _refusals(404),
)
async def download_file(token: str, request: Request, state: State) -> Response:
    """Fetch a translated file. Its address is its only key."""
    try:
        return state.results.fetch(token)
    except RefusalError as refusal:
        if "text/html" in request.headers.get("accept", ""):  # A person has followed the link.
            return PlainTextResponse(str(refusal), refusal.status)
        raise


@router.get("/progress/{name}")
async def progress(name: str, state: State) -> schemas.Progress:
    """Say how far the file that was sent with this name as `progress` has come."""
    done, total = state.progress.get(name, (0, 0))
    return schemas.Progress(done=done, total=total)


@router.get("/languages")
async def languages(state: State) -> list[schemas.Language]:
    """List the languages, each with those that it is translated to."""
    return [
        schemas.Language(**_named(code).model_dump(), targets=list(map(spelled_tag, state.registry.targets(code))))
        for code in state.registry.languages
    ]


@router.get("/frontend/settings")
async def frontend_settings(state: State) -> schemas.FrontendSettings:
    """Tell an editor or a page what it needs to know before it translates."""
    source, target = map(_named, next(iter(state.registry.by_direction)))
    return schemas.FrontendSettings(
        char_limit=state.limits.characters,
        frontend_timeout=TYPING_PAUSE_MILLISECONDS,
        api_keys=bool(state.api_key),
        key_required=bool(state.api_key),
        suggestions=bool(state.corrections),
        supported_files_format=list(ENDINGS),
        language=schemas.DefaultDirection(source=source, target=target),
    )


@router.head("/health", include_in_schema=False)
@router.get("/health", responses=_refusals(503))
async def health(state: State) -> schemas.Health:
    """Say that the models are loaded, and that requests are taken."""
    state.check_open()
    if not state.scheduler.is_working:
        raise RefusalError(503, UNAVAILABLE)
    return schemas.Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Give counts and times in Prometheus's format."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _named(code: str) -> schemas.NamedLanguage:
    return schemas.NamedLanguage(code=spelled_tag(code), name=language_name(code))
