"""What the slow tests of documents share."""

import os
from pathlib import Path

import pytest

from dragoman import translate_file
from dragoman.results import Translation
from tests.scripted import scripted

DATA = os.environ.get("DRAGOMAN_DATA")  # It is read on import, since it is hidden from each test.


def real_files(*patterns):
    """Return the files of $DRAGOMAN_DATA that match, as a test's parameters. There may be none."""
    if not DATA:
        return []
    paths = []
    for pattern in patterns:
        paths += sorted(Path(DATA).glob(pattern))
    return [pytest.param(path, id=path.name) for path in paths]


def rewriter(rewrite):
    """Return a translator that has no stages, and only gives each text to a function."""

    def n_best(texts, n=1, **options):
        return [[Translation(rewrite(source.text), 0.0)] for source in texts]

    translator = scripted()
    translator.n_best = n_best
    return translator


def translate_content(translator, path, content):
    """Write a document to `path`, and return its translation."""
    out = path.with_stem("translated")
    path.write_bytes(content)
    translate_file(translator, path, out, force=True)
    return out.read_bytes()
