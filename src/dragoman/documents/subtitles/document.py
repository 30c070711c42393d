"""SRT and WebVTT. A sentence is translated whole, whatever cues it runs over, and only their lines of text change."""

import html
import re
from collections.abc import Iterator
from itertools import takewhile

from dragoman.documents.codes import Code, Fragment
from dragoman.documents.document import Document, DocumentWarning, InputFile, is_other_language
from dragoman.documents.html.tokens import check_references
from dragoman.documents.segments import Segment
from dragoman.documents.subtitles.cue_groups import Cue, groups, is_apart, joined, shared
from dragoman.errors import DragomanError
from dragoman.text.encodings import Decoded, decode
from dragoman.text.languages import spelled_tag
from dragoman.warnings import TranslationWarning, WarningKind

_TIME = r"(?:\d+:)?\d+:\d+(?:[,.:]\d+)?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(\s|$)")
_NOT_A_CUE = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
# A tag or a time stamp, an override such as {\an8}, a hard space or break, and a speaker's dash.
_CODE = re.compile(r"(</?[a-zA-Z][^<>]{0,400}>|<[\d:.]{5,20}>|\{(?:\\|[a-zA-Z]:)[^{}]{0,400}\}|(?:\\[hN])+)")
_FRAMED = re.compile(r"(<i>|<b>|<font [^<>]*>)[^<>]+(</\w+>)")
_DASH = re.compile(r"(?:<[^<>]{0,400}>|\{[^{}]{0,400}\}|\s)*+([-–—] *|>> *|&gt;&gt; *)")

Skeleton = tuple[Decoded, list[str], list[list[Cue]]]  # The file's lines, and the cues of each unit.


def extract(file: InputFile) -> Document[str, Skeleton]:
    decoded, is_vtt, warnings = (
        decode(file.content, file.name, file.encoding),
        file.format == "vtt",
        list[DocumentWarning](),
    )
    # CR CR LF is one line end: it is what converting CRLF to CRLF once more leaves.
    lines = re.findall(r"[^\r\n]*+(?:\r{0,2}\n|\r)|[^\r\n]+", decoded.text)
    if is_vtt and not "".join(lines[:1]).lstrip("\ufeff \t").startswith("WEBVTT"):
        raise DragomanError(f"{file.name}, line 1 isn't WEBVTT, with which such a file must begin. Check its format.")
    if is_vtt:
        check_references(decoded.text, file.name)
    cues = [
        Cue(own, *times, _pieces_of(lines[own.start : own.stop], is_vtt))
        for own, times in _cues(lines, file.name, is_vtt, warnings)
        if own
    ]
    grouped = list(groups(cues, file.source))
    units = [Segment(group[0].lines.start + 1, joined(group)) for group in grouped]
    return Document(file, units, (decoded, lines, grouped), warnings=warnings)


def render(document: Document[str, Skeleton]) -> bytes:
    (decoded, lines, grouped), file = document.skeleton, document.file
    for group, segment in zip(grouped, document.segments, strict=True):
        for cue, pieces in zip(group, shared(segment.target, len(group)), strict=True) if segment.is_translated else ():
            parts = (
                piece.payload if isinstance(piece, Code) else _escaped(piece, file.format == "vtt") for piece in pieces
            )
            text, (start, stop) = "".join(parts).strip(), (cue.lines.start, cue.lines.stop)
            ends = [line[len(line.rstrip("\r\n")) :] for line in lines[start - 1 : stop]]
            own = f"{cue.before}{text}{cue.after}".replace("-->", "->").split("\n")
            kept = filter(None, map(str.strip, own))  # A blank line would end the cue.
            lines[start:stop] = [ends[0].join(kept) + ends[-1], *[""] * (stop - start - 1)]
    for index, line in enumerate(takewhile(str.strip, lines)) if file.format == "vtt" and file.target != "und" else ():
        if (named := re.match(r"(?i)Language:\s*([\w-]+)", line)) and not is_other_language(named[1], file.source):
            lines[index] = line[: named.start(1)] + spelled_tag(file.target) + line[named.end(1) :]
    return decoded.encoded("".join(lines)) if decoded.has_mark else "".join(lines).encode()


