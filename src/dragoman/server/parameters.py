"""Read a request's parameters. Clients send them as JSON, as a form or in the query string, and some mix those."""

import asyncio
import codecs
import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from python_multipart.multipart import Field, File, create_form_parser
from starlette.requests import Request

from dragoman.errors import DragomanError
from dragoman.server.limits import MIB, Limits, RefusalError

Message = TypeVar("Message", bound=BaseModel)

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
NOT_UTF_8 = "The parameters aren't UTF-8. Encode them as that."
OTHER_FIELDS = 20  # That a form may have beside its texts.


class Parameters(NamedTuple):
    values: dict[str, Any]
    file_name: str = ""

    def check_key(self, key: str | None) -> None:
        given = self.values.pop("api_key", None)
        if key and not (isinstance(given, str) and secrets.compare_digest(given.encode(), key.encode())):
            raise RefusalError(403, "The API key is wrong." if given else "This server needs an API key, as api_key.")

    def checked(self, message: type[Message]) -> Message:
        """An option that is null or empty is one that wasn't given. An error never repeats the client's text."""
        given = {name: value for name, value in self.values.items() if value not in (None, "") or name == "q"}
        try:
            return message.model_validate(given)
        except ValidationError as error:
            faults = error.errors(include_input=False)
            first = max(
                (each for each in faults if each["loc"][0] == faults[0]["loc"][0]), key=lambda each: len(each["loc"])
            )
            place = "".join([str(first["loc"][0]), *(f"[{step}]" for step in first["loc"] if isinstance(step, int))])
            reason = "is missing" if first["type"] == "missing" else first["msg"].removeprefix("Input ")
            raise DragomanError(f"Invalid request: {place} {reason}.") from error


async def read_parameters(request: Request, most_mib: int, limits: Limits) -> Parameters:
    """Where the body and the query string both give a parameter, the body's counts."""
    try:
        async with asyncio.timeout(limits.upload_seconds):
            body = await _read_body(request, most_mib)
    except TimeoutError as error:
        raise RefusalError(408, f"The request took over {limits.upload_seconds:g} seconds to arrive.") from error
    most_fields = limits.texts + OTHER_FIELDS
    query = _form(request.scope["query_string"], most_fields)
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == MULTIPART:
        fields, file_name = _multipart(request.headers["content-type"], body, most_fields)
        return Parameters(query | fields, file_name)
    # curl and fetch call JSON a form or plain text, unless they are told otherwise.
    body = body.removeprefix(codecs.BOM_UTF8)
    is_json = body and (media_type == JSON or body.lstrip().startswith(b"{"))
    return Parameters(query | (_json(body) if is_json else _form(body, most_fields)))


def request_body(message: type[BaseModel], *media_types: str) -> dict[str, Any]:
    """For OpenAPI. FastAPI describes only the bodies that it reads itself, and those have one media type."""
    content = {media_type: {"schema": message.model_json_schema()} for media_type in media_types}
    return {"requestBody": {"required": True, "content": content}}


async def _read_body(request: Request, most_mib: int) -> bytes:
    body, size = bytearray(), int(request.headers.get("content-length", 0))
    if size <= most_mib * MIB:
        async for chunk in request.stream():
            body += chunk
            if (size := len(body)) > most_mib * MIB:
                break
    if size > most_mib * MIB:
        raise RefusalError(413, f"The request is larger than the limit of {most_mib} MiB. Divide it.")
    return bytes(body)


def _json(body: bytes) -> dict[str, Any]:
    try:
        content = from_json(body, cache_strings="keys")
    except ValueError as error:
        raise DragomanError(f"The body isn't valid JSON in UTF-8: {error}.") from error
    if not isinstance(content, dict):
        raise DragomanError('The body must be a JSON object, as in {"q": "Hello", "source": "en", "target": "de"}.')
    return content


def _form(encoded: bytes, most_fields: int) -> dict[str, Any]:
    """Starlette's own reader would take the UTF-8 of `curl -d q=Grüße` for Latin-1, and hide any bad bytes."""
    try:
        return _grouped(parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=most_fields))
    except UnicodeError as error:
        raise DragomanError(NOT_UTF_8) from error
    except ValueError as error:
        raise DragomanError(f"The form has over {most_fields:,} fields. Divide it, and write & as %26.") from error


def _multipart(content_type: str, body: bytes, most_fields: int) -> tuple[dict[str, Any], str]:
    """The fields, and the file's name. Starlette's reader would take what isn't UTF-8 for Latin-1 here too."""
    fields: list[tuple[str, str | bytes]] = []
    names: list[str] = []

    def add(part: Field | File) -> None:
        if len(fields) == most_fields:
            raise ValueError(f"it has over {most_fields:,} fields")
        name = (part.field_name or b"").decode()
        if isinstance(part, Field):
            fields.append((name, (part.value or b"").decode()))
        else:
            part.file_object.seek(0)
            fields.append((name, part.file_object.read()))
            names.append((part.file_name or b"").decode(errors="replace"))

    try:  # An upload never reaches the disk.
        parser = create_form_parser(
            {"Content-Type": content_type.encode("latin-1")}, add, add, {"MAX_MEMORY_FILE_SIZE": len(body)}
        )
        parser.write(body)
        parser.finalize()
    except UnicodeError as error:
        raise DragomanError(NOT_UTF_8) from error
    except ValueError as error:
        raise DragomanError(f"The multipart form can't be read: {str(error).rstrip('.')}.") from error
    if len(names) > 1:
        raise DragomanError(f"The form has {len(names):,} files. Send one at a time.")
    return _grouped(fields), "".join(names)


def _grouped(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A field that is repeated is a list."""
    groups = defaultdict(list)
    for name, value in fields:
        groups[name].append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in groups.items()}
