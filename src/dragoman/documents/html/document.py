"""HTML. The text between two block tags is one segment, with its inline tags. So is each visible attribute."""

import html
import re

import webencodings

from dragoman.documents.codes import Fragment
from dragoman.documents.document import Document, InputFile, is_other_language
from dragoman.documents.html.attributes import raw_value, replace_value, translatable_attributes
from dragoman.documents.html.blocks import EDGE_SPACES, CarriedHtml, HtmlDocument, blocks, carry_over
from dragoman.documents.html.normal_form import common_line_end
from dragoman.documents.html.runs import HtmlPayload, find_runs, read_text, walk_tokens
from dragoman.documents.html.skeleton import AttributePlace, HtmlSkeleton
from dragoman.documents.html.tokens import Token, tokenize
from dragoman.documents.segments import Segment
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.languages import same_language, spell_tag
from dragoman.text.words import has_letters

__all__ = ["blocks", "carry_over", "extract", "render"]

# This stands for a translation that is empty, so that its block is still there.
ESCAPED_SPACE = "&#32;"

_CHARSET = re.compile(
    rb"""
    <meta\b [^<>]*? charset \s* = \s* ["']? (?P<in_meta> [\w.:-]+ )
    | \A <\?xml [^>]* encoding = ["'] (?P<in_prolog> [\w.:-]+ )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CHARSET_SEARCH_BYTES = 65_536
_WHOLE_PAGE = re.compile(r"<(?:!doctype|html|head|body)\b", re.IGNORECASE)


def extract(file: InputFile) -> HtmlDocument:
    declared_encoding = _declared_encoding(file.content)
    decoded = decode_file(file.content, file.name, file.encoding or declared_encoding)
    tokens = tokenize(decoded.text, file.name)
    roots = [token for token in tokens if token.is_start_of("html")]
    if file.source != "und":
        _mark_foreign(tokens, page_languages={file.source} | {root.language for root in roots if root.language})

    segments: list[Segment[HtmlPayload]] = []
    attributes = []
    for step in walk_tokens(tokens):
        token = tokens[step.start]
        for name in translatable_attributes(token):
            source = read_text(raw_value(token.raw, name))
            segments.append(Segment(line=token.line, source=source, offset=step.start))
            attributes.append(AttributePlace(step.start, name))
    runs = []
    for run in find_runs(tokens):
        segments.append(Segment(line=run.line, source=run.fragment, offset=run.start))
        runs.append(range(run.start, run.stop))

    skeleton = HtmlSkeleton(
        decoded=decoded,
        declared_encoding=declared_encoding,
        line_end=common_line_end(decoded.text),
        is_ascii_only=_is_encoding_uncertain(file, decoded, declared_encoding),
        tokens=tokens,
        attributes=attributes,
        runs=runs,
    )
    languages = [(root.attributes.get("lang"), None) for root in roots]
    return Document(file=file, segments=segments, skeleton=skeleton, languages=languages)


def render(document: HtmlDocument) -> bytes:
    skeleton = document.skeleton
    attribute_segments = document.segments[: len(skeleton.attributes)]
    run_segments = document.segments[len(skeleton.attributes) :]

    page = _PageWriter(skeleton)
    for place, segment in zip(skeleton.attributes, attribute_segments, strict=True):
        if segment.is_translated:
            page.write_attribute(place, segment.target)
    has_words = any(has_letters(segment.text) for segment in document.segments)
    if has_words and document.file.target != "und":
        page.replace_language(document.file.source, document.file.target)
    for run, segment in zip(skeleton.runs, run_segments, strict=True):
        if segment.is_translated:
            page.write_run(run, segment.target)
    for carried in document.carried_blocks.values():
        assert isinstance(carried, CarriedHtml)
        page.write_carried(carried)
    for run in skeleton.runs:
        page.keep_option_value(run)
    return skeleton.decoded.encode_alike(page.text(), "xmlcharrefreplace")


def _declared_encoding(content: bytes) -> str | None:
    """Return Python's name for the encoding that a page declares, if it declares a usable one."""
    without_comments = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", content[:_CHARSET_SEARCH_BYTES])
    match = _CHARSET.search(without_comments)
    if not match:
        return None
    label = match["in_meta"] or match["in_prolog"]
    encoding = webencodings.lookup(label.decode())
    if not encoding or encoding.name in ("replacement", "x-user-defined"):
        return None
    if encoding.name.startswith("utf"):  # As in a browser, a page can't declare UTF-16.
        return "utf-8"
    return str(encoding.codec_info.name)


def _is_encoding_uncertain(file: InputFile, decoded: DecodedText, declared_encoding: str | None) -> bool:
    """Tell whether a browser may read a page in another encoding than the one that it is written in."""
    if decoded.has_mark:
        return False
    if declared_encoding:
        return declared_encoding != decoded.encoding
    if file.encoding:
        return False
    # A partial page takes the encoding of the page that includes it, but for a whole page the browser has to guess.
    return file.content.isascii() and bool(_WHOLE_PAGE.search(decoded.text))


def _mark_foreign(tokens: list[Token], page_languages: set[str]) -> None:
    """Mark the tags, other than the body's, that declare a language which isn't one of the page's own."""
    for token in tokens:
        if token.name != "body":
            token.is_foreign = all(is_other_language(token.language, language) for language in page_languages)


class _PageWriter:
    """Holds the text of each of a page's tokens while translations are written into it."""

    def __init__(self, skeleton: HtmlSkeleton) -> None:
        self._tokens = skeleton.tokens
        self._texts = [token.raw for token in skeleton.tokens]
        self._safe_encoding = "ascii" if skeleton.is_ascii_only else "utf-8"

    def text(self) -> str:
        return "".join(self._texts)

    def write_attribute(self, place: AttributePlace, translation: Fragment[HtmlPayload]) -> None:
        self._replace_value(place, self._markup_of(translation, is_attribute=True) or ESCAPED_SPACE)

    def replace_language(self, source: str, target: str) -> None:
        """Put the target language in `lang` attributes, or a screen reader would speak in the source language."""
        for step in walk_tokens(self._tokens):
            if step.is_kept:
                continue
            token = self._tokens[step.start]
            for name in ("lang", "xml:lang"):
                if name in token.attributes and same_language(token.language, source):
                    value = html.escape(spell_tag(target))
                    self._texts[step.start] = replace_value(self._texts[step.start], name, value)

    def write_run(self, run: range, translation: Fragment[HtmlPayload]) -> None:
        markup = self._markup_of(translation, is_attribute=False).strip(EDGE_SPACES)
        self._replace_within_spaces(run, markup or ESCAPED_SPACE)

    def write_carried(self, carried: CarriedHtml) -> None:
        if isinstance(carried.place, AttributePlace):
            self._replace_value(carried.place, carried.text)
        elif carried.is_preformatted:
            self._replace(carried.place, carried.text)
        else:
            self._replace_within_spaces(carried.place, carried.text)

    def keep_option_value(self, run: range) -> None:
        """Give an <option> with no `value` its old text as its value, or a form would send the translation."""
        index = run.start - 1
        if index < 0 or not self._tokens[index].is_start_of("option") or "value" in self._tokens[index].attributes:
            return
        old_value = _option_value(self._source_of(run))
        if _option_value(self._text_of(run)) != old_value:
            unclosed_tag = self._texts[index].removesuffix(">")
            self._texts[index] = f'{unclosed_tag} value="{html.escape(old_value)}">'

    def _replace_value(self, place: AttributePlace, value: str) -> None:
        self._texts[place.token_index] = replace_value(self._texts[place.token_index], place.name, value)

    def _replace_within_spaces(self, indices: range, markup: str) -> None:
        """Replace some tokens, but keep the white space around them."""
        source = self._source_of(indices)
        space_before = source.removesuffix(source.lstrip(EDGE_SPACES))
        space_after = source.removeprefix(source.rstrip(EDGE_SPACES))
        self._replace(indices, space_before + markup + space_after)

    def _replace(self, indices: range, markup: str) -> None:
        for index in indices:
            self._texts[index] = ""
        self._texts[indices.start] = markup

    def _markup_of(self, fragment: Fragment[HtmlPayload], is_attribute: bool) -> str:
        strings = []
        for part in fragment:
            if isinstance(part, str):
                strings.append(_escape(part, is_attribute))
            elif isinstance(part.payload, range):
                strings.append(self._text_of(part.payload))
            else:
                strings.append(part.payload)
        return "".join(strings).encode(self._safe_encoding, "xmlcharrefreplace").decode()

    def _text_of(self, indices: range) -> str:
        return "".join(self._texts[indices.start : indices.stop])

    def _source_of(self, indices: range) -> str:
        return "".join(token.raw for token in self._tokens[indices.start : indices.stop])


def _option_value(markup: str) -> str:
    return " ".join(html.unescape(markup).split())


def _escape(text: str, is_attribute: bool) -> str:
    """Escape text for HTML, including any brace that could open a template tag. Real template tags are codes."""
    text = html.escape(text, quote=is_attribute)
    text = re.sub(r"\{(?=[{%#])", "&#123;", text)
    return text.replace("\xa0", "&#160;")
