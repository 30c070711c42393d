"""Count and name the prose that stays in the source language because it is within a page's tags or code."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from dragoman.documents.document import DocumentWarning, InputFile
from dragoman.documents.markdown.copied import CopiedLines
from dragoman.documents.markdown.labels import SHOWN_NAMES, syntax_labels
from dragoman.documents.markdown.masks import MASK, UnclosedError, mask_role, mask_spans, unmask
from dragoman.documents.markdown.mdx import find_mdx_spans
from dragoman.documents.markdown.prose import SourceLines
from dragoman.documents.markdown.reader import PartReader
from dragoman.documents.markdown.skeleton import MarkdownSkeleton
from dragoman.documents.markdown.wording import seems_prose
from dragoman.errors import DragomanError
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind

# Escapes and comments are matched only so that nothing within them is taken for a string.
_STRING = re.compile(
    r"""
    \\. | /\* (?: (?!/\*) . )*? \*/ | (?<![^\s{]) // [^\r\n]*+
    | (?: (?<![\w-]) (?P<name> [\w-]++ ) \s*+ [=:] [\s{]*+ )?
      (?P<string> " (?: [^"\\] | \\. )*+ " | (?<!\w) ' (?: [^'\\\r\n] | \\. )*+ ' | ` (?: [^`\\] | \\. )*+ ` )
    | (?<![=-]) > (?P<element_text> [^<>{}]++ ) (?= [<{] )
    """,
    re.VERBOSE | re.DOTALL,
)
_CAPITALIZED_WORD = re.compile(r"[^\W\d_a-z][^\W\d_A-Z]++")


class _Kind(Enum):
    """Each kind of text that stays has the names by which a warning calls one and several of them."""

    ARGUMENT = ("argument of a template's tag", "arguments of templates' tags")
    JSX = ("string in JSX", "strings in JSX")
    MDX_BLOCK = ("text in an mdx-code-block", "texts in mdx-code-blocks")


class _Text(NamedTuple):
    offset: int
    words: str


def warn_of_prose_in_code(file: InputFile, skeleton: MarkdownSkeleton) -> Iterator[DocumentWarning]:
    """Yield a warning for each kind, which has its count, and the line and the words of its first text."""
    kind_in_masks = _Kind.JSX if skeleton.dialect.is_mdx else _Kind.ARGUMENT
    texts_by_kind = {
        kind_in_masks: list(_texts_in_masks(skeleton.masked_text)),
        _Kind.MDX_BLOCK: list(_texts_in_mdx_blocks(file, skeleton)),
    }
    for kind, texts in texts_by_kind.items():
        if not texts:
            continue
        name, plural_name = kind.value
        first = texts[0]
        description = f"1 {name}: {first.words}"
        if len(texts) > 1:
            description = f"{len(texts):,} {plural_name}, such as: {first.words}"
        line = len(SourceLines(skeleton.decoded.text[: first.offset + 1]).lines)
        yield DocumentWarning(TranslationWarning(WarningKind.LEFT_UNTRANSLATED, description), line)


def _texts_in_masks(masked_text: str) -> Iterator[_Text]:
    for mask in MASK.finditer(masked_text):
        code = unmask(mask.group())
        is_comment_or_program = mask_role(mask.group()) in ("point", "program")
        if is_comment_or_program and not code.startswith(("import ", "export ")):
            continue
        label_starts = {label.start for label in syntax_labels(mask.group())}
        for text in _texts_in_code(code):
            if text.offset not in label_starts:
                yield _Text(mask.start() + text.offset, " ".join(text.words.split()))


def _texts_in_code(code: str) -> Iterator[_Text]:
    for match in _STRING.finditer(code):
        if match["string"]:
            text = _Text(match.start("string") + 1, match["string"][1:-1])
            name = match["name"] or ""
            is_shown = name.lower() in SHOWN_NAMES
        elif match["element_text"]:
            text = _Text(match.start("element_text"), match["element_text"])
            name = ""
            is_shown = True
        else:
            continue
        if seems_prose(text.words, name) or (is_shown and _CAPITALIZED_WORD.fullmatch(text.words.strip())):
            yield text


def _texts_in_mdx_blocks(file: InputFile, skeleton: MarkdownSkeleton) -> Iterator[_Text]:
    """Yield the prose in the fences that Docusaurus removes, so that their content is a part of the page."""
    for part in skeleton.parts:
        if isinstance(part, CopiedLines) and part.fence and part.label.strip() == "mdx-code-block":
            for words in _prose_of_mdx(file, unmask(part.text), skeleton):
                yield _Text(part.start, " ".join(words.split()))


def _prose_of_mdx(file: InputFile, mdx: str, skeleton: MarkdownSkeleton) -> list[str]:
    try:
        masked_text = mask_spans(mdx, find_mdx_spans(mdx))
        reader = PartReader(file, masked_text, skeleton.dialect._replace(is_mdx=True))
        reader.read(front_matter="")
    except (UnclosedError, DragomanError):  # It is beyond a limit, so it counts as one text.
        return [mdx]
    texts = [segment.text for segment in reader.segments if has_letters(segment.text)]
    return texts + [text.words for text in _texts_in_masks(masked_text)]