def _cues(
    raw: list[str], name: str, is_vtt: bool, warnings: list[DocumentWarning]
) -> Iterator[tuple[range, tuple[float, float]]]:
    """Yield the lines of text of each cue, with its start and end in seconds."""
    lines = [line.removeprefix("\ufeff").strip() for line in raw]

    def timing_at(index: int) -> bool:
        return index < len(lines) and bool(_TIMING.match(lines[index]))

    index, in_cues, times = 0, False, (0.0, 0.0)
    while index < len(lines):
        if not lines[index]:
            index += 1
            continue
        is_text, is_stray = True, False
        if timing_at(index) or (timing_at(index + 1) and not (is_vtt and not index)):
            index, in_cues = index + (1 if timing_at(index) else 2), True
            first, second = re.findall(_TIME, lines[index - 1])[:2]
            times = _seconds(first), _seconds(second)
        elif is_vtt and (not index or _NOT_A_CUE.match(lines[index])):
            is_text = False
        elif is_vtt and not (in_cues and raw[index - 1].strip("\r\n")):  # A cue goes on after a line of spaces.
            is_text, is_stray = False, True
            warnings.append(DocumentWarning(TranslationWarning(WarningKind.OUTSIDE_CUE), index + 1))
        elif not is_vtt and (not in_cues or lines[index].isdigit()):  # Else it is more of the last cue.
            raise _malformed(name, index + 1 + lines[index].isdigit())
        start = index
        while index < len(lines) and lines[index] and not timing_at(index):
            if lines[index].isdigit() and timing_at(index + 1):
                break
            if (is_text or is_stray) and re.match(rf"{_TIME}.{{0,9}}->\s*\d", lines[index]):
                raise _malformed(name, index + 1)
            index += 1
        if is_text:
            yield range(start, index), times


def _seconds(time: str) -> float:
    *whole, last = re.split(":", time if time.count(":") < 3 else ".".join(time.rsplit(":", 1)))
    return sum(float(part.replace(",", ".")) * 60.0**power for power, part in enumerate([last, *whole[::-1]]))


def _pieces_of(lines: list[str], is_vtt: bool) -> Fragment[str]:
    pieces: Fragment[str] = []
    lines, line_end = [line.strip() for line in lines], "\n"
    frames = {(match[1], match[2]) if (match := _FRAMED.fullmatch(line)) else None for line in lines}
    if len(frames) == 1 and (frame := frames.pop()):  # Italics around each line are italics around the cue.
        inner = "\n".join(line[len(frame[0]) : -len(frame[1])] for line in lines)
        lines, line_end = inner.join(frame).split("\n"), f"{frame[1]}\n{frame[0]}"
    for index, line in enumerate(lines):
        dash = _DASH.match(line)
        if index:
            is_new = (
                dash
                or re.match("<v[ .]", line)
                or is_apart(*(_CODE.sub("", each) for each in lines[index - 1 : index + 1]))
            )
            pieces.append(Code("divider" if is_new else "wrap", line_end))
        if dash:
            pieces += [
                *_pieces(line[: dash.start(1)], is_vtt),
                Code("point", dash[1], text=html.unescape(dash[1])),
            ]
        pieces += _pieces(line[dash.end() if dash else 0 :], is_vtt)
    return pieces


def _pieces(text: str, is_vtt: bool) -> Iterator[str | Code[str]]:
    for index, part in enumerate(_CODE.split(text)):
        if not index % 2:
            yield html.unescape(part) if is_vtt else part
        elif tag := re.match(r"<(/?)([a-zA-Z]\w*)", part):
            yield Code("close" if tag[1] else "open", part, tag[2].lower())
        elif switch := re.fullmatch(r"\{\\([ibus])([01])\}", part):
            yield Code("open" if switch[2] == "1" else "close", part, f"\\{switch[1]}")
        else:
            yield Code("wrap" if part.startswith("\\") else "point", part)


def _escaped(text: str, is_vtt: bool) -> str:
    return html.escape(text, quote=False) if is_vtt else text


def _malformed(name: str, line: int) -> DragomanError:
    return DragomanError(f"{name}, line {line} should be a timing, such as 00:01:02,000 --> 00:01:04,500. Correct it.")
