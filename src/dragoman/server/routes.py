"""The API has LibreTranslate's routes, and /metrics. Each route's name and docstring are published at /docs."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from dragoman.memory.corrections import Corrections
from dragoman.server import schemas
from dragoman.server.limits import LONG_CHARACTERS, MIB, RefusalError
from dragoman.server.origins import may_send_work
from dragoman.server.parameters import FORM, JSON, MULTIPART
from dragoman.server.registry import language_name
from dragoman.server.results import ENDINGS, split_upload_name
from dragoman.server.service import Answer, Service
from dragoman.server.state import AppState, FileProgress, Result, State
from dragoman.server.workers import UNAVAILABLE
from dragoman.text.languages import Languages, spell_tag
from dragoman.warnings import TranslationWarning, WarningKind

log = logging.getLogger(__name__)

TYPING_PAUSE_MILLISECONDS = 250
REFUSAL_DESCRIPTIONS = {
    400: "The request is wrong, or its text is over a limit.",
    403: "The API key is missing or wrong, the request is from a page of another origin, or corrections are off.",
    404: "There is no such file, or it has expired.",
    408: "The body took too long to arrive.",
    413: "The body is over the limit, or it could take too much memory.",
    429: "The server is busy. Try again.",
    503: "The server is shutting down, or its model has stopped working.",
}

router = APIRouter()


def _describe_refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describe these error replies for OpenAPI."""
    return {status: {"model": schemas.Problem, "description": REFUSAL_DESCRIPTIONS[status]} for status in statuses}


def _post_options(schema: type[schemas.ApiRequest], *media_types: str) -> dict[str, Any]:
    """Return the options of a POST route. FastAPI would describe only a body that it reads itself, in one type."""
    content = {media_type: {"schema": schema.model_json_schema()} for media_type in media_types}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": _describe_refusals(400, 403, 408, 413, 429, 503),
        "response_model_exclude_unset": True,
    }


@router.post("/translate", **_post_options(schemas.TranslateRequest, JSON, FORM))
async def translate(request: Request, state: State) -> schemas.TranslateReply:
    """Translate plain text or HTML. The parameters may also come in the query string."""
    parameters = await state.read(request, state.limits.body_mib)
    body = parameters.validate(schemas.TranslateRequest)
    state.limits.check_texts(body.texts)

    contents = [text.encode() for text in body.texts]
    is_long = sum(map(len, body.texts)) > LONG_CHARACTERS
    answers = await state.run_in_thread(request, partial(_translate_body, body), contents, is_long)
    return schemas.TranslateReply.of(answers, body, state.shows_pairs)


def _translate_body(body: schemas.TranslateRequest, service: Service) -> list[Answer]:
    # Weblate tries a service with this request, whatever languages it is meant for, and won't save it if that fails.
    is_weblate_probe = body.texts == ["test"] and body.source == "en" and body.target == "de"
    if is_weblate_probe and not service.registry.serves("en", "de"):
        answer = Answer("test", confidence=0)
        cause = f"is for another server, as this one translates {service.registry}"
        answer.warn([TranslationWarning(WarningKind.NO_MODEL, cause)])
        return [answer]
    if body.format == "html":
        return service.translate_html(body.texts, body.source, body.target)
    return service.translate_texts(body.texts, body.source, body.target, body.alternatives, align=body.alignment)


@router.post("/suggest", **_post_options(schemas.SuggestRequest, JSON, FORM))
async def suggest(request: Request, state: State) -> schemas.SuggestReply:
    """Correct a translation. It is kept on the disk, and holds from the next request. It needs `--corrections`."""
    await _change_corrections(request, state, partial(_save_correction, state.limits.corrections_mib))
    return schemas.SuggestReply(success=True)


@router.post("/withdraw", **_post_options(schemas.SuggestRequest, JSON, FORM))
async def withdraw(request: Request, state: State) -> schemas.SuggestReply:
    """Take back the correction that /suggest was given with the same fields. It is no success if there is none."""
    was_there = await _change_corrections(request, state, Corrections.withdraw)
    return schemas.SuggestReply(success=was_there)


