"""Read `dragoman.toml`, which names a project's languages, models and files."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from dragoman.config import MAX_BEAM
from dragoman.errors import DragomanError
from dragoman.project.entries import ENTRY_KEYS, FileEntry, read_entry
from dragoman.project.paths import read_path
from dragoman.project.targets import Targets, read_source, read_targets
from dragoman.project.toml_values import Setting, read_toml_values
from dragoman.runtime.files import user_path

SETTINGS_FILE = "dragoman.toml"
LOCK_FILE = "dragoman.lock"
MEMORY_FILE = "dragoman.memory.tsv"

_KEYS = ("source", "targets", "model", "memory", "glossary", "fast", "beam", "files")
_REQUIRED_KEYS = {
    "source": 'a line such as source = "en" at the top',
    "targets": 'a line such as targets = ["de", "fr"] at the top',
    "model": 'a line such as model = "google-t5/t5-small" at the top',
    "files": "a [[files]] table with a source and a target",
}


@dataclass(frozen=True)
class ProjectSettings:
    """This is the checked content of `dragoman.toml`. Languages are spelled as `language_code` spells them."""

    folder: Path  # It is absolute.
    source: str
    targets: tuple[str, ...]
    entries: tuple[FileEntry, ...]
    models: dict[str, Setting]  # This and the next two are by target language.
    memories: dict[str, list[Path]]
    glossaries: dict[str, Path]
    fast: bool
    beam: int | None

    def model_for(self, target: str) -> str:
        """Return a hub name, or the absolute path of a folder, which needn't exist."""
        name = read_path(self.models[target])
        if self._is_hub_name(name):
            return name
        return str(self.folder / user_path(name))

    def check_model(self, target: str) -> None:
        """Refuse a language's model if it is a local folder that isn't there."""
        model = Path(self.model_for(target))
        if model.is_absolute() and not os.path.isdir(model):  # noqa: PTH112
            raise self.models[target].error(
                f"names {model}, and there is no such folder. Give a model's folder, or a hub name as OWNER/NAME."
            )

    def blame_model(self, target: str) -> AbstractContextManager[None]:
        """Return a context that puts the key and line of a language's model before the message of any error."""
        return self.models[target].blamed()

    def memories_for(self, target: str) -> list[Path]:
        return list(self.memories.get(target, ()))

    def glossary_for(self, target: str) -> Path | None:
        return self.glossaries.get(target)

    def _is_hub_name(self, name: str) -> bool:
        """Tell whether a name has the form OWNER/NAME, where OWNER is no folder of the project."""
        owner, _, repository = name.partition("/")
        has_two_parts = bool(repository) and "/" not in repository
        return has_two_parts and owner[:1].isalnum() and ":" not in owner and not os.path.lexists(self.folder / owner)


def read_settings(folder: Path) -> ProjectSettings:
    """Read and check a project's settings. `files.find_files` checks them against the files that they name."""
    root = read_toml_values(_find_settings_file(folder))
    _check_no_key_is_below_a_table(root)
    fields = root.fields(_KEYS, _REQUIRED_KEYS)
    folder = folder.absolute()
    source = read_source(fields["source"])
    targets = read_targets(fields["targets"], source)

    return ProjectSettings(
        folder,
        source,
        tuple(targets.spellings),
        entries=_read_entries(fields["files"], targets),
        models=_read_models(fields["model"], targets),
        memories=_read_memories(fields.get("memory"), targets, folder),
        glossaries=_read_glossaries(fields.get("glossary"), targets, folder),
        fast="fast" in fields and fields["fast"].flag(),
        beam=fields["beam"].count(MAX_BEAM) if "beam" in fields else None,
    )


def _find_settings_file(folder: Path) -> Path:
    path = folder / SETTINGS_FILE
    if not folder.is_dir():
        raise DragomanError(f"{folder} isn't a folder. Give the folder that has {SETTINGS_FILE}.")
    if path.is_file():
        return path
    for name in sorted(entry.name for entry in folder.iterdir()):
        if name.lower() in (SETTINGS_FILE, f"{SETTINGS_FILE}.txt", f".{SETTINGS_FILE}"):
            raise DragomanError(f"{folder / name} isn't read. The settings must be a file named just {SETTINGS_FILE}.")
    for parent in folder.resolve().parents:
        if (parent / SETTINGS_FILE).is_file():
            raise DragomanError(
                f"There is no {path}, but {parent} has one. Give that folder, or run the command there."
            )
    raise DragomanError(f"There is no {path}. To have one proposed from your files, run: dragoman sync --init")


def _check_no_key_is_below_a_table(root: Setting) -> None:
    """Refuse a key of the project that was typed under a table's header, where TOML gives it to that table."""
    fields = root.table()
    for name, field in fields.items():
        absent_keys = set(_KEYS) - set(fields)
        if name == "files":
            absent_keys -= set(ENTRY_KEYS)
        tables = [item.table() for item in field.items() if isinstance(item.value, dict)]
        strays = [value for table in tables for key, value in table.items() if key in absent_keys]
        if strays:
            raise strays[0].error("is below a table's header. Move it to the top, above the first header.")


def _read_entries(setting: Setting, targets: Targets) -> tuple[FileEntry, ...]:
    items = setting.items()
    if not items or not all(isinstance(item.value, dict) for item in items):
        raise setting.error(f"must be tables. In its place, write {_REQUIRED_KEYS['files']}.")
    return tuple(read_entry(item, targets) for item in items)


def _read_models(setting: Setting, targets: Targets) -> dict[str, Setting]:
    models = targets.by_language(setting)
    for code, spelling in targets.spellings.items():
        if code not in models:
            raise setting.error(f'has no entry for {spelling}. Add {spelling} = "FOLDER or OWNER/NAME" to its table.')
        read_path(models[code])
    return models


def _read_memories(setting: Setting | None, targets: Targets, folder: Path) -> dict[str, list[Path]]:
    memories = {}
    for code, value in targets.by_language(setting).items():
        memories[code] = [_read_existing_path(item, folder) for item in value.items()]
    return memories


def _read_glossaries(setting: Setting | None, targets: Targets, folder: Path) -> dict[str, Path]:
    glossaries = {}
    for code, value in targets.by_language(setting).items():
        glossaries[code] = _read_existing_path(value, folder)
        if glossaries[code].is_dir():
            raise value.error("is a folder. Name one file of terms.")
    return glossaries


def _read_existing_path(setting: Setting, folder: Path) -> Path:
    name = read_path(setting)
    path = folder / user_path(name)
    if not os.path.exists(path):  # noqa: PTH110
        raise setting.error(f"names {name}, which isn't there. Give its path from the folder of {SETTINGS_FILE}.")
    return path
