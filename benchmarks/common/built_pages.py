"""Read from a built page what its translation must have too: its tree of elements, its code, and its ids."""

import lxml.html
from lxml.html import HtmlElement

_CODE_TAGS = {"code", "kbd", "pre", "samp", "script", "style", "svg"}
_INLINE_TAGS = {"a", "b", "br", "cite", "code", "del", "em", "i", "img", "ins", "kbd"}
_INLINE_TAGS |= {"mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup", "u", "var"}
_TEXT_TAGS = ("p", "li", "dt", "dd", "td", "th", "summary", "label", "h1", "h2", "h3", "h4", "h5", "h6")
# These attributes hold prose, or ids, which are compared apart.
_FREE_ATTRIBUTES = {
    "alt",
    "aria-label",
    "caption",
    "description",
    "for",
    "id",
    "label",
    "placeholder",
    "summary",
    "title",
}


class BuiltPage:
    def __init__(self, html: str) -> None:
        document = lxml.html.document_fromstring(f"<body>{html}")
        self._root = next(document.iter("article"), document)
        self.ids = set(self._root.xpath(".//@id | .//a/@name"))
        self.fragments = {href[1:] for href in self._root.xpath(".//@href") if href.startswith("#")}
        # A builder makes these from the words: the link beside a heading, and the mark on a known abbreviation.
        for link in self._root.find_class("headerlink"):
            link.drop_tree()
        for element in self._root.xpath(".//abbr | .//a[@id and count(@*) = 1 and not(node())]"):
            element.drop_tag()

    def outline(self) -> list[str]:
        """Return a line for each element, indented by its depth, with its attributes and any code in it."""
        return _outline(self._root)

    def prose(self) -> list[str]:
        """Return the text outside code of each paragraph, heading, cell or the like that holds no other."""
        texts = []
        outside_code = " or ".join(f"ancestor::{tag}" for tag in _CODE_TAGS)
        for element in self._root.iter(*_TEXT_TAGS):
            if next(element.iterdescendants(*_TEXT_TAGS), None) is None:
                strings = element.xpath(f".//text()[not({outside_code})]")
                texts.append(" ".join("".join(strings).split()))
        return texts


def _outline(element: HtmlElement) -> list[str]:
    """Outline an element. Word order differs between languages, so the elements within a line of text are sorted."""
    attributes = [pair for pair in element.items() if pair[0].removeprefix("data-") not in _FREE_ATTRIBUTES]
    line = f"{element.tag} {sorted(attributes)}"
    if element.tag == "pre":
        return [f"{line} {element.text_content()!r}"]
    if element.tag in _CODE_TAGS:
        return [f"{line} {element.text_content().split()}"]

    blocks = []
    inlines = []
    for child in element.iterchildren("*"):
        if child.tag in _INLINE_TAGS or (element.tag in _TEXT_TAGS and child.tag.startswith("x-")):
            inlines.append(_outline(child))
        else:
            blocks.append(_outline(child))
    return [line, *(f"  {child_line}" for lines in sorted(inlines) + blocks for child_line in lines)]
