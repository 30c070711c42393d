"""The values of Android's strings, which are escaped twice: with backslashes for Android, and then for XML.

A value is read as aapt2 reads it. White space collapses, except between quote marks. A span, which is an element such
as `<b>`, ends a quotation and a run of white space at each of its tags. Only a value with no span is trimmed.
The white space around any other is no part of its text here, and is copied around its translation.
"""

import html
import re
from typing import NamedTuple

from lxml import etree

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.patterns import insert_codes
from dragoman.documents.resources.tree import clean_escaped_characters
from dragoman.formats.safe_xml import NOT_XML

ATTRIBUTES = r"""(?:[^<>"']|"[^"]*+"|'[^']*+')*+"""  # Everything between a tag's name and its closing bracket.
TAG = re.compile(rf"<!--.*?-->|</?[\w:.-]++{ATTRIBUTES}>", re.DOTALL)

_SPACES = " \t\r\n"
_SPAN_TAG = re.compile(r"</?[\w.-]++(?!:)")  # An element with a namespace, such as <xliff:g>, isn't a span.
_CDATA_OR_TAG = re.compile(rf"<!\[CDATA\[(?P<cdata>.*?)\]\]>|(?P<tag>{TAG.pattern})", re.DOTALL)
_NAMESPACE_PREFIX = re.compile(r"[<\s](?P<prefix>[\w.-]+:)\w")

_NOT_PLAIN = re.compile(r"""[<&"\t\r\n\\](?!(?<=\\)')""")  # Of the escapes, a plain value has only \'.
_WHOLE_CDATA = re.compile(r"\s*<!\[CDATA\[(?P<content>(?:(?!\]\]>).)*)\]\]>\s*", re.DOTALL)
_QUOTED = re.compile(r'\s*"(?:[^"\\]|\\.)*"\s*', re.DOTALL)
# An ampersand stays escaped where it would otherwise begin another entity.
_RESOLVED_ENTITY = re.compile(r"&(?:#\w+|quot|apos|amp(?!;(?:lt|gt|amp|#)));")
_OWN_ENTITY = re.compile(r"&(?!quot;|apos;)(\w+;)")  # The file may define entities of its own.
_TOKEN = re.compile(
    rf"""
    \\ (?: u (?P<hex>[0-9a-fA-F]{{1,4}}) | (?P<escaped>.) | $ )
    | (?P<quote> " )
    | (?P<space> [{_SPACES}]+ )
    | [^\\"{_SPACES}]+
    """,
    re.DOTALL | re.VERBOSE,
)
_CONTROL_CHARACTERS = {"n": "\n", "t": "\t"}
_ESCAPING = {
    **{code_point: f"\\u{code_point:04x}" for code_point in [*NOT_XML, ord("\r")]},
    **str.maketrans({"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t", "\0": ""}),
}


class _Value(NamedTuple):
    text: str
    # The white space around a value with a span, as it is written. Android shows one space for each.
    leading_space: str = ""
    trailing_space: str = ""


def unescape(raw: str) -> str:
    """Return a value as Android shows it, but with its tags, and with entities such as `&lt;` still escaped."""
    if _NOT_PLAIN.search(raw) or "  " in raw:
        return _read(raw).text
    return raw.strip(" ").replace("\\'", "'")


def escape(translation: str, raw_source: str) -> str:
    """Return a translation as a raw value in its source's style. Only the source's own tags remain markup."""
    return _escape(translation, raw_source, kept_tags=set(TAG.findall(unescape(raw_source))))


def escape_typed(translation: str, raw_source: str) -> str:
    """Escape a finished translation. Tags that it adds to its source's remain markup, if they are well formed."""
    raw = escape(translation, raw_source)
    source = unescape(raw_source)
    if unescape(raw) == translation or "&lt;" in source:  # The program wants such a source's tags escaped.
        return raw

    tags = TAG.findall(translation)
    with_tags = _escape(translation, raw_source, kept_tags=set(tags))
    has_new_namespace = any(prefix not in source for prefix in _NAMESPACE_PREFIX.findall("".join(tags)))
    if is_well_formed(with_tags) and not has_new_namespace:
        return with_tags
    return raw


def is_cdata(raw: str) -> bool:
    """Tell whether a value is one CDATA section."""
    return bool(_WHOLE_CDATA.fullmatch(raw))


def is_well_formed(raw: str) -> bool:
    without_entities = re.sub("&[a-zA-Z]+;", "", raw)  # The file may define entities of its own.
    try:
        etree.fromstring(f'<a xmlns:xliff="x">{without_entities}</a>')
    except etree.XMLSyntaxError:
        return False
    return True


def _read(raw: str) -> _Value:
    xml = re.sub("\r\n?", "\n", raw)  # As any XML parser does.
    cdata = _WHOLE_CDATA.fullmatch(xml)
    if cdata:  # Its tags are text to aapt2, and markup only to the program.
        return _Value(_read_run(_split_at_tags(cdata["content"].strip(_SPACES)), in_cdata=True))
    runs = _split_at_spans(_parse_xml(xml))
    if len(runs) == 1:
        return _Value(_read_run(_trim(runs[0])))

    text = "".join(map(_read_run, runs))
    leading_space, _, trailing_space = raw.partition(raw.strip(_SPACES))
    if leading_space:
        text = text.removeprefix(" ")
    if not trailing_space or not text.endswith(" "):
        return _Value(text, leading_space)
    return _Value(text.removesuffix(" "), leading_space, trailing_space)


