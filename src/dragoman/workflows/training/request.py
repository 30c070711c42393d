"""Turn a command's options into a request, with its files found and its models opened."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dragoman.config import Layer, flatten, read_toml
from dragoman.data.locate import locate_all, locate_for
from dragoman.data.parts import Part
from dragoman.errors import DragomanError, need_extra
from dragoman.interop.locate import model_folder, warn_of_limits
from dragoman.options import RunOptions, TrainingOptions
from dragoman.presets import preset_name
from dragoman.runtime.devices import choose_device
from dragoman.runtime.files import PathLike, as_path_list, user_path
from dragoman.storage.folder import StoredModel, load_model
from dragoman.storage.manifest import read_manifest
from dragoman.storage.tensors import tensor_checksum
from dragoman.text.languages import Languages, parse_direction


class CorpusFiles(NamedTuple):
    """The files of a command's corpora, and those of `--valid` if it is given."""

    parts: list[Part]
    valid_parts: list[Part] | None

    @property
    def corpus_count(self) -> int:
        return self.parts[-1].corpus + 1


class Teacher(NamedTuple):
    folder: Path
    non_commercial: bool


@dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    """What a call of `train` asks for."""

    files: CorpusFiles
    languages: Languages
    both_directions: bool
    folder: Path
    preset: str | None
    layers: list[Layer]  # The user's own settings, weakest first.
    compile: bool | None  # None leaves it to the device and the budget.
    init: Path | None  # The folder of a trained model to start from.
    initial_model: StoredModel | None  # That model, on the CPU.
    teacher: Teacher | None
    source_text: list[Path]
    target_text: list[Path]
    encoding: str | None

    @property
    def directions(self) -> list[Languages]:
        source, target = self.languages
        if self.both_directions:
            return [(source, target), (target, source)]
        return [(source, target)]

    @property
    def has_non_commercial_teacher(self) -> bool:
        return self.teacher is not None and self.teacher.non_commercial

    def initial_checksum(self) -> str | None:
        if not self.initial_model:
            return None
        return model_checksum(self.initial_model)


def model_checksum(model: StoredModel) -> str:
    """Return a checksum that tells whether a run is resumed with the model that it began with."""
    return tensor_checksum(model.network.state_dict(), model.vocabularies.fingerprint)


def check_options(options: TrainingOptions) -> None:
    """Refuse options that don't go together, before any process is started."""
    parse_direction(options["source"], options["target"])
    if options["init"] and options["preset"]:
        raise DragomanError("--init has a recipe of its own. Leave out --preset, and change settings with --set.")
    if options["source_text"] and not options["teacher"]:
        raise DragomanError("--source-text is for a teacher to translate. Add --teacher MODEL.")
    if options["tensorboard"]:
        need_extra("--tensorboard", "tensorboard", "tensorboard")


def make_request(corpus: PathLike | Sequence[PathLike], options: TrainingOptions) -> TrainingRequest:
    languages = parse_direction(options["source"], options["target"])
    layers = user_layers(options)
    files = locate_corpus(corpus, options)
    init = _locate_init(options["init"])
    teacher = _locate_teacher(options["teacher"], languages)
    return TrainingRequest(
        files=files,
        languages=languages,
        both_directions=options["both_directions"],
        init=init,
        initial_model=load_model(init, choose_device("cpu")) if init else None,
        preset=options["preset"] and preset_name(options["preset"]),
        layers=layers,
        compile=options["compile"],
        folder=user_path(options["out"]),
        teacher=teacher,
        source_text=[user_path(name) for name in as_path_list(options["source_text"])],
        target_text=[user_path(name) for name in as_path_list(options["target_text"])],
        encoding=options["encoding"],
    )


def user_layers(options: RunOptions) -> list[Layer]:
    """Return a command's settings, weakest first: its file, its `settings`, and those with a flag of their own."""
    from_file: Layer = {}
    if options["config"]:
        from_file = read_toml(user_path(options["config"]))
    flags = {f"training.{name}": options.get(name) for name in ("time", "steps", "epochs", "seed")}
    flags["corpus.weights"] = options.get("weights")
    from_flags = {key: value for key, value in flags.items() if value is not None}
    return [from_file, flatten(options["settings"] or {}), from_flags]


def locate_corpus(corpus: PathLike | Sequence[PathLike], options: RunOptions) -> CorpusFiles:
    """Find the files of a run's corpus, and of its validation set if it names one."""
    source, target = parse_direction(options["source"], options["target"])
    parts = locate_all(corpus, source, target, options["columns"], options["encoding"])
    valid_parts = None
    if options["valid"]:
        valid_parts = locate_for("valid", options["valid"], source, target, options["columns"], options["encoding"])
    return CorpusFiles(parts, valid_parts)


def _locate_init(name: PathLike | None) -> Path | None:
    if not name:
        return None
    folder = model_folder(name)
    warn_of_limits(name, read_manifest(folder), is_to_be_tuned=True)
    return folder


def _locate_teacher(name: PathLike | None, languages: Languages) -> Teacher | None:
    if not name:
        return None
    folder = model_folder(name)
    manifest = read_manifest(folder)
    warn_of_limits(name, manifest)
    source, target = languages
    if not manifest.matching_directions(source, target):
        raise DragomanError(
            f"The teacher translates {manifest.describe_directions()}, not {source} to {target}. Choose another."
        )
    return Teacher(folder, manifest.non_commercial)
