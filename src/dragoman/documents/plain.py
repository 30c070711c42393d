"""Plain text: a line out for each line in."""

from io import BufferedIOBase, BytesIO
from typing import cast

from dragoman.documents.inline import Inline, Job
from dragoman.text.lines import stream_blocks


def translate(content: bytes, job: Job) -> bytes:
    lines = [line for block in stream_blocks(cast(BufferedIOBase, BytesIO(content)), job.name) for line in block]
    found = job.translate([Inline[None](number, [line]) for number, line in enumerate(lines, start=1)])
    return "".join(f"{pieces[0] if pieces else line}\n" for line, pieces in zip(lines, found, strict=True)).encode()
