"""Read the inline tokens of a paragraph, a heading or a table's cell as a fragment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from markdown_it.token import Token

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.html.attributes import raw_value
from dragoman.documents.html.normal_form import normal_tag
from dragoman.documents.html.tokens import VOID_ELEMENTS
from dragoman.documents.markdown.dialect import Dialect
from dragoman.documents.markdown.escaping import escape
from dragoman.documents.markdown.labels import Label, syntax_labels, title_labels, without_labels
from dragoman.documents.markdown.line_breaks import divides_lines
from dragoman.documents.markdown.masks import unmask
from dragoman.documents.markdown.site_blocks import ATTRIBUTE_LIST

_EMPHASIS_TYPES = {"em_open", "em_close", "strong_open", "strong_close", "s_open", "s_close"}
_HTML_TAG = re.compile(r"<(?P<slash>/?)(?P<name>[\w-]+)")
_TAG_NAME = re.compile(r"[\w./-]*\w")
_ATTRIBUTE_LIST = re.compile(ATTRIBUTE_LIST)


@dataclass(frozen=True, eq=False, slots=True)
class InlineMarkup:
    """The Markdown that a code is written as. It is compared by identity, so two equal images can be told apart."""

    text: str
    # Emphasis has two fallback spellings, for positions where the source's spelling wouldn't take effect.
    with_stars: str = ""
    as_html: str = ""
    normal_tag: str = ""  # What a link, an image or a hard break is in a block's content.
    label: str = ""  # The definition that a reference link or image needs.
    short_tail: str = ""  # How a link ends in the source, if its text is its label.

    @property
    def is_emphasis(self) -> bool:
        return bool(self.as_html)


class InlineLabel(NamedTuple):
    """A label within the markup of a code, such as an image's description."""

    markup: InlineMarkup
    label: Label
    address: str  # It tells the code from others, in a translation too.


class InlineContent(NamedTuple):
    fragment: Fragment[InlineMarkup]
    labels: list[InlineLabel]
    untranslated: list[str]  # The descriptions of images that aren't plain text, and what may be a link's label.


def read_inline(inline: Token, dialect: Dialect) -> InlineContent:
    """Read the children of a token of the type "inline"."""
    tokens = inline.children or []
    content = InlineContent([], [], [])
    link = None  # The token that has opened the current link. Links don't nest.
    for index, token in enumerate(tokens):
        if token.type == "text":
            content.fragment.append(token.content)
        elif token.type == "softbreak" and ("is_terms" in inline.meta or divides_lines(tokens, index)):
            content.fragment.append(Code("divider", InlineMarkup("\n")))
        elif token.type == "softbreak":
            content.fragment.append(" ")
        elif token.type == "hardbreak":
            spelling = "  \n" if "  \n" in inline.content else "\\\n"
            content.fragment.append(Code("line end", InlineMarkup(spelling, normal_tag="<br>")))
        elif not _attributes_of(tokens, index - 1):
            if token.type == "link_open":
                link = token
            _add_code(content, token, link, _attributes_of(tokens, index), dialect)
    return content._replace(fragment=_with_html_emphasis_named(content.fragment))


def _attributes_of(tokens: Sequence[Token], index: int) -> str:
    """Return the attribute list that is attached to an element, as in `[a](b){ .button }`."""
    if not 0 <= index < len(tokens) - 1 or tokens[index + 1].type != "extension":
        return ""
    token = tokens[index]
    is_element = token.type in ("link_close", "image", "code_inline") or token.content.startswith(":")
    if token.type != "text" and is_element and _ATTRIBUTE_LIST.fullmatch(tokens[index + 1].content):
        return tokens[index + 1].content
    return ""


def _add_code(content: InlineContent, token: Token, link: Token | None, attributes: str, dialect: Dialect) -> None:
    code = _code_for(token)
    address = code.address or code.text
    labels = []
    if token.type == "image":
        labels = _image_labels(token, dialect)
        if not _has_plain_description(token):
            content.untranslated.append(
                "".join(child.content for child in token.children or () if child.type == "text")
            )
    elif token.type == "link_close" and link:
        labels = title_labels(code.payload.text, str(link.attrs.get("title", "")))
        address = str(link.attrs["href"])
    elif token.type in ("mask", "html_inline") and not token.content.startswith("<!"):
        labels = syntax_labels(token.content)
    elif "is_prose" in token.meta:
        content.untranslated.append(token.content)

    if attributes:
        markup = code.payload
        labels += [label.moved(len(markup.text)) for label in syntax_labels(attributes)]
        normal_tag = markup.normal_tag and markup.normal_tag + attributes
        code = code._replace(payload=replace(markup, text=markup.text + attributes, normal_tag=normal_tag))
    content.fragment.append(code)
    content.labels.extend(InlineLabel(code.payload, label, address) for label in labels)


def _has_plain_description(image: Token) -> bool:
    return all(child.type in ("text", "text_special", "softbreak") for child in image.children or ())


def _image_labels(image: Token, dialect: Dialect) -> list[Label]:
    whole = image.meta["whole"]
    tail = image.meta["tail"]
    titles = title_labels(whole, str(image.attrs.get("title", "")))
    if not image.children or not _has_plain_description(image):
        return titles
    description = "".join(map(_description_text, image.children))
    if "label" in image.meta:  # It may be known by its description, and then needs the tail that names its label.
        return [Label(len("!["), len(whole), description, lambda text: escape(text, dialect) + tail)]
    return [Label(len("!["), len(whole) - len(tail), description, lambda text: escape(text, dialect)), *titles]


