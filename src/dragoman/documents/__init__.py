"""Document formats, which know no model. Each is a file with two functions:

- `extract(file)` returns a `Document`: the units of text to translate, and the rest as a skeleton.
- `merge(document, translations)` returns the file with the translations in their places, and all else as it was.

A unit's text is unescaped, and `merge` escapes it again. Variables such as `{0}` are protected in any text, and need no
`Code`. `text.encodings.decode` turns bytes into text. To add a format, write its file here, and list it in `FORMATS`.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, cast

from dragoman.documents.units import Document, InputFile, Translations
from dragoman.errors import DragomanError, suggest
from dragoman.text.lines import format_suffix, opened


class Format(NamedTuple):
    module: str  # It is imported on first use.
    endings: tuple[str, ...]
    is_bilingual: bool = False  # It keeps the source beside the translation, which it marks for review.
    is_merged: bool = False  # A file that the result would replace keeps its translations.


FORMATS = {
    "text": Format("plain", ()),
    "wrapped": Format("wrapped", ()),
    "docx": Format("word.document", (".docx",)),
    "markdown": Format("markdown.document", (".md", ".markdown")),
    "html": Format("html.document", (".html", ".htm", ".xhtml")),
    "srt": Format("subtitles.document", (".srt",)),
    "vtt": Format("subtitles.document", (".vtt",)),
    "po": Format("po.document", (".po", ".pot"), is_bilingual=True, is_merged=True),
    "xliff": Format("xliff.document", (".xlf", ".xliff", ".sdlxliff"), is_bilingual=True, is_merged=True),
    "json": Format("resources.json", (".json",), is_merged=True),
    "android": Format("resources.android", (".xml",), is_merged=True),
    "strings": Format("resources.apple_strings", (".strings",), is_merged=True),
}
FORMAT_OF_ENDING = {ending: name for name, format in FORMATS.items() for ending in format.endings}
# Translated line by line, these would come out broken. Each has what to do instead.
_UNREAD = {
    "doc|docm|dotx?|odt|rtf|pages|wpd": "Save it as .docx",
    "pdf": "Translate the document that it was made from",
    "php|vue|jsp|erb|aspx?|twig|hbs|njk": "If it is a page's template, give --format html",
    "mdx|qmd|rmd": "If its code blocks are all that isn't Markdown, give --format markdown",
    "arb|json[c5]": "If it has just keys and strings, give --format json",
    "ass|ssa|sbv|sub|ttml|dfxp|smi": "Convert it to SRT",
    "csv|tsv|xlsx?|xlsm|ods|jsonl|tmx": "Put its sentences in a text file, one on each line",
    "mo": "Translate its .po file",
    "resx|resw|ts|properties|stringsdict|xcstrings|plist|ftl|mqxliff": "Export it as XLIFF",
    "ini|cfg|conf|toml|ya?ml|rc": "Export its strings as PO, JSON or XLIFF",
    "tex|rst|adoc|org|dita|idml|epub|pptx?|odp|svg|ipynb|eml|zip": "Convert it to .docx, Markdown, HTML or XLIFF",
    "py|[cm]?js|[jt]sx|java|kt|swift|cs|cpp|c|h|go|rs|rb|sh|css|sql": "Export its strings as PO or XLIFF",
}
_STRUCTURED = re.compile(
    r"\A\s*(<\?xml|<\?php|<!doctype html|\\documentclass|\{\\rtf|%PDF-|\{\s*\"[^\"\n]*\"\s*:)", re.IGNORECASE
)


def format_of(path: Path | None, chosen: str | None = None, wrapped: bool = False) -> str:
    """Return the format that was chosen, or else that of the file's ending. An unknown ending is plain text."""
    if chosen is not None and chosen.lower() not in FORMATS:
        raise DragomanError(f"There is no format {chosen!r}. {suggest(chosen, FORMATS)}")
    format = chosen.lower() if chosen else _format_by_name(path) if path else "text"
    if wrapped and format not in ("text", "wrapped"):
        raise DragomanError(f"--wrapped is for plain text, and this is {format}. Leave it out.")
    return "wrapped" if wrapped else format


def _format_by_name(path: Path) -> str:
    if (suffix := format_suffix(path)) in FORMAT_OF_ENDING:
        return FORMAT_OF_ENDING[suffix]
    remedy = next((remedy for endings, remedy in _UNREAD.items() if re.fullmatch(endings, suffix[1:])), None)
    if not remedy and suffix != ".txt" and path.is_file():
        with opened(path) as stream:
            remedy = _STRUCTURED.match(stream.read(200).decode("utf-8-sig", "ignore")) and "Name its --format"
    if remedy:
        raise DragomanError(
            f"{path} is a structured file that can't be read, and translating its lines would break it. {remedy}, or "
            "to take it for plain text, give --format text."
        )
    return "text"


def extract(file: InputFile) -> Document[Any, Any]:
    return cast(Document[Any, Any], _module(file).extract(file))


def merge(document: Document[Any, Any], translations: Translations[Any]) -> bytes:
    return cast(bytes, _module(document.file).merge(document, translations))


def _module(file: InputFile) -> Any:
    return import_module(f"{__name__}.{FORMATS[file.format].module}")
