"""The usual places of sources and translations. To teach `sync --init` another, add a row to `LAYOUTS`."""

from typing import NamedTuple

from dragoman.documents.sites import SETTINGS_FILES


class Layout(NamedTuple):
    """A layout is a source and a target as the settings would have them, relative to any folder, which is its root.

    In both, `{language}` is a language in any spelling, `{name}` is any name, and `{docs}` is a folder of pages. A
    layout is found wherever a source has a translation, and also where it has none if `root` or `site` vouches for it.
    """

    title: str
    source: str
    target: str
    placeholder: str = "language"  # How it usually spells a language.
    root: str | None = None  # A regular expression for the whole path of a root, with its final slash.
    site: tuple[str, ...] = ()  # The root has one of these files.
    skip: tuple[str, ...] = ()
    language_list: str | None = None  # A file in the root that names more languages.
    is_in_place: bool = False  # Each source is a string catalogue, which holds its own translations.
    is_last_resort: bool = False  # Without translations, it is proposed only if nothing else is found.


DOCS_FOLDERS = "docs?|documentation|content"

_ANYWHERE = ".*"
_LOCALES = "(.*/)?(locales?|i18n|l10n|langs?|languages|messages|translations?)/"
_LOCALE_TREES = f"{_LOCALES}|(.*/)?config/locales/.*"  # Rails' files may be in folders such as views/books.
_RESOURCES = "(.*/)?(res|composeResources)/"
_HUGO = (*SETTINGS_FILES["hugo"], "config.toml")
_MKDOCS = SETTINGS_FILES["mkdocs"]
_DOCUSAURUS = SETTINGS_FILES["docusaurus"]
_DOCUSAURUS_PLUGIN = "i18n/{language}/docusaurus-plugin-content"
_DOCUSAURUS_DOCS = f"{_DOCUSAURUS_PLUGIN}-docs/current/**/*.md"


def _with_mdx(layout: Layout) -> tuple[Layout, Layout]:
    """Return a layout of Markdown pages, and the same for the MDX pages among them."""
    return layout, layout._replace(source=f"{layout.source}x", target=f"{layout.target}x")


