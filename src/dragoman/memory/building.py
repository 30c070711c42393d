"""Index a corpus into the cache, and find that index again while the corpus is unchanged and the index is whole."""

import hashlib
import json
import logging
import re
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple

from pydantic import BaseModel

from dragoman.data.locate import locate
from dragoman.data.parts import Contents, Part
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Columns, Entry
from dragoman.memory.indexes import ENTRIES_FILE, WORDS_FOLDER, DiskIndex
from dragoman.memory.store import Store
from dragoman.protect.masking import mask
from dragoman.protect.spans import KINDS
from dragoman.review.keys import DOCUMENT_DIGITS
from dragoman.runtime.cache import cache_section, locked_entry
from dragoman.runtime.files import PathLike, new_folder, user_path, write_atomically
from dragoman.text.identification import other_language
from dragoman.text.languages import Languages

log = logging.getLogger(__name__)

INDEX_VERSION = 5  # Raise it when the same files would be read or indexed differently.
MAX_CHARACTERS = 100_000  # The limit for each side of an entry.
SAMPLE_ENTRIES = 200  # This many entries are used to tell the language of a file that doesn't name it.

_BLOCK_BYTES = 1 << 20
_SURROGATE = re.compile(r"[\ud800-\udfff]")  # SQLite can't store one.


class _Manifest(BaseModel):
    """What is known of an index. It is kept as JSON beside the index's folder."""

    stamp: str | None  # A hash of the files' sizes and times, or None if those can't be trusted, as for a pipe.
    digest: str  # A hash of the entries, which may be the same under a new stamp.
    entries: int = 0
    drafts: int = 0  # How many of the entries are unapproved rows of a review file.
    reviewed: list[str] = []  # The key of each document that has a review file in the corpus.
    warnings: list[str] = []
    names_languages: bool = True  # Each of the corpus's files says which languages it has.
    checksum: int = 0  # The checksum of the index's files.

    def count(self, entry: Entry) -> None:
        """Take note of one more entry."""
        self.entries += 1
        if entry.draft:  # This string is empty for an approved entry.
            self.drafts += 1
        document = entry.place[:DOCUMENT_DIGITS]  # A review place begins with its document's key.
        if document and document not in self.reviewed:
            self.reviewed.append(document)


class _SpooledEntry(NamedTuple):
    part_number: int
    entry: Entry


class _IndexWritingError(Exception):
    """SQLite or Tantivy couldn't write its files."""


def open_index(corpus: PathLike, languages: Languages, columns: Columns = None) -> DiskIndex:
    """Open a corpus's index, and build it first if it is missing or out of date.

    Each corpus has at most one index, so text that is deleted from the corpus also leaves the cache.
    """
    parts = _memory_parts(corpus, languages, columns)
    stamp = _stamp(parts)
    key = _hash(repr((str(user_path(corpus).resolve()), languages)))
    try:
        folder = cache_section("memory", create=True) / key
        with locked_entry(folder):
            manifest = _update_index(folder, parts, stamp, languages)
            _report(manifest, corpus, languages)
            paths = [path for part in parts for path in part.paths]
            return DiskIndex(folder, manifest.names_languages, paths)
    except OSError as error:
        raise _indexing_error(corpus, error.strerror) from error
    except _IndexWritingError as error:
        raise _indexing_error(corpus, str(error)) from error


def _indexing_error(corpus: PathLike, reason: str | None) -> DragomanError:
    folder = cache_section("memory")
    return DragomanError(f"Can't index {corpus} in {folder}: {reason}. Make room, or set DRAGOMAN_CACHE.")


def _memory_parts(corpus: PathLike, languages: Languages, columns: Columns) -> list[Part]:
    """Return a corpus's training parts, or all its parts if it has only validation and test sets."""
    source, target = languages
    parts = locate(corpus, source, target, columns, verbatim=True)
    training_parts = [part for part in parts if part.split == "train"]
    if not training_parts:
        return parts
    other_names = ", ".join(part.name for part in parts if part.split != "train")
    if other_names:
        log.info(f"Not in the memory, as they are for validating or testing: {other_names}. Name one to add it.")
    return training_parts


def _recipe() -> str:
    """Return a text that changes whenever the same entries would give another index."""
    return repr((INDEX_VERSION, KINDS, version("tantivy")))


def _stamp(parts: Sequence[Part]) -> str | None:
    """Return a hash that changes with the parts' files or the recipe, or None if only reading the files can tell."""
    stamps = [(part.name, part.stamp()) for part in parts]
    if not all(stamp for _, stamp in stamps):
        return None
    return _hash(_recipe() + repr(stamps))


def _report(manifest: _Manifest, corpus: PathLike, languages: Languages) -> None:
    """Repeat what was noticed when the corpus was read, and refuse it if it has no entries."""
    for warning in manifest.warnings:
        log.warning(warning)
    if manifest.reviewed:
        approved_count = manifest.entries - manifest.drafts
        log.info(f"Rows of {corpus} that are approved: {approved_count:,} of {manifest.entries:,}.")
    if not manifest.entries:
        source, target = languages
        raise DragomanError(
            f"The memory {corpus} has no approved translation from {source} to {target}. Give it some, or leave it out."
        )


