"""Read the inline tokens of a paragraph, a heading or a table's cell as a fragment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from markdown_it.token import Token

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.html.attributes import raw_value
from dragoman.documents.html.normal_form import normal_tag
from dragoman.documents.html.tokens import VOID_ELEMENTS

_EMPHASIS_TYPES = {"em_open", "em_close", "strong_open", "strong_close", "s_open", "s_close"}
_BOLD_TEXT = ["strong_open", "text", "strong_close"]
_MAX_LABEL_TOKENS = 5  # Bold text is three tokens, and markdown-it may put an empty one on either side.
_HTML_TAG = re.compile(r"<(?P<slash>/?)(?P<name>[\w-]+)")


@dataclass(frozen=True, eq=False, slots=True)
class InlineMarkup:
    """The Markdown that a code is written as. It is compared by identity, so two equal images can be told apart."""

    text: str
    # Emphasis has two fallback spellings, for positions where the source's spelling wouldn't take effect.
    with_stars: str = ""
    as_html: str = ""
    normal_tag: str = ""  # What a link, an image or a hard break is in a block's content.
    label: str = ""  # The definition that a reference link or image needs.

    @property
    def is_emphasis(self) -> bool:
        return bool(self.as_html)


class Image(NamedTuple):
    """An image whose description is plain text, and is translated as a segment of its own."""

    markup: InlineMarkup  # The payload of the image's code.
    description: str
    tail: str  # What follows the description, from the closing bracket on.
    address: str


class InlineContent(NamedTuple):
    fragment: Fragment[InlineMarkup]
    images: list[Image]


def read_inline(inline: Token) -> InlineContent:
    """Read the children of a token of the type "inline"."""
    tokens = inline.children or []
    fragment: Fragment[InlineMarkup] = []
    images = []
    for index, token in enumerate(tokens):
        if token.type == "text":
            fragment.append(token.content)
        elif token.type == "softbreak":
            fragment.append(_read_soft_break(tokens, index))
        elif token.type == "hardbreak":
            spelling = "  \n" if "  \n" in inline.content else "\\\n"
            fragment.append(Code("line end", InlineMarkup(spelling, normal_tag="<br>")))
        elif token.type == "image":
            code = _image_code(token)
            fragment.append(code)
            if token.children and all(child.type == "text" for child in token.children):
                description = "".join(child.content for child in token.children)
                images.append(Image(code.payload, description, token.meta["tail"], code.address))
        else:
            fragment.append(_code_for(token))
    if "</" in inline.content:
        fragment = _with_html_emphasis_named(fragment)
    return InlineContent(fragment, images)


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
    if token.type == "link_open":
        return _link_code(token)
    if token.type == "link_close":
        return Code("close", InlineMarkup(token.meta["tail"], normal_tag="</a>"), name="link")
    if token.type == "extension":
        # Our parser keeps the code's role in an extension token's `info`.
        role = cast(CodeRole, token.info)
        if role == "word":
            return Code(role, InlineMarkup(token.content), text=token.content)
        return Code(role, InlineMarkup(token.content), address=token.content)
    return _html_code(token.content)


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
    return Code("word", InlineMarkup(f"{token.markup}{padding}{text}{padding}{token.markup}"), text=text)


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


def _read_soft_break(tokens: Sequence[Token], index: int) -> str | Code[InlineMarkup]:
    """Return a space for a line end within a paragraph, or a divider if the two lines are meant to stand apart."""
    previous = tokens[index - 1]
    following = tokens[min(index + 1, len(tokens) - 1)]
    # An extension token, such as an alert's `[!NOTE]`, has its code's role in `info`.
    touches_divider = "divider" in (previous.info, following.info)
    if touches_divider or _follows_bold_title(tokens, index) or _precedes_bold_label(tokens, index):
        return Code("divider", InlineMarkup("\n"))
    return " "


def _follows_bold_title(tokens: Sequence[Token], index: int) -> bool:
    """Tell whether a line end closes a first line that is all bold."""
    if index > _MAX_LABEL_TOKENS:
        return False
    return [token.type for token in _without_empty(tokens[:index])] == _BOLD_TEXT


def _precedes_bold_label(tokens: Sequence[Token], index: int) -> bool:
    """Tell whether the line after a line end begins as `**Owner:**` or `**Owner**:` does."""
    line = _without_empty(tokens[index + 1 : index + 1 + _MAX_LABEL_TOKENS])
    if [token.type for token in line[: len(_BOLD_TEXT)]] != _BOLD_TEXT:
        return False
    _, label, _, *rest = line
    if label.content.endswith(":"):
        return True
    return bool(rest) and rest[0].content.startswith(":")


def _without_empty(tokens: Sequence[Token]) -> list[Token]:
    return [token for token in tokens if token.content or token.markup]