# Of two layouts that take in the same file, one with translations wins, and then the earlier.
LAYOUTS = (
    Layout(
        "A browser extension",
        "_locales/{language}/messages.json",
        "_locales/{language}/messages.json",
        "posix",
        root=_ANYWHERE,
        skip=("*.description", "*.placeholders.*"),
    ),
    Layout("Docusaurus' theme", "i18n/{language}/code.json", "i18n/{language}/code.json", skip=("*.description",)),
    Layout("JSON strings", "{language}.json", "{language}.json", root=_LOCALES),
    Layout("JSON strings", "{language}/**/*.json", "{language}/**/*.json", root=_LOCALES),
    Layout("JSON strings", "{name}.{language}.json", "{name}.{language}.json", root=_LOCALES),
    Layout("YAML strings", "{language}.yml", "{language}.yml", root=_LOCALE_TREES),
    Layout("YAML strings", "{language}.yaml", "{language}.yaml", root=_LOCALES),
    Layout("YAML strings", "{name}.{language}.yml", "{name}.{language}.yml", root=_LOCALE_TREES),
    Layout("YAML strings", "{name}.{language}.yaml", "{name}.{language}.yaml", root=_LOCALES),
    Layout("Rails", "config/locales/{language}/**/*.yml", "config/locales/{language}/**/*.yml", root=_ANYWHERE),
    Layout("Android", "values/strings.xml", "values-{language}/strings.xml", "android", root=_RESOURCES),
    Layout("Android", "values/strings_{name}.xml", "values-{language}/strings_{name}.xml", "android"),
    Layout("Android", "values/plurals.xml", "values-{language}/plurals.xml", "android"),
    Layout("Apple", "{language}.lproj/*.strings", "{language}.lproj/*.strings", root=_ANYWHERE),
    Layout("Apple", "Base.lproj/{name}.strings", "{language}.lproj/{name}.strings", root=_ANYWHERE),
    Layout("Xcode's string catalogues", "*.xcstrings", "*.xcstrings", root=_ANYWHERE, is_in_place=True),
    Layout("gettext", "{name}.pot", "{language}/LC_MESSAGES/{name}.po", "posix", root="(.*/)?locales?/"),
    Layout("gettext", "{name}.pot", "{language}/{name}.po", "posix"),
    Layout("gettext", "{name}.pot", "{name}-{language}.po", "posix"),
    Layout("gettext", "{name}.pot", "{language}.po", "posix", root=_ANYWHERE, language_list="LINGUAS"),
    Layout("gettext", "{name}.pot", "translations/{language}/LC_MESSAGES/{name}.po", "posix"),
    Layout("gettext", "{language}/LC_MESSAGES/*.po", "{language}/LC_MESSAGES/*.po", "posix", root=_ANYWHERE),
    Layout("gettext", "{language}/*.po", "{language}/*.po", "posix", root=_LOCALES),
    Layout("gettext", "{language}.po", "{language}.po", "posix", root=_LOCALES),
    Layout("XLIFF", "{name}.xlf", "{name}.{language}.xlf"),
    Layout("Angular", "messages.xlf", "messages.{language}.xlf", root=_ANYWHERE),
    Layout("Angular", "messages.xlf", "src/locale/messages.{language}.xlf"),
    *_with_mdx(Layout("Docusaurus", "docs/**/*.md", _DOCUSAURUS_DOCS, site=_DOCUSAURUS, is_last_resort=True)),
    *_with_mdx(
        Layout(
            "Docusaurus",
            "docs/**/*.md",
            f"website/{_DOCUSAURUS_DOCS}",
            site=tuple(f"website/{name}" for name in _DOCUSAURUS),
            is_last_resort=True,
        )
    ),
    *_with_mdx(Layout("Docusaurus' blog", "blog/**/*.md", f"{_DOCUSAURUS_PLUGIN}-blog/**/*.md")),
    *_with_mdx(Layout("Docusaurus' pages", "src/pages/**/*.md", f"{_DOCUSAURUS_PLUGIN}-pages/**/*.md")),
    *_with_mdx(Layout("Pages", "{language}/**/*.md", "{language}/**/*.md", root=f"(.*/)?({DOCS_FOLDERS})/")),
    Layout("Jekyll", "_i18n/{language}/**/*.md", "_i18n/{language}/**/*.md", site=SETTINGS_FILES["jekyll"]),
    Layout("Jekyll", "_docs/**/*.md", "_docs/{language}/**/*.md"),
    Layout("Hugo", "content.{language}/**/*.md", "content.{language}/**/*.md", site=_HUGO),
    Layout("Pages", "{docs}/**/*.{language}.md", "{docs}/**/*.{language}.md", site=_HUGO + _MKDOCS),
    Layout("Pages", "content/**/*.md", "content/**/*.{language}.md", site=_HUGO, is_last_resort=True),
    Layout("MkDocs", "docs/**/*.md", "docs/**/*.{language}.md", site=_MKDOCS, is_last_resort=True),
    *_with_mdx(Layout("Pages", "{docs}/**/*.md", "{docs}/{language}/**/*.md", root="", is_last_resort=True)),
    Layout("The README", "README.md", "README.{language}.md"),
)

# What to do with the files of these endings, if no layout takes them in.
ADVICE_BY_ENDING = {
    ".po": "Their source is a template, which xgettext makes, or in Django the catalogue of `makemessages -l en`.",
    ".mdx": "Give them an entry with the place where your site looks for their translations.",
}

# Each regular expression finds the source language in the files of those names, which configure a site or an app.
SOURCE_DECLARATIONS = {
    r"(hugo|config)\.(toml|yaml|json)": r"(?i)defaultContentLanguage\W+([\w-]+)",
    r"(docusaurus|next-i18next|next)\.config\.\w+": r"""defaultLocale:\s*["']([\w-]+)""",
    r"application\.rb": r"""(?m)^\s*config\.i18n\.default_locale\s*=\s*:?["']?([\w-]+)""",
    r"manifest\.json": r'"default_locale":\s*"(\w+)"',
    r"project\.pbxproj": r'developmentRegion = "?([\w-]+)',
    r".*\.xcstrings": r'"sourceLanguage"\s*:\s*"([\w-]+)',
    r"messages\.xlf": r'(?:source-language|srcLang)="([\w-]+)"',
}
