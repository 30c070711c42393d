"""Turn the tokens of a Markdown file into its parts and their segments."""

import re
from dataclasses import replace
from typing import Any

from markdown_it.token import Token

from dragoman.documents.codes import Code
from dragoman.documents.document import DocumentWarning, InputFile
from dragoman.documents.markdown.anchors import has_unknown_anchor
from dragoman.documents.markdown.copied import CopiedLines, read_copied, read_front_matter
from dragoman.documents.markdown.dialect import Dialect
from dragoman.documents.markdown.embedded_html import read_html
from dragoman.documents.markdown.front_matter import UnreadError, find_kept_prose
from dragoman.documents.markdown.headings import TAB_LEVEL, split_heading
from dragoman.documents.markdown.inline_reader import InlineMarkup, read_inline
from dragoman.documents.markdown.labels import syntax_labels
from dragoman.documents.markdown.masks import MASK, unmask
from dragoman.documents.markdown.parser import MAX_NESTING, source_parser
from dragoman.documents.markdown.prose import SourceLines, line_range, locate_prose, prose_kind
from dragoman.documents.markdown.skeleton import MarkdownPayload, Part, Prose
from dragoman.documents.segments import Segment
from dragoman.errors import DragomanError
from dragoman.text.words import has_letters
from dragoman.warnings import TranslationWarning, WarningKind


class PartReader:
    """Collects a file's parts with their segments, and warns of those that can't be translated."""

    def __init__(self, file: InputFile, masked_text: str, dialect: Dialect) -> None:
        self.parts: list[Part] = []
        self.segments: list[Segment[MarkdownPayload]] = []
        self.warnings: list[DocumentWarning] = []
        self.environment: dict[str, Any] = {}  # The parser puts the link definitions here.
        self._file = file
        self._text = masked_text
        self._dialect = dialect
        self._source = SourceLines(masked_text)
        self._previous_tag = ""
        self._previous_prose_end = 0
        self._line_after_definition: int | None = None

    def read(self, front_matter: str) -> None:
        if front_matter:
            self._add_copied(read_front_matter(front_matter))
            self._warn_of_front_matter(front_matter)
        # Empty lines replace the front matter, so that the other lines keep their numbers.
        body = "\n" * len(SourceLines(front_matter).lines) + self._text.removeprefix(front_matter)
        tokens = source_parser(self._dialect).parse(body, self.environment)
        tokens.reverse()
        while tokens:  # Tokens take more memory than all else, so each is let go once it is read.
            self._add(tokens.pop())

    def _add(self, token: Token) -> None:
        if token.level >= MAX_NESTING - 1:  # The parser drops what is deeper.
            line = self._line_of(token)
            raise DragomanError(f"{self._file.name}, line {line} is nested over {MAX_NESTING} deep. Flatten it.")
        if token.type == "inline" and token.content:
            self._add_prose(token, prose_kind(self._previous_tag))
        elif token.type == "html_block":
            self._add_html(token)
        elif token.type in ("fence", "code_block"):
            self._add_copied(read_copied(token, "code", self._source))
        elif token.type == "template":
            self._add_copied(read_copied(token, "template", self._source))
        elif token.type == "definition":
            self._add_copied(read_copied(token, "definition", self._source))
            self._line_after_definition = line_range(token).stop
        self._previous_tag = token.tag

    def _add_copied(self, copied: CopiedLines) -> None:
        self.parts.append(copied)
        line = copied.line
        position = copied.start
        for label in copied.labels:
            label_start = copied.start + label.start
            line += len(re.findall(r"\r\n?|\n", unmask(self._text[position:label_start])))
            position = label_start
            self.segments.append(Segment(line=line, source=[label.text]))

    def _add_prose(self, inline: Token, kind: str) -> None:
        follows_definition = line_range(inline).start == self._line_after_definition
        place = locate_prose(inline, kind, self._source, self._previous_prose_end, follows_definition)
        if not place:
            self._add_copied(read_copied(inline, kind, self._source))
            self._warn_of_untranslated(inline.content, self._line_of(inline))
            return
        self._previous_prose_end = place.end

        heading = None
        if kind == "heading":
            heading = split_heading(inline.content, level=int(self._previous_tag.removeprefix("h")))
        elif "is_tab" in inline.meta:
            heading = split_heading(inline.content, TAB_LEVEL)
        if heading and heading.words != inline.content:
            (inline,) = source_parser(self._dialect).parseInline(heading.words, self.environment)
            place = place._replace(start=place.start + len(heading.prefix), end=place.end - len(heading.suffix))

        content = read_inline(inline, self._dialect)
        prose = Prose(place, inline.content, content.fragment, content.labels, heading)
        if kind == "heading" and heading and has_unknown_anchor(heading.text, self._dialect.site):
            self._keep_heading(prose)
            return
        self.parts.append(prose)
        for inline_label in content.labels:
            self.segments.append(Segment(line=place.line, source=[inline_label.label.text]))
        self.segments.append(Segment(line=place.line, source=content.fragment))
        for text in content.untranslated:
            self._warn_of_untranslated(text, place.line)

    def _keep_heading(self, prose: Prose) -> None:
        """Leave a heading as it is, because other words would give it another id, and links to it would die."""
        self.parts.append(prose._replace(labels=[]))
        code = Code("word", InlineMarkup(prose.text), text=unmask(prose.text))
        self.segments.append(Segment(line=prose.place.line, source=[code]))
        words = "".join(part for part in prose.fragment if isinstance(part, str))
        if has_letters(words):
            description = f"a heading with a template's tag and no {{#id}} of its own: {words}"
            self._warn_of_untranslated(description, prose.place.line)

    def _add_html(self, token: Token) -> None:
        part = read_html(token, self._file, self._source)
        if not part:
            self._add_copied(read_copied(token, "html", self._source))
            self._warn_of_untranslated(re.sub("<[^<>]*>", " ", token.content), self._line_of(token))
            return
        self.parts.append(part)
        for segment in part.document.segments:
            self.segments.append(replace(segment, line=part.lines_before + segment.line))
        for mask in MASK.findall(token.content):
            for label in syntax_labels(mask):
                self._warn_of_untranslated(label.text, self._line_of(token))

    def _line_of(self, token: Token) -> int:
        return self._source.numbers[line_range(token).start]

    def _warn_of_front_matter(self, front_matter: str) -> None:
        try:
            for field in find_kept_prose(front_matter):
                self._warn_of_untranslated(field.text, field.line)
        except UnreadError as error:
            self._warn_of_untranslated(f"the front matter, which {error}", line=1)

    def _warn_of_untranslated(self, text: str, line: int) -> None:
        words = " ".join(MASK.sub(" ", text).split())
        if has_letters(words):
            self.warnings.append(DocumentWarning(TranslationWarning(WarningKind.LEFT_UNTRANSLATED, words), line))
