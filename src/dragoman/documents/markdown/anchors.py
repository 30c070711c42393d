"""The ids that site builders make from the words of headings, and how a translated heading keeps its source's id.

Links to a heading, from any page or site, name its id. So a translation states that id, and no link has to change.
A heading is given as its inline Markdown, without the marks that make it a heading.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex
from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference

from dragoman.documents.sites import Site, TabIds

_PARSER = MarkdownIt("commonmark").enable("strikethrough")

# A list of attributes, such as `{#id}` or `{: .class #id }`, ends its heading. Docusaurus also has ids in comments.
_ATTRIBUTES = re.compile(r"(?<! ) *+\\?\{:? *+(?P<list>(?:[#.]|data-|[\w-]++=)[^{}]*+)\}\Z")
_ID_ATTRIBUTE = re.compile(r"""(?<!\S)(?:#|id=["']?)(?P<id>[^\s"']++)["']?""")
_ID_COMMENT = re.compile(r"(?<! ) *+(?:\{/\*|<!--) *+#(?P<id>[^\s*<>]+?) *+(?:\*/\}|-->)\Z")
_HTML_ANCHORS = re.compile(r'(?:<a id="(?P<id>[^"]*+)"></a>)++')

_TEMPLATE = re.compile(r"\{\{|\{%")
_LINK_LABEL = re.compile(r"\]\[([^\[\]]++)\]")
_FOOTNOTE = re.compile(r"\[\^[^\[\]\s]++\]")
_ICON = re.compile(r"(?<!\w):[a-z0-9_+-]++:(?!\w)")
_CODE_SPAN = re.compile(r"((?<!`)`++[^`]++`++)")
_DASHES = re.compile("---?")

_KRAMDOWN_ID = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_NOT_IN_GITHUB_ID = regex.compile(r"[^\p{Alphabetic}\p{M}\p{Nd}\p{Pc} -]")
_NOT_IN_HUGO_ID = regex.compile(r"[^\p{L}\p{Nd}_ -]")


def heading_anchors(headings: Sequence[str], site: Site) -> list[str]:
    """Return the id of each of a page's headings, or "" if it has none or a template decides it."""
    stated_ids = [_stated_id(heading) for heading in headings]
    numbering = _Numbering(site)
    if site in ("hugo", "mkdocs"):
        numbering.taken.update(filter(None, stated_ids))

    anchors = []
    for heading, stated_id in zip(headings, stated_ids, strict=True):
        if stated_id or _has_template(heading, site):
            anchors.append(stated_id)
        else:
            anchors.append(numbering.make_unique(_slug(_plain_text(heading, site), site)))
    return anchors


def tab_anchors(tabs: Sequence[tuple[str, str]], heading_ids: Sequence[str], tab_ids: TabIds) -> list[str]:
    """Return the id of each of a page's tabs in MkDocs, given the id of the heading above it, and its title."""
    numbering = _Numbering("mkdocs")
    numbering.taken.update(heading_ids)
    anchors = []
    for heading_id, title in tabs:
        text = unicodedata.normalize("NFC", _plain_text(title, "mkdocs"))
        slug = re.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")
        if heading_id and tab_ids == "heading and title":
            slug = f"{heading_id}-{slug}"
        anchors.append(numbering.make_unique(slug))
    return anchors


def has_unknown_anchor(heading: str, site: Site) -> bool:
    """Tell whether a template decides a heading's id, so that no translation can state it."""
    return _has_template(heading, site) and not _stated_id(heading)


def with_anchor(heading: str, anchor: str, site: Site, is_mdx: bool) -> str:
    """Return a heading that links reach by `anchor`. One that states an id of its own stays as it is."""
    if not anchor or _stated_id(heading):
        return heading
    attributes = _ATTRIBUTES.search(heading)
    if attributes and site != "jekyll" and not is_mdx:
        end = attributes.start("list") + len(attributes["list"].rstrip())
        return f"{heading[:end]} #{anchor}{heading[end:]}"
    if site == "docusaurus":  # It reads the id from the heading's text, and MDX takes a bare brace for code.
        escaped = re.sub(r"(?<![^\W_])_|_(?![^\W_])", r"\\_", anchor)
        return f"{heading} \\{{#{escaped}}}"
    if site == "hugo" or (site == "jekyll" and _KRAMDOWN_ID.fullmatch(anchor)):
        return f"{heading} {{#{anchor}}}"
    return f'<a id="{anchor}"></a>{heading}'  # GitHub has no attributes, and MkDocs has them only with an extension.


def without_anchor(heading: str) -> tuple[str, str]:
    """Return a heading without any id that it states, and that id. `with_anchor` never changes the former."""
    anchor = _stated_id(heading)
    html_anchors = _HTML_ANCHORS.match(heading)
    if html_anchors:
        heading = heading[html_anchors.end() :]
        anchor = anchor or html_anchors["id"]
    heading = _ID_COMMENT.sub("", heading)
    attributes = _ATTRIBUTES.search(heading)
    if not attributes:
        return heading, anchor
    text = heading[: attributes.start()]
    other_attributes = _ID_ATTRIBUTE.sub("", attributes["list"]).split()
    if other_attributes:
        text += f" {{{' '.join(other_attributes)}}}"
    return text, anchor


def _stated_id(heading: str) -> str:
    match = _ID_COMMENT.search(heading)
    attributes = _ATTRIBUTES.search(heading)
    if attributes:
        match = _ID_ATTRIBUTE.search(attributes["list"])
    if not match:
        return ""
    return match["id"].replace("\\", "")


def _has_template(heading: str, site: Site) -> bool:
    text = _CODE_SPAN.sub("", heading)
    if site == "hugo":  # It expands only shortcodes.
        return "{{<" in text or "{{%" in text
    return site in ("jekyll", "mkdocs") and bool(_TEMPLATE.search(text))


def _plain_text(heading: str, site: Site) -> str:
    """Return the text that a builder makes a heading's id of."""
    if site in ("hugo", "mkdocs"):
        heading = _ATTRIBUTES.sub("", heading)
    # The page's link definitions aren't at hand, so any label is taken to have one.
    references = {normalizeReference(label): {"href": "", "title": ""} for label in _LINK_LABEL.findall(heading)}
    (inline,) = _PARSER.parseInline(heading, {"references": references})

    strings = []
    for token in inline.children or ():
        if token.type == "text":
            strings.append(_as_typeset(token.content, site))
        elif token.type == "code_inline" or (token.type == "image" and site in ("docusaurus", "hugo")):
            strings.append(token.content)
    return "".join(strings)


def _as_typeset(text: str, site: Site) -> str:
    """Remove what a builder turns into dashes, icons and footnote marks, as none of those reach an id."""
    if site:
        text = _FOOTNOTE.sub("", text)
    if site in ("hugo", "jekyll"):
        return _DASHES.sub("", text)
    if site == "mkdocs":
        return _ICON.sub("", text)
    return text


def _slug(text: str, site: Site) -> str:
    if site == "mkdocs":
        ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        words = re.sub(r"[^\w\s-]", "", ascii_text).strip()
        return re.sub(r"[-\s]+", "-", words.lower())
    if site in ("hugo", "jekyll"):
        text = "".join(map(str.lower, text))  # Go and Ruby give a word's last sigma no form of its own.
    if site == "hugo":
        return _NOT_IN_HUGO_ID.sub("", text.strip()).replace(" ", "-") or "heading"
    return _NOT_IN_GITHUB_ID.sub("", text.lower()).replace(" ", "-")


class _Numbering:
    """Tells apart the headings of a page that have the same slug, as its builder does."""

    def __init__(self, site: Site) -> None:
        self.taken: set[str] = set()
        self._site = site
        self._counts: Counter[str] = Counter()
        self._separator = "-"
        if site == "mkdocs":
            self._separator = "_"
            self.taken.add("")

    def make_unique(self, slug: str) -> str:
        anchor = slug
        while anchor in self.taken:
            self._counts[slug] += 1
            anchor = f"{slug}{self._separator}{self._counts[slug]}"
            if self._site == "jekyll":  # It only counts, so two of its ids may be the same.
                return anchor
        self.taken.add(anchor)
        return anchor
