"""SRT and WebVTT. A sentence is translated whole, whatever cues it runs over, and only their lines of text change."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple, cast

from dragoman.documents.codes import Fragment, readable_text
from dragoman.documents.document import Block, Document, InputFile, is_other_language
from dragoman.documents.html.tokens import check_references
from dragoman.documents.segments import Segment
from dragoman.documents.subtitles.cue_groups import Frame, group_cues, join_cues
from dragoman.documents.subtitles.cue_text import TIME_STAMP, content_of, read_cue_text
from dragoman.documents.subtitles.cue_writer import replace_cue_text, typed_lines, write_share
from dragoman.documents.subtitles.cues import read_cues
from dragoman.documents.subtitles.sharing import share_among_cues
from dragoman.errors import DragomanError
from dragoman.text.encodings import DecodedText, decode_file
from dragoman.text.languages import spell_tag

# CR CR LF is one line end: it is what converting CRLF to CRLF once more leaves.
_LINE = re.compile(r"[^\r\n]*+(?:\r{0,2}\n|\r)|[^\r\n]+")
_LANGUAGE_HEADER = re.compile(r"Language:\s*(?P<language>[\w-]+)", re.IGNORECASE)


class CueSlot(NamedTuple):
    """A slot is where a cue's share of a translation goes."""

    lines: range
    frame: Frame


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
        fragment, frames = join_cues([cue.fragment for cue in group])
        segments.append(Segment(line=group[0].lines.start + 1, source=fragment))
        slots.append([CueSlot(cue.lines, frame) for cue, frame in zip(group, frames, strict=True)])
    return Document(file=file, segments=segments, skeleton=SubtitleSkeleton(decoded, lines, slots), warnings=warnings)


def render(document: Document[str, SubtitleSkeleton]) -> bytes:
    skeleton = document.skeleton
    is_vtt = document.file.format == "vtt"
    lines = list(skeleton.lines)
    for slot, text_lines in _new_cue_texts(document):
        replace_cue_text(lines, slot.lines, text_lines)
    if is_vtt and document.file.target != "und":
        _replace_header_language(lines, document.file)

    text = "".join(lines)
    if skeleton.decoded.has_mark:
        return skeleton.decoded.encode_alike(text)
    return text.encode()


def blocks(document: Document[str, SubtitleSkeleton]) -> list[Block]:
    """Return a block for each cue with text. The cues that a sentence runs over all show its segment."""
    skeleton = document.skeleton
    cue_blocks = []
    for slots, segment in zip(skeleton.slots, document.segments, strict=True):
        for slot in slots:
            text_lines = typed_lines(skeleton.lines, slot.lines)
            fragment = segment.source
            if len(slots) > 1:
                fragment = read_cue_text(text_lines, is_vtt=document.file.format == "vtt")
            block = Block(
                line=slot.lines.start + 1,
                kind="cue",
                content=content_of(fragment),
                typed="\n".join(text_lines),
                segment_ids=(segment.id,),
                original=fragment,
            )
            cue_blocks.append(block)
    return cue_blocks


def carry_over(document: Document[str, SubtitleSkeleton], block: Block, translation: Block) -> str:
    """Return an earlier cue's text as it was typed. Time stamps within it follow the source's, if it has as many."""
    stamps = TIME_STAMP.findall(translation.typed)
    source_stamps = TIME_STAMP.findall(block.typed)
    if len(stamps) != len(source_stamps) or sorted(stamps) == sorted(source_stamps):
        return translation.typed
    new_stamps = iter(source_stamps)
    return TIME_STAMP.sub(lambda _: next(new_stamps), translation.typed)


def joined_fragment(blocks: Sequence[Block]) -> Fragment[str]:
    """Join the cues of an earlier translation that stand for one segment of its source, as that segment was joined."""
    fragment, _ = join_cues([cast(Fragment[str], block.original) for block in blocks])
    return fragment


def _check_vtt(text: str, file_name: str) -> None:
    if not text.lstrip("\ufeff \t").startswith("WEBVTT"):
        raise DragomanError(f"{file_name}, line 1 isn't WEBVTT, with which such a file must begin. Check its format.")
    check_references(text, file_name)


def _new_cue_texts(document: Document[str, SubtitleSkeleton]) -> Iterator[tuple[CueSlot, list[str]]]:
    """Yield each cue that is carried over or translated, with its new lines. No cue is left without text."""
    is_vtt = document.file.format == "vtt"
    block_indices = count()
    for slots, segment in zip(document.skeleton.slots, document.segments, strict=True):
        shares: list[Fragment[str]] = [[]] * len(slots)
        if segment.is_translated:
            shares = share_among_cues(segment.target, len(slots))
        for slot, share in zip(slots, shares, strict=True):
            typed = document.carried_blocks.get(next(block_indices))
            if isinstance(typed, str):
                yield slot, typed.split("\n")
            elif readable_text(share):
                yield slot, write_share(share, slot.frame, is_vtt)


def _replace_header_language(lines: list[str], file: InputFile) -> None:
    """Name the target language where a WebVTT file's header names the source's."""
    for index, line in enumerate(lines):
        if not line.strip():  # The header ends here.
            return
        match = _LANGUAGE_HEADER.match(line)
        if match and not is_other_language(match["language"], file.source):
            lines[index] = line[: match.start("language")] + spell_tag(file.target) + line[match.end() :]
