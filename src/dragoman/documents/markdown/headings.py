"""Keep a heading's id apart from its words, and give a translated heading the id that its source has."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dragoman.documents.markdown.anchors import heading_anchors, with_anchor, without_anchor
from dragoman.documents.markdown.dialect import Dialect
from dragoman.documents.markdown.masks import unmask
from dragoman.documents.markdown.site_blocks import ATTRIBUTE_LIST

TAB_LEVEL = 0  # MkDocs can make an id of a tab's title too.

_LINK_WITHIN_PAGE = re.compile(r"\](?:\(|: *)#([\w-]+)")
_FINAL_ATTRIBUTES = re.compile(rf"(?<!\s)\s*+\\?{ATTRIBUTE_LIST}\Z")


class Heading(NamedTuple):
    """A heading's words may have an anchor before them, and an id or other attributes after them."""

    level: int
    prefix: str
    words: str
    suffix: str

    @property
    def text(self) -> str:
        return unmask(self.prefix + self.words + self.suffix)


def split_heading(heading: str, level: int) -> Heading:
    unmasked = unmask(heading)
    words, _ = without_anchor(unmasked)
    words = _FINAL_ATTRIBUTES.sub("", words).strip()
    anchors = re.match(r'(?:<a id="[^"]*+"></a>)*+\s*+', unmasked)
    assert anchors
    if not words or not unmasked.startswith(words, anchors.end()):
        return Heading(level, "", heading, "")
    end = anchors.end() + len(words)
    return Heading(level, heading[: anchors.end()], heading[anchors.end() : end], heading[end:])


def keep_anchors(sources: Sequence[Heading], translations: Sequence[str], page: str, dialect: Dialect) -> list[str]:
    """Return the translations of a page's headings and tabs' titles, with the ids that links need."""
    texts = list(translations)
    indices = [index for index, source in enumerate(sources) if source.level != TAB_LEVEL]
    headings = _keep_heading_anchors(
        [sources[index] for index in indices], [texts[index] for index in indices], dialect
    )
    for index, heading in zip(indices, headings, strict=True):
        texts[index] = heading
    for index, anchor in _linked_tabs(sources, page):
        texts[index] = with_anchor(texts[index], anchor, "mkdocs", is_mdx=False)
    return texts


def _linked_tabs(sources: Sequence[Heading], page: str) -> Iterator[tuple[int, str]]:
    """Yield the index and id of each tab that its page links to, by its slug or by its section's and its own."""
    targets = {re.sub("-+", "-", target): target for target in _LINK_WITHIN_PAGE.findall(page)}
    if not targets or all(source.level != TAB_LEVEL for source in sources):
        return
    slugs = [heading_anchors([source.text], "mkdocs")[0].strip("-") for source in sources]
    for source, slug in zip(sources, slugs, strict=True):
        if source.level != TAB_LEVEL:
            targets.pop(slug, None)
    section = ""
    for index, (source, slug) in enumerate(zip(sources, slugs, strict=True)):
        if source.level != TAB_LEVEL:
            section = slug
            continue
        anchor = targets.pop(f"{section}-{slug}", "") or targets.pop(slug, "")
        if anchor and not source.prefix:
            yield index, anchor


def _keep_heading_anchors(sources: Sequence[Heading], translations: Sequence[str], dialect: Dialect) -> list[str]:
    """Return a page's translated headings, in which each that would have another id than its source states that id."""
    anchors = heading_anchors([source.text for source in sources], dialect.site)
    if dialect.site == "docusaurus":  # It gives a page's title no id, and would show one as part of the title.
        anchors = ["" if source.level == 1 else anchor for anchor, source in zip(anchors, sources, strict=True)]
    headings = list(translations)
    stated: set[int] = set()
    # Equal headings are numbered, so one that states its id can change the id of the next. Then all of them state it.
    for states_all in (False, True):
        new_anchors = heading_anchors(headings, dialect.site)
        moved = {index for index, anchor in enumerate(anchors) if anchor and anchor != new_anchors[index]} - stated
        if moved and states_all:
            moved = set(range(len(headings))) - stated
        for index in moved:
            headings[index] = with_anchor(headings[index], anchors[index], dialect.site, dialect.is_mdx)
        stated |= moved
    return headings
