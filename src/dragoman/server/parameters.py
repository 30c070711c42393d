"""Read a request's parameters. Clients send them as JSON, as a form or in the query string, and some mix those."""

import asyncio
import codecs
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

Schema = TypeVar("Schema", bound=BaseModel)

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
NOT_UTF_8 = "The parameters aren't UTF-8. Encode them as that."
MAX_OTHER_FIELDS = 20  # A form may have this many fields besides its texts.


class Parameters(NamedTuple):
    """A request's parameters by name, as they were sent."""

    values: dict[str, Any]
    file_name: str = ""  # Empty unless a file was uploaded.

    def validate(self, schema: type[Schema]) -> Schema:
        """Validate the parameters. A null or empty parameter counts as left out, except for the text, `q`."""
        values = {name: value for name, value in self.values.items() if name == "q" or value not in (None, "")}
        try:
            return schema.model_validate(values)
        except ValidationError as error:
            raise DragomanError(f"Invalid request: {_describe_first_fault(error)}.") from error


def _describe_first_fault(error: ValidationError) -> str:
    """Say what is wrong with the first invalid parameter, without quoting the client's text."""
    faults = error.errors(include_input=False)
    name = faults[0]["loc"][0]
    # A parameter that may be of several types has a fault for each type. The most deeply nested fault belongs to the
    # type that the client meant.
    faults_of_parameter = [fault for fault in faults if fault["loc"][0] == name]
    deepest = max(faults_of_parameter, key=lambda fault: len(fault["loc"]))
    indexes = "".join(f"[{step}]" for step in deepest["loc"] if isinstance(step, int))
    if deepest["type"] == "missing":
        return f"{name}{indexes} is missing"
    reason = deepest["msg"].removeprefix("Input ")
    return f"{name}{indexes} {reason}"


async def read_parameters(request: Request, max_mib: int, limits: Limits) -> Parameters:
    """Read the parameters of the query string and of the body, which overrides it."""
    try:
        async with asyncio.timeout(limits.upload_seconds):
            body = await _read_body(request, max_mib)
    except TimeoutError as error:
        raise RefusalError(408, f"The request took over {limits.upload_seconds:g} seconds to arrive.") from error

    max_fields = limits.texts + MAX_OTHER_FIELDS
    query = _parse_form(request.scope["query_string"], max_fields)
    content = _parse_body(body, request.headers.get("content-type", ""), max_fields)
    return Parameters(query | content.values, content.file_name)


async def _read_body(request: Request, max_mib: int) -> bytes:
    """Read the body, and refuse it as soon as it is known to be too large."""
    _check_size(int(request.headers.get("content-length", 0)), max_mib)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _check_size(len(body), max_mib)
    return bytes(body)


def _check_size(size: int, max_mib: int) -> None:
    if size > max_mib * MIB:
        raise RefusalError(413, f"The request is larger than the limit of {max_mib} MiB. Divide it.")


def _parse_body(body: bytes, content_type: str, max_fields: int) -> Parameters:
    media_type, _, _ = content_type.partition(";")
    media_type = media_type.strip().lower()
    if media_type == MULTIPART:
        return _parse_multipart(body, content_type, max_fields)

    body = body.removeprefix(codecs.BOM_UTF8)
    # Unless they are told otherwise, curl labels JSON as a form, and fetch labels it as plain text.
    is_json = media_type == JSON or body.lstrip().startswith(b"{")
    if body and is_json:
        return Parameters(_parse_json(body))
    return Parameters(_parse_form(body, max_fields))


def _parse_json(body: bytes) -> dict[str, Any]:
    try:
        content = from_json(body, cache_strings="keys")
    except ValueError as error:
        raise DragomanError(f"The body isn't valid JSON in UTF-8: {error}.") from error
    if not isinstance(content, dict):
        raise DragomanError('The body must be a JSON object, as in {"q": "Hello", "source": "en", "target": "de"}.')
    return content


def _parse_form(encoded: bytes, max_fields: int) -> dict[str, Any]:
    """Parse a form. Starlette would take the UTF-8 of `curl -d q=Grüße` for Latin-1, and hide any bad bytes."""
    try:
        fields = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=max_fields)
    except UnicodeError as error:
        raise DragomanError(NOT_UTF_8) from error
    except ValueError as error:
        raise DragomanError(f"The form has over {max_fields:,} fields. Divide it, and write & as %26.") from error
    return _group_by_name(fields)


class _MultipartForm:
    """A multipart form, which the parser fills a part at a time."""

    def __init__(self, max_fields: int) -> None:
        self._max_fields = max_fields
        self.fields: list[tuple[str, str | bytes]] = []  # Each has a name, and a text or a file's content.
        self.file_names: list[str] = []

    def add(self, part: Field | File) -> None:
        if len(self.fields) == self._max_fields:
            raise ValueError(f"it has over {self._max_fields:,} fields")
        name = (part.field_name or b"").decode()
        if isinstance(part, Field):
            self.fields.append((name, (part.value or b"").decode()))
        else:
            part.file_object.seek(0)
            self.fields.append((name, part.file_object.read()))
            self.file_names.append((part.file_name or b"").decode(errors="replace"))


def _parse_multipart(body: bytes, content_type: str, max_fields: int) -> Parameters:
    """Parse a multipart form with at most one file. Starlette would fall back to Latin-1 here too."""
    form = _MultipartForm(max_fields)
    try:
        parser = create_form_parser(
            {"Content-Type": content_type.encode("latin-1")},
            on_field=form.add,
            on_file=form.add,
            config={"MAX_MEMORY_FILE_SIZE": len(body)},  # An upload never reaches the disk.
        )
        parser.write(body)
        parser.finalize()
    except UnicodeError as error:
        raise DragomanError(NOT_UTF_8) from error
    except ValueError as error:
        raise DragomanError(f"The multipart form can't be read: {str(error).rstrip('.')}.") from error

    values = _group_by_name(form.fields)
    if not form.file_names:
        return Parameters(values)
    if len(form.file_names) > 1:
        raise DragomanError(f"The form has {len(form.file_names):,} files. Send one at a time.")
    return Parameters(values, form.file_names[0])


def _group_by_name(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Return each field's value by its name, or a list of the values if the name is repeated."""
    groups = defaultdict(list)
    for name, value in fields:
        groups[name].append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in groups.items()}
