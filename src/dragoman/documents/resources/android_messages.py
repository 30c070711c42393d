"""Android's strings as messages, whose codes are their tags, their placeholders and the HTML that they hold as text."""

import re
from functools import partial

from dragoman.documents import format_strings
from dragoman.documents.codes import Code, Fragment
from dragoman.documents.html.runs import KEPT_ELEMENTS
from dragoman.documents.patterns import insert_codes
from dragoman.documents.placeholders import has_other_placeholders
from dragoman.documents.resources.android_values import ATTRIBUTES, TAG, escape, is_cdata, is_well_formed
from dragoman.documents.resources.tree import Node, printf_flags
from dragoman.documents.segments import Message
from dragoman.protect.masking import is_block, tag_name

_OPENING = "(?:<|&lt;)"
_CLOSING = "(?:>|&gt;)"
_IN_ESCAPED_TAG = "(?:(?!&[lg]t;)[^<>])"
_KEPT_MARKUP = re.compile(
    rf"""
    (?P<placeholder> <xliff:g\b {ATTRIBUTES} (?<!/)> .*? </xliff:g> )
    | (?P<opening> {_OPENING} ) (?P<kept_element> (?i:{"|".join(sorted(KEPT_ELEMENTS))}) )
      (?: \s {_IN_ESCAPED_TAG}*+ )? (?<!/) {_CLOSING}
      (?: (?! {_OPENING} /? (?P=kept_element) \b ) . )*+
      (?P=opening) / (?P=kept_element) {_CLOSING}
    | (?P<tag>
        {TAG.pattern}
        | {_OPENING} ! (?i:doctype) {_IN_ESCAPED_TAG}*+ {_CLOSING}
        | &lt;!-- (?: (?!&lt;!--) . )*? -- {_CLOSING}
        # A tag of HTML that is escaped. Words in angle brackets, as in <No title>, are text.
        | &lt; /? [a-zA-Z0-9][\w:.-]*+ (?: \s*+ /? | \s (?= {_IN_ESCAPED_TAG}*? = ) {_IN_ESCAPED_TAG}*+ ) {_CLOSING}
    )
    | & (?: amp; (?= \#|lt;|gt;|amp; ) )? \#? \w+ ;     # An entity, which may be escaped once more.
    | \^\d                                              # A template's placeholder.
    """,
    re.DOTALL | re.VERBOSE,
)
_MARKUP_CLUE = re.compile("[<&^]")  # All kept markup begins with one of these.
_ANY_TAG = re.compile(f"{_OPENING}{_IN_ESCAPED_TAG}*+{_CLOSING}")
_PAGE_ELEMENTS = ("html", "head", "body", "style", "script", "pre")  # Like blocks, they end a sentence.
_PLACEHOLDER_TAG = re.compile(rf"</?xliff:g\b{ATTRIBUTES}>")
_PLACEHOLDER_ID = re.compile(r"""<xliff:g\b[^<>]*?\sid\s*=\s*["'](?P<id>\w+)""")
_NOT_FORMATTED = re.compile(r"""\sformatted\s*=\s*["']false""")
_REAL_DIRECTIVE = re.compile(r"%[\d$,.+-]*[eEfgG]")
_UNNUMBERED_DIRECTIVE = re.compile(r"%(?!\d+\$|%)")


def read_value(text: str, node: Node) -> tuple[Fragment[str], Message[str]]:
    """Return the fragment and the message of a node, given its unescaped value."""
    flags = printf_flags(text)
    fragment, message = format_strings.read_message(text, flags, is_plural_form=bool(node.category))
    if _MARKUP_CLUE.search(text):
        fragment = _read_with_markup(text, flags)

    def write(translation: Fragment[str]) -> str:
        if "<" in text and not is_cdata(node.value or ""):  # Only a code may become one of the source's tags.
            translation = [part.replace("<", "&lt;") if isinstance(part, str) else part for part in translation]
        return message.write(translation)

    def may_hold(translation: str) -> bool:
        return message.may_hold(translation) and is_well_formed(escape(translation, node.value or ""))

    return fragment, Message(message.typed, write, may_hold, partial(_breaks_program, source=text, node=node))


def _breaks_program(translation: str, source: str, node: Node) -> bool:
    """Tell whether a translation has other placeholders than its source, as Java's formatter reads them."""
    # The program never sees these tags, whose attributes may hold any example.
    translation = _PLACEHOLDER_TAG.sub("", translation)
    source = _PLACEHOLDER_TAG.sub("", source)
    flags = []
    if "%" in source and not _NOT_FORMATTED.search(node.head) and printf_flags(source):
        # Java's %s takes any value, as a scripting language's does. But as in C, %f takes no integer.
        has_real_number = _REAL_DIRECTIVE.search(source + translation)
        flags = ["c-format" if has_real_number else "java-printf-format"]
    return has_other_placeholders(translation, source, flags, is_plural_form=bool(node.category))


def _read_with_markup(text: str, flags: list[str]) -> Fragment[str]:
    fragment: Fragment[str] = []
    for part in insert_codes([text], _KEPT_MARKUP, _markup_code):
        if isinstance(part, Code):
            fragment.append(part)
        else:
            with_directives, _ = format_strings.read_message(part, flags)
            fragment += with_directives
    return fragment


def _markup_code(match: re.Match[str]) -> Code[str]:
    markup = match.group()
    keeps_order = bool(_UNNUMBERED_DIRECTIVE.search(markup))
    if match["tag"]:
        return _tag_code(markup, keeps_order)
    if (match["kept_element"] or "").lower() in _PAGE_ELEMENTS:
        return Code("divider", markup)
    placeholder_id = _PLACEHOLDER_ID.match(markup)
    label = placeholder_id["id"] if placeholder_id else ""
    return Code("word", markup, keeps_order=keeps_order, text=_ANY_TAG.sub("", markup), label=label)


def _tag_code(markup: str, keeps_order: bool) -> Code[str]:
    tag = re.sub("^&lt;", "<", markup)
    tag = re.sub("&gt;$", ">", tag)
    name = tag_name(tag)
    if name == "br":
        return Code("line end", markup)
    if is_block(name) or name in _PAGE_ELEMENTS:
        return Code("divider", markup)
    if tag.endswith("/>") or tag.startswith("<!"):
        return Code("point", markup, name=name, keeps_order=keeps_order)
    if tag.startswith("</"):
        return Code("close", markup, name=name, keeps_order=keeps_order)
    return Code("open", markup, name=name, keeps_order=keeps_order)
