"""Plain text, which gives a line out for each line in."""

import re
from collections.abc import Sequence
from io import BufferedIOBase, BytesIO
from itertools import pairwise
from typing import cast

from dragoman.documents.units import Document, DocumentWarning, InputFile, Translations, Unit
from dragoman.text.lines import stream_blocks
from dragoman.warnings import TranslationWarning, WarningKind

MIN_WRAPPED_WIDTH, MAX_WRAPPED_WIDTH = 25, 132


def extract(file: InputFile) -> Document[None, None]:
    warnings: list[DocumentWarning] = []
    stream = cast(BufferedIOBase, BytesIO(file.content))
    blocks = stream_blocks(stream, file.name, lambda warning: warnings.append(DocumentWarning(warning)), file.encoding)
    lines = [line for block in blocks for line in block]
    warnings += [DocumentWarning(TranslationWarning(WarningKind.LOOKS_WRAPPED, file.name))] * looks_wrapped(lines)
    return Document(file, [Unit(number, [line]) for number, line in enumerate(lines, start=1)], None, (), warnings)


def merge(document: Document[None, None], translations: Translations[None]) -> bytes:
    pairs = zip(document.units, translations, strict=True)
    return "".join(f"{one_line(str(pieces[0])) if pieces else unit.text}\n" for unit, pieces in pairs).encode()


def one_line(translation: str) -> str:
    """Return a translation with no line end, which an approved one may have."""
    return re.sub(r"\r?\n", " ", translation)


def looks_wrapped(lines: Sequence[str]) -> bool:
    """Tell whether many of a text's first lines reach one margin, and the next goes on in lower case."""
    sample = [line.rstrip() for line in lines[:200]]
    if not MIN_WRAPPED_WIDTH <= (width := max(map(len, sample), default=0)) <= MAX_WRAPPED_WIDTH:
        return False
    broken = sum(
        len(line) > 0.7 * width and (line[-1].isalnum() or line[-1] == ",") and following.lstrip()[:1].islower()
        for line, following in pairwise(sample)
    )
    return broken >= max(2, sum(map(bool, sample)) / 4)
