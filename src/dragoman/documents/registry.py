"""The list of document formats, and how a file's format is chosen."""

import re
from pathlib import Path
from typing import NamedTuple

from dragoman.errors import DragomanError, did_you_mean
from dragoman.text.lines import format_suffix, open_binary


class DocumentFormat(NamedTuple):
    """A document format is known by its module in this package, which is imported on first use."""

    module: str
    endings: tuple[str, ...]
    is_bilingual: bool = False  # It keeps the source beside the translation, which it marks for review.
    has_keys: bool = False  # Its strings have keys, by which an existing output is merged. Otherwise it is prose.
    keeps_encoding: bool = False  # The result is in the encoding of the input, and not in UTF-8.
    is_archive: bool = False  # It is a ZIP file, which its program saves in other bytes each time.
    is_markdown: bool = False
    place_noun: str = "line"  # What a segment's `line` counts, as messages call it.
    is_multilingual: bool = False  # One file holds the source and all its translations, under keys that last.


FORMATS = {
    "text": DocumentFormat("plain", ()),
    "wrapped": DocumentFormat("wrapped", ()),
    "docx": DocumentFormat("word.document", (".docx",), is_archive=True, place_noun="paragraph"),
    "pptx": DocumentFormat("powerpoint.document", (".pptx",), is_archive=True, place_noun="slide"),
    "markdown": DocumentFormat("markdown.document", (".md", ".markdown"), is_markdown=True),
    "mdx": DocumentFormat("markdown.document", (".mdx",), is_markdown=True),
    "html": DocumentFormat("html.document", (".html", ".htm", ".xhtml"), keeps_encoding=True),
    "srt": DocumentFormat("subtitles.document", (".srt",)),
    "vtt": DocumentFormat("subtitles.document", (".vtt",)),
    "po": DocumentFormat("po.document", (".po", ".pot"), is_bilingual=True, has_keys=True),
    "xliff": DocumentFormat("xliff.document", (".xlf", ".xliff", ".sdlxliff"), is_bilingual=True, has_keys=True),
    "json": DocumentFormat("resources.json", (".json",), has_keys=True),
    "android": DocumentFormat("resources.android", (".xml",), has_keys=True),
    "strings": DocumentFormat("resources.apple_strings", (".strings",), has_keys=True),
    "yaml": DocumentFormat("resources.yaml", (".yaml", ".yml"), has_keys=True),
    "xcstrings": DocumentFormat(
        "xcstrings.document", (".xcstrings",), is_bilingual=True, has_keys=True, is_multilingual=True
    ),
}
FORMAT_OF_ENDING = {ending: name for name, format in FORMATS.items() for ending in format.endings}

# Files with these endings would come out broken if they were translated line by line. Each pattern of endings maps to
# advice on what to do instead.
_REMEDIES = {
    "doc|docm|dotx?|odt|rtf|pages|wpd": "Save it as .docx",
    "ppt|pptm|potx?|ppsx?|odp|key": "Save it as .pptx",
    "pdf": "Translate the document that it was made from",
    "php|vue|jsp|erb|aspx?|twig|hbs|njk": "If it is a page's template, give --format html",
    "qmd|rmd": "If its code blocks are all that isn't Markdown, give --format markdown",
    "arb|json[c5]": "If it has just keys and strings, give --format json",
    "ass|ssa|sbv|sub|ttml|dfxp|smi": "Convert it to SRT",
    "csv|tsv|xlsx?|xlsm|ods|jsonl|tmx": "Put its sentences in a text file, one on each line",
    "mo": "Translate its .po file",
    "resx|resw|ts|properties|stringsdict|plist|ftl|mqxliff": "Export it as XLIFF",
    "ini|cfg|conf|toml|rc": "Export its strings as PO, JSON or XLIFF",
    "tex|rst|adoc|org|dita|idml|epub|svg|ipynb|eml|zip": "Convert it to .docx, Markdown, HTML or XLIFF",
    "py|[cm]?js|[jt]sx|java|kt|swift|cs|cpp|c|h|go|rs|rb|sh|css|sql": "Export its strings as PO or XLIFF",
}
# How XML, PHP, HTML, LaTeX, RTF, PDF and JSON begin.
_STRUCTURED_START = re.compile(
    r"\A\s*(<\?xml|<\?php|<!doctype html|\\documentclass|\{\\rtf|%PDF-|\{\s*\"[^\"\n]*\"\s*:)", re.IGNORECASE
)
_START_BYTES = 200


def format_of(path: Path | None, chosen: str | None = None, wrapped: bool = False) -> str:
    """Return the format that was chosen, or else the format of the file's ending. An unknown ending is plain text."""
    if chosen is not None:
        format = chosen.lower()
        if format not in FORMATS:
            raise DragomanError(f"There is no format {chosen!r}. {did_you_mean(chosen, FORMATS)}")
    elif path:
        format = _format_by_name(path)
    else:
        format = "text"

    if not wrapped:
        return format
    if format not in ("text", "wrapped"):
        raise DragomanError(f"--wrapped is for plain text, and this is {format}. Leave it out.")
    return "wrapped"


def is_structured_ending(suffix: str) -> bool:
    """Tell whether an ending, such as `.docx` or `.csv`, is that of something other than plain text."""
    return suffix in FORMAT_OF_ENDING or remedy_for_ending(suffix) is not None


def _format_by_name(path: Path) -> str:
    suffix = format_suffix(path)
    if suffix in FORMAT_OF_ENDING:
        return FORMAT_OF_ENDING[suffix]
    remedy = _remedy_if_structured(path, suffix)
    if remedy:
        raise DragomanError(
            f"{path} is a structured file that can't be read, and translating its lines would break it. {remedy}, or "
            "to take it for plain text, give --format text."
        )
    return "text"


def _remedy_if_structured(path: Path, suffix: str) -> str | None:
    """Say what to do with a structured file that no format reads. Return None if it may be plain text."""
    remedy = remedy_for_ending(suffix)
    if remedy:
        return remedy
    if suffix == ".txt" or not path.is_file():
        return None
    with open_binary(path) as stream:
        start = stream.read(_START_BYTES).decode("utf-8-sig", "ignore")
    if _STRUCTURED_START.match(start):
        return "Name its --format"
    return None


def remedy_for_ending(suffix: str) -> str | None:
    """Say what to do with a file whose ending is that of a format which isn't read."""
    for endings, remedy in _REMEDIES.items():
        if re.fullmatch(endings, suffix.removeprefix(".")):
            return remedy
    return None
