"""Run a study, from a corpus to its tables and report."""

import logging
from collections.abc import Callable, Sequence
from typing import Unpack

from dragoman.config import BUDGET_KEYS, Layer, merge, resolve
from dragoman.data.pair_file import fingerprint_of
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError, need_extra, suggest
from dragoman.model.flops import parameter_count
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
from dragoman.studies.planning import Planner
from dragoman.studies.positions import Positions
from dragoman.studies.publishing import Findings, describe_setting, publish
from dragoman.studies.records import StudyRequest
from dragoman.studies.rows import own_rows
from dragoman.studies.running import Runner, StudyProgress
from dragoman.studies.variations import Variations
from dragoman.studies.workers import TrialPool
from dragoman.text.languages import checked_direction
from dragoman.workflows.training.launch import check_memory, locate_corpus, user_layers
from dragoman.workflows.training.resuming import as_begun

log = logging.getLogger(__name__)

STUDIES = ("variations", "architectures", "positions")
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
    design, pairs, preset = _design(name.lower(), options), options["pairs"], options["preset"]
    source, target = checked_direction(options["source"], options["target"])
    folder, device, preset = user_path(options["out"]), choose_device(options["device"]), preset and preset_name(preset)
    if pairs is not None and pairs < 1:
        raise DragomanError(f"--pairs is {pairs}. Give the number of the corpus's pairs to train on.")
    layers = user_layers(options)
    asked = resolve(preset_layer(preset or "auto"), FIXED, *layers)
    given = {key: asked.layer()[key] for key in merge(*layers)}
    check_not_fixed(given)
    parts, valid_parts = locate_corpus(corpus, options)
    need_extra("A study's report", "plots", "matplotlib")

    with locked_folder(folder, "study", record=records.PLAN, private=records.RUNS):
        plan = records.read_plan(folder)
        test = [pair.tidied() for part in parts if part.role == "test" and design.uses_test_set for pair in part.read()]

        def fingerprint(text: CleanCorpus) -> str:
            return fingerprint_of(text.train, text.valid, test) if test else text.fingerprint

        begun = plan.request.corpus_fingerprint if plan else None
        text = as_begun(
            parts, valid_parts, plan.base if plan else asked, lambda each: begun in (None, fingerprint(each))
        )
        request = StudyRequest(
            study=design.name,
            direction=Direction(source=source, target=target),
            corpus_fingerprint=fingerprint(text),
            preset=preset,
            pairs=pairs,
            settings=given if plan else _with_budget(given, asked.training.steps),
        )
        if plan:
            records.check_resumable(folder, plan, request)
        planner = Planner(design, plan.request if plan else request, text, test, device)
        foreseen = [trial.settings for trial in design.trials(plan or planner.draft(), {})]
        largest = max(foreseen, key=lambda each: parameter_count(each.model, each.vocabulary.size))
        check_memory(largest, device)
        try:
            with TrialPool(device, parameter_count(largest.model, largest.vocabulary.size)) as workers:
                if not plan:
                    log.info("Timing a few steps, to fit the study to its budget.")
                    plan, vocabulary = planner.fit(workers)
                    records.write_plan(folder, plan, vocabulary)
                datasets = planner.datasets(plan, records.read_vocabulary(folder))
                runner = Runner(design, plan, datasets, folder)
                log.info(describe_setting(plan, datasets["corpus"]))
                runner.run(workers, progress or (lambda _: None))
        except WorkerDiedError as error:
            raise DragomanError(
                "One of the study's processes has died, perhaps for lack of memory. Repeat the command to resume, "
                "with OMP_NUM_THREADS=1 to make one run at a time."
            ) from error
        except KeyboardInterrupt:
            if plan:
                log.info("Stopped. The same command resumes the study.")
            raise
        return publish(design, plan, datasets, list(runner.done.values()), folder)


def _design(name: str, options: StudyOptions) -> Study:
    rows, add_rows, seeds, base_seeds = options["rows"], options["add_rows"], options["seeds"], options["base_seeds"]
    if name not in STUDIES:
        raise DragomanError(f"There is no study {name!r}. {suggest(name, STUDIES)}")
    for flag, count in (("--seeds", seeds), ("--base-seeds", base_seeds)):
        if count is not None and not 1 <= count <= MAX_SEEDS:
            raise DragomanError(f"{flag} is {count}. It is the number of runs of a row: give 1 to {MAX_SEEDS}.")
    if name == "variations":
        return Variations(rows, seeds, base_seeds or seeds, own_rows(user_path(add_rows)) if add_rows else {})
    if add_rows or base_seeds:
        raise DragomanError(f"--add-rows and --base-seeds belong to variations. Leave them out of {name}.")
    return Architectures(rows, seeds) if name == "architectures" else Positions(rows, seeds)


def _with_budget(given: Layer, presets_steps: int | None) -> Layer:
    if any(given.get(key) for key in BUDGET_KEYS):
        return given
    if presets_steps:
        return given | {"training.steps": presets_steps}
    log.info("No budget was given, so the study has an hour. Choose your own with --time, --steps or --epochs.")
    return given | {"training.time": DEFAULT_SECONDS}
