"""A page's builder is found, and the ids of its headings are those that the builder itself gives."""

from pathlib import Path

import lxml.html
import markdown
import pytest

from benchmarks.common import site_builders
from dragoman.documents.markdown.anchors import heading_anchors, with_anchor, without_anchor
from dragoman.documents.sites import find_site

HEADINGS = [
    "Plain words",
    "Plain words",
    "Plain words 1",
    "Plain words",
    'What\'s "new" in 2.0?',
    "`a_b --flag` and *stress*",
    "Größe & Maß",
    "1. First step",
    "ΟΔΟΣ 日本語",
    "Ship it 🚀 now",
    "C++ / C#",
    "`__init__`",
    "Two  spaces",
    "Stated {#my-id}",
]
# Debian's Hugo is an old one, which makes ids from a heading's markup too.
HEADINGS_WITH_MARKUP = ["A [link](/x) here", "One -- two", "An _aside_", "A &amp; B", "<em>Tag</em> in", "Note[^1]"]


def built_headings(site, headings):
    body = "".join(f"## {heading}\n\n" for heading in headings) + "[^1]: A note.\n"
    if site == "mkdocs":
        html = markdown.markdown(body, extensions=["attr_list", "footnotes", "toc"])
    elif site_builders.is_installed(site):
        html = site_builders.build(site, {"a.md": f"---\ntitle: A\n---\n\n{body}"})["a.md"]
    else:
        pytest.skip(f"{site} isn't installed")
    return lxml.html.document_fromstring(html).xpath("//h2[@id != 'footnote-label']")


@pytest.mark.parametrize("site", ["docusaurus", "hugo", "jekyll", "mkdocs"])
def test_translated_headings_have_the_ids_that_the_builder_gives_their_sources(site):
    headings = HEADINGS
    if site != "hugo":
        headings = HEADINGS + HEADINGS_WITH_MARKUP
    anchors = heading_anchors(headings, site)
    assert anchors == [element.get("id") for element in built_headings(site, headings)]

    translations = [with_anchor("Neu", anchor, site, is_mdx=False) for anchor in anchors]
    for anchor, element in zip(anchors, built_headings(site, translations), strict=True):
        assert anchor in element.xpath(".//@id")
        assert element.text_content() == "Neu"


@pytest.mark.parametrize("site", ["", "docusaurus", "hugo", "jekyll", "mkdocs"])
@pytest.mark.parametrize("heading", ["Neu", "Neu {.wide}", "`a{b}`"])
@pytest.mark.parametrize("anchor", ["plain", "1-größe", "__init__"])
def test_an_anchor_can_be_taken_off_again(site, heading, anchor):
    assert without_anchor(with_anchor(heading, anchor, site, is_mdx=False)) == (heading, anchor)


def test_a_bare_attribute_is_no_part_of_an_id():
    assert heading_anchors(["Changes { data-search-exclude }"], "mkdocs") == ["changes"]


@pytest.mark.parametrize(
    ("names", "page", "site"),
    [
        ("hugo.toml", "content/a/b.md", "hugo"),
        ("config/_default/config.toml", "content/a.md", "hugo"),
        ("config.toml archetypes/default.md", "content/a.md", "hugo"),
        ("config.toml", "docs/a.md", ""),
        ("_config.yml", "index.md", "jekyll"),
        ("_config.yml docs/mkdocs.yml", "docs/pages/a.md", "mkdocs"),
        ("website/docusaurus.config.ts", "docs/a.md", "docusaurus"),
        ("website/docusaurus.config.ts", "packages/a.md", ""),
        ("hugo.toml", "README.md", ""),
        ("hugo.toml", ".github/SECURITY.md", ""),
        ("_config.yml", "README.md", ""),
        ("hugo.toml other/.git", "other/docs/a.md", ""),
        ("site/hugo.toml", "site/../notes/a.md", ""),
    ],
)
def test_the_builder_is_found_by_its_settings(tmp_path, monkeypatch, names, page, site):
    for name in [".git", *names.split()]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    assert find_site(Path(page)) == site
