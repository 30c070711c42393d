"""Documents for the benchmarks, and a translator that is a plain function in place of a model."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZIP_DEFLATED, ZipFile

from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.documents.registry import format_of
from dragoman.memory.memory import Memory
from dragoman.translation.documents import TranslatedDocument, translate_documents
from dragoman.translation.result import Translation
from dragoman.translation.translator import BLOCK_TEXTS

WORD_BODY = (
    '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>',
    "</w:body></w:document>",
)


class Rewriter(SimpleNamespace):
    """This stands in for a translator, and gives each text to its function `rewrite`."""

    memory = Memory(("en", "de"))
    block_texts = BLOCK_TEXTS
    __hash__ = object.__hash__

    def n_best(self, texts: list) -> list[list[Translation]]:
        return [[Translation(self.rewrite(each.text), 0)] for each in texts]


def translated(translator: object, name: str, content: bytes, format: str | None = None) -> TranslatedDocument:
    """Translate a document from English into German. Unless a format is given, `name` tells it."""
    return translate_documents(
        translator, [extract(InputFile(content, name, format_of(Path(name), format), "en", "de"))]
    )[0]


def rewrite_document(name: str, content: bytes, rewrite: Callable[[str], str]) -> tuple[bytes, int]:
    """Return the document with each text rewritten, and the number of texts."""
    document = translated(Rewriter(rewrite=rewrite), name, content)
    return render(document.document), document.translated_count


def packed_as_word(xml: str) -> bytes:
    """Return the least .docx that holds this `w:document`."""
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", f'<Types><Override PartName="/a.xml" ContentType="{kind}"/></Types>')
        archive.writestr("a.xml", xml)
    return packed.getvalue()
