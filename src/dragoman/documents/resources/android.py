"""Android's strings.xml: strings, arrays and plurals. All else stays byte for byte."""

import html
import re
from dataclasses import replace

from lxml import etree

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, InputFile
from dragoman.documents.format_strings import message_of
from dragoman.documents.resources import tree as resources
from dragoman.documents.resources.tree import Node, PluralForm, Syntax, printf_flags
from dragoman.documents.segments import Message
from dragoman.errors import DragomanError
from dragoman.formats.safe_xml import NOT_XML, parse
from dragoman.protect.masking import is_block, tag_name

_ATTRIBUTES = r"""(?:[^<>"']|"[^"]*+"|'[^']*+')*+"""
_MARKUP = re.compile(rf"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<(/?)([\w:.-]++)({_ATTRIBUTES})>", re.DOTALL)
_TAG = rf"<!--.*?-->|</?[\w:.-]++{_ATTRIBUTES}>"
# What a value keeps as it is written: a placeholder with its element, a tag, HTML that is escaped, and an entity.
_KEPT = re.compile(
    rf"(<xliff:g\b{_ATTRIBUTES}(?<!/)>.*?</xliff:g>|{_TAG}|&lt;/?\w[^<>]*?(?:&gt;|>)|&\w+;|\^\d)", re.DOTALL
)
_CDATA = re.compile(r"\s*<!\[CDATA\[((?:(?!\]\]>).)*)\]\]>\s*", re.DOTALL)
_QUOTED = re.compile(r'\s*"((?:[^"\\]|\\.)*)"\s*', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t"}
_ESCAPING = str.maketrans({"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"})
_HOLDERS = ("resources", "plurals", "string-array")


def _parse(text: str, name: str) -> Node:
    try:
        parse(re.sub(r"^<\?xml.*?\?>", "", text).encode(), name, "resources")
    except DragomanError as error:
        raise DragomanError(f"{error} Of XML files, only Android's strings.xml and XLIFF can be translated.") from error
    path: list[Node] = [Node("", 1, "", children=[])]
    done, line, depth, start = 0, 1, 0, 0  # `depth` counts the elements that are open within a value.
    for match in (each for each in _MARKUP.finditer(text) if each[2]):
        is_end, is_empty, node = bool(match[1]), match[3].endswith("/"), path[-1]
        if node.children is None and (depth or not is_end):
            depth += -1 if is_end else not is_empty
            continue
        line, before = line + text.count("\n", done, match.end()), text[done : match.start()]
        if is_end and node.children is None:
            node.value, node.tail = text[start : match.start()], match[0]
            node.is_for_translation &= not re.match(r"\s*[@?]", node.value)  # It refers to another resource.
        elif is_end:
            node.tail = before + match[0]
        else:
            node = _element(match, before, line, node)
            path += [] if is_empty else [node]
        done = start = match.end()
        if is_end:
            path.pop()
    (root,) = path[0].children or []
    root.tail += text[done:]
    if root.children is not None and root.head.endswith("/>"):
        root.head, root.tail = f"{root.head[:-2]}>", f"\n</resources>{root.tail}"
    return root


def _element(match: re.Match[str], before: str, line: int, parent: Node) -> Node:
    name, siblings = match[2], parent.children
    assert siblings is not None
    attributes = {key: value[1:-1] for key, value in re.findall(r"""([\w:.-]+)\s*=\s*("[^"]*"|'[^']*')""", match[3])}
    if is_item := name == "item" and parent.key.startswith(_HOLDERS[1:]):
        key = f"quantity {attributes['quantity']}" if "quantity" in attributes else str(len(siblings))
    else:
        key = " ".join([name, attributes.get("name", str(len(siblings))), attributes.get("product", "")]).strip()
    is_text = is_item or name in ("string", *_HOLDERS) or (name, attributes.get("type")) == ("item", "string")
    is_text &= attributes.get("translatable", "").lower() != "false"
    node = Node(key, line, before + match[0], children=[] if name in _HOLDERS else None, is_for_translation=is_text)
    node.is_list = name == "string-array"
    if name == "string" and match[3].endswith("/") and is_text:
        node.head, node.value, node.tail = f"{node.head[:-2].rstrip()}>", "", "</string>"
    siblings.append(node)
    return node


def _unescaped(raw: str) -> str:
    """Return a value as Android shows it, but with its tags, and with the entities that would pass for one."""
    inner = (cdata := _CDATA.fullmatch(raw)) and cdata[1]
    plain = re.sub(r"(?s)<!\[CDATA\[(.*?)\]\]>", lambda match: html.escape(match[1], False).replace("&gt;", ">"), raw)
    inner = inner or re.sub(r"&(?:#\w+|quot|apos|amp(?!;(?:lt|gt|amp|#)));", _entity, plain)
    inner = quoted[1] if (quoted := _QUOTED.fullmatch(inner)) else re.sub(r"[ \t\r\n]+", " ", inner).strip(" ")

    def character(match: re.Match[str]) -> str:
        found = chr(int(match[1], 16)) if match[1] else _ESCAPES.get(match[2], match[2]) if match[2] else ""
        return "&lt;" if found == "<" and not cdata else found

    parts = re.split(f"({_TAG})", inner, flags=re.DOTALL)
    parts[::2] = (re.sub(r'(?s)\\(?:u([0-9a-fA-F]{4})|(.))|"', character, part) for part in parts[::2])
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")


def _entity(match: re.Match[str]) -> str:
    return {"<": "&lt;"}.get(character := html.unescape(match[0]), character)


def _escaped(text: str, source: str) -> str:
    cdata, tags = _CDATA.fullmatch(source), set(re.findall(_TAG, _unescaped(source), re.DOTALL))
    parts = re.split(f"({_TAG})", text.translate(NOT_XML), flags=re.DOTALL)
    for index, part in enumerate(parts):
        if not (index % 2 and part in tags):
            part = part.translate(_ESCAPING).replace("]]>", "]]&gt;")
            known = "|".join([*re.findall(r"(?<=&)\w+;", source), "lt;", "gt;", "amp;"])
            parts[index] = part if cdata else re.sub(f"&(?!{known})", "&amp;", part).replace("<", "&lt;")
    inner = re.sub(r"^(?=[@?])", r"\\", "".join(parts))
    keeps_spaces = _QUOTED.fullmatch(cdata[1] if cdata else source) or re.search("^ | $|  ", inner)
    inner = f'"{inner}"' if keeps_spaces else inner
    return source[: cdata.start(1)] + inner + source[cdata.end(1) :] if cdata else inner


def _message_of(text: str, raw: str) -> tuple[Fragment[str], Message[str]]:
    flags, pieces = printf_flags(text), list[str | Code[str]]()
    for index, part in enumerate(_KEPT.split(text)):
        pieces += [_code(part)] if index % 2 else message_of(part, flags)[0]
    message = message_of(text, flags)[1]
    return pieces, message._replace(may_hold=lambda new: message.may_hold(new) and _is_xml(_escaped(new, raw)))


def _code(part: str) -> Code[str]:
    tag = re.sub("^&lt;", "<", re.sub("&gt;$", ">", part))
    in_turn = bool(re.search(r"%(?!\d+\$|%)", part))
    if not tag.startswith("<") or tag == "<" or part.endswith("</xliff:g>"):
        return Code("word", part, keeps_order=in_turn, text=re.sub("<[^>]*>", "", part))
    if (name := tag_name(tag)) == "br":
        return Code("line end", part)
    if is_block(name):
        return Code("divider", part)
    is_point = tag.endswith("/>") or tag.startswith("<!")
    return Code("point" if is_point else "close" if tag[1] == "/" else "open", part, name, in_turn)


def _is_xml(value: str) -> bool:
    try:
        etree.fromstring('<a xmlns:xliff="x">{}</a>'.format(re.sub("&[a-zA-Z]+;", "", value)))
    except etree.XMLSyntaxError:
        return False
    return True


def _as_category(node: Node, category: str) -> Node:
    head = re.sub(r"""(quantity\s*=\s*["'])other""", rf"\g<1>{category}", node.head)
    return replace(node, key=f"quantity {category}", head=head)


def _plural_form(node: Node) -> PluralForm | None:
    return PluralForm("", node.key.partition(" ")[2], is_certain=True) if node.key.startswith("quantity ") else None


SYNTAX = Syntax(_parse, _unescaped, _escaped, _message_of, _plural_form, _as_category)


def extract(file: InputFile) -> Document[str, resources.Skeleton]:
    return resources.extract(file, SYNTAX)


render = resources.render
