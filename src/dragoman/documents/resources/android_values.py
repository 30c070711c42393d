"""The values of Android's strings, which are escaped twice: with backslashes for Android, and then for XML."""

import html
import re
from functools import partial

from lxml import etree

from dragoman.documents import format_strings
from dragoman.documents.codes import Code, Fragment
from dragoman.documents.patterns import insert_codes
from dragoman.documents.placeholders import has_other_placeholders
from dragoman.documents.resources.tree import Node, clean_escaped_characters, printf_flags
from dragoman.documents.segments import Message
from dragoman.formats.safe_xml import NOT_XML
from dragoman.protect.masking import is_block, tag_name

ATTRIBUTES = r"""(?:[^<>"']|"[^"]*+"|'[^']*+')*+"""  # Everything between a tag's name and its closing bracket.

_TAG = re.compile(rf"<!--.*?-->|</?[\w:.-]++{ATTRIBUTES}>", re.DOTALL)
_KEPT_MARKUP = re.compile(
    rf"""
    <xliff:g\b {ATTRIBUTES} (?<!/)> .*? </xliff:g>    # A placeholder, with its element.
    | {_TAG.pattern}
    | &lt; /? \w [^<>]*? (?: &gt; | > )               # A tag of HTML that is escaped.
    | &\w+;                                           # An entity.
    | \^\d                                            # A template's placeholder.
    """,
    re.DOTALL | re.VERBOSE,
)
_MARKUP_CLUE = re.compile("[<&^]")  # All kept markup begins with one of these.
_PLACEHOLDER_TAG = re.compile(rf"</?xliff:g\b{ATTRIBUTES}>")
_PLACEHOLDER_ID = re.compile(r"""<xliff:g\b[^<>]*?\sid\s*=\s*["'](?P<id>\w+)""")
_NOT_FORMATTED = re.compile(r"""\sformatted\s*=\s*["']false""")
_REAL_DIRECTIVE = re.compile(r"%[\d$,.+-]*[eEfgG]")
_NAMESPACE_PREFIX = re.compile(r"[<\s](?P<prefix>[\w.-]+:)\w")
_UNNUMBERED_DIRECTIVE = re.compile(r"%(?!\d+\$|%)")

_NOT_PLAIN = re.compile(r"""[<&"\t\r\n\\](?!(?<=\\)')""")  # Of the escapes, a plain value has only \'.
_WHOLE_CDATA = re.compile(r"\s*<!\[CDATA\[(?P<content>(?:(?!\]\]>).)*)\]\]>\s*", re.DOTALL)
_CDATA_SECTION = re.compile(r"<!\[CDATA\[(?P<content>.*?)\]\]>", re.DOTALL)
_QUOTED = re.compile(r'\s*"(?P<content>(?:[^"\\]|\\.)*)"\s*', re.DOTALL)  # Such a value keeps its white space.
# An ampersand stays escaped where it would otherwise begin another entity.
_RESOLVED_ENTITY = re.compile(r"&(?:#\w+|quot|apos|amp(?!;(?:lt|gt|amp|#)));")
_ESCAPE_OR_QUOTE = re.compile(r'\\(?:u(?P<hex>[0-9a-fA-F]{4})|(?P<character>.))|"', re.DOTALL)
_CONTROL_CHARACTERS = {"n": "\n", "t": "\t"}
_ESCAPING = str.maketrans({"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"})


def unescape(raw: str) -> str:
    """Return a value as Android shows it, but with its tags, and with entities such as `&lt;` still escaped."""
    if _NOT_PLAIN.search(raw) or "  " in raw:
        return _unescape_fully(raw)
    return raw.strip(" ").replace("\\'", "'")


def _unescape_fully(raw: str) -> str:
    cdata = _WHOLE_CDATA.fullmatch(raw)
    if cdata and cdata["content"]:
        text = cdata["content"]
    else:
        text = _CDATA_SECTION.sub(_cdata_as_text, raw)
        text = _RESOLVED_ENTITY.sub(_entity_character, text)

    quoted = _QUOTED.fullmatch(text)
    text = quoted["content"] if quoted else _collapse_spaces(text)

    strings = []
    for part in _split_at_tags(text):
        if isinstance(part, Code):
            strings.append(part.payload)
        else:
            strings.append(_ESCAPE_OR_QUOTE.sub(partial(_escaped_character, is_cdata=bool(cdata)), part))
    return clean_escaped_characters("".join(strings))


def escape(translation: str, raw_source: str) -> str:
    """Return a translation as a raw value in its source's style. Only the source's own tags remain markup."""
    return _escape(translation, raw_source, kept_tags=set(_TAG.findall(unescape(raw_source))))


def _escape(translation: str, raw_source: str, kept_tags: set[str]) -> str:
    cdata = _WHOLE_CDATA.fullmatch(raw_source)
    strings = []
    for part in _split_at_tags(translation.translate(NOT_XML)):
        if isinstance(part, str):
            strings.append(_escape_text(part, raw_source, is_cdata=bool(cdata)))
        elif part.payload in kept_tags:
            strings.append(part.payload)
        else:
            strings.append(_escape_text(part.payload, raw_source, is_cdata=bool(cdata)))
    raw = "".join(strings)
    if raw.startswith(("@", "?")):  # It would refer to another resource.
        raw = f"\\{raw}"

    source_content = cdata["content"] if cdata else raw_source
    would_lose_spaces = re.search("^ | $|  ", raw)
    if would_lose_spaces or _QUOTED.fullmatch(source_content):
        raw = f'"{raw}"'
    if cdata:
        return raw_source[: cdata.start("content")] + raw + raw_source[cdata.end("content") :]
    return raw


