"""Compare the speed of training and translation with Eole's, on Multi30k.

`steps` gives both the very same batches, at the `tiny` shape in float32. `translation` trains that shape on each side,
long enough for translations of the right length, and times test2016 at beam 4. `time-to-bleu` times a model of 30 BLEU
on the validation set, with a seed for each run. Both programs decay their learning rate over a budget, so there each
gets the least budget that was found to reach 30.
"""

import json
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.eole_peer import QUICKEST_DTYPE, TINY_RECIPE, TOY_RECIPE, Eole, Recipe
from benchmarks.common.files import write_lines
from benchmarks.common.measuring import ROOT, Measurement, as_flags, run_dragoman, take_turns
from benchmarks.common.multi30k import file_bleu, multi30k_folder, train_on_multi30k
from benchmarks.common.reporting import Row, print_table, ratios, spread
from benchmarks.common.steps import LEARNING_RATE, multi30k_sampler
from dragoman import Transformer
from dragoman.config import Layer, Settings
from dragoman.data.token_store import Batch
from dragoman.presets import preset_layer
from dragoman.runtime.machine import keep_freed_memory
from dragoman.runtime.threads import MAX_POOL_THREADS
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import worker_pool
from dragoman.training.padded_step import PaddedStep

EOLE_STEPS_PROGRAM = ROOT / "benchmarks" / "workers" / "eole_steps.py"
EPOCHS_TO_30_BLEU = 0.75
WARM_UP_SHARE = 1 / 6  # The untimed warm-up steps, as a share of the number of timed steps.
DROPOUT = 0.1
TINY_IN_FLOAT32: Layer = preset_layer("tiny") | {
    "vocabulary.size": 8000,
    "model.dropout": DROPOUT,
    "training.batch_tokens": 2048,
    "training.precision": "float32",
}
TINY_ARCHITECTURE: Layer = {
    "model.encoder_layers": 4,
    "model.decoder_layers": 4,
    "model.d_model": 128,
    "model.d_ff": 256,
    "model.heads": 4,
    "model.positions": "sinusoidal",
    "model.activation": "relu",
    "vocabulary.size": 8000,
}

Translate = Callable[[str, str], Measurement]
"""A function that translates a file into another."""


class Steps(NamedTuple):
    """The batch of each step."""

    warm_up: Sequence[Batch]
    timed: Sequence[Batch]


class TranslationRun(NamedTuple):
    seconds: float
    net_seconds: float  # `seconds` minus the time for a file of one line, which is mostly start-up.
    gigabytes: float


def time_our_steps(settings: Settings, steps: Steps) -> float:
    network = Transformer(settings.model, settings.vocabulary.size)
    with worker_pool(network, ProcessGroup(torch.device("cpu")), max_workers=MAX_POOL_THREADS) as pool:
        training = PaddedStep(network, settings.training, pool, settings.training.batch_tokens)
        for number, batch in enumerate(steps.warm_up):
            training.step(number, split_batch(batch, pool.count), LEARNING_RATE)
        began = time.perf_counter()
        for number, batch in enumerate(steps.timed, start=len(steps.warm_up)):
            training.step(number, split_batch(batch, pool.count), LEARNING_RATE)
        return time.perf_counter() - began


def split_batch(batch: Batch, workers: int) -> list[Batch]:
    shards = map(Batch, np.array_split(batch.source, workers), np.array_split(batch.target, workers))
    return [shard for shard in shards if len(shard.source)]


def time_eole_steps(eole: Eole, steps: Steps) -> float:
    batches = {}
    for name, part in steps._asdict().items():
        batches[name] = [{"source": batch.source.tolist(), "target": batch.target.tolist()} for batch in part]
    (eole.folder / "batches.json").write_text(json.dumps(batches))
    output = eole.run("python", EOLE_STEPS_PROGRAM, eole.write_config()).output
    return float(output.split()[-1])


def compare_steps(folder: Path, arguments: Namespace) -> list[Row]:
    settings, sampler = multi30k_sampler(TINY_IN_FLOAT32, accumulation=1, toy=arguments.toy)
    warm_up_steps = max(1, round(WARM_UP_SHARE * arguments.steps))
    batches = [sampler.batches(step)[0] for step in range(warm_up_steps + arguments.steps)]
    steps = Steps(warm_up=batches[:warm_up_steps], timed=batches[warm_up_steps:])

    trainers = {"Dragoman": partial(time_our_steps, settings, steps)}
    if arguments.eole:
        recipe = TOY_RECIPE if arguments.toy else TINY_RECIPE
        # Eole gets one step more than there are batches, so that it asks for another and the clock is read.
        recipe = replace(recipe, steps=len(batches) + 1, learning_rate=LEARNING_RATE, dropout=DROPOUT, dtype="fp32")
        eole = Eole(arguments.eole, folder, recipe)
        eole.learn_vocabulary()
        trainers["Eole"] = partial(time_eole_steps, eole, steps)

    times = take_turns(trainers, arguments.runs)
    tokens = sum(batch.target_token_count for batch in steps.timed)
    rows = []
    for name, seconds in times.items():
        row = {
            "Trainer": name,
            "Target tokens a second": spread([tokens / run_seconds for run_seconds in seconds], ",.0f"),
            "Time, relative to Dragoman": ratios(seconds, times["Dragoman"]),
        }
        rows.append(row)
    return rows


