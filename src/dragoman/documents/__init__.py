"""Document formats. A document goes through `extract`, `translation.documents.translate_documents` and `render`.

Nothing here knows a model. Each format is a module with two functions:

- `extract(file)` returns a `Document`: the segments of text to translate, and the rest as a skeleton.
- `render(document)` returns the file with each segment written as its state says, and all else as it was. It changes
  nothing in the document, so it can be called again, with the same segments or with others.

A format with keys merges an earlier translation as it extracts. A format without keys has two more functions, with
which the record finds the paragraphs of an earlier translation and keeps them: `blocks` and `carry_over`. A format
whose text has only so much room has `find_overflows` too.

A segment's text is unescaped, and `render` escapes it again. Variables such as `{0}` are protected in any text, and
need no `Code`. To add a format, write its module here, and list it in `registry.FORMATS`.
"""

from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any

from dragoman.documents.document import Block, Document, DocumentWarning, InputFile
from dragoman.documents.registry import FORMATS
from dragoman.documents.segments import initialize_segments


def extract(file: InputFile) -> Document[Any, Any]:
    """Take a file apart into its segments and its skeleton."""
    document: Document[Any, Any] = _format_module(file).extract(file)
    return replace(document, segments=initialize_segments(document.segments))


def render(document: Document[Any, Any]) -> bytes:
    """Write a document as a file of its format, with the translations that its segments have."""
    content: bytes = _format_module(document.file).render(document)
    return content


def blocks(document: Document[Any, Any]) -> list[Block]:
    """Return the blocks of a document without keys, in order. Those with nothing in them are left out."""
    document_blocks: list[Block] = _format_module(document.file).blocks(document)
    return document_blocks


def carry_over(document: Document[Any, Any], block: Block, translation: Block) -> object | None:
    """Prepare a block of an earlier translation to be written in the place of one of a document's blocks.

    The result is for `Document.carried_blocks`. It is None if that can't be done without losing something.
    """
    carried: object | None = _format_module(document.file).carry_over(document, block, translation)
    return carried


def find_overflows(document: Document[Any, Any]) -> list[DocumentWarning]:
    """Warn of each place where a document's translation has too little room, even as `render` fits it."""
    module = _format_module(document.file)
    if not hasattr(module, "find_overflows"):
        return []
    warnings: list[DocumentWarning] = module.find_overflows(document)
    return warnings


def _format_module(file: InputFile) -> ModuleType:
    return import_module(f"{__name__}.{FORMATS[file.format].module}")