def _with_html_emphasis_named(fragment: Fragment[InlineMarkup]) -> Fragment[InlineMarkup]:
    """Give <em> and the like the names of Markdown's emphasis, for which they may stand in a translation.

    A name that Markdown's emphasis has in this fragment isn't given, or a star could be paired with a tag.
    """
    names = {part.name for part in fragment if isinstance(part, Code)}
    new_names: dict[object, str] = {f"<{name}": name for name in ("em", "strong", "s") if name not in names}
    parts: Fragment[InlineMarkup] = []
    for part in fragment:
        if isinstance(part, Code) and part.name in new_names:
            part = part._replace(name=new_names[part.name])
        parts.append(part)
    return parts


def _code_for(token: Token) -> Code[InlineMarkup]:
    if token.type == "code_inline":
        return _code_span_code(token)
    if token.type in _EMPHASIS_TYPES:
        return _emphasis_code(token)
    if token.type == "image":
        return _image_code(token)
    if token.type == "mask":
        return _mask_code(token)
    if token.type == "link_open":
        return _link_code(token)
    if token.type == "link_close":
        markup = InlineMarkup(token.meta["tail"], normal_tag="</a>", short_tail=token.meta.get("short_tail", ""))
        return Code("close", markup, name="link")
    if token.type == "extension":
        # Our parser keeps the code's role in an extension token's `info`.
        role = cast(CodeRole, token.info)
        if role == "word":
            return Code(role, InlineMarkup(token.content), text=unmask(token.content))
        if role in ("open", "close"):
            return Code(role, InlineMarkup(token.content), name=token.content)
        return Code(role, InlineMarkup(token.content), address=unmask(token.content))
    return _html_code(token.content)


def _mask_code(token: Token) -> Code[InlineMarkup]:
    markup = InlineMarkup(token.content)
    tag = unmask(token.content)
    if token.info == "program":
        return Code("word", markup, text=tag)
    html_tag = _HTML_TAG.match(tag)
    if html_tag and token.info != "divider" and (token.info != "word" or html_tag["name"] in VOID_ELEMENTS):
        return _html_code(tag)._replace(payload=markup)
    tag = without_labels(tag)
    if token.info == "word":
        return Code("word", markup, text=tag)
    role = cast(CodeRole, token.info)
    name = _TAG_NAME.search(tag.lstrip("{<%/ "))
    return Code(role, markup, name=("tag", name and name.group()), address=tag)


def _link_code(token: Token) -> Code[InlineMarkup]:
    label = token.meta.get("label", "")
    markup = InlineMarkup("[", normal_tag=normal_tag("a", _destination(token)), label=label)
    return Code("open", markup, name="link", address=label or str(token.attrs["href"]))


def _image_code(token: Token) -> Code[InlineMarkup]:
    label = token.meta.get("label", "")
    attributes = _destination(token)
    attributes["alt"] = "".join(map(_description_text, token.children or ()))
    markup = InlineMarkup(token.meta["whole"], normal_tag=normal_tag("img", attributes), label=label)
    return Code("point", markup, name="img", address=label or str(token.attrs["src"]))


def _destination(token: Token) -> dict[str, str]:
    """Return the attributes of a link or an image. A reference has just its label, as its definition is elsewhere."""
    if "label" in token.meta:
        return {"label": token.meta["label"]}
    return {name: str(value) for name, value in token.attrs.items()}


def _description_text(token: Token) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return token.content


def _code_span_code(token: Token) -> Code[InlineMarkup]:
    """Return the code for text in backticks. The parser has taken away any space that padded it on both sides."""
    text = token.content
    touches_backtick = text.startswith("`") or text.endswith("`")
    has_outer_spaces = text.startswith(" ") and text.endswith(" ") and text.strip(" ") != ""
    padding = " " if touches_backtick or has_outer_spaces else ""
    markup = InlineMarkup(f"{token.markup}{padding}{text}{padding}{token.markup}")
    return Code("word", markup, text=unmask(text))


def _emphasis_code(token: Token) -> Code[InlineMarkup]:
    with_stars = token.markup.replace("_", "*")
    if token.type.endswith("_open"):
        return Code("open", InlineMarkup(token.markup, with_stars, as_html=f"<{token.tag}>"), name=token.tag)
    return Code("close", InlineMarkup(token.markup, with_stars, as_html=f"</{token.tag}>"), name=token.tag)


def _html_code(text: str) -> Code[InlineMarkup]:
    markup = InlineMarkup(text)
    tag = _HTML_TAG.match(text)
    if not tag:  # It is a comment or the like.
        return Code("point", markup)
    name = tag["name"].lower()
    if name == "br":
        return Code("line end", markup)
    address = ""
    if "=" in text:
        address = raw_value(text, "href") or raw_value(text, "src")
    if name in VOID_ELEMENTS or text.endswith("/>"):
        return Code("point", markup, name=name, address=address)
    # The bracket in the code's name keeps <em> from being paired with Markdown's own emphasis.
    if tag["slash"]:
        return Code("close", markup, name=f"<{name}")
    return Code("open", markup, name=f"<{name}", address=address)
