"""Decide a run's settings: once at its first launch, and after that only a larger budget."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from dragoman.config import BUDGET_KEYS, Layer, Settings, TrainingConfig, describe_duration, flatten, read_toml, resolve
from dragoman.data.cleaning import clean_corpus
from dragoman.data.locate import locate_all, locate_for
from dragoman.data.pair_file import sample_of
from dragoman.data.pairs import Part
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.model.flops import parameter_count
from dragoman.options import RunOptions
from dragoman.presets import auto, preset_layer
from dragoman.runtime.devices import assumed_flops_per_second, memory_bytes
from dragoman.runtime.files import PathLike, user_path
from dragoman.runtime.threads import thread_pool_size
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import Direction
from dragoman.text.languages import checked_direction
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.run import Launch, Run
from dragoman.training.schedule import Budget
from dragoman.workflows import fine_tuning

log = logging.getLogger(__name__)

# The most tokens in one forward pass. A larger step is accumulated from several.
CPU_PASS_TOKENS, ACCELERATOR_PASS_TOKENS = 2048, 6400


@dataclass(frozen=True)
class TrainingRequest:
    """What a call of `train` asks for, with its files found."""

    parts: list[Part]
    valid_parts: list[Part] | None
    direction: Direction
    trained: StoredModel | None  # To start from, and its folder.
    init: Path | None
    preset: str | None
    layers: list[Layer]
    folder: Path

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


def locate_corpus(corpus: PathLike | Sequence[PathLike], options: RunOptions) -> tuple[list[Part], list[Part] | None]:
    """Find the files of a run's corpus, and of its validation set if it names one."""
    reading = *checked_direction(options["source"], options["target"]), options["columns"], options["encoding"]
    return locate_all(corpus, *reading), locate_for("valid", options["valid"], *reading) if options["valid"] else None


def new_run(request: TrainingRequest, group: ProcessGroup) -> tuple[Run, Settings, CleanCorpus]:
    """Freeze a recipe under the user's own settings, and decide what they leave to the device."""
    trained, preset, layers, direction = request.trained, request.preset or "auto", request.layers, request.direction
    recipe = fine_tuning.RECIPE if trained else preset_layer(preset)
    updating: Layer = {"corpus.validate_each": True} if trained and request.parts[-1].corpus else {}
    corpus = request.clean_corpus(resolve(recipe, updating, *layers))
    if trained:
        fine_tuning.check_vocabularies(trained.vocabularies, corpus, direction)
        workload = workload_of(corpus, group.device, group.size)
        preset, recipe = fine_tuning.PRESET, fine_tuning.recipe_for(trained, layers, workload, direction)
        if resolve(updating, *layers).corpus.validate_each:
            recipe |= fine_tuning.update_recipe(trained, corpus, request.parts[-1].corpus + 1, layers)
    elif preset == "auto":
        recipe = auto.fit(workload_of(corpus, group.device, group.size), layers)
    settings = with_accumulation(resolve(recipe, *layers), group.device, group.size * thread_pool_size(group.device))
    if not any(settings.layer()[key] for key in BUDGET_KEYS):
        raise DragomanError("The run has no budget. Give --time, --steps or --epochs.")
    check_memory(settings, group.device)
    launch = Launch(
        preset=preset,
        settings=settings,
        direction=direction,
        corpus_fingerprint=corpus.fingerprint,
        part_hashes=tuple(corpus.part_hashes.values()),
        corpus_ends=tuple(corpus.ends.values()),
        init=fine_tuning.identity(trained),
    )
    return Run(launch=launch), settings, corpus


