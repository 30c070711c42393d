"""The API. Its routes are LibreTranslate's, and /metrics."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from dragoman.server import messages
from dragoman.server.desk import Desk
from dragoman.server.limits import LONG_CHARACTERS
from dragoman.server.offers import language_name
from dragoman.server.parameters import FORM, JSON, MULTIPART, request_body
from dragoman.server.results import ENDINGS, UploadName
from dragoman.server.service import Answer, Service
from dragoman.server.workers import broken
from dragoman.text.languages import spelled_tag

TYPING_PAUSE_MILLISECONDS = 250
REFUSALS = {
    400: "The request is wrong, or its text is over a limit.",
    403: "The API key is missing or wrong.",
    404: "There is no such file, or it has expired.",
    408: "The body took too long to arrive.",
    413: "The body is over the limit.",
    429: "The server is busy. Try again.",
    503: "The server is shutting down, or its model has stopped working.",
}

router = APIRouter()


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": messages.Problem, "description": REFUSALS[status]} for status in statuses}


def _post(message: type[messages.Keyed], *media_types: str) -> dict[str, Any]:
    return {
        "openapi_extra": request_body(message, *media_types),
        "responses": _refusals(400, 403, 408, 413, 429, 503),
        "response_model_exclude_none": True,
    }


@router.post("/translate", **_post(messages.TranslateRequest, JSON, FORM))
async def translate(request: Request, desk: TheDesk) -> messages.TranslateReply:
    """Translate plain text or HTML. The parameters may also come in the query string."""
    asked = (await desk.read(request, desk.limits.body_mib)).checked(messages.TranslateRequest)
    texts = asked.q if isinstance(asked.q, list) else [asked.q]
    desk.limits.check(texts)

    def work(service: Service) -> list[Answer]:
        if asked.format == "html":
            return service.pages(texts, asked.source, asked.target)
        return service.texts(texts, asked.source, asked.target, asked.alternatives, asked.alignment)

    with desk.as_long(sum(map(len, texts)) > LONG_CHARACTERS):
        return messages.TranslateReply.of(await desk.attend(request, work), asked)


@router.post("/detect", **_post(messages.DetectRequest, JSON, FORM))
async def detect(request: Request, desk: TheDesk) -> list[messages.Detection]:
    """Say which of the server's languages a text is in, the likeliest first."""
    text = (await desk.read(request, desk.limits.body_mib)).checked(messages.DetectRequest).q
    desk.limits.check([text])
    best, *others = await desk.attend(request, lambda service: service.detector.rank(text))
    return [messages.Detection.of(guess) for guess in (best, *(other for other in others if other.confidence))]


@router.post("/translate_file", **_post(messages.FileRequest, MULTIPART))
async def translate_file(request: Request, desk: TheDesk) -> messages.FileReply:
    """Translate plain text, HTML, SRT, WebVTT, PO or XLIFF, and give the address of the result."""
    with desk.as_long():
        desk.results.check_room()
        parameters = await desk.read(request, desk.limits.file_mib)
        asked, name = parameters.checked(messages.FileRequest), UploadName.of(parameters.file_name)
        content, warnings = await desk.attend(
            request, lambda service: service.file(asked.file, ENDINGS[name.ending], asked.source, asked.target)
        )
        token = desk.results.add(content, name, spelled_tag(desk.offers.language(asked.target)))
        address = request.url_for("download_file", token=token)
        return messages.FileReply(translated_file_url=str(address), warnings=warnings or None)


@router.get(
    "/download_file/{token}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}} | _refusals(404),
)
async def download_file(token: str, desk: TheDesk) -> Response:
    """Fetch a translated file. Its address is its only key."""
    result = desk.results.fetch(token)
    return Response(result.content, 200, {"Content-Disposition": result.disposition}, "application/octet-stream")


@router.get("/languages")
async def languages(desk: TheDesk) -> list[messages.Language]:
    """List the languages, each with those that it is translated to."""
    return [
        messages.Language(**_named(code).model_dump(), targets=list(map(spelled_tag, desk.offers.targets(code))))
        for code in desk.offers.languages
    ]


@router.get("/frontend/settings")
async def frontend_settings(desk: TheDesk) -> messages.FrontendSettings:
    """Tell an editor or a page what it needs to know before it translates."""
    source, target = map(_named, next(iter(desk.offers.by_direction)))
    return messages.FrontendSettings(
        char_limit=desk.limits.characters,
        frontend_timeout=TYPING_PAUSE_MILLISECONDS,
        api_keys=bool(desk.key),
        key_required=bool(desk.key),
        supported_files_format=list(ENDINGS),
        language=messages.DefaultDirection(source=source, target=target),
    )


@router.head("/health", include_in_schema=False)
@router.get("/health", responses=_refusals(503))
async def health(desk: TheDesk) -> messages.Health:
    """Say that the models are loaded, and that requests are taken."""
    desk.check_open()
    if not desk.scheduler.is_working:
        raise broken()
    return messages.Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Give counts and times in Prometheus's format."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _named(code: str) -> messages.NamedLanguage:
    return messages.NamedLanguage(code=spelled_tag(code), name=language_name(code))
