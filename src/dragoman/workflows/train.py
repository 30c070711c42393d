"""From a corpus to a model folder."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dragoman.config import BUDGET_KEYS, Layer, Settings, resolve
from dragoman.corpus.cleaning import CleanCorpus, clean_corpus
from dragoman.corpus.formats.sides import Columns
from dragoman.corpus.locate import locate_all, locate_for
from dragoman.errors import DragomanError
from dragoman.files import PathLike, user_path
from dragoman.hardware import Lanes, choose_device
from dragoman.interop.locate import model_folder
from dragoman.machine import keep_freed_memory
from dragoman.presets import preset_layer, preset_name
from dragoman.presets.fine_tuning import RECIPE as FINE_TUNING
from dragoman.storage.folder import StoredModel, load_model
from dragoman.storage.manifest import Direction
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.languages import checked_direction
from dragoman.text.vocabulary import Vocabulary, learn_vocabulary
from dragoman.training.claim import claimed
from dragoman.training.learner import Learner
from dragoman.training.loop import Loop, Progress
from dragoman.training.run import CHECKPOINT, RESUME, Run, read_checkpoint
from dragoman.workflows import fine_tuning
from dragoman.workflows.assembly import examiner_of, new_model, plan_batches
from dragoman.workflows.launch import (
    check_memory,
    describe_budget,
    extend,
    first_launch,
    refusal,
    resumed_settings,
    user_layers,
)
from dragoman.workflows.report import TrainingReport, make_report, write_card

log = logging.getLogger(__name__)


def train(
    corpus: PathLike | Sequence[PathLike],
    *,
    source: str,
    target: str,
    out: PathLike,
    valid: PathLike | None = None,
    columns: Columns = None,
    init: PathLike | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    time: str | float | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    seed: int | None = None,
    device: str = "auto",
    progress: Callable[[Progress], None] | None = None,
) -> TrainingReport:
    """Train a translator from `source` to `target` into the folder `out`, or resume the run that is there.

    It starts from nothing, or from the trained model `init`, a folder or a hub name, which has a recipe of its own.
    Settings come from `preset` (`auto` by default), then the TOML file `config`, then `settings`, such as
    `{"model.heads": 4}`. The budget is one of `time` ("5m", or seconds), `steps` and `epochs`. `progress` is called
    after each step, and messages go to the `dragoman` logger. Ctrl-C saves, and then raises KeyboardInterrupt.
    """
    source, target = checked_direction(source, target)
    folder, chosen_device = user_path(out), choose_device(device)
    if init and preset:
        raise DragomanError("--init has a recipe of its own. Leave out --preset, and change settings with --set.")
    preset = preset and preset_name(preset)
    layers = user_layers(config, settings, time=time, steps=steps, epochs=epochs, seed=seed)
    parts = locate_all(corpus, source, target, columns)
    valid_parts = locate_for("valid", valid, source, target, columns) if valid else None
    trained = load_model(model_folder(init), choose_device("cpu")) if init else None
    direction = Direction(source=source, target=target)
    if trained:
        direction = fine_tuning.direction_in(trained.manifest, source, target)

    with claimed(folder, "run", record=CHECKPOINT, private=RESUME):
        checkpoint = read_checkpoint(folder)
        if checkpoint:
            run, vocabulary = checkpoint.run, checkpoint.vocabulary
            if run.launch.init != (trained and fine_tuning.identity(trained)):
                raise refusal(folder, f"was started {'with another' if run.launch.init else 'without'} --init")
            asked = resumed_settings(run, preset, layers, direction, folder)
            text = clean_corpus(parts, valid_parts, asked.corpus)
            if text.fingerprint != run.launch.corpus_fingerprint:
                raise refusal(folder, "was started on other training or validation text")
        else:
            recipe = FINE_TUNING if trained else preset_layer(preset or "auto")
            text = clean_corpus(parts, valid_parts, resolve(recipe, *layers).corpus)
            if trained:
                run = Run(launch=fine_tuning.first_launch(trained, layers, text, direction, chosen_device))
            else:
                run = Run(launch=first_launch(preset or "auto", layers, text, direction, chosen_device))
            asked = run.launch.settings
            check_memory(asked, asked.vocabulary.size, chosen_device)
            vocabulary = trained.vocabularies.source if trained else _learn(text, asked)

        vocabularies = trained.vocabularies if trained else Vocabularies(vocabulary, vocabulary)
        plan, dropped = plan_batches(text, vocabularies, direction, asked)
        if asked != run.launch.settings:
            extend(run, asked, plan.steps_per_epoch, folder)
        resumed_from = run.clock.steps
        if trained:
            model = fine_tuning.model_to_tune(trained, run.launch, plan.longest_source, chosen_device)
        else:
            model = new_model(run.launch, vocabulary, plan.longest_source, chosen_device)
        examiner = examiner_of(model, text.valid, protect=bool(text.stand_ins))

        def reported() -> TrainingReport:
            report = make_report(run, model, plan, text, dropped, resumed_from, folder)
            write_card(folder, run, report, model.manifest.base_model)
            return report

        keep_freed_memory()
        with Lanes(chosen_device, most=plan.accumulation) as lanes:
            learner = Learner(model.network, asked.training, lanes, plan.largest_batch)
            _announce(run, model, f"{chosen_device} in {str(learner.dtype).removeprefix('torch.')}", layers)
            loop = Loop(run, model, learner, plan, examiner, folder)
            if checkpoint:
                loop.restore(checkpoint.tensors)
            try:
                loop.train(progress or (lambda _: None))
            except KeyboardInterrupt:
                if (folder / CHECKPOINT).exists():
                    reported()
                    log.info(f"Stopped. The model in {folder} is usable, and the same command resumes its training.")
                raise
        if run.best and not run.best.step:
            log.warning(
                f"Nothing validated better than the model of --init, so {folder} has its weights unchanged. Try more "
                "pairs, or a lower training.learning_rate."
            )
        return reported()


def _learn(text: CleanCorpus, settings: Settings) -> Vocabulary:
    log.info("Learning the vocabulary.")
    return learn_vocabulary([side for pair in text.lessons for side in pair], settings.vocabulary)


def _announce(run: Run, model: StoredModel, where: str, layers: Sequence[Layer]) -> None:
    shape, config = run.launch.settings.model, run.launch.settings.training
    log.info(
        f"Preset {run.launch.preset}: {shape.encoder_layers}+{shape.decoder_layers} layers, d_model {shape.d_model}, "
        f"d_ff {shape.d_ff}, {shape.heads} heads, {model.manifest.vocabulary_size:,} pieces, dropout {shape.dropout:g} "
        f"({model.parameters:,} parameters); {config.optimizer.title()} on "
        f"{config.batch_tokens:,} tokens a step, on the {where}."
    )
    budget = describe_budget(config)
    if run.finished:
        log.info(f"This run has finished its budget of {budget}. Give a larger one to train it further.")
    elif run.clock.steps:
        log.info(f"Resuming from step {run.clock.steps:,}, towards a budget of {budget} in all.")
    elif any(layer.get(key) for layer in layers for key in BUDGET_KEYS):
        log.info(f"The budget is {budget}.")
    else:
        log.info(f"No budget was given, so it is {budget}. Choose your own with --time, --steps or --epochs.")
