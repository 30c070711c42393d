"""Read the lines of one cue as a fragment. Each code's payload is its markup, as the file has it."""

import html
import re
from collections.abc import Sequence

import regex

from dragoman.documents.codes import BREAKS, Code, Fragment
from dragoman.documents.patterns import insert_codes
from dragoman.documents.spacing import without_wrapping

SPEAKER_LABEL = r"(?:\p{Lu}[\p{Lu}\d .'-]*|\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)?):\s"  # As in "MAN 2: " or "Mary Ann: ".
TIME_STAMP = re.compile(r"<[\d:.]{5,20}>")
ZERO_WIDTH_SPACE = "\u200b"

_MARKUP = re.compile(
    r"""
    </? [a-zA-Z] [^<>]{0,400} >                    # A tag.
    | < [\d:.]{5,20} >                             # A time stamp.
    | \{ (?: \\ | [a-zA-Z]: ) [^{}]{0,400} \}      # An override, such as {\an8}.
    | (?: \\[hN] )+                                # Hard spaces and breaks.
    """,
    re.VERBOSE,
)
_TAG = re.compile(r"<(?P<slash>/?)(?P<name>[a-zA-Z]\w*)")
_STYLE_SWITCH = re.compile(r"\{(?P<style>\\[ibus])(?P<state>[01])\}")  # {\i1} begins italics, and {\i0} ends them.
_STYLED_LINE = re.compile(r"(?P<opening><i>|<b>|<font [^<>]*>)(?P<text>[^<>]+)(?P<closing></\w+>)")
_INTERRUPTED_STYLE = re.compile(r"</(?P<name>[biu])>(?P<space>\s*)<(?P=name)>")
_SPEAKER_DASH = re.compile(
    r"""
    (?P<before> (?: <[^<>]{0,400}> | \{[^{}]{0,400}\} | \s )*+ )
    (?P<dash> (?: [-–—] | >> | &gt;&gt; ) [ ]* )
    """,
    re.VERBOSE,
)
_VOICE_TAG = re.compile("<v[ .]")
# A sound is in brackets, and a line of a song is between notes.
_BEGINS_APART = regex.compile(rf"[\[♪♫]|\(.*\)$|{SPEAKER_LABEL}")
_ENDS_APART = regex.compile(r"[\]♪♫]$|^\(.*\)$")


def read_cue_text(raw_lines: Sequence[str], is_vtt: bool) -> Fragment[str]:
    lines, line_break = _merge_line_styles([line.strip() for line in raw_lines])
    fragment: Fragment[str] = []
    for index, line in enumerate(lines):
        if index > 0:
            if _are_apart(lines[index - 1], line):
                fragment.append(Code("divider", line_break))
            else:
                fragment.append(Code("wrap", line_break))
        fragment += _read_line(line, is_vtt)
    return fragment


def content_of(fragment: Fragment[str]) -> str:
    """Return a cue's text and tags as a string that depends neither on its line breaks nor on its times."""
    strings = []
    for part in fragment:
        if isinstance(part, str):
            strings.append(part)
        elif part.role in BREAKS:
            strings.append(" ")
        else:
            strings.append(part.text or TIME_STAMP.sub("<time>", part.payload))
    text = "".join(strings).replace(ZERO_WIDTH_SPACE, "")
    return without_wrapping(_INTERRUPTED_STYLE.sub(r"\g<space>", text))


def _merge_line_styles(lines: list[str]) -> tuple[list[str], str]:
    """Turn the same tags around each line, such as italics, into tags around the cue.

    Return the lines, and what to write between two of them, so that each line gets its tags back.
    """
    texts = []
    tag_pairs = set()
    for line in lines:
        match = _STYLED_LINE.fullmatch(line)
        if not match:
            return lines, "\n"
        texts.append(match["text"])
        tag_pairs.add((match["opening"], match["closing"]))
    if len(tag_pairs) > 1:
        return lines, "\n"
    opening, closing = tag_pairs.pop()
    texts[0] = opening + texts[0]
    texts[-1] += closing
    return texts, f"{closing}\n{opening}"


def _are_apart(line: str, next_line: str) -> bool:
    """Tell whether two lines of one cue are of different speakers, or one is a sound or a line of a song."""
    if _SPEAKER_DASH.match(next_line) or _VOICE_TAG.match(next_line):
        return True
    return bool(_BEGINS_APART.match(_MARKUP.sub("", next_line)) or _ENDS_APART.search(_MARKUP.sub("", line)))


def _read_line(line: str, is_vtt: bool) -> Fragment[str]:
    match = _SPEAKER_DASH.match(line)
    if not match:
        return _read_markup(line, is_vtt)
    dash = Code("point", match["dash"], text=html.unescape(match["dash"]))
    return [*_read_markup(match["before"], is_vtt), dash, *_read_markup(line[match.end() :], is_vtt)]


def _read_markup(text: str, is_vtt: bool) -> Fragment[str]:
    fragment: Fragment[str] = []
    for part in insert_codes([text], _MARKUP, _markup_code):
        if is_vtt and isinstance(part, str):  # SRT has no character references.
            part = html.unescape(part)
        fragment.append(part)
    return fragment


def _markup_code(match: re.Match[str]) -> Code[str]:
    markup = match.group()
    tag = _TAG.match(markup)
    if tag:
        if tag["slash"]:
            return Code("close", markup, name=tag["name"].lower())
        return Code("open", markup, name=tag["name"].lower())
    switch = _STYLE_SWITCH.fullmatch(markup)
    if switch:
        if switch["state"] == "0":
            return Code("close", markup, name=switch["style"])
        return Code("open", markup, name=switch["style"])
    if markup.startswith("\\"):
        return Code("wrap", markup)
    return Code("point", markup)
