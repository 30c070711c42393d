"""Decide a run's settings at its first launch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from dragoman.config import (
    BUDGET_KEYS,
    Layer,
    Settings,
    TrainingConfig,
    flatten,
    merge,
    read_toml,
    resolve,
)
from dragoman.data.cleaning import clean_corpus
from dragoman.data.locate import locate_all, locate_for
from dragoman.data.pair_file import sample_of
from dragoman.data.parts import Part
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.model.flops import parameter_count
from dragoman.options import RunOptions
from dragoman.presets import auto, preset_layer
from dragoman.presets.workload import NO_DEVICE, SAMPLE_PAIRS, Speed, Workload
from dragoman.runtime.devices import memory_bytes
from dragoman.runtime.files import PathLike, user_path
from dragoman.runtime.threads import thread_pool_size
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.text.extension import extended
from dragoman.text.language_tags import tag_for
from dragoman.text.languages import checked_direction
from dragoman.text.vocabulary import FIRST_TAG
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import expected_speed, needed_bytes, with_accumulation
from dragoman.training.run import Launch, Run
from dragoman.training.schedule import Clock, after, with_earlier
from dragoman.workflows.training import fine_tuning
from dragoman.workflows.training.extending import extension_for


@dataclass(frozen=True)
class TrainingRequest:
    """What a call of `train` asks for, with its files found."""

    parts: list[Part]
    valid_parts: list[Part] | None
    languages: tuple[str, str]
    both_directions: bool
    trained: StoredModel | None  # To start from, and its folder.
    init: Path | None
    preset: str | None
    layers: list[Layer]
    folder: Path
    teacher: Path | None
    source_text: list[Path]
    target_text: list[Path]
    encoding: str | None
    non_commercial: bool  # Its teacher is.

    def clean_corpus(self, settings: Settings) -> CleanCorpus:
        if (weights := settings.corpus.weights) and len(weights) != (corpora := self.parts[-1].corpus + 1):
            raise DragomanError(f"Corpora: {corpora}. Weights: {len(weights)}. Give one for each, as in 3,1.")
        return clean_corpus(self.parts, self.valid_parts, settings.corpus)


def user_layers(options: RunOptions) -> list[Layer]:
    """Return a command's settings, weakest first: its file, its `settings`, and those with a flag of their own."""
    flags = {f"training.{name}": options.get(name) for name in ("time", "steps", "epochs", "seed")}
    flags["corpus.weights"] = options.get("weights")
    from_file = read_toml(user_path(options["config"])) if options["config"] else {}
    return [from_file, flatten(options["settings"] or {}), {key: flags[key] for key in flags if flags[key] is not None}]


def budget_of(*layers: Layer) -> TrainingConfig:
    """Return settings that have nothing of these layers but their budget, if they give one."""
    return resolve({key: value for key, value in merge(*layers).items() if key in BUDGET_KEYS}).training


def budget_layer(config: TrainingConfig) -> Layer:
    return {key: amount for key in BUDGET_KEYS if (amount := getattr(config, key.partition(".")[2]))}


def locate_corpus(corpus: PathLike | Sequence[PathLike], options: RunOptions) -> tuple[list[Part], list[Part] | None]:
    """Find the files of a run's corpus, and of its validation set if it names one."""
    reading = *checked_direction(options["source"], options["target"]), options["columns"], options["encoding"]
    return locate_all(corpus, *reading), locate_for("valid", options["valid"], *reading) if options["valid"] else None


def first_reading(request: TrainingRequest, device: torch.device) -> CleanCorpus:
    """Return the corpus of a new run. What would fail after a long wait is refused first."""
    if trained := request.trained:
        recipe = fine_tuning.RECIPE | fine_tuning.inherited(trained, request.layers)
        if (
            request.both_directions
            and trained.vocabularies.source.fingerprint != trained.vocabularies.target.fingerprint
        ):
            raise DragomanError(
                "The model of --init has a vocabulary for each side, so it can't be turned round. Leave out "
                "--both-directions, or choose another model."
            )
    else:
        recipe = preset_layer(request.preset or "auto")
    settings = resolve(recipe, _updating(request), *request.layers)
    if settings.model.start == "language" and not trained:
        raise DragomanError("model.start = language is only for models that began as M2M100 or NLLB. Leave it out.")
    check_memory(settings, device, is_tuned=bool(trained))
    return request.clean_corpus(settings)


