"""From a corpus to a model folder."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from dragoman.config import BUDGET_KEYS, Layer, Settings, flatten, read_toml, resolve
from dragoman.corpus.batches import BatchPlan
from dragoman.corpus.cleaning import CleanCorpus, clean_corpus, describe_dropped, nothing_usable
from dragoman.corpus.locate import locate, locate_for
from dragoman.corpus.store import cached_store
from dragoman.errors import DragomanError
from dragoman.evaluation.examiner import Examiner
from dragoman.files import PathLike, user_path
from dragoman.hardware import Lanes, choose_device, keep_freed_memory
from dragoman.model.flops import parameter_count
from dragoman.model.transformer import Transformer
from dragoman.presets import preset_layer, preset_name
from dragoman.storage.folder import StoredModel, tokenizer_file
from dragoman.storage.manifest import Direction, Manifest
from dragoman.text.languages import checked_direction
from dragoman.text.vocabulary import PAD, Vocabulary, learn_vocabulary
from dragoman.training.claim import claimed
from dragoman.training.learner import Learner
from dragoman.training.loop import Loop, Progress
from dragoman.training.run import CHECKPOINT, Launch, Run, read_checkpoint
from dragoman.workflows.launch import check_memory, describe_budget, extend, first_launch, refusal, resumed_settings
from dragoman.workflows.report import TrainingReport, make_report, write_card

log = logging.getLogger(__name__)

MIN_SOURCE_LIMIT = 64  # However short the training sentences were, sentences up to this many tokens stay whole.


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
    flags = {"time": time, "steps": steps, "epochs": epochs, "seed": seed}
    layers = [
        read_toml(user_path(config)) if config else {},
        flatten(settings or {}),
        {f"training.{name}": value for name, value in flags.items() if value is not None},
    ]
    corpora = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    if not corpora:
        raise DragomanError("There is no corpus to train on. Name at least one.")
    parts = [part for name in corpora for part in locate(name, source, target)]
    valid_parts = locate_for("valid", valid, source, target) if valid else None

    with claimed(folder):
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

        plan, dropped = _plan_batches(text, vocabulary, asked)
        if asked != run.launch.settings:
            extend(run, asked, plan.steps_per_epoch, folder)
        resumed_from = run.clock.steps
        model = _new_model(run.launch, vocabulary, plan.longest_source, chosen_device)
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


def _plan_batches(text: CleanCorpus, vocabulary: Vocabulary, settings: Settings) -> tuple[BatchPlan, Counter[str]]:
    store, config = cached_store(text, vocabulary), settings.training
    lengths = store.lengths.max(axis=1)
    pairs = np.flatnonzero(lengths <= settings.corpus.max_tokens)
    dropped = text.dropped + Counter(too_long=len(store) - len(pairs))
    if not len(pairs):
        raise nothing_usable(text.name, dropped)
    if (longest := lengths[pairs].max()) > config.batch_tokens:
        raise DragomanError(
            f"training.batch_tokens is {config.batch_tokens}, and the longest pair has {longest} tokens. "
            "Raise it, or lower corpus.max_tokens."
        )
    accumulation = config.accumulation or 1
    if longest > (pass_tokens := config.batch_tokens // accumulation):
        log.warning(
            f"The longest pair has {longest} tokens, more than the {pass_tokens} of one pass, so steps may exceed "
            "training.batch_tokens. Lower training.accumulation to prevent that."
        )
    log.info(
        f"Training on {len(pairs):,} pairs and validating on {len(text.valid):,}. "
        f"Dropped: {describe_dropped(dropped) or 'none'}."
    )
    return BatchPlan(store, pairs, config.batch_tokens, accumulation, config.seed), dropped


def _new_model(launch: Launch, vocabulary: Vocabulary, longest_source: int, device: torch.device) -> StoredModel:
    settings = launch.settings
    manifest = Manifest(
        model=settings.model,
        vocabulary_size=len(vocabulary),
        directions=(launch.direction,),
        decoding=settings.decoding,
        max_source_tokens=min(max(longest_source, MIN_SOURCE_LIMIT), settings.corpus.max_tokens),
        source_tokenizer=tokenizer_file(vocabulary),
        target_tokenizer=tokenizer_file(vocabulary),
        corpus_fingerprint=launch.corpus_fingerprint,
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.training.seed)
        network = Transformer(settings.model, len(vocabulary), PAD)
    return StoredModel(manifest, network.to(device), vocabulary, vocabulary)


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