def resumed_run(request: TrainingRequest, run: Run) -> tuple[Run, Settings, CleanCorpus]:
    """Check a request against an existing run. The settings returned are the frozen ones, unless it is extended."""
    launch, folder = run.launch, request.folder
    if launch.init != fine_tuning.identity(request.trained):
        raise refusal(folder, f"was started {'with another' if launch.init else 'without'} --init")
    if request.direction != launch.direction:
        raise refusal(folder, f"translates {launch.direction.source} to {launch.direction.target}")
    if request.preset not in (None, launch.preset):
        raise refusal(folder, f"has the preset {launch.preset}, not {request.preset}")
    settings = launch.settings.changed(*request.layers)
    if settings.training.accumulation is None:  # It was left to the device, which has chosen.
        settings = settings.changed({"training.accumulation": launch.settings.training.accumulation})
    if changes := launch.settings.differences(settings, ignoring=BUDGET_KEYS):
        raise refusal(folder, f"has {changes}")
    if settings != launch.settings and not run.finished:
        raise DragomanError(
            f"The run in {folder} is part-way through its budget of {describe_budget(launch.settings.training)}, which "
            "sets its learning rate. Finish it with that budget, and then give a larger one."
        )
    if settings != launch.settings and launch.preset == "auto":
        settings = settings.changed(auto.PLAIN_TRAINING, *request.layers)
        settings = settings.changed({"training.accumulation": launch.settings.training.accumulation})
    corpus = as_begun(
        request.parts, request.valid_parts, settings, lambda each: each.fingerprint == launch.corpus_fingerprint
    )
    if corpus.fingerprint != launch.corpus_fingerprint:
        changed = [name for name, digest in corpus.part_hashes.items() if digest not in launch.part_hashes]
        cause = f"{', '.join(changed[:3])} is new or changed" if changed else "a file is missing, or out of turn"
        raise refusal(folder, f"was started on other training or validation text: {cause}")
    if launch.settings.corpus.weights and launch.corpus_ends != tuple(corpus.ends.values()):
        raise refusal(folder, "has weights, and its files were divided differently among the corpora")
    return run, settings, corpus


def as_begun(
    parts: list[Part], valid_parts: list[Part] | None, settings: Settings, fits: Callable[[CleanCorpus], bool]
) -> CleanCorpus:
    """Return a corpus as it is read now or, if only that `fits` the run, as release 890f2ff read it."""
    corpus = clean_corpus(parts, valid_parts, settings.corpus)
    if not fits(corpus) and any(part.open_literally for part in (*parts, *(valid_parts or ()))):
        literal_parts, literal_valid = ([part.literal() for part in each or ()] for each in (parts, valid_parts))
        with suppress(DragomanError):
            if fits(earlier := clean_corpus(literal_parts, literal_valid, settings.corpus)):
                log.warning(
                    "This run goes on with its corpus as an earlier release read it. A new run reads it better."
                )
                return earlier
    return corpus


def workload_of(corpus: CleanCorpus, device: torch.device, processes: int = 1) -> auto.Workload:
    sample = sample_of(corpus.train, auto.SAMPLE_PAIRS)
    return auto.Workload.of(sample, len(corpus.train), processes * assumed_flops_per_second(device))


def check_memory(settings: Settings, device: torch.device) -> None:
    """Refuse a model whose weights, optimiser state and gradients alone can't fit."""
    parameters = parameter_count(settings.model, settings.vocabulary.size)
    needed, available = 4 * parameters * (4 + thread_pool_size(device)), memory_bytes(device)
    if needed > available:
        raise DragomanError(
            f"A model of {parameters:,} parameters needs over {needed / 1e9:,.0f} GB to train, and the {device} has "
            f"{available / 1e9:,.0f} GB. Lower model.d_model, model.d_ff or the number of layers."
        )


def extend(run: Run, settings: Settings, steps_per_epoch: int, folder: Path) -> None:
    """Give a finished run a larger budget, with a warm-up and decay of its own."""
    if not Budget.of(settings.training, steps_per_epoch).left(run.clock):
        raise DragomanError(
            f"The run in {folder} has trained for {run.clock.steps:,} steps ({run.clock.steps / steps_per_epoch:.1f} "
            f"epochs, {describe_duration(run.clock.seconds)}), and a budget of {describe_budget(settings.training)} "
            "counts those. Give a larger one, or another --out."
        )
    run.launch = run.launch.model_copy(update={"settings": settings})
    run.budget_start, run.finished, run.validations_since_best = run.clock, False, 0


def refusal(folder: Path, difference: str, what: str = "run") -> DragomanError:
    remedy = "Repeat its command to resume it, or choose another --out."
    return DragomanError(f"The {what} in {folder} {difference}. {remedy}")


def describe_budget(config: TrainingConfig) -> str:
    if config.time:
        return describe_duration(config.time)
    if config.flops:
        return f"{config.flops:.3g} FLOPs"
    amount, unit = (config.steps, "step") if config.steps else (config.epochs, "epoch")
    return f"{amount:,.10g} {unit}{'' if amount == 1 else 's'}"


def with_accumulation(settings: Settings, device: torch.device, threads: int) -> Settings:
    """Choose a step's passes, unless they are set: as many for each thread, if that doesn't leave them very small."""
    tokens, most = settings.training.batch_tokens, CPU_PASS_TOKENS if device.type == "cpu" else ACCELERATOR_PASS_TOKENS
    threads = max(1, min(threads, tokens // 256))
    passes = settings.training.accumulation or threads * math.ceil(tokens / most / threads)
    return settings.changed({"training.accumulation": passes})
