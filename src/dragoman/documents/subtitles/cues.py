"""Find the cues of an SRT or WebVTT file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.documents.codes import Fragment
from dragoman.documents.document import DocumentWarning
from dragoman.documents.subtitles.cue_text import read_cue_text
from dragoman.errors import DragomanError
from dragoman.warnings import TranslationWarning, WarningKind

_TIME = r"(?:\d+:)?\d+:\d+(?:[,.:]\d+)?"
_TIMING = re.compile(rf"\s*(?P<start>{_TIME})\s*-->\s*(?P<end>{_TIME})(?:\s|$)")
BROKEN_TIMING = re.compile(rf"{_TIME}.{{0,9}}->\s*\d")
VTT_METADATA = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")


class Timing(NamedTuple):
    """When a cue is shown, in seconds."""

    start: float
    end: float


class Cue(NamedTuple):
    lines: range  # The indices of the lines of its text.
    timing: Timing
    fragment: Fragment[str]


def read_cues(lines: Sequence[str], file_name: str, is_vtt: bool) -> tuple[list[Cue], list[DocumentWarning]]:
    """Return the cues that have text, and a warning for any text that is in no cue.

    Text that follows a blank line within a cue is a further `Cue`, with the same timing.
    """
    scanner = _Scanner(lines, file_name, is_vtt)
    scanner.scan()
    return scanner.cues, scanner.warnings


class _Scanner:
    """Goes through a file a block at a time. A block ends at a blank line, or where the next cue begins."""

    def __init__(self, raw_lines: Sequence[str], file_name: str, is_vtt: bool) -> None:
        self.cues: list[Cue] = []
        self.warnings: list[DocumentWarning] = []
        self._raw_lines = raw_lines
        self._lines = [line.removeprefix("\ufeff").strip() for line in raw_lines]
        self._file_name = file_name
        self._is_vtt = is_vtt
        self._timing: Timing | None = None  # The timing of the latest cue.

    def scan(self) -> None:
        index = 0
        while index < len(self._lines):
            if self._lines[index]:
                index = self._read_block(index)
            else:
                index += 1

    def _read_block(self, start: int) -> int:
        """Read the block that begins at a line, and return the index after its end."""
        is_vtt_header = self._is_vtt and start == 0
        if self._is_timing(start):
            return self._read_cue(start)
        if self._is_timing(start + 1) and not is_vtt_header:  # The block begins with the cue's number or name.
            return self._read_cue(start + 1)
        if self._is_vtt:
            return self._read_untimed_vtt_block(start)
        if self._lines[start].isdigit():
            raise self._timing_error(start + 1)
        if not self._timing:
            raise self._timing_error(start)
        return self._read_text(start, self._timing)

    def _read_untimed_vtt_block(self, start: int) -> int:
        if start == 0 or VTT_METADATA.match(self._lines[start]):
            return self._block_end(start)
        follows_line_of_spaces = self._raw_lines[start - 1].strip("\r\n") != ""
        if self._timing and follows_line_of_spaces:  # Only a completely empty line ends a cue.
            return self._read_text(start, self._timing)
        self.warnings.append(DocumentWarning(TranslationWarning(WarningKind.OUTSIDE_CUE), line=start + 1))
        return self._text_end(start)

    def _read_cue(self, timing_index: int) -> int:
        match = _TIMING.match(self._lines[timing_index])
        assert match
        self._timing = Timing(_seconds(match["start"]), _seconds(match["end"]))
        return self._read_text(timing_index + 1, self._timing)

    def _read_text(self, start: int, timing: Timing) -> int:
        stop = self._text_end(start)
        if stop > start:
            fragment = read_cue_text(self._raw_lines[start:stop], self._is_vtt)
            self.cues.append(Cue(range(start, stop), timing, fragment))
        return stop

    def _text_end(self, start: int) -> int:
        """Return where a block of text ends, and refuse it if one of its lines was meant to be a timing."""
        stop = self._block_end(start)
        for index in range(start, stop):
            if BROKEN_TIMING.match(self._lines[index]):
                raise self._timing_error(index)
        return stop

    def _block_end(self, start: int) -> int:
        index = start
        while index < len(self._lines) and self._lines[index] and not self._begins_cue(index):
            index += 1
        return index

    def _begins_cue(self, index: int) -> bool:
        return self._is_timing(index) or (self._lines[index].isdigit() and self._is_timing(index + 1))

    def _is_timing(self, index: int) -> bool:
        return index < len(self._lines) and bool(_TIMING.match(self._lines[index]))

    def _timing_error(self, index: int) -> DragomanError:
        return DragomanError(
            f"{self._file_name}, line {index + 1} should be a timing, such as 00:01:02,000 --> 00:01:04,500. "
            "Correct it."
        )


def _seconds(time: str) -> float:
    """Read a time such as 01:02:03,500 or 02:03.500."""
    if time.count(":") == 3:  # Some programs write a colon before the fraction.
        whole, _, fraction = time.rpartition(":")
        time = f"{whole}.{fraction}"
    fields = time.replace(",", ".").split(":")
    return sum(float(field) * 60.0**power for power, field in enumerate(reversed(fields)))
