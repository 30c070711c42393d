"""Find the files that a project's settings name, and refuse any translation that would be written in a wrong place."""

import logging
import os
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.formats.xcstrings.catalogue import xcode_spelling
from dragoman.project.entries import FileEntry
from dragoman.project.formats import check_target_format, choose_format
from dragoman.project.other_translations import check_spellings, drop_other_translations
from dragoman.project.paths import ProjectFolder
from dragoman.project.paths import check_inside as check_inside
from dragoman.project.settings import LOCK_FILE, MEMORY_FILE, SETTINGS_FILE, ProjectSettings

log = logging.getLogger(__name__)

MAX_FILES = 200_000  # Sources times languages.


class ProjectFile(NamedTuple):
    """A project file is a source and its translation into one language. Both paths are POSIX, and relative."""

    source: str
    target: str
    language: str
    format: str
    encoding: str | None = None
    skip: tuple[str, ...] = ()  # The patterns of the keys that are copied, and never translated.
    spelling: str = ""  # The entry's own spelling of the language, if it has one.

    @property
    def is_in_place(self) -> bool:
        return self.source == self.target

    def is_skipped(self, name: str) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in self.skip)


def find_files(settings: ProjectSettings) -> list[ProjectFile]:
    """Return a file for each source and target language, sorted. Nothing is written."""
    sources_by_entry = [(entry, _find_sources(settings, entry)) for entry in settings.entries]
    claims = _Claims(settings)
    for _, sources in sources_by_entry:
        claims.add_sources(sources)

    files: list[ProjectFile] = []
    for entry, sources in sources_by_entry:
        if len(files) + len(sources) * len(settings.targets) > MAX_FILES:
            raise entry.fields["source"].error(f"brings the project to over {MAX_FILES:,} translations. Divide it.")
        entry_files = list(_map_sources(settings, entry, sources))
        if entry.is_in_place:
            with entry.fields["source"].blamed():
                for file in entry_files:
                    claims.add_language(file)
            files += entry_files
            continue
        with entry.fields["target"].blamed():
            for file in entry_files:
                claims.add_target(file)
        for file in entry_files:
            check_target_format(entry, file.source, file.target, file.format)
        check_spellings(entry, settings.folder, sources)
        files += entry_files
    return sorted(files)


def find_gone_file(settings: ProjectSettings, source: str, target: str, language: str) -> ProjectFile | None:
    """Return the project's file for a source that has gone, or None unless an entry would give it this target."""
    if os.path.lexists(settings.folder / source) or _is_target(settings, source):
        return None
    for entry in settings.entries:
        if entry.target_of(source, language) == target and not entry.excludes(source):
            format = choose_format(entry, settings.folder, source)
            return ProjectFile(source, target, language, format, entry.encoding, entry.skip)
    return None


def has_neighbours(settings: ProjectSettings, files: Sequence[ProjectFile], gone: ProjectFile) -> bool:
    """Tell whether the entry of a file that has gone still matches one of the present files."""
    entries = [entry for entry in settings.entries if entry.target_of(gone.source, gone.language) == gone.target]
    return any(entry.target_of(file.source, file.language) == file.target for entry in entries for file in files)


def _find_sources(settings: ProjectSettings, entry: FileEntry) -> list[str]:
    """Return the files that an entry's source matches, apart from those that are excluded or are translations."""
    setting = entry.fields["source"]
    for other in settings.entries:
        if other.is_target(entry.source.example()):
            raise other.fields["target"].error(
                f"would write over {entry.source.text}, which is {setting.name}. Give the translations another place."
            )
    with setting.blamed():
        paths = _find_matches(settings.folder, entry)
    sources = [path for path in paths if not entry.excludes(path) and not _is_target(settings, path)]
    sources = drop_other_translations(entry, sources)
    if not sources:
        log.warning(f"{setting.place} matches no file to translate: {entry.source.text}")
    return sources


def _find_matches(folder: Path, entry: FileEntry) -> list[str]:
    path = entry.source.text
    if entry.source.wildcards:
        return entry.source.find(folder)
    if os.path.isdir(folder / path):  # noqa: PTH112
        raise DragomanError(f"{path} is a folder. Name its files, as in {path}/**/*.md.")
    if not os.path.isfile(folder / path):  # noqa: PTH113
        raise DragomanError(f"There is no file {path}. Give its path from the folder of {SETTINGS_FILE}.")
    return [path]


def _is_target(settings: ProjectSettings, path: str) -> bool:
    return any(entry.is_target(path) for entry in settings.entries)


def _map_sources(settings: ProjectSettings, entry: FileEntry, sources: list[str]) -> Iterator[ProjectFile]:
    for source in sources:
        format = choose_format(entry, settings.folder, source)
        values = entry.source.match(source) or ()
        for language, glob in entry.targets.items():
            spelling = entry.respelled.get(language, "")
            yield ProjectFile(source, glob.fill(values), language, format, entry.encoding, entry.skip, spelling)


class _Claims:
    """This keeps what each file of a project is for, so that no translation is written over another file.

    Paths are compared after links are followed, and as macOS and Windows compare them, since a project is shared.
    """

    def __init__(self, settings: ProjectSettings) -> None:
        self._folder = ProjectFolder(settings.folder)
        self._roles: dict[str, str] = {}
        self._languages: dict[tuple[str, str], ProjectFile] = {}  # By a multilingual file, and its name for a language.
        self._memory_folders: tuple[str, ...] = ()
        for name in (SETTINGS_FILE, LOCK_FILE, MEMORY_FILE):
            self._roles[_fold(self._folder.resolve(name))] = f"Dragoman's own {name}"
        for glossary in settings.glossaries.values():
            self._roles[_fold(os.path.realpath(glossary))] = "a glossary"
        for memory in {memory for memories in settings.memories.values() for memory in memories}:
            identity = _fold(os.path.realpath(memory))
            self._roles[identity] = "a memory"
            if memory.is_dir():
                self._memory_folders += (identity + os.sep,)

    def add_sources(self, sources: list[str]) -> None:
        for source in sources:
            self._roles[_fold(self._folder.resolve(source))] = f"the source {source}"

    def add_language(self, file: ProjectFile) -> None:
        """Claim one language of a file that is filled in place."""
        identity = _fold(self._folder.resolve_writable(file.target))
        spelling = xcode_spelling(file.spelling or file.language)
        other = self._languages.setdefault((identity, spelling), file)
        if other is not file:
            raise DragomanError(
                f"{file.language} in {file.source} and {other.language} in {other.source} would both be the {spelling} "
                "of one file. Name each file and each language once."
            )

    def add_target(self, file: ProjectFile) -> None:
        identity = _fold(self._folder.resolve_writable(file.target))
        role = self._roles.get(identity)
        if identity.startswith(self._memory_folders):
            role = "part of a memory"
        if role:
            raise DragomanError(
                f"{file.target} would be the {file.language} translation of {file.source}, but it is also {role}. "
                "Give each file a path of its own, which differs by more than case or a link."
            )
        self._roles[identity] = f"{file.target}, the {file.language} translation of {file.source}"


def _fold(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
