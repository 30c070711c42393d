"""Index a corpus into the cache, and find that index again while the corpus is unchanged and the index is whole."""

import hashlib
import json
import logging
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import IO

from filelock import FileLock
from pydantic import BaseModel

from dragoman.data.locate import locate
from dragoman.data.parts import Contents, Part
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Columns, Entry
from dragoman.memory.indexes import ENTRIES, WORDS, DiskIndex
from dragoman.memory.store import Store
from dragoman.protect.masking import mask
from dragoman.protect.spans import KINDS
from dragoman.review.keys import DOCUMENT_DIGITS
from dragoman.runtime.cache import cache_section
from dragoman.runtime.files import PathLike, new_folder, user_path, write_whole
from dragoman.text.identification import other_language

log = logging.getLogger(__name__)

INDEXING = 2  # Raise it when the same files would be read or indexed differently.
MAX_CHARACTERS = 100_000  # Of one side of an entry.
SAMPLE_ENTRIES = 200


class _Record(BaseModel):
    """A record lies beside each index. Its `digest` is of the entries, which a new `stamp` may not have changed."""

    stamp: str | None
    digest: str
    entries: int = 0
    drafts: int = 0  # Those of the entries that are unapproved rows of a review file.
    reviewed: list[str] = []  # The keys of the documents that any review files are of.
    warnings: list[str] = []
    names_languages: bool = True  # Each of its files does.
    checksum: int = 0  # Of the index's files.


def open_index(corpus: PathLike, languages: tuple[str, str], columns: Columns = None) -> DiskIndex:
    """Open a corpus's index. Each corpus has one at most, so what is deleted from it also leaves the cache."""
    parts = _parts(corpus, languages, columns)
    stamps = [part.stamp() for part in parts]
    stamp = repr([(part.name, each) for part, each in zip(parts, stamps, strict=True)]) if all(stamps) else None
    recipe = repr((INDEXING, KINDS, version("tantivy")))
    key = _hex(repr((str(user_path(corpus).resolve()), languages)))
    try:
        folder = cache_section("memory", create=True) / key
        with FileLock(folder.with_suffix(".lock")):
            record = _current(folder, parts, stamp and _hex(recipe + stamp), recipe, languages)
            for warning in record.warnings:
                log.warning(warning)
            if record.reviewed:
                log.info(
                    f"Rows of {corpus} that are approved: {record.entries - record.drafts:,} of {record.entries:,}."
                )
            if not record.entries:
                raise DragomanError(
                    f"The memory {corpus} has no approved translation from {languages[0]} to {languages[1]}. "
                    "Give it some, or leave it out."
                )
            return DiskIndex(
                folder, record.reviewed, record.names_languages, [path for part in parts for path in part.paths]
            )
    except OSError as error:
        raise DragomanError(
            f"Can't index {corpus} in {cache_section('memory')}: {error.strerror}. Make room, or set DRAGOMAN_CACHE."
        ) from error


def _parts(corpus: PathLike, languages: tuple[str, str], columns: Columns) -> list[Part]:
    """Return a corpus's parts, without the validation and test sets of one that has others."""
    parts = locate(corpus, *languages, columns, verbatim=True)
    training = [part for part in parts if part.role == "train"] or parts
    if others := [part.name for part in parts if part not in training]:
        log.info(f"Not in the memory, as they are for validating or testing: {', '.join(others)}. Name one to add it.")
    return training


def _current(
    folder: Path, parts: Sequence[Part], stamp: str | None, recipe: str, languages: tuple[str, str]
) -> _Record:
    """Return the record of the index in `folder`, having built it anew if it was missing, damaged or out of date."""
    path, old = folder.with_suffix(".json"), None
    with suppress(OSError, ValueError):
        old = _Record.model_validate_json(path.read_bytes())
    if old and old.checksum != _checksum(folder):
        log.info("The index of a memory was damaged, and is built again.")
        old = None
    if old and stamp and old.stamp == stamp:
        return old
    with tempfile.TemporaryFile(dir=folder.parent) as spool:
        new = _spooled(parts, spool, stamp, recipe, languages)
        if not old or old.digest != new.digest:
            path.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            log.info(f"Indexing {new.entries:,} pairs for the memory. The index is kept for next time.")
            with new_folder(folder) as draft:
                _fill(draft, spool, parts, languages)
    new.checksum = _checksum(folder)
    write_whole(path, json.dumps(new.model_dump()))
    return new


def _spooled(
    parts: Sequence[Part], spool: IO[bytes], stamp: str | None, recipe: str, languages: tuple[str, str]
) -> _Record:
    """Copy the entries to a spool, as a pipe can be read only once, and return what is known of them."""
    digest = hashlib.sha256(repr((recipe, [part.name for part in parts])).encode())
    record = _Record(stamp=stamp, digest="")
    for number, part in enumerate(parts):
        blank, too_long, found, sample = 0, 0, Contents(), list[Entry]()
        for entry in part.entries(found, record.warnings.append):
            if not (entry.source.strip() and entry.target.strip()):
                blank += 1
            elif max(len(entry.source), len(entry.target)) > MAX_CHARACTERS:
                too_long += 1
            else:
                spool.write(line := f"{json.dumps([number, *entry])}\n".encode())
                digest.update(line)
                sample += [entry] * (len(sample) < SAMPLE_ENTRIES)
                record.entries, record.drafts = record.entries + 1, record.drafts + bool(entry.draft)
                if entry.place and entry.place[:DOCUMENT_DIGITS] not in record.reviewed:
                    record.reviewed.append(entry.place[:DOCUMENT_DIGITS])
        if sample and not found.names_languages:
            _check_language(sample, part.name, languages)
            record.names_languages = False
        counts = {"with a blank side": blank, f"of over {MAX_CHARACTERS:,} characters": too_long}
        record.warnings += [f"Left out of {part.name}: {count:,} {why}." for why, count in counts.items() if count]
    record.digest = digest.hexdigest()
    return record


def _check_language(sample: list[Entry], name: str, languages: tuple[str, str]) -> None:
    """Refuse a memory that names no languages and is plainly for another, as no model would doubt its text."""
    if found := other_language((mask(entry.target).text for entry in sample), languages[1]):
        raise DragomanError(
            f"The memory {name} doesn't name its languages, and its translations seem to be in {found}, not "
            f"{languages[1]}. Leave it out, or if they are right, name them: a table with a header such as "
            f"{languages[0]} and {languages[1]}."
        )


def _fill(folder: Path, spool: IO[bytes], parts: Sequence[Part], languages: tuple[str, str]) -> None:
    from dragoman.memory.candidates import write_index

    spool.seek(0)
    with closing(Store(folder / ENTRIES)) as store:
        for number, rows in groupby(map(json.loads, spool), key=lambda row: row[0]):
            store.add((Entry(*row[1:]) for row in rows), parts[number].name, languages)
        write_index(folder / WORDS, store.all_words())


def _checksum(folder: Path) -> int:
    """Return a checksum of every byte of an index, since a damaged one might give a wrong translation unnoticed."""
    checksum = 0
    for block in _blocks(folder):
        checksum = zlib.crc32(block, checksum)
    return checksum


def _blocks(folder: Path) -> Iterator[bytes]:
    for path in sorted(each for each in folder.rglob("*") if each.is_file() and each.suffix != ".lock"):
        yield path.name.encode()
        with path.open("rb") as file:
            yield from iter(partial(file.read, 1 << 20), b"")


def _hex(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
