"""Tell which kind of Markdown a page is written in."""

import re
from typing import NamedTuple

from dragoman.documents.document import InputFile
from dragoman.documents.markdown.masks import find_outside_code
from dragoman.documents.sites import Site

# Python's and Java's imports don't quote what they import, and a shell's export has no such keyword.
_MODULE_STATEMENT = r"""
    (?: \A | (?<=\n\n) | (?<=\n\r\n) | (?<=\r\r) | (?<=\A[\r\n]) | (?<=\A\r\n) )
    (?: import \  (?: [\w$*,{}\s]{1,999}? \s from \  )? ["'] [^"'\s]++ ["'] ;? \ * (?![^\r\n])
      | export \  const \  [\w$]++ \ * =
    )
"""
_INCLUDE = re.compile(r"\{%-?\s*+include|\{\{%\s*+(?i:include|readfile)")
_ASKS_FOR_COMMONMARK = re.compile(r"""(?<![^\r\n]) *format: *["']?md\b""")


class Dialect(NamedTuple):
    """A dialect decides what is syntax. With no site, any builder's syntax counts if it can't be mistaken."""

    site: Site = ""
    is_mdx: bool = False
    has_includes: bool = False  # Other files become a part of the page, and may define its links.

    @property
    def has_older_parser(self) -> bool:
        """Tell whether the site reads Markdown with kramdown or Python-Markdown, which don't follow CommonMark."""
        return self.site in ("jekyll", "mkdocs")

    @property
    def has_latex_brackets(self) -> bool:
        """Tell whether brackets with backslashes before them may enclose a formula."""
        return self.site in ("hugo", "mkdocs")


def find_dialect(file: InputFile, front_matter: str, body: str) -> Dialect:
    if file.format == "mdx":
        return Dialect(file.site, is_mdx=True)
    if file.site == "docusaurus":  # It compiles .md as MDX too, unless the page says otherwise.
        return Dialect(file.site, is_mdx=not _ASKS_FOR_COMMONMARK.search(front_matter))
    if file.site == "mkdocs":  # Its settings may append a file to each page.
        return Dialect(file.site, has_includes=True)
    if file.site:
        return Dialect(file.site, has_includes=bool(_INCLUDE.search(body)))
    if "import " not in body and "export " not in body:
        return Dialect()
    return Dialect(is_mdx=find_outside_code(_MODULE_STATEMENT, body, 0) is not None)