def _parse_xml(raw: str) -> Fragment[str]:
    """Return a value's tags, each as it is written, and the texts around them with XML's escapes resolved."""
    parts: Fragment[str] = []
    texts = []
    position = 0
    for match in _CDATA_OR_TAG.finditer(raw):
        texts.append(raw[position : match.start()])
        position = match.end()
        if match["tag"]:
            parts += [_resolve_entities("".join(texts)), Code("point", match["tag"])]
            texts = []
        else:
            texts.append(match["cdata"].replace("&", "&amp;").replace("<", "&lt;"))
    return [*parts, _resolve_entities("".join(texts) + raw[position:])]


def _resolve_entities(text: str) -> str:
    return _RESOLVED_ENTITY.sub(lambda entity: html.unescape(entity.group()).replace("<", "&lt;"), text)


def _split_at_tags(text: str) -> Fragment[str]:
    return insert_codes([text], TAG, lambda match: Code("point", match.group()))


def _split_at_spans(parts: Fragment[str]) -> list[Fragment[str]]:
    """Split a value into runs, each of which but the last ends with a tag of a span."""
    runs: list[Fragment[str]] = [[]]
    for part in parts:
        runs[-1].append(part)
        if isinstance(part, Code) and _SPAN_TAG.match(part.payload):
            runs.append([])
    return runs


def _trim(run: Fragment[str]) -> Fragment[str]:
    """Strip the white space before a value's first text and after its last. A comment doesn't end a text."""
    trimmed = list(run)
    forwards = range(len(run))
    for indices, strip in [(forwards, str.lstrip), (forwards[::-1], str.rstrip)]:
        has_text = False
        for index in indices:
            part = trimmed[index]
            if isinstance(part, str):
                has_text = has_text or bool(run[index])
                trimmed[index] = strip(part, _SPACES)
                if trimmed[index]:
                    break
            elif has_text and not part.payload.startswith("<!--"):
                break
    return trimmed


def _read_run(run: Fragment[str], in_cdata: bool = False) -> str:
    """Resolve the escapes and quote marks of a run, and collapse its white space."""
    strings = []
    is_quoted = False
    follows_space = False
    for part in run:
        if isinstance(part, Code):
            strings.append(part.payload)
            follows_space = follows_space and not in_cdata
            continue
        for token in _TOKEN.finditer(part):
            collapses = bool(token["space"]) and not is_quoted
            if token["quote"]:
                is_quoted = not is_quoted
            elif not collapses:
                strings.append(_token_text(token, in_cdata))
            elif not follows_space:
                strings.append(" ")
            follows_space = collapses
    return clean_escaped_characters("".join(strings))


def _token_text(token: re.Match[str], in_cdata: bool) -> str:
    if token["hex"]:
        text = chr(int(token["hex"], 16))
    elif token["escaped"]:
        text = _CONTROL_CHARACTERS.get(token["escaped"], token["escaped"])
    else:
        text = token.group().removeprefix("\\")
    if in_cdata:
        return text
    return text.replace("<", "&lt;")


def _escape(translation: str, raw_source: str, kept_tags: set[str]) -> str:
    cdata = _WHOLE_CDATA.fullmatch(raw_source)
    entities = {"lt;", "gt;", "amp;", *_OWN_ENTITY.findall(_CDATA_OR_TAG.sub("", raw_source))}
    parts: Fragment[str] = []
    for part in _split_at_tags(translation):
        if isinstance(part, Code) and part.payload in kept_tags:
            parts.append(part)
            continue
        text = _as_written(part).translate(_ESCAPING).replace("]]>", "]]&gt;")
        parts.append(text if cdata else _escape_for_xml(text, entities))

    if cdata:
        raw = _write_runs([["".join(map(_as_written, parts))]], cdata["content"])
        return raw_source[: cdata.start("content")] + raw + raw_source[cdata.end("content") :]
    runs = _split_at_spans(parts)
    raw = _write_runs(runs, raw_source)
    if len(runs) == 1:
        return raw
    source = _read(raw_source)
    return source.leading_space + raw + source.trailing_space


def _escape_for_xml(text: str, entities: set[str]) -> str:
    """Escape each `<`, and each `&` that doesn't begin one of these entities."""
    return re.sub(f"&(?!{'|'.join(sorted(entities))})", "&amp;", text).replace("<", "&lt;")


def _write_runs(runs: list[Fragment[str]], raw_source: str) -> str:
    """Join a value's runs. Quote marks enclose each that would lose a space, and a lone run if its source has them."""
    strings = []
    for run in runs:
        text = _text_of(run)
        has_outer_space = (run is runs[0] and text.startswith(" ")) or (run is runs[-1] and text.endswith(" "))
        is_quoted_like_source = len(runs) == 1 and _QUOTED.fullmatch(raw_source)
        written = list(map(_as_written, run))
        span_tag = "" if run is runs[-1] else written.pop()
        raw = "".join(written)
        if run is runs[0] and raw.startswith(("@", "?")):  # It would refer to another resource.
            raw = f"\\{raw}"
        if has_outer_space or "  " in text or is_quoted_like_source:
            raw = f'"{raw}"'
        strings += [raw, span_tag]
    return "".join(strings)


def _as_written(part: str | Code[str]) -> str:
    return part if isinstance(part, str) else part.payload


def _text_of(parts: Fragment[str]) -> str:
    return "".join(part for part in parts if isinstance(part, str))
