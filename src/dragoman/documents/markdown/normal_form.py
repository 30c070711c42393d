"""Write prose as HTML in one spelling, so that two texts can be compared however they were typed or formatted."""

import html

from markdown_it.common.utils import unescapeAll

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.html.normal_form import normal_markup, normal_prose
from dragoman.documents.html.tokens import tokenize
from dragoman.documents.markdown.inline_reader import InlineMarkup
from dragoman.documents.markdown.masks import unmask
from dragoman.errors import DragomanError


def normal_fragment(fragment: Fragment[InlineMarkup]) -> str:
    strings = []
    for part in fragment:
        if isinstance(part, Code):
            strings.append(_normal_code(part))
        else:
            strings.append(html.escape(part, quote=False))
    return normal_prose(unmask("".join(strings)))


def _normal_code(code: Code[InlineMarkup]) -> str:
    markup = code.payload
    if markup.normal_tag:
        return markup.normal_tag
    if markup.is_emphasis:
        return markup.as_html
    text = unmask(markup.text)
    if text.startswith("`"):
        return f"<code>{html.escape(code.text, quote=False)}</code>{html.escape(text.rpartition('`')[2], quote=False)}"
    if text.startswith("<") and "://" not in text.partition(" ")[0]:  # It is no address in brackets.
        return _normal_html(text)
    # The rest count as text, since whether we take them for codes can depend on where the lines end.
    if not text.startswith("$"):  # A formula's backslashes escape nothing.
        text = unescapeAll(text)
    return html.escape(text, quote=False)


def _normal_html(markup: str) -> str:
    try:
        return normal_markup(tokenize(markup, file_name=""))
    except DragomanError:  # Such as a <script> tag alone, which is never closed.
        return markup