def _updating(request: TrainingRequest) -> Layer:
    return {"corpus.validate_each": True} if request.trained and request.parts[-1].corpus else {}


def new_run(request: TrainingRequest, own: CleanCorpus, whole: CleanCorpus, group: ProcessGroup, earlier: Clock) -> Run:
    """Freeze a recipe under the user's own settings, and decide what they leave to the device.

    `whole` is the user's `own` corpus with any made and reversed pairs, and `earlier` is what making those has cost.
    """
    trained, preset, layers = request.trained, request.preset or "auto", request.layers
    wanted, added = [request.languages, request.languages[::-1]][: 1 + request.both_directions], tuple[str, ...]()
    fitted = [*layers, budget_layer(after(budget_of(*layers), earlier))]
    training_layer = {key: value for key, value in merge(*layers).items() if key.startswith("training.")}
    speed = expected_speed(group, resolve(training_layer).training)
    if trained:
        added, directions = extension_for(
            trained, whole, wanted, resolve(fine_tuning.inherited(trained, layers), *layers)
        )
        workload = workload_of(whole, speed)
        preset, recipe = fine_tuning.PRESET, fine_tuning.recipe_for(trained, fitted, workload, directions[0])
        recipe["vocabulary.size"] = len(extended(trained.vocabularies.target, added))
        if resolve(_updating(request), *layers).corpus.validate_each:
            recipe |= fine_tuning.update_recipe(trained, own, request.parts[-1].corpus + 1, layers)
    else:
        recipe = auto.fit(workload_of(whole, speed), fitted) if preset == "auto" else preset_layer(preset)
        added = tuple(tag_for(target) for _, target in wanted if request.both_directions)
        directions = [
            Direction(source=source, target=target, prefix=(FIRST_TAG + number,) * request.both_directions)
            for number, (source, target) in enumerate(wanted)
        ]
    settings = with_accumulation(resolve(recipe, *layers), group)
    if not any(settings.layer()[key] for key in BUDGET_KEYS):
        raise DragomanError("The run has no budget. Give --time, --steps or --epochs.")
    if not budget_layer(budget_of(*layers)):  # A preset's own budget is for each model.
        settings = settings.changed(budget_layer(with_earlier(settings.training, earlier)))
    check_memory(settings, group.device, is_tuned=bool(trained))
    launch = Launch(
        preset=preset,
        settings=settings,
        direction=directions[0],
        reverse=directions[1] if request.both_directions else None,
        corpus_fingerprint=own.fingerprint,
        part_hashes=tuple(own.part_hashes.values()),
        corpus_ends=tuple(own.ends.values()),
        init=fine_tuning.identity(trained),
        added_pieces=added,
    )
    return Run(launch=launch, earlier=earlier)


def workload_of(corpus: CleanCorpus, speed: Speed = NO_DEVICE) -> Workload:
    return Workload.of(sample_of(corpus.train, SAMPLE_PAIRS), len(corpus.train), speed)


def check_memory(settings: Settings, device: torch.device, is_tuned: bool = False) -> None:
    """Refuse a model that can't fit."""
    parameters = parameter_count(settings.model, settings.vocabulary.size)
    threads = min(thread_pool_size(device), settings.training.accumulation or math.inf)
    needed = needed_bytes(parameters, threads)
    available = memory_bytes(device)
    remedy = "Give --init a smaller model" if is_tuned else "Lower model.d_model, model.d_ff or the number of layers"
    remedy += ", or add --set training.accumulation=1, which needs less." if threads > 1 else "."
    if needed > available:
        raise DragomanError(
            f"A model of {parameters:,} parameters needs at least {needed / 1e9:,.1f} GB to train, and the "
            f"{device} has {available / 1e9:,.1f} GB. {remedy}"
        )