async def _change_corrections(
    request: Request, state: AppState, change: Callable[[Corrections, Languages, str, str], Result]
) -> Result:
    """Read the pair of a request, and call `change` with it in a thread."""
    corrections = state.corrections
    if not corrections:
        raise RefusalError(403, "This server takes no corrections. To turn them on, start it with --corrections.")
    # A correction changes what everyone gets, so not even a site that --origin names may send one.
    if not may_send_work(request.headers, origins=()):
        raise RefusalError(403, "A page of another origin may not send corrections.")
    parameters = await state.read(request, state.limits.body_mib)
    body = parameters.validate(schemas.SuggestRequest)
    state.limits.check_texts([body.q + body.s])

    def work(service: Service) -> Result:
        model = service.choose_model(body.q, body.source, body.target)
        try:
            return change(corrections, model.languages, body.q, body.s)
        except OSError as error:
            log.error(f"Can't write {corrections.path}: {error.strerror}.")
            message = "The correction can't be saved, and nothing has changed. See the server's log."
            raise RefusalError(503, message) from error

    return await state.run_in_thread(request, work, contents=[body.q.encode(), body.s.encode()])


def _save_correction(max_mib: int, corrections: Corrections, direction: Languages, source: str, target: str) -> None:
    if corrections.size > max_mib * MIB:
        raise RefusalError(413, f"The corrections have reached their limit of {max_mib} MiB, so this isn't kept.")
    corrections.add(direction, source, target)


@router.post("/detect", **_post_options(schemas.DetectRequest, JSON, FORM))
async def detect(request: Request, state: State) -> list[schemas.Detection]:
    """Say which of the server's languages a text is in, the likeliest first."""
    parameters = await state.read(request, state.limits.body_mib)
    body = parameters.validate(schemas.DetectRequest)
    state.limits.check_texts(body.texts)

    text = "\n".join(body.texts)
    best, *others = await state.run_in_thread(request, lambda service: service.detector.rank(text), contents=[])
    possible_others = [guess for guess in others if guess.confidence > 0]
    return [schemas.Detection.of(guess) for guess in (best, *possible_others)]


@router.post("/translate_file", **_post_options(schemas.FileRequest, MULTIPART))
async def translate_file(request: Request, state: State) -> schemas.FileReply:
    """Translate a document, and give the address of the result. /frontend/settings lists the formats."""
    state.long_admission.check_room()
    state.results.check_room()
    parameters = await state.read(request, state.limits.file_mib)
    body = parameters.validate(schemas.FileRequest)
    upload_name = split_upload_name(parameters.file_name)
    state.results.check_room()  # It may have filled while the file arrived.

    file = body.input_file(upload_name.ending)
    with state.track_progress(body.progress) as report_progress:
        answer = await state.run_in_thread(
            request, lambda service: service.translate_file(file, report_progress), [body.file], is_long=True
        )

    target = state.registry.resolve_language(body.target)
    token = state.results.add(answer.content, upload_name, spell_tag(target))
    url = request.url_for("download_file", token=token)
    return schemas.FileReply.of(answer, str(url))


@router.get(
    "/download_file/{token}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}} | _describe_refusals(404),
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
    latest = state.progress.get(name, FileProgress())
    return schemas.Progress(done=latest.translated, total=latest.total)


@router.get("/languages")
async def languages(state: State) -> list[schemas.Language]:
    """List the languages, each with those that it is translated to."""
    entries = []
    for code in state.registry.languages:
        targets = [spell_tag(target) for target in state.registry.targets_of(code)]
        entries.append(schemas.Language(code=spell_tag(code), name=language_name(code), targets=targets))
    return entries


@router.get("/frontend/settings")
async def frontend_settings(state: State) -> schemas.FrontendSettings:
    """Tell an editor or a page what it needs to know before it translates."""
    source, target = state.registry.first_direction
    return schemas.FrontendSettings(
        char_limit=state.limits.characters,
        frontend_timeout=TYPING_PAUSE_MILLISECONDS,
        api_keys=bool(state.api_key),
        key_required=bool(state.api_key),
        suggestions=bool(state.corrections),
        supported_files_format=list(ENDINGS),
        language=schemas.DefaultDirection(source=_describe_language(source), target=_describe_language(target)),
    )


@router.head("/health", include_in_schema=False)
@router.get("/health", responses=_describe_refusals(503))
async def health(state: State) -> schemas.Health:
    """Say that the models are loaded, and that requests are taken."""
    state.check_open()
    if not state.scheduler.is_working:
        raise RefusalError(503, UNAVAILABLE)
    return schemas.Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(state: State) -> Response:
    """Give counts and times in Prometheus's format."""
    return Response(generate_latest(state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _describe_language(code: str) -> schemas.NamedLanguage:
    return schemas.NamedLanguage(code=spell_tag(code), name=language_name(code))
