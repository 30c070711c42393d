"""Run a study, from a corpus to its tables and report."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Unpack

import torch

from dragoman.config import Layer, Settings, merge, resolve
from dragoman.data.cleaning import clean_corpus
from dragoman.data.pair_file import fingerprint_of
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError, did_you_mean, need_extra
from dragoman.formats.pairs import Pair
from dragoman.model.flops import parameter_count
from dragoman.notebook.progress import progress_or_bar
from dragoman.options import StudyOptions, with_defaults
from dragoman.presets import preset_layer, preset_name
from dragoman.runtime.devices import choose_device
from dragoman.runtime.files import PathLike, user_path
from dragoman.runtime.folders import locked_folder
from dragoman.runtime.processes import WorkerDiedError
from dragoman.storage.manifest import Direction
from dragoman.studies import records
from dragoman.studies.architectures import Architectures
from dragoman.studies.design import FIXED, MAX_SEEDS, Study, check_not_fixed
from dragoman.studies.own import Own
from dragoman.studies.planning import Planner
from dragoman.studies.positions import Positions
from dragoman.studies.publishing import Findings, describe_setting, publish
from dragoman.studies.records import StudyPlan, StudyRequest
from dragoman.studies.rows import read_user_rows
from dragoman.studies.running import Runner, StudyProgress
from dragoman.studies.variations import Variations
from dragoman.studies.workers import TrialPool
from dragoman.text.languages import parse_direction
from dragoman.training.plugin_checks import check_plugins
from dragoman.workflows.training.budgets import gives_budget
from dragoman.workflows.training.recipe import check_memory
from dragoman.workflows.training.request import CorpusFiles, locate_corpus, user_layers
from dragoman.workflows.training.resuming import reread_corpus

log = logging.getLogger(__name__)

STUDIES: dict[str, type[Study]] = {design.name: design for design in (Variations, Architectures, Positions, Own)}
DEFAULT_SECONDS = 3600


def study(
    name: str,
    corpus: PathLike | Sequence[PathLike],
    *,
    progress: Callable[[StudyProgress], None] | None = None,
    **options: Unpack[StudyOptions],
) -> Findings:
    """Run a study into the folder `out`, or resume the one that is there. docs/studies.md describes the arguments."""
    options = with_defaults(StudyOptions, options)
    design = _choose_design(name.lower(), options)
    folder = user_path(options["out"])
    device = choose_device(options["device"])
    request, known_settings = _make_request(design, options)
    files = locate_corpus(corpus, options)
    need_extra("A study's report", "plots", "matplotlib")

    with locked_folder(folder, "study", record=records.PLAN, private=records.RUNS), progress_or_bar(progress) as show:
        stored_plan = records.read_plan(folder)
        test = _read_test_set(files) if design.uses_test_set else []
        if stored_plan:
            text = _resumed_corpus(folder, stored_plan, request, files, test)
            request = stored_plan.request
        else:
            text = clean_corpus(files.parts, files.valid_parts, known_settings.corpus)
            settings = _with_budget(request.settings, known_settings.training.steps)
            request = request.model_copy(update={"corpus_fingerprint": _fingerprint(text, test), "settings": settings})
        planner = Planner(design, request, text, test, device)
        return _run_and_publish(planner, stored_plan, folder, show)


def _choose_design(name: str, options: StudyOptions) -> Study:
    rows = options["rows"]
    if isinstance(rows, str):  # Each letter would otherwise be taken for a group of rows.
        rows = rows.split(",")
    seeds = options["seeds"]
    base_seeds = options["base_seeds"]
    if name not in STUDIES:
        raise DragomanError(f"There is no study {name!r}. {did_you_mean(name, STUDIES)}")
    for flag, count in (("--seeds", seeds), ("--base-seeds", base_seeds)):
        if count is not None and not 1 <= count <= MAX_SEEDS:
            raise DragomanError(f"{flag} is {count}. It is the number of runs of a row: give 1 to {MAX_SEEDS}.")
    design = STUDIES[name]
    seeds = seeds or design.default_seed_count
    if issubclass(design, Variations):
        user_rows = {}
        if options["add_rows"]:
            user_rows = read_user_rows(options["add_rows"], design.given_rows())
        return design(rows, seeds, base_seeds or seeds, user_rows)
    if options["add_rows"] or base_seeds:
        raise DragomanError(f"--add-rows and --base-seeds belong to variations and own. Leave them out of {name}.")
    if name == "architectures":
        return Architectures(rows, seeds)
    return Positions(rows, seeds)


def _make_request(design: Study, options: StudyOptions) -> tuple[StudyRequest, Settings]:
    """Return what a command asks for, as yet without its corpus, and the settings that are known so far."""
    source, target = parse_direction(options["source"], options["target"])
    preset = options["preset"] and preset_name(options["preset"])
    pairs = options["pairs"]
    if pairs is not None and pairs < 1:
        raise DragomanError(f"--pairs is {pairs}. Give the number of the corpus's pairs to train on.")
    layers = user_layers(options)
    known_settings = resolve(preset_layer(preset or "auto"), FIXED, *layers)
    typed_values = known_settings.layer()
    user_settings = {key: typed_values[key] for key in merge(*layers)}
    check_not_fixed(user_settings)
    request = StudyRequest(
        study=design.name,
        direction=Direction(source=source, target=target),
        corpus_fingerprint="",
        preset=preset,
        pairs=pairs,
        settings=user_settings,
    )
    return request, known_settings


def _with_budget(settings: Layer, preset_steps: int | None) -> Layer:
    if gives_budget([settings]):
        return settings
    if preset_steps:
        return settings | {"training.steps": preset_steps}
    log.info("No budget was given, so the study has an hour. Choose your own with --time, --steps or --epochs.")
    return settings | {"training.time": DEFAULT_SECONDS}


def _read_test_set(files: CorpusFiles) -> list[Pair]:
    pairs = []
    for part in files.parts:
        if part.split == "test":
            pairs += [pair.tidy() for pair in part.read()]
    return pairs


def _fingerprint(text: CleanCorpus, test: list[Pair]) -> str:
    if not test:
        return text.fingerprint
    return fingerprint_of(text.train, text.valid, test)


def _resumed_corpus(
    folder: Path, plan: StudyPlan, request: StudyRequest, files: CorpusFiles, test: list[Pair]
) -> CleanCorpus:
    """Return the corpus of a study that has begun, and refuse a command that asks for another study."""
    expected = plan.request.corpus_fingerprint
    text = reread_corpus(files, plan.base.corpus, lambda read: _fingerprint(read, test) == expected)
    records.check_resumable(folder, plan, request.model_copy(update={"corpus_fingerprint": _fingerprint(text, test)}))
    return text


def _run_and_publish(
    planner: Planner, plan: StudyPlan | None, folder: Path, progress: Callable[[StudyProgress], None]
) -> Findings:
    """Fit a plan unless the study has one, make the runs that it lacks, and publish them all."""
    try:
        with _open_workers(planner.study, plan or planner.draft(), planner.device) as workers:
            if not plan:
                log.info("Timing a few steps, to fit the study to its budget.")
                plan, vocabulary = planner.fit(workers)
                records.write_plan(folder, plan, vocabulary)
            datasets = planner.datasets(plan, records.read_vocabulary(folder))
            runner = Runner(planner.study, plan, datasets, folder)
            log.info(describe_setting(plan, datasets["corpus"]))
            runner.run(workers, progress)
    except WorkerDiedError as error:
        raise DragomanError(
            "One of the study's processes has died, perhaps for lack of memory. Repeat the command to resume, "
            "with OMP_NUM_THREADS=1 to make one run at a time."
        ) from error
    except KeyboardInterrupt:
        if plan:
            log.info("Stopped. The same command resumes the study.")
        raise
    return publish(planner.study, plan, datasets, list(runner.results.values()), folder)


def _open_workers(design: Study, plan: StudyPlan, device: torch.device) -> TrialPool:
    """Return a pool of as many workers as memory allows for the largest model that can be foreseen."""
    trials = design.trials(plan, {})
    for model in dict.fromkeys(trial.settings.model for trial in trials):
        check_plugins(model, plan.packed)  # This is done here, as the workers' log goes nowhere.
    largest = max((trial.settings for trial in trials), key=_parameters)
    check_memory(largest, device)
    return TrialPool(device, _parameters(largest))


def _parameters(settings: Settings) -> int:
    return parameter_count(settings.model, settings.vocabulary.size)
