"""SRT and WebVTT. A sentence is translated whole, whatever cues it runs over, and only their lines of text change."""

import html
import re
from typing import NamedTuple

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, InputFile, is_other_language
from dragoman.documents.html.tokens import check_references
from dragoman.documents.segments import Segment
from dragoman.documents.subtitles.cue_groups import CueSlot, group_cues, join_cues
from dragoman.documents.subtitles.cues import read_cues
from dragoman.documents.subtitles.sharing import share_among_cues
from dragoman.errors import DragomanError
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.languages import spell_tag

# CR CR LF is one line end: it is what converting CRLF to CRLF once more leaves.
_LINE = re.compile(r"[^\r\n]*+(?:\r{0,2}\n|\r)|[^\r\n]+")
_LANGUAGE_HEADER = re.compile(r"Language:\s*(?P<language>[\w-]+)", re.IGNORECASE)


class SubtitleSkeleton(NamedTuple):
    decoded: DecodedText
    lines: list[str]  # With their line ends.
    slots: list[list[CueSlot]]  # For each segment, the slots of the cues that it runs over.


def extract(file: InputFile) -> Document[str, SubtitleSkeleton]:
    decoded = decode_file(file.content, file.name, file.encoding)
    is_vtt = file.format == "vtt"
    if is_vtt:
        _check_vtt(decoded.text, file.name)
    lines = _LINE.findall(decoded.text)
    cues, warnings = read_cues(lines, file.name, is_vtt)

    segments = []
    slots = []
    for group in group_cues(cues, file.source):
        fragment, group_slots = join_cues(group)
        segments.append(Segment(line=group[0].lines.start + 1, source=fragment))
        slots.append(group_slots)
    return Document(file=file, segments=segments, skeleton=SubtitleSkeleton(decoded, lines, slots), warnings=warnings)


def render(document: Document[str, SubtitleSkeleton]) -> bytes:
    skeleton = document.skeleton
    is_vtt = document.file.format == "vtt"
    lines = list(skeleton.lines)
    for slots, segment in zip(skeleton.slots, document.segments, strict=True):
        if not segment.is_translated:
            continue
        for slot, share in zip(slots, share_among_cues(segment.target, len(slots)), strict=True):
            _replace_cue_text(lines, slot, _write_fragment(share, is_vtt))
    if is_vtt and document.file.target != "und":
        _replace_header_language(lines, document.file)

    text = "".join(lines)
    if skeleton.decoded.has_mark:
        return skeleton.decoded.encode_alike(text)
    return text.encode()


def _check_vtt(text: str, file_name: str) -> None:
    if not text.lstrip("\ufeff \t").startswith("WEBVTT"):
        raise DragomanError(f"{file_name}, line 1 isn't WEBVTT, with which such a file must begin. Check its format.")
    check_references(text, file_name)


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


def _replace_cue_text(lines: list[str], slot: CueSlot, text: str) -> None:
    """Put a cue's new text in its first line, and empty its other lines, so that no line's index changes."""
    text = slot.prefix + text + slot.suffix
    text = text.replace("-->", "->")  # An arrow would be taken for a timing.
    new_lines = [line.strip() for line in text.split("\n") if line.strip()]  # A blank line would end the cue.

    # The cue's last line may have no line end, but the line before its text has one.
    inner_line_end = _line_end(lines[slot.lines.start - 1])
    last_line_end = _line_end(lines[slot.lines[-1]])
    for index in slot.lines:
        lines[index] = ""
    lines[slot.lines.start] = inner_line_end.join(new_lines) + last_line_end


def _line_end(line: str) -> str:
    return line.removeprefix(line.rstrip("\r\n"))


def _replace_header_language(lines: list[str], file: InputFile) -> None:
    """Name the target language where a WebVTT file's header names the source's."""
    for index, line in enumerate(lines):
        if not line.strip():  # The header ends here.
            return
        match = _LANGUAGE_HEADER.match(line)
        if match and not is_other_language(match["language"], file.source):
            lines[index] = line[: match.start("language")] + spell_tag(file.target) + line[match.end() :]
