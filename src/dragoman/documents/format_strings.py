"""A program's messages, whose directives, layout and keyboard shortcuts must survive translation.

A directive is a placeholder such as `%s` or `{name}`. Layout is white space that matters, such as a tab or a line end.

`flags` are gettext's, such as `c-format`. They say which characters are special in a message, as % is to printf.
"""

import re
from collections.abc import Sequence
from functools import lru_cache, partial

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.patterns import insert_codes
from dragoman.documents.placeholders import has_other_placeholders
from dragoman.documents.segments import Message
from dragoman.documents.shortcuts import Shortcut, add_shortcut, remove_shortcut
from dragoman.protect.icu import is_icu
from dragoman.protect.masking import mask, tag_name
from dragoman.protect.spans import find_spans
from dragoman.protect.spans.variables import is_unnumbered

# The special characters of each kind of format string. Any other kind has just the percent sign.
_SPECIAL_CHARACTERS = {
    "python-brace": "{}",
    "perl-brace": "{}",
    "java": "{}",
    "csharp": "{}",
    "c++": "{}",
    "rust": "{}",
    "sh": "$",
    "lisp": "~",
    "scheme": "~",
}
_FORMAT_FLAG = re.compile(r"(?!no-)(?P<kind>.+)-format")
_FLAGS_THAT_DOUBLE_PERCENT = {"c-format", "python-format", "php-format"}
_JAVA_QUOTING = re.compile(r"''|(?P<quoted_brace>'[^']*[{}][^']*')")  # Java writes ' as '', and { as '{'.
_LAYOUT = re.compile(
    r"""
    \s{2,}+ (?<=\s{3})    # Three or more spaces.
    | \s* [\n\t] \s*      # A line end or a tab, with the spaces around it.
    """,
    re.VERBOSE,
)
_SIGN_OF_LAYOUT = re.compile(r"[\0\n\t]|\s\s\s")  # A NUL becomes a code too.


def read_message(
    text: str, flags: list[str], has_shortcuts: bool = False, is_plural_form: bool = False
) -> tuple[Fragment[str], Message[str]]:
    """Return a message's text as a fragment, and the `Message` that can write the fragment's translation.

    The translation of a plural form may leave the count out, or show it where the source doesn't.
    """
    parts, message = _read_message(text, tuple(flags), has_shortcuts, is_plural_form)
    return list(parts), message


@lru_cache(maxsize=1 << 14)  # A source is read once for each language.
def _read_message(
    text: str, flags: tuple[str, ...], has_shortcuts: bool, is_plural_form: bool
) -> tuple[Fragment[str], Message[str]]:
    plain_text = text
    shortcut = None
    if has_shortcuts and ("&" in text or "_" in text):
        plain_text, shortcut = remove_shortcut(text)
    message = Message(
        typed=text,
        write=partial(_write, source=text, flags=flags, shortcut=shortcut),
        may_hold=partial(_may_hold, source=text, flags=flags),
        breaks_program=partial(has_other_placeholders, source=text, flags=flags, is_plural_form=is_plural_form),
    )
    if is_icu(text):  # The translator knows that syntax itself.
        return [text], message
    if _is_plain(plain_text, flags):
        return [plain_text], message
    return _read_format_string(plain_text, flags), message


def _is_plain(text: str, flags: Sequence[str]) -> bool:
    """Tell quickly whether `_read_format_string` would leave a text as it is, as it does most."""
    if _SIGN_OF_LAYOUT.search(text) or "java-format" in flags:
        return False
    return not flags or not _has_any(text, _special_characters(flags))


def _read_format_string(text: str, flags: Sequence[str]) -> Fragment[str]:
    """Turn a message's directives and layout into codes.

    No special character is left in the text, so any that a translation has outside its codes was made up by the model.
    """
    specials = _special_characters(flags)
    if "java-format" not in flags:
        return _read_directives(text, specials)

    fragment: Fragment[str] = []
    position = 0
    for match in _JAVA_QUOTING.finditer(text):
        if match["quoted_brace"]:
            fragment += _read_directives(text[position : match.start()].replace("''", "'"), specials)
            fragment.append(Code("word", match.group(), text=match.group()))
            position = match.end()
    return fragment + _read_directives(text[position:].replace("''", "'"), specials)


def _special_characters(flags: Sequence[str]) -> str:
    specials = ""
    for flag in flags:
        match = _FORMAT_FLAG.fullmatch(flag)
        if match:
            specials += _SPECIAL_CHARACTERS.get(match["kind"], "%")
    return specials


