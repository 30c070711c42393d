"""A program's messages, whose directives, layout and shortcuts must survive. `flags` are those of gettext."""

import re
from collections.abc import Iterator
from functools import partial

from dragoman.documents.codes import Code, CodeRole, Fragment
from dragoman.documents.segments import Message
from dragoman.documents.shortcuts import Shortcut, with_shortcut, without_shortcut
from dragoman.protect.icu import is_icu
from dragoman.protect.masking import mask, tag_name
from dragoman.protect.spans import find_spans
from dragoman.protect.spans.variables import is_unnumbered

# The characters that a format string gives a meaning to, by its flag. Most formats have just the percent sign.
_SPECIALS = {"python-brace": "{}", "perl-brace": "{}", "java": "{}", "csharp": "{}", "c++": "{}", "rust": "{}"}
_SPECIALS |= {"sh": "$", "lisp": "~", "scheme": "~"}
_LAYOUT = re.compile(r"(\s{2,}+(?<=\s{3})|\s*[\n\t]\s*)")


def message_of(text: str, flags: list[str], has_shortcuts: bool = False) -> tuple[Fragment[str], Message[str]]:
    """Return a message's pieces, and how to write their translation."""
    shown, shortcut = without_shortcut(text) if has_shortcuts else (text, None)
    written = partial(_written, source=text, flags=flags, shortcut=shortcut)
    pieces: Fragment[str] = [text] if is_icu(text) else list(_pieces(shown, flags))
    return pieces, Message(text, written, partial(_may_hold, source=text, flags=flags))


def _specials(flags: list[str]) -> str:
    formats = (flag.removesuffix("-format") for flag in flags if re.fullmatch(r"(?!no-).+-format", flag))
    return "".join(_SPECIALS.get(name, "%") for name in formats)


def _pieces(text: str, flags: list[str]) -> Iterator[str | Code[str]]:
    """Turn a format string's directives into codes, so that any special character in a translation is made up."""
    if "java-format" not in flags:
        yield from _directives(text, _specials(flags))
        return
    done = 0  # Java writes a brace as '{', and an apostrophe as ''.
    for match in re.finditer(r"''|('[^']*[{}][^']*')|\Z", text):
        if match[0] != "''":
            yield from _directives(text[done : match.start()].replace("''", "'"), _specials(flags))
            yield from [Code("word", match[1], text=match[1])] if match[1] else []
            done = match.end()


def _directives(text: str, specials: str) -> Iterator[str | Code[str]]:
    """Turn directives into codes, and also the tags that hold one, with every other tag of the same name."""
    spans = [(start, end, text[start:end], role) for start, end, role in find_spans(text)]
    names = {tag_name(span) for _, _, span, role in spans if role == "tag" and set(specials) & set(span)}
    done = 0
    for start, end, span, span_role in spans:
        keeps_order = any(is_unnumbered(span[at:]) for at in range(len(span))) and span != "%%"
        if span_role == "tag" and tag_name(span) in names:
            role: CodeRole = "close" if span[1] == "/" else "point" if span.endswith("/>") else "open"
            code = Code(role, span, tag_name(span), keeps_order, span)
        elif set(specials) & set(span):
            code = Code("word", span, keeps_order=keeps_order, text=span)
        else:
            continue
        yield from (*_strays(text[done:start], specials), code)
        done = end
    yield from _strays(text[done:], specials)


def _strays(text: str, specials: str) -> Iterator[str | Code[str]]:
    """Make codes of directives that are no spans in ordinary text, such as `% d` or Lisp's `~A`."""
    stray = rf"((?=[\0{re.escape(specials)}])(?:% [\d.]*[a-z]|.[^\s{{}}]*\}}?))"
    for index, part in enumerate(re.split(stray, text)):
        yield from [Code("word", part, keeps_order=True, text=part)] if index % 2 else _laid_out(part)


def _laid_out(text: str) -> Iterator[str | Code[str]]:
    """Make dividers of tabs, wide spaces and empty lines. A single line end may fall within a sentence."""
    for index, part in enumerate(_LAYOUT.split(text)):
        yield Code("line end" if part.count("\n") == 1 else "divider", part, text=part) if index % 2 else part


def _may_hold(translation: str, source: str, flags: list[str]) -> bool:
    """Tell whether a translation has no more stray special characters, such as a bare %, than its format string."""

    def strays(text: str) -> int:
        return sum(map(mask(text).text.count, _specials(flags)))

    return strays(translation) <= strays(source)


def _written(pieces: Fragment[str], source: str, flags: list[str], shortcut: Shortcut | None) -> str:
    if isinstance(pieces[0], Code) and pieces[0].role == "verbatim":
        return pieces[0].text
    changes: dict[int, str | None] = dict.fromkeys(map(ord, "" if is_icu(source) else _specials(flags)))
    changes |= {ord("%"): "%%"} if {"c-format", "python-format", "php-format"}.intersection(flags) else {}
    changes |= {ord("'"): "''"} if "java-format" in flags else {}
    text = "".join(piece.payload if isinstance(piece, Code) else piece.translate(changes) for piece in pieces)
    before, _, after = source.partition(source.strip())
    return before + (with_shortcut(text.strip(), shortcut) if shortcut else text.strip()) + after
