"""Keep a heading's id apart from its words, and give a translated heading the id that its source has."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.documents.markdown.anchors import heading_anchors, tab_anchors, with_anchor, without_anchor
from dragoman.documents.markdown.dialect import Dialect
from dragoman.documents.markdown.masks import unmask
from dragoman.documents.markdown.site_blocks import ATTRIBUTE_LIST
from dragoman.documents.sites import TabIds

TAB_LEVEL = 0  # MkDocs can make an id of a tab's title too.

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


def keep_anchors(
    sources: Sequence[Heading], translations: Sequence[str], dialect: Dialect, tab_ids: TabIds
) -> list[str]:
    """Return the translations of a page's headings and tabs' titles, with the ids that links need."""
    texts = list(translations)
    indices = [index for index, source in enumerate(sources) if source.level != TAB_LEVEL]
    headings = _keep_heading_anchors(
        [sources[index] for index in indices], [texts[index] for index in indices], dialect
    )
    for index, heading in zip(indices, headings, strict=True):
        texts[index] = heading
    if not tab_ids:
        return texts

    new_anchors = _tab_anchors(sources, translations, tab_ids)
    for index, anchor in _tab_anchors(sources, [source.text for source in sources], tab_ids).items():
        if anchor != new_anchors[index]:
            texts[index] = with_anchor(texts[index], anchor, "mkdocs", is_mdx=False)
    return texts


def _tab_anchors(sources: Sequence[Heading], texts: Sequence[str], tab_ids: TabIds) -> dict[int, str]:
    """Return each tab's id by its index, supposing that a page's headings and tabs have these texts."""
    indices = [index for index, source in enumerate(sources) if source.level != TAB_LEVEL]
    heading_ids = dict(zip(indices, heading_anchors([texts[index] for index in indices], "mkdocs"), strict=True))
    tabs = {}
    heading_id = ""
    for index, text in enumerate(texts):
        if index in heading_ids:
            heading_id = heading_ids[index]
        else:
            tabs[index] = (heading_id, text)
    return dict(zip(tabs, tab_anchors(list(tabs.values()), list(heading_ids.values()), tab_ids), strict=True))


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
