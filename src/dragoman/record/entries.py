"""What the record holds for a unit, and for a file."""

import hashlib
import unicodedata
from enum import StrEnum
from typing import NamedTuple, Self

UNKNOWN_SOURCE = ""

_HASH_BYTES = 6


class Status(StrEnum):
    """A translation's status says who answers for it."""

    MACHINE = "machine"  # We wrote it, perhaps from a memory, and nobody has touched it.
    APPROVED = "approved"  # A person wrote or confirmed it, for this very source.
    UNVERIFIED = "unverified"  # A person may have written it, and it may be of another source.


class Guidance(NamedTuple):
    """A unit's guidance is what bears on its translation besides its source. Each hash is empty if nothing does."""

    matches: str = ""  # A hash of the memory's exact matches for the unit and its sentences.
    terms: str = ""  # A hash of the glossary's terms in it.
    is_skipped: bool = False  # The settings say that it is to be copied.


NO_GUIDANCE = Guidance()


class RecordEntry(NamedTuple):
    """An entry says that a translation was made for a source, and by whom. It has hashes, and neither text."""

    name: str  # The unit's key. It is empty in prose, and in formats whose keys change with their sources.
    source: str
    translation: str
    status: Status
    guidance: Guidance = NO_GUIDANCE  # As it was when the translation was made or checked.
    needs_review: bool = False
    replaces_person: bool = False  # It needs review because it took the place of what a person may have written.
    is_stale: bool = False  # A person's text was kept although its source had changed, and nobody has confirmed it.
    # The file no longer has this translation. The entry stays so that the text is known if it ever comes back.
    is_past: bool = False

    @property
    def is_machine(self) -> bool:
        return self.status is Status.MACHINE

    @property
    def identity(self) -> tuple[str, str, str]:
        """Return what tells the entry from the others of its file."""
        return self.name, self.source, self.translation

    def as_stale(self) -> Self:
        return self._replace(status=Status.UNVERIFIED, needs_review=True, is_stale=True)


class FileRecord(NamedTuple):
    """A file's record has an entry for each translation that it holds or has held, in the order of its source."""

    source: str  # The path of the file that it is translated from.
    language: str
    entries: list[RecordEntry]
    archive_hash: str = ""  # For Word and PowerPoint, the hash of the whole source file that it was made from.


def text_hash(text: str) -> str:
    """Return the hash by which the record knows a text. Locks store it, so how it is computed must not change."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    return bytes_hash(text.replace("\r\n", "\n").encode(errors="surrogatepass"))


def bytes_hash(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=_HASH_BYTES).hexdigest()
