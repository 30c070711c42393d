"""Translate plain text, with a line out for each line in. It streams, so the text may be of any length."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple, cast

from dragoman.documents.plain import looks_wrapped, one_line
from dragoman.options import TranslationOptions
from dragoman.record.outputs import forget_output
from dragoman.results import Translation
from dragoman.review.counts import ReviewCount
from dragoman.review.places import places_of
from dragoman.review.writing import log_how_to_return, write_review_file
from dragoman.text.lines import file_blocks, stream_blocks
from dragoman.translation.check import TranslatedText, check_document
from dragoman.translation.reviewing import describe_text, locate_rows, text_rows
from dragoman.translation.source_text import SourceText
from dragoman.translation.translator import Translator
from dragoman.warnings import TranslationWarning, WarningKind
from dragoman.workflows.destinations import Destination

log = logging.getLogger(__name__)

# A block whose lines are longer than this holds fewer lines, so that its memory is bounded.
USUAL_LINE_CHARACTERS = 100
PROGRESS_SECONDS = 10  # The progress through a file is logged at most this often.


class TranslatedLine(NamedTuple):
    number: int  # From 1.
    source: SourceText
    translations: Sequence[Translation]  # The best is first.

    @property
    def best(self) -> Translation:
        return self.translations[0]


class _Progress:
    """Logs now and then how much of a file is translated. A pipe's length is unknown, so nothing is logged for it."""

    def __init__(self, file: Path, encoding: str | None) -> None:
        self._file = file
        self._total = 0
        if str(file) != "-" and file.is_file():
            # Counting the lines also reports a bad byte near the end before the work, and not after it.
            self._total = sum(map(len, file_blocks(file, encoding=encoding)))
        self._translated_count = 0
        self._logged_at = time.monotonic()

    def follow(self, blocks: Iterator[list[TranslatedLine]]) -> Iterator[list[TranslatedLine]]:
        """Yield the blocks, and count each when it has been dealt with."""
        for block in blocks:
            yield block
            self._add(len(block))

    def _add(self, line_count: int) -> None:
        self._translated_count += line_count
        if self._translated_count < self._total and time.monotonic() - self._logged_at >= PROGRESS_SECONDS:
            log.info(f"{self._file}: {self._translated_count:,} of {self._total:,} lines.")
            self._logged_at = time.monotonic()


def best_text(line: TranslatedLine) -> str:
    """Return a line's best translation, as one line."""
    return one_line(line.best.text)


def translate_text(
    translator: Translator,
    file: Path,
    destination: Destination,
    options: TranslationOptions,
    *,
    encoding: str | None = None,
    review: Path | None = None,
    n_best: int = 1,
    format_line: Callable[[TranslatedLine], str] = best_text,
    on_line: Callable[[TranslatedLine], None] = lambda line: None,
) -> ReviewCount:
    """Translate a file's lines into a destination, and return the count of what needs review. `-` is a standard stream.

    `format_line` says what is written for a line, and `on_line` is told of each line as it is written.
    """
    count = ReviewCount()
    rows = []
    forget_output(destination.path, translator.source)
    with destination.open() as sink:
        progress = _Progress(file, encoding)
        blocks = _read_blocks(file, encoding, translator.block_texts)
        translated_blocks = progress.follow(_translate_blocks(translator, blocks, n_best, options, bool(review)))
        if translator.memory.reviewed:  # Only a review file's rows can give equal sentences different translations.
            translated_blocks = iter([_compare_lines(translated_blocks)])
        for lines in translated_blocks:
            for line in lines:
                count.add(line.best, line.number)
                if review:
                    rows += text_rows(line.number, line.source, line.best, translator.memory)
                on_line(line)
                sink.write(f"{format_line(line)}\n".encode())
            sink.flush()  # Someone may be waiting at the other end of a pipe.
    if review:
        write_review_file(review, {translator.memory.languages: rows})
        log_how_to_return(review)
    return count


def input_name(file: Path) -> str:
    """Return what messages call an input."""
    if str(file) == "-":
        return "standard input"
    return str(file)


def _translate_blocks(
    translator: Translator, blocks: Iterator[list[str]], n_best: int, options: TranslationOptions, for_review: bool
) -> Iterator[list[TranslatedLine]]:
    if for_review or translator.memory.reviewed:
        source_blocks = _with_review_places(blocks, translator, options)
    else:
        source_blocks = (list(map(SourceText, block)) for block in blocks)

    number = 0
    for sources in source_blocks:
        lines = []
        for source, translations in zip(sources, _translate_once(translator, sources, n_best, options), strict=True):
            number += 1
            lines.append(TranslatedLine(number, source, translations))
        yield lines


def _compare_lines(blocks: Iterator[list[TranslatedLine]]) -> list[TranslatedLine]:
    """Return all the lines, with a mark on each sentence that is translated in two ways."""
    lines = [line for block in blocks for line in block]
    checked = check_document([TranslatedText(line.number, line.source, line.best) for line in lines])
    return [
        line._replace(translations=[best, *line.translations[1:]]) for line, best in zip(lines, checked, strict=True)
    ]


def _translate_once(
    translator: Translator, sources: list[SourceText], n_best: int, options: TranslationOptions
) -> list[list[Translation]]:
    """Translate equal lines once. Even samples depend only on a line's text, unless a review file knows its place."""
    queries = sources
    if not translator.memory.reviewed:
        queries = [SourceText(source.text) for source in sources]
    distinct = list(dict.fromkeys(queries))
    translations = dict(zip(distinct, translator.n_best(distinct, n_best, **options), strict=True))
    return [translations[query] for query in queries]


def _with_review_places(
    blocks: Iterator[list[str]], translator: Translator, options: TranslationOptions
) -> Iterator[list[SourceText]]:
    """Give each line its review place, which is the id that a review file knows it by.

    Review places depend on the whole text, so all the blocks are read before any is yielded.
    """
    lines = [line for block in blocks for line in block]
    sources = [SourceText(line, place=place) for line, place in zip(lines, places_of(lines), strict=True)]
    memory = translator.memory
    if sources and memory.reviewed:
        texts = [describe_text(source, memory) for source in sources]
        glossary = translator.glossary(options.get("glossary") or {})
        locate_rows(texts, has_keys=False, memory=memory, glossary=glossary)
        memory.check_reviews(sources[0].place)
    for start in range(0, len(sources), translator.block_texts):
        yield sources[start : start + translator.block_texts]


def _read_blocks(file: Path, encoding: str | None, min_lines: int) -> Iterator[list[str]]:
    """Yield a file's lines in blocks of about `min_lines` or more, and a pipe's lines as they come."""
    if str(file) == "-":
        blocks = stream_blocks(cast(BufferedIOBase, sys.stdin.buffer), input_name(file), encoding=encoding)
    elif file.is_file():
        blocks = _join_blocks(file_blocks(file, encoding=encoding), min_lines)
    else:
        blocks = file_blocks(file, encoding=encoding)

    for index, block in enumerate(blocks):
        if index == 0 and looks_wrapped(block):
            log.warning(TranslationWarning(WarningKind.LOOKS_WRAPPED, input_name(file)))
        yield block


def _join_blocks(blocks: Iterator[list[str]], min_lines: int) -> Iterator[list[str]]:
    lines: list[str] = []
    for block in blocks:
        lines += block
        if len(lines) >= min_lines or sum(map(len, lines)) >= USUAL_LINE_CHARACTERS * min_lines:
            yield lines
            lines = []
    if lines:
        yield lines
