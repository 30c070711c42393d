import re

import pytest

from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.results import Translation
from dragoman.translation.documents import translate_documents
from tests.documents.xliff_schemas import assert_still_valid
from tests.scripted import scripted


@pytest.fixture(scope="session")
def through():
    """Put a document through a translator that writes words in capitals, and leaves the markers of codes."""

    def capitals(text):
        return re.sub(r"(<[^<>]*m\d+[^<>]*>|\{:?m+\d+\})|[^<{]+", lambda match: match[1] or match[0].upper(), text)

    def through(format, content, change=capitals, target="de", earlier=None, encoding=None, binary=False):
        through.seen = []

        def n_best(texts):
            texts = [each.text for each in texts]
            through.seen += texts
            return [[Translation(change(text), 0.0)] for text in texts]

        file = InputFile(
            content if isinstance(content, bytes) else content.encode(), f"a.{format}", format, "en", target
        )
        file = file._replace(encoding=encoding, earlier=earlier and file._replace(content=earlier.encode()))
        translator = scripted()
        translator.n_best = n_best
        (result,) = translate_documents(translator, [extract(file)])
        through.warnings = "\n".join(warning.message(file.name) for warning in result.warnings)
        through.result = result
        content = render(result.document)
        assert render(result.document) == content, "rendering changed the document"
        if format == "xliff":
            assert_still_valid(file, content)
        return content if binary else content.decode()

    return through
