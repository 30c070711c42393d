"""Write a string as a YAML scalar that parsers of YAML 1.1, such as Ruby's, and of YAML 1.2 all read as that string."""

import re

# The characters that YAML forbids, and those that some of its versions take for a line end.
_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_HAS_UNPRINTABLE = re.compile(f"[{_UNPRINTABLE}]")
_NEEDS_ESCAPE = re.compile(rf'[{_UNPRINTABLE}\t\n"\\]')
_SHORT_ESCAPES = {"\n": r"\n", "\t": r"\t", "\r": r"\r", '"': r"\"", "\\": r"\\"}

# No number, date, symbol or indicator begins like this.
_PLAIN_START = re.compile(r"[^\s!-@\[\]`{|}~]|[($/]|<(?!<)|\d+ [^\W\d]")
_ENDS_PLAIN = re.compile(r"[\t\n]|: | #|[:\s]\Z")
_ENDS_PLAIN_IN_FLOW = re.compile(r"[,\[\]{}]")
_IS_DOUBTFUL_IN_FLOW = re.compile(r"[,\[\]{}:?]")  # Older parsers stop at the last two as well.
_KEYWORDS = frozenset(["y", "n", "yes", "no", "on", "off", "true", "false", "null"])

_BLOCK = re.compile(
    r"""
    (?P<style> [|>] ) [-+]?+ (?P<comment> [ \t]*+ (?: \# [^\r\n]*+ )?+ )
    (?P<newline> \r\n | \r | \n ) (?: [ ]*+ [\r\n] )*+ (?P<indent> [ ]++ ) \S
    """,
    re.VERBOSE,
)
_BLOCK_COMMENT = re.compile(r"[|>][-+\d]*+(?P<comment>[ \t]++#[^\r\n]*+)")
_FOLDING_PLACE = re.compile(r"(?<=\S) (?=\S)")
_MIN_FOLDING_WIDTH = 60


def write_scalar(text: str, like: str) -> str:
    """Return a string as a scalar that can take the place of the raw scalar `like`, in its style if that is safe.

    `like` has its quote marks, or its block's header and indented lines, but no anchor or tag. Any line ends that it
    ends with are kept. A string that its style can't hold is written in double quotes.
    """
    scalar = like.rstrip("\r\n ")
    ending = like.removeprefix(scalar)
    if _HAS_UNPRINTABLE.search(text):
        return _double_quoted(text, like) + ending
    if is_block(scalar):
        return _write_block(text, scalar) + ending.lstrip(" ")
    if scalar.startswith("'") and "\n" not in text:
        return "'" + text.replace("'", "''") + "'" + ending
    if not scalar.startswith(("'", '"')) and _can_replace_plain(text, scalar):
        return text + ending
    return _double_quoted(text, like) + ending


def is_block(scalar: str) -> bool:
    """Tell whether a raw scalar is literal or folded."""
    return scalar.startswith(("|", ">"))


def _can_replace_plain(text: str, scalar: str) -> bool:
    """Tell whether a string can go without quotes where a plain scalar is, which may be within `[]` or `{}`."""
    if not _PLAIN_START.match(text) or _ENDS_PLAIN.search(text) or text.lower() in _KEYWORDS:
        return False
    may_be_in_flow = not _ENDS_PLAIN_IN_FLOW.search(scalar)
    return not (may_be_in_flow and _IS_DOUBTFUL_IN_FLOW.search(text))


def _double_quoted(text: str, like: str) -> str:
    """Return a string in double quotes, followed by the comment in the header of `like`, if it has one."""
    quoted = '"' + _NEEDS_ESCAPE.sub(_escape_character, text) + '"'
    header = _BLOCK_COMMENT.match(like)
    if header:
        return quoted + header["comment"]
    return quoted


def _escape_character(match: re.Match[str]) -> str:
    character = match.group()
    return _SHORT_ESCAPES.get(character) or f"\\u{ord(character):04X}"


def _write_block(text: str, like: str) -> str:
    block = _BLOCK.match(like)
    body = text.removesuffix("\n")
    if not block or not body or body != body.strip():
        return _double_quoted(text, like)

    style = block["style"]
    lines = body.split("\n")
    if any(line != line.strip() for line in lines):  # Folding has other rules for such lines.
        style = "|"
    if style == ">":
        width = max(len(line.strip()) for line in like.splitlines()[1:])
        lines = _fold(lines, max(width, _MIN_FOLDING_WIDTH))

    chomping = "" if text.endswith("\n") else "-"
    indented_lines = [line and block["indent"] + line for line in lines]
    return block["newline"].join([style + chomping + block["comment"], *indented_lines])


def _fold(lines: list[str], width: int) -> list[str]:
    """Return the lines of a folded scalar, in which a line end stands for a space, and an empty line for a line end."""
    folded = _wrap(lines[0], width)
    for line in lines[1:]:
        folded.append("")
        if line:
            folded += _wrap(line, width)
    return folded


def _wrap(line: str, width: int) -> list[str]:
    first, *words = _FOLDING_PLACE.split(line)
    lines = [first]
    for word in words:
        if len(lines[-1]) + len(word) < width:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return lines