def escape_typed(translation: str, raw_source: str) -> str:
    """Escape a finished translation. Tags that it adds to its source's remain markup, if they are well formed."""
    raw = escape(translation, raw_source)
    source = unescape(raw_source)
    if unescape(raw) == translation or "&lt;" in source:  # The program wants such a source's tags escaped.
        return raw

    tags = _TAG.findall(translation)
    with_tags = _escape(translation, raw_source, kept_tags=set(tags))
    has_new_namespace = any(prefix not in source for prefix in _NAMESPACE_PREFIX.findall("".join(tags)))
    if _is_well_formed(with_tags) and not has_new_namespace:
        return with_tags
    return raw


def read_value(text: str, node: Node) -> tuple[Fragment[str], Message[str]]:
    """Return the fragment and the message of a node, given its unescaped value."""
    flags = printf_flags(text)
    fragment, message = format_strings.read_message(text, flags, is_plural_form=bool(node.category))
    if _MARKUP_CLUE.search(text):
        fragment = _read_with_markup(text, flags)

    def may_hold(translation: str) -> bool:
        return message.may_hold(translation) and _is_well_formed(escape(translation, node.value or ""))

    return fragment, Message(message.typed, message.write, may_hold, partial(_breaks_program, source=text, node=node))


def _breaks_program(translation: str, source: str, node: Node) -> bool:
    """Tell whether a translation has other placeholders than its source, as Java's formatter reads them."""
    # The program never sees these tags, whose attributes may hold any example.
    translation = _PLACEHOLDER_TAG.sub("", translation)
    source = _PLACEHOLDER_TAG.sub("", source)
    flags = []
    if "%" in source and not _NOT_FORMATTED.search(node.head) and printf_flags(source):
        # Java's %s takes any value, as a scripting language's does. But as in C, %f takes no integer.
        has_real_number = _REAL_DIRECTIVE.search(source + translation)
        flags = ["c-format" if has_real_number else "java-printf-format"]
    return has_other_placeholders(translation, source, flags, is_plural_form=bool(node.category))


def _read_with_markup(text: str, flags: list[str]) -> Fragment[str]:
    fragment: Fragment[str] = []
    for part in insert_codes([text], _KEPT_MARKUP, _markup_code):
        if isinstance(part, Code):
            fragment.append(part)
        else:
            with_directives, _ = format_strings.read_message(part, flags)
            fragment += with_directives
    return fragment


def _split_at_tags(text: str) -> Fragment[str]:
    return insert_codes([text], _TAG, lambda match: Code("point", match.group()))


def _collapse_spaces(text: str) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text).strip(" ")


def _cdata_as_text(match: re.Match[str]) -> str:
    return match["content"].replace("&", "&amp;").replace("<", "&lt;")


def _entity_character(match: re.Match[str]) -> str:
    character = html.unescape(match.group())
    if character == "<":
        return "&lt;"
    return character


def _escaped_character(match: re.Match[str], is_cdata: bool) -> str:
    if match["hex"]:
        character = chr(int(match["hex"], 16))
    elif match["character"]:
        character = _CONTROL_CHARACTERS.get(match["character"], match["character"])
    else:
        return ""  # Android doesn't show a quote mark that isn't escaped.
    if character == "<" and not is_cdata:
        return "&lt;"
    return character


def _escape_text(text: str, raw_source: str, is_cdata: bool) -> str:
    text = text.translate(_ESCAPING).replace("]]>", "]]&gt;")
    if is_cdata:
        return text
    known_entities = [*re.findall(r"(?<=&)\w+;", raw_source), "lt;", "gt;", "amp;"]
    text = re.sub(f"&(?!{'|'.join(known_entities)})", "&amp;", text)
    return text.replace("<", "&lt;")


def _markup_code(match: re.Match[str]) -> Code[str]:
    markup = match.group()
    tag = re.sub("^&lt;", "<", markup)
    tag = re.sub("&gt;$", ">", tag)
    keeps_order = bool(_UNNUMBERED_DIRECTIVE.search(markup))
    is_tag = tag.startswith("<") and tag != "<"
    if not is_tag or markup.endswith("</xliff:g>"):
        placeholder_id = _PLACEHOLDER_ID.match(markup)
        label = placeholder_id["id"] if placeholder_id else ""
        return Code("word", markup, keeps_order=keeps_order, text=re.sub("<[^>]*>", "", markup), label=label)

    name = tag_name(tag)
    if name == "br":
        return Code("line end", markup)
    if is_block(name):
        return Code("divider", markup)
    if tag.endswith("/>") or tag.startswith("<!"):
        return Code("point", markup, name=name, keeps_order=keeps_order)
    if tag.startswith("</"):
        return Code("close", markup, name=name, keeps_order=keeps_order)
    return Code("open", markup, name=name, keeps_order=keeps_order)


def _is_well_formed(raw: str) -> bool:
    without_entities = re.sub("&[a-zA-Z]+;", "", raw)  # The file may define entities of its own.
    try:
        etree.fromstring(f'<a xmlns:xliff="x">{without_entities}</a>')
    except etree.XMLSyntaxError:
        return False
    return True
