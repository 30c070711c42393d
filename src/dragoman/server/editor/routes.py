"""The editor's routes. They have the limits and the API key of the others."""

from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, Request, Response

from dragoman.server.editor import assisting, schemas
from dragoman.server.editor.finishing import make_download
from dragoman.server.editor.opening import send_rows
from dragoman.server.editor.streaming import LineResponse, SendLine
from dragoman.server.limits import LONG_CHARACTERS, MIB, RefusalError
from dragoman.server.results import split_upload_name
from dragoman.server.service import Service
from dragoman.server.state import Result, State

router = APIRouter(prefix="/editor", include_in_schema=False)


@router.get("/limits")
async def limits(state: State) -> schemas.EditorLimits:
    """Give what the page needs to refuse a file before it reads it."""
    return schemas.EditorLimits(file_mib=state.limits.file_mib)


@router.post("/rows")
async def rows(request: Request, state: State) -> Response:
    """Translate a document, and send its rows as they are made."""
    state.long_admission.check_room()
    parameters = await state.read(request, state.limits.file_mib)
    body = parameters.validate(schemas.RowsRequest)
    file = body.input_file(split_upload_name(parameters.file_name).ending)

    async def run(send: SendLine) -> None:
        def work(service: Service) -> None:
            send_rows(service, file, body.start, state.limits.rows_mib, state.shows_pairs, send)

        await state.run_in_thread(request, work, [body.file], is_long=True)

    return LineResponse(run)


@router.post("/download")
async def download(request: Request, state: State) -> Response:
    """Give a document with the translations that its rows have now, or give those rows as a review file."""
    limits = state.limits
    state.long_admission.check_room()
    parameters = await state.read(request, limits.file_mib + limits.rows_mib)
    body = parameters.validate(schemas.DownloadRequest)
    if len(body.file) > limits.file_mib * MIB:
        raise RefusalError(413, f"The file is larger than the limit of {limits.file_mib} MiB. Divide it.")
    file = body.input_file(split_upload_name(parameters.file_name).ending)

    work = partial(make_download, file=file, rows_json=body.rows, kind=body.kind)
    content = await state.run_in_thread(request, work, [body.file], is_long=True)
    return Response(content, media_type="application/octet-stream")


@router.post("/drafts")
async def drafts(request: Request, state: State) -> list[schemas.Suggestions]:
    """Translate some rows again, and list their terms."""
    parameters = await state.read(request, state.limits.body_mib)
    body = parameters.validate(schemas.DraftsRequest)
    return await _run_on_texts(request, state, partial(assisting.suggest, body, state.shows_pairs), body.texts)


@router.post("/completion")
async def completion(request: Request, state: State) -> schemas.Completion:
    """Continue what a person has typed of a row's translation."""
    parameters = await state.read(request, state.limits.body_mib)
    body = parameters.validate(schemas.CompletionRequest)
    return await _run_on_texts(request, state, partial(assisting.complete, body), body.texts)


@router.post("/check")
async def check(request: Request, state: State) -> schemas.Problems:
    """Run the checks of finished text on a row."""
    parameters = await state.read(request, state.limits.body_mib)
    body = parameters.validate(schemas.CheckRequest)
    return await _run_on_texts(request, state, partial(assisting.check, body), [body.row.source, body.row.target])


async def _run_on_texts(request: Request, state: State, work: Callable[[Service], Result], texts: list[str]) -> Result:
    state.limits.check_texts(texts)
    is_long = sum(map(len, texts)) > LONG_CHARACTERS
    return await state.run_in_thread(request, work, [text.encode() for text in texts], is_long)
