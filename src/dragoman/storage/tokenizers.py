"""Read and write a model folder's tokenizer files, without PyTorch."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from dragoman.runtime.files import write_atomically
from dragoman.storage.manifest import MANIFEST, CheckedFile, Manifest, TokenizerFile, damaged_file_error
from dragoman.text.mapped_vocabulary import MappedVocabulary
from dragoman.text.vocabulary import Vocabulary


class Vocabularies(NamedTuple):
    """A model's two vocabularies, which are often the same one."""

    source: Vocabulary
    target: Vocabulary

    @property
    def fingerprint(self) -> str:
        return self.source.fingerprint + self.target.fingerprint

    def manifest_entries(self) -> tuple[TokenizerFile, TokenizerFile]:
        """Return the manifest's entries for the source and the target. A shared vocabulary is stored once."""
        if self.source.fingerprint == self.target.fingerprint:
            return _make_entry(self.source, "tokenizer"), _make_entry(self.target, "tokenizer")
        return _make_entry(self.source, "source"), _make_entry(self.target, "target")


def write_vocabularies(folder: Path, manifest: Manifest, vocabularies: Vocabularies) -> None:
    """Write the files that the manifest names for its tokenizers."""
    by_entry = {manifest.source_tokenizer: vocabularies.source, manifest.target_tokenizer: vocabularies.target}
    for entry, vocabulary in by_entry.items():
        write_atomically(folder / entry.file, vocabulary.serialized)
        if entry.pieces:
            write_atomically(folder / entry.pieces.file, _pieces_json(vocabulary))


def read_vocabularies(folder: Path, manifest: Manifest) -> Vocabularies:
    """Read a model's vocabularies, and check them against its manifest. A shared vocabulary is read once."""
    source = _read_vocabulary(folder, manifest.source_tokenizer)
    target = source
    if manifest.target_tokenizer != manifest.source_tokenizer:
        target = _read_vocabulary(folder, manifest.target_tokenizer)

    source_size = manifest.source_vocabulary_size or manifest.vocabulary_size
    if len(target) != manifest.vocabulary_size or len(source) != source_size:
        raise damaged_file_error(folder / MANIFEST, "vocabulary_size isn't the tokenizer's")
    prefix_ids = list(manifest.languages.values())
    for direction in manifest.directions:
        prefix_ids += direction.prefix
    if any(index >= len(source) for index in prefix_ids):
        raise damaged_file_error(folder / MANIFEST, "a prefix has an id that the tokenizer lacks")
    return Vocabularies(source, target)


def _make_entry(vocabulary: Vocabulary, name: str) -> TokenizerFile:
    pieces = None
    if isinstance(vocabulary, MappedVocabulary):
        pieces = CheckedFile(file=f"{name}.pieces.json", sha256=_sha256(_pieces_json(vocabulary)))
    return TokenizerFile(file=f"{name}.model", sha256=_sha256(vocabulary.serialized), pieces=pieces)


def _pieces_json(vocabulary: Vocabulary) -> bytes:
    return json.dumps(vocabulary.pieces, ensure_ascii=False).encode()


def _read_vocabulary(folder: Path, entry: TokenizerFile) -> Vocabulary:
    segmenter = _read_checked(folder, entry)
    if not entry.pieces:
        return Vocabulary(segmenter)
    pieces = json.loads(_read_checked(folder, entry.pieces))
    return MappedVocabulary(segmenter, pieces)


def _read_checked(folder: Path, entry: CheckedFile) -> bytes:
    """Return a file's content, if it has the hash that the manifest gives."""
    path = folder / entry.file
    try:
        content = path.read_bytes()
    except OSError as error:
        raise damaged_file_error(path, str(error.strerror)) from error
    if _sha256(content) != entry.sha256:
        raise damaged_file_error(path, "it isn't the tokenizer that the weights were trained with")
    return content


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
