"""Tell which builder a page of a docs site is written for, by the settings file in a folder above it."""

from pathlib import Path
from typing import Literal

Site = Literal["", "docusaurus", "hugo", "jekyll", "mkdocs"]
"""The builder of a docs site. It is empty for Markdown that is read as GitHub reads it."""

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


def find_site(page: Path) -> Site:
    """Return the builder whose settings are nearest above a page, within its repository."""
    page = page.parent.resolve() / page.name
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