def _read_directives(text: str, specials: str) -> Fragment[str]:
    """Turn directives into codes. A tag that holds a directive becomes a code, as do all tags of the same name."""
    spans = find_spans(text)
    tags = [text[span.start : span.end] for span in spans if span.role == "tag"]
    names_with_directives = {tag_name(tag) for tag in tags if _has_any(tag, specials)}

    fragment: Fragment[str] = []
    position = 0
    for span in spans:
        markup = text[span.start : span.end]
        if span.role == "tag" and tag_name(markup) in names_with_directives:
            code = _tag_code(markup)
        elif _has_any(markup, specials):
            code = Code("word", markup, keeps_order=_has_unnumbered_directive(markup), text=markup)
        else:
            continue
        fragment += _read_between_spans(text[position : span.start], specials)
        fragment.append(code)
        position = span.end
    return fragment + _read_between_spans(text[position:], specials)


def _has_any(text: str, characters: str) -> bool:
    return any(character in text for character in characters)


def _has_unnumbered_directive(markup: str) -> bool:
    return markup != "%%" and any(is_unnumbered(markup[start:]) for start in range(len(markup)))


def _tag_code(tag: str) -> Code[str]:
    code = Code("open", tag, name=tag_name(tag), keeps_order=_has_unnumbered_directive(tag), text=tag)
    if tag[1] == "/":
        return code._replace(role="close")
    if tag.endswith("/>"):
        return code._replace(role="point")
    return code


def _read_between_spans(text: str, specials: str) -> Fragment[str]:
    """Make codes of the layout, and of the directives that `find_spans` misses, such as `% d` or Lisp's `~A`."""
    at_special = rf"(?=[\0{re.escape(specials)}])"  # The NUL keeps the class valid if there are no special characters.
    stray_directive = re.compile(at_special + r"(?:% [\d.]*[a-z]|.[^\s{}]*\}?)")
    fragment = insert_codes([text], stray_directive, _stray_directive_code)
    return insert_codes(fragment, _LAYOUT, _layout_code)


def _stray_directive_code(match: re.Match[str]) -> Code[str]:
    return Code("word", match.group(), keeps_order=True, text=match.group())


def _layout_code(match: re.Match[str]) -> Code[str]:
    """Make a divider of a tab, three or more spaces, or an empty line. A single line end may fall within a sentence."""
    space = match.group()
    if space.count("\n") == 1:
        return Code("line end", space, text=space)
    return Code("divider", space, text=space)


def _may_hold(translation: str, source: str, flags: Sequence[str]) -> bool:
    """Tell whether a translation has no more stray special characters, such as a bare %, than its source has."""
    specials = _special_characters(flags)
    return _count_strays(translation, specials) <= _count_strays(source, specials)


def _count_strays(text: str, specials: str) -> int:
    outside_spans = mask(text).text
    return sum(outside_spans.count(character) for character in specials)


def _write(fragment: Fragment[str], source: str, flags: Sequence[str], shortcut: Shortcut | None) -> str:
    """Return a translated fragment as the string that its file is to hold.

    The string gets the source's keyboard shortcut, and the source's leading and trailing white space.
    """
    first = fragment[0]
    # An approved translation can arrive as a single code with the role "verbatim". Its text is already exactly what the
    # file is to hold, so it isn't escaped or changed.
    if isinstance(first, Code) and first.role == "verbatim":
        return first.text

    escapes = _escapes_for(source, flags)
    strings = []
    for part in fragment:
        if isinstance(part, Code):
            strings.append(part.payload)
        else:
            strings.append(part.translate(escapes))
    text = "".join(strings).strip()
    if shortcut:
        text = add_shortcut(text, shortcut)
    leading_space = source.removesuffix(source.lstrip())
    # Stripping the left side first keeps an all-blank source from being counted on both sides.
    trailing_space = source.lstrip().removeprefix(source.strip())
    return leading_space + text + trailing_space


def _escapes_for(source: str, flags: Sequence[str]) -> dict[int, str]:
    """Return a `str.translate` table for the special characters that the model made up.

    The table escapes a character if the format has an escape for it, and otherwise drops it.
    """
    escapes = {}
    if not is_icu(source):
        escapes = {ord(character): "" for character in _special_characters(flags)}
    if _FLAGS_THAT_DOUBLE_PERCENT.intersection(flags):
        escapes[ord("%")] = "%%"
    if "java-format" in flags:
        escapes[ord("'")] = "''"
    return escapes
