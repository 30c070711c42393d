"""Tell which builder a page of a docs site is written for, by the settings file in a folder above it."""

from pathlib import Path
from typing import Literal

Site = Literal["", "docusaurus", "hugo", "jekyll", "mkdocs"]
"""The builder of a docs site. It is empty for Markdown that is read as GitHub reads it."""

_SETTINGS_FILES: dict[Site, tuple[str, ...]] = {
    "docusaurus": ("docusaurus.config.js", "docusaurus.config.ts", "docusaurus.config.mjs"),
    "hugo": ("hugo.toml", "hugo.yaml", "hugo.json", "config/_default"),
    "jekyll": ("_config.yml", "_config.yaml"),
    "mkdocs": ("mkdocs.yml", "mkdocs.yaml"),
}


def find_site(page: Path) -> Site:
    """Return the builder whose settings are nearest above a page, within its repository."""
    for folder in page.absolute().parents:
        for site, names in _SETTINGS_FILES.items():
            if any((folder / name).exists() for name in names):
                return site
        if (folder / ".git").exists():
            break
    return ""
