"""Tell which builder a page of a docs site is written for, by the settings file in a folder above it."""

import re
from pathlib import Path
from typing import Literal

Site = Literal["", "docusaurus", "hugo", "jekyll", "mkdocs"]
"""The builder of a docs site. It is empty for Markdown that is read as GitHub reads it."""

TabIds = Literal["", "title", "heading and title"]
"""What MkDocs makes the ids of tabs from. It is empty if they are numbered, as they are by default."""

SETTINGS_FILES: dict[Site, tuple[str, ...]] = {
    "docusaurus": tuple(f"docusaurus.config.{ending}" for ending in ("js", "mjs", "cjs", "ts", "mts")),
    "hugo": (
        *(f"hugo.{ending}" for ending in ("toml", "yaml", "yml", "json")),
        *(f"config/_default/{name}" for name in ("hugo.toml", "hugo.yaml", "config.toml", "config.yaml")),
    ),
    "jekyll": ("_config.yml", "_config.yaml", "_config.toml"),
    "mkdocs": ("mkdocs.yml", "mkdocs.yaml"),
}
# Many programs have settings of these names, so they are Hugo's only beside one of its own folders.
_OLD_HUGO_SETTINGS = ("config.toml", "config.yaml")
_HUGO_FOLDERS = ("archetypes", "layouts")
_TAB_OPTIONS = re.compile(r"^(?P<indent> *)(?:- +)?pymdownx\.tabbed:.*(?:\n(?P=indent) .*|\n$)*", re.MULTILINE)


def find_site(page: Path) -> Site:
    """Return the builder whose settings are nearest above a page, within its repository."""
    page = _absolute(page)
    for folder in page.parents:
        path = page.relative_to(folder)
        site = _site_at(folder)
        if site:
            return site if _is_built(path, site) else ""
        if path.parts[0] == "docs" and _site_at(folder / "website") == "docusaurus":  # It reads `../docs`.
            return "docusaurus"
        if _has_any(folder, (".git",)):
            break
    return ""


def find_settings(page: Path, site: Site) -> Path | None:
    """Return a builder's settings file that is nearest above a page."""
    for folder in _absolute(page).parents:
        for name in SETTINGS_FILES.get(site, ()):
            if (folder / name).is_file():
                return folder / name
    return None


def find_tab_ids(page: Path) -> TabIds:
    """Read how the tabs of a page of MkDocs get their ids. Its settings have tags of Python, so they aren't parsed."""
    settings = find_settings(page, "mkdocs")
    if not settings:
        return ""
    text = re.sub("#.*", "", settings.read_text(encoding="utf-8", errors="replace"))
    options = _TAB_OPTIONS.search(text)
    if not options or "slugify:" not in options.group():
        return ""
    if re.search(r"combine_header_slug: *[Tt]rue", options.group()):
        return "heading and title"
    return "title"


def _absolute(page: Path) -> Path:
    """Return a page's absolute path. If the page is a link, it belongs to the site that has the link."""
    return page.parent.resolve() / page.name


def _site_at(folder: Path) -> Site:
    for site, names in SETTINGS_FILES.items():
        if _has_any(folder, names):
            return site
    if _has_any(folder, _OLD_HUGO_SETTINGS) and _has_any(folder, _HUGO_FOLDERS):
        return "hugo"
    return ""


def _is_built(path: Path, site: Site) -> bool:
    """Tell a site's page, by its path from the settings, from a file that is read on GitHub, as a README is."""
    if path.parts[0].startswith("."):
        return False
    if len(path.parts) > 1:
        return True
    return site == "jekyll" and not path.name.startswith(("README", "CONTRIBUTING"))


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any((folder / name).exists() for name in names)
