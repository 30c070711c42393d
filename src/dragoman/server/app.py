"""The ASGI application, which joins the routes, the web page and the error handler."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from dragoman.errors import DragomanError
from dragoman.server.editor.routes import router as editor_router
from dragoman.server.limits import ClientLeftError, RefusalError
from dragoman.server.middleware import OriginMiddleware, error_response
from dragoman.server.routes import router
from dragoman.server.state import AppState

STATIC_FOLDER = Path(__file__).parent / "static"
PAGE_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
HANDLED_ERRORS = (DragomanError, HTTPException, ClientDisconnect, Exception)


def make_app(state: AppState, origins: Sequence[str]) -> ASGIApp:
    """Return the application, which pages from `origins` may call from a browser."""
    app = FastAPIOffline(
        title="Dragoman",
        summary="Machine translation, by LibreTranslate's API.",
        version=version("dragoman"),
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # A trace would hold the query string.
        exception_handlers=dict.fromkeys(HANDLED_ERRORS, _handle_error),
    )
    app.state.dragoman = state
    app.include_router(router)
    app.include_router(editor_router)
    app.add_api_route("/", _send_page, methods=["GET", "HEAD"], include_in_schema=False)
    app.add_api_route("/spec", app.openapi, include_in_schema=False)  # LibreTranslate describes its API there.
    app.mount("/static", StaticFiles(directory=STATIC_FOLDER))

    guarded_app = OriginMiddleware(app, origins)
    if not origins:
        return guarded_app
    return CORSMiddleware(guarded_app, origins, allow_methods=["GET", "POST"], allow_headers=["*"])


async def _send_page() -> Response:
    return FileResponse(STATIC_FOLDER / "index.html", headers={"Content-Security-Policy": PAGE_POLICY})


async def _handle_error(_: Request, error: Exception) -> Response:
    """Answer any error as JSON, in LibreTranslate's form."""
    if isinstance(error, ClientDisconnect):
        error = ClientLeftError()
    if isinstance(error, RefusalError):
        return error_response(error.status, str(error))
    if isinstance(error, DragomanError):
        return error_response(400, str(error))
    if isinstance(error, HTTPException):  # The router raises it for an unknown path or method.
        response = error_response(error.status_code, f"{error.detail}. The API is described at /docs.")
        response.headers.update(error.headers or {})
        return response
    return error_response(500, "The server failed. Its log says where.")