def translate_with_dragoman(folder: Path, model: str, source: str, output: str) -> Measurement:
    return run_dragoman("translate", model, source, "-o", output, "--device=cpu", folder=folder)


def tune_eole(eole: Eole, batch_sizes: list[int]) -> Translate:
    """Return Eole's `translate` with the batch size and precision that are quickest on the validation set."""
    seconds = {}
    for sentences, dtype in product(batch_sizes, sorted({"fp32", QUICKEST_DTYPE})):
        seconds[sentences, dtype] = eole.translate("valid.en", "output.de", sentences, dtype).seconds
    sentences, dtype = min(seconds, key=seconds.get)
    print(f"Eole is quickest with batches of {sentences} sentences in {dtype}.\n")
    return partial(eole.translate, batch_sentences=sentences, dtype=dtype)


def time_translation(translate: Translate, output: str) -> TranslationRun:
    one_line = translate("line.en", "output.de")
    test_set = translate("test.en", output)
    return TranslationRun(
        seconds=test_set.seconds, net_seconds=test_set.seconds - one_line.seconds, gigabytes=test_set.gigabytes
    )


def translation_row(name: str, runs: list[TranslationRun], our_runs: list[TranslationRun], folder: Path) -> Row:
    seconds = [run.seconds for run in runs]
    net_seconds = [run.net_seconds for run in runs]
    output = folder / f"{name}.de"
    return {
        "Translator": name,
        "Seconds, from launch": spread(seconds),
        "Relative to Dragoman": ratios(seconds, [run.seconds for run in our_runs]),
        "Less the time for one line": spread(net_seconds),
        "That, relative to Dragoman": ratios(net_seconds, [run.net_seconds for run in our_runs]),
        "Memory, relative to Dragoman": ratios([run.gigabytes for run in runs], [run.gigabytes for run in our_runs]),
        "Words": f"{len(output.read_bytes().split()):,}",
        "BLEU": f"{file_bleu(output, folder / 'test.de'):.1f}",
    }


def compare_translation(folder: Path, arguments: Namespace) -> list[Row]:
    architecture = TINY_ARCHITECTURE | toys.settings(arguments.toy)
    train_on_multi30k(folder, "tiny", f"--steps={arguments.model_steps}", *as_flags(architecture))
    translators = {"Dragoman": partial(translate_with_dragoman, folder, "tiny")}
    if arguments.eole:
        recipe = TOY_RECIPE if arguments.toy else TINY_RECIPE
        eole = Eole(arguments.eole, folder, replace(recipe, steps=arguments.model_steps))
        eole.train()
        translators["Eole"] = tune_eole(eole, arguments.batches)

    write_lines(folder / "line.en", ["A dog runs."])
    tasks = {name: partial(time_translation, translate, f"{name}.de") for name, translate in translators.items()}
    runs = take_turns(tasks, arguments.runs)
    return [translation_row(name, runs[name], runs["Dragoman"], folder) for name in runs]


def compare_time_to_bleu(folder: Path, arguments: Namespace) -> list[Row]:
    flags = as_flags(toys.settings(arguments.toy))
    recipe = TOY_RECIPE if arguments.toy else Recipe()
    seconds = defaultdict(list)
    scores = defaultdict(list)
    for seed in range(1, arguments.runs + 1):
        training = train_on_multi30k(folder, f"seed-{seed}", f"--epochs={EPOCHS_TO_30_BLEU}", f"--seed={seed}", *flags)
        seconds["Dragoman"].append(training.seconds)
        translate_with_dragoman(folder, f"seed-{seed}", "valid.en", "output.de")
        scores["Dragoman"].append(file_bleu(folder / "output.de", folder / "valid.de"))
        if arguments.eole:
            eole = Eole(arguments.eole, folder, replace(recipe, seed=seed))
            seconds["Eole"].append(eole.train().seconds)
            eole.translate("valid.en", "output.de")
            scores["Eole"].append(file_bleu(folder / "output.de", folder / "valid.de"))

    rows = []
    for name in seconds:
        row = {
            "Trainer": name,
            "Seconds, from launch": spread(seconds[name]),
            "Relative to Dragoman": ratios(seconds[name], seconds["Dragoman"]),
            "Validation BLEU of each seed": ", ".join(f"{score:.1f}" for score in scores[name]),
        }
        rows.append(row)
    return rows


# `steps` comes last, since it makes this process large, and a command's peak memory is at least its parent's.
PARTS = {"translation": compare_translation, "time-to-bleu": compare_time_to_bleu, "steps": compare_steps}


def main() -> None:
    parser = Parser(__doc__)
    parser.add_eole()
    parser.add_parts(list(PARTS))
    parser.add_runs()
    parser.add_size("--steps", full=120, toy=2, help="The timed steps of `steps`.")
    parser.add_size("--model-steps", full=1000, toy=toys.STEPS, help="The steps that train `translation`'s models.")
    parser.add_size("--batches", full=[64, 128, 256, 512], toy=[64], help="The sizes at which Eole is tried for that.")
    arguments = parser.parse()
    keep_freed_memory()
    for name, compare in PARTS.items():
        if name in arguments.only:
            with multi30k_folder(arguments.toy) as folder:
                print_table(compare(folder, arguments))


if __name__ == "__main__":
    main()
