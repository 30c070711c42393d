"""Replace the text of a cue, so that the file is read as the same cues afterwards."""

import html
import re

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.subtitles.cue_groups import Frame
from dragoman.documents.subtitles.cue_text import ZERO_WIDTH_SPACE
from dragoman.documents.subtitles.cues import BROKEN_TIMING, VTT_METADATA

_LONG_ARROW = re.compile(r"(?<!-)-{2,}>")
_LINE_END = re.compile(r"[\r\n]")


def write_share(share: Fragment[str], frame: Frame, is_vtt: bool) -> list[str]:
    """Return the lines of a cue that shows its share of a translation."""
    text = frame.prefix + _write_fragment(share, is_vtt) + frame.suffix
    text_lines = []
    for line in _LINE_END.split(text):
        line = _LONG_ARROW.sub("->", line.strip())  # An arrow would be taken for a timing.
        if BROKEN_TIMING.match(line):
            line = line.replace("->", "→")
        if line:  # A blank line would end the cue.
            text_lines.append(line)
    return text_lines


def replace_cue_text(lines: list[str], indices: range, text_lines: list[str]) -> None:
    """Put a cue's new text in its last line, and empty its other lines, so that no line's index changes."""
    if text_lines == typed_lines(lines, indices):
        return
    line_before = lines[indices.start - 1]
    follows_blank_line = not line_before.strip()
    touches_next_cue = indices.stop < len(lines) and bool(lines[indices.stop].strip())

    # The cue's last line may have no line end, but the line before its text has one.
    inner_line_end = _line_end(line_before)
    last_line_end = _line_end(lines[indices[-1]])
    text = inner_line_end.join(text_lines) + last_line_end
    if follows_blank_line and (text_lines[0].strip().isdigit() or VTT_METADATA.match(text.lstrip())):
        text = ZERO_WIDTH_SPACE + text  # It would be taken for a cue's number, or for a note.
    if touches_next_cue and (follows_blank_line or text_lines[-1].strip().isdigit()):
        text += last_line_end  # Its last line would be taken for the next cue's number or name.

    for index in indices:
        lines[index] = ""
    lines[indices[-1]] = text


def typed_lines(lines: list[str], indices: range) -> list[str]:
    """Return the lines of a cue's text, without their line ends."""
    return [lines[index].rstrip("\r\n") for index in indices]


def _write_fragment(fragment: Fragment[str], is_vtt: bool) -> str:
    strings = []
    for part in fragment:
        if isinstance(part, Code):
            strings.append(part.payload)
        elif is_vtt:
            strings.append(html.escape(part, quote=False))
        else:
            strings.append(part)
    return "".join(strings).strip()


def _line_end(line: str) -> str:
    return line.removeprefix(line.rstrip("\r\n"))