def _update_index(folder: Path, parts: Sequence[Part], stamp: str | None, languages: Languages) -> _Manifest:
    """Build the index in `folder` if it is missing, damaged or out of date, and return its manifest."""
    manifest_path = folder.with_suffix(".json")
    old_manifest = _read_manifest(manifest_path, folder)
    if old_manifest and stamp and old_manifest.stamp == stamp:
        return old_manifest
    with tempfile.TemporaryFile(dir=folder.parent) as spool:
        manifest = _spool_entries(parts, spool, stamp, languages)
        if not old_manifest or old_manifest.digest != manifest.digest:
            manifest_path.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            log.info(f"Indexing {manifest.entries:,} pairs for the memory. The index is kept for next time.")
            with new_folder(folder) as draft_folder:
                _build_index(draft_folder, spool, parts, languages)
    manifest.checksum = _checksum(folder)
    write_atomically(manifest_path, json.dumps(manifest.model_dump()))
    return manifest


def _read_manifest(path: Path, folder: Path) -> _Manifest | None:
    """Return the manifest of the index in `folder`, or None if either of them is missing or damaged."""
    try:
        manifest = _Manifest.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None
    if manifest.checksum != _checksum(folder):
        log.info("The index of a memory was damaged, and is built again.")
        return None
    return manifest


def _spool_entries(parts: Sequence[Part], spool: IO[bytes], stamp: str | None, languages: Languages) -> _Manifest:
    """Copy the entries to a temporary file, as a pipe can be read only once, and return what is known of them."""
    part_names = [part.name for part in parts]
    digest = hashlib.sha256(repr((_recipe(), part_names)).encode())
    manifest = _Manifest(stamp=stamp, digest="")
    for part_number, part in enumerate(parts):
        for entry in _usable_entries(part, manifest, languages):
            line = f"{json.dumps([part_number, *entry])}\n".encode()
            spool.write(line)
            digest.update(line)
            manifest.count(entry)
    manifest.digest = digest.hexdigest()
    return manifest


def _read_spool(spool: IO[bytes]) -> Iterator[_SpooledEntry]:
    spool.seek(0)
    for line in spool:
        part_number, *fields = json.loads(line)
        yield _SpooledEntry(part_number, Entry._make(fields))


def _usable_entries(part: Part, manifest: _Manifest, languages: Languages) -> Iterator[Entry]:
    """Yield the entries of a part that an index can hold, and add warnings to the manifest."""
    contents = Contents()
    sample: list[Entry] = []
    blank_count = 0
    long_count = 0
    broken_count = 0
    for entry in part.entries(contents, manifest.warnings.append):
        if not (entry.source.strip() and (entry.target.strip() or entry.draft)):  # A reviewer may empty a row.
            blank_count += 1
        elif max(len(entry.source), len(entry.target)) > MAX_CHARACTERS:
            long_count += 1
        elif _SURROGATE.search(entry.source + entry.target + entry.context):
            broken_count += 1
        else:
            if len(sample) < SAMPLE_ENTRIES:
                sample.append(entry)
            yield entry

    if sample and not contents.names_languages:
        _check_language(sample, part.name, languages)
        manifest.names_languages = False
    if blank_count:
        manifest.warnings.append(f"Left out of {part.name}: {blank_count:,} with a blank side.")
    if long_count:
        manifest.warnings.append(f"Left out of {part.name}: {long_count:,} of over {MAX_CHARACTERS:,} characters.")
    if broken_count:
        manifest.warnings.append(f"Left out of {part.name}: {broken_count:,} with half of a surrogate pair.")


def _check_language(sample: list[Entry], name: str, languages: Languages) -> None:
    """Refuse a memory that names no languages, if its translations plainly aren't in the target language.

    Exact matches bypass the model, so nothing later would notice.
    """
    source, target = languages
    apparent_language = other_language((mask(entry.target).text for entry in sample), target)
    if apparent_language:
        raise DragomanError(
            f"The memory {name} doesn't name its languages, and its translations seem to be in {apparent_language}, "
            f"not {target}. Leave it out, or if they are right, name them: a table with a header such as "
            f"{source} and {target}."
        )


def _build_index(folder: Path, spool: IO[bytes], parts: Sequence[Part], languages: Languages) -> None:
    try:
        with closing(Store(folder / ENTRIES_FILE)) as store:
            for part_number, group in groupby(_read_spool(spool), key=lambda spooled: spooled.part_number):
                store.add((spooled.entry for spooled in group), parts[part_number].name, languages)
            _write_words(folder / WORDS_FOLDER, store)
    except sqlite3.OperationalError as error:
        raise _IndexWritingError(error) from error


def _write_words(folder: Path, store: Store) -> None:
    from dragoman.memory.candidates import write_index

    try:
        write_index(folder, store.all_words())
    except ValueError as error:  # Tantivy raises this for any failure, and its message is about its own threads.
        raise _IndexWritingError("the index of its words couldn't be written") from error


def _checksum(folder: Path) -> int:
    """Return a checksum of every byte of an index, since a damaged index might give a wrong translation unnoticed."""
    checksum = 0
    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
    for path in sorted(paths):
        checksum = zlib.crc32(path.name.encode(), checksum)
        with path.open("rb") as file:
            for block in iter(partial(file.read, _BLOCK_BYTES), b""):
                checksum = zlib.crc32(block, checksum)
    return checksum


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
