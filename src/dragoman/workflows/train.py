"""From a corpus to a model folder."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dragoman.config import BUDGET_KEYS, Layer, resolve
from dragoman.corpus.cleaning import clean_corpus
from dragoman.corpus.locate import locate_all, locate_for
from dragoman.evaluation.examiner import Examiner
from dragoman.files import PathLike, user_path
from dragoman.hardware import Lanes, choose_device, keep_freed_memory
from dragoman.model.flops import parameter_count
from dragoman.presets import preset_layer, preset_name
from dragoman.storage.manifest import Direction
from dragoman.text.languages import checked_direction
from dragoman.text.vocabulary import learn_vocabulary
from dragoman.training.claim import claimed
from dragoman.training.learner import Learner
from dragoman.training.loop import Loop, Progress
from dragoman.training.run import CHECKPOINT, RESUME, Run, read_checkpoint
from dragoman.workflows.assembly import new_model, plan_batches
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

    Settings come from `preset` (`auto` by default), then the TOML file `config`, then `settings`, such as
    `{"model.heads": 4}`. The budget is one of `time` ("5m", or seconds), `steps` and `epochs`. `progress` is called
    after each step, and messages go to the `dragoman` logger. Ctrl-C saves, and then raises KeyboardInterrupt.
    """
    source, target = checked_direction(source, target)
    direction = Direction(source=source, target=target)
    folder, chosen_device = user_path(out), choose_device(device)
    preset = preset and preset_name(preset)
    layers = user_layers(config, settings, time=time, steps=steps, epochs=epochs, seed=seed)
    parts = locate_all(corpus, source, target)
    valid_parts = locate_for("valid", valid, source, target) if valid else None

    with claimed(folder, "run", record=CHECKPOINT, private=RESUME):
        checkpoint = read_checkpoint(folder)
        if checkpoint:
            run, vocabulary = checkpoint.run, checkpoint.vocabulary
            asked = resumed_settings(run, preset, layers, direction, folder)
            text = clean_corpus(parts, valid_parts, asked.corpus)
            if text.fingerprint != run.launch.corpus_fingerprint:
                raise refusal(folder, "was started on other training or validation text")
        else:
            text = clean_corpus(parts, valid_parts, resolve(preset_layer(preset or "auto"), *layers).corpus)
            run = Run(launch=first_launch(preset or "auto", layers, text, direction, chosen_device))
            asked = run.launch.settings
            check_memory(asked, asked.vocabulary.size, chosen_device)
            log.info("Learning the vocabulary.")
            vocabulary = learn_vocabulary([side for pair in text.train for side in pair], asked.vocabulary)

        plan, dropped = plan_batches(text, vocabulary, asked)
        if asked != run.launch.settings:
            extend(run, asked, plan.steps_per_epoch, folder)
        resumed_from = run.clock.steps
        model = new_model(run.launch, vocabulary, plan.longest_source, chosen_device)
        examiner = Examiner(model, direction, text.valid)

        keep_freed_memory()
        with Lanes(chosen_device, most=plan.accumulation) as lanes:
            learner = Learner(model.network, asked.training, lanes, plan.largest_batch)
            _announce(run, len(vocabulary), f"{chosen_device} in {str(learner.dtype).removeprefix('torch.')}", layers)
            loop = Loop(run, model, learner, plan, examiner, folder)
            if checkpoint:
                loop.restore(checkpoint.tensors)
            try:
                loop.train(progress or (lambda _: None))
            except KeyboardInterrupt:
                if (folder / CHECKPOINT).exists():
                    write_card(folder, run, make_report(run, model, plan, text, dropped, resumed_from, folder))
                    log.info(f"Stopped. The model in {folder} is usable, and the same command resumes its training.")
                raise
        report = make_report(run, model, plan, text, dropped, resumed_from, folder)
        write_card(folder, run, report)
        return report


def _announce(run: Run, vocabulary_size: int, where: str, layers: Sequence[Layer]) -> None:
    shape, config = run.launch.settings.model, run.launch.settings.training
    log.info(
        f"Preset {run.launch.preset}: {shape.encoder_layers}+{shape.decoder_layers} layers, d_model {shape.d_model}, "
        f"d_ff {shape.d_ff}, {shape.heads} heads, {vocabulary_size:,} pieces, dropout {shape.dropout:g} "
        f"({parameter_count(shape, vocabulary_size):,} parameters); {config.optimizer.title()} on "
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
