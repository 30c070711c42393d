"""Measure target tokens a second at the `tiny` shape in float32, against Eole on the very same batches."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.common.arguments import Parser
from benchmarks.common.eole_peer import TINY_RECIPE, TOY_RECIPE, Eole
from benchmarks.common.measuring import ratios, spread
from benchmarks.common.multi30k import multi30k_folder
from benchmarks.common.steps import LEARNING_RATE, TINY_IN_FLOAT32, multi30k_sampler
from dragoman import Transformer
from dragoman.config import Settings
from dragoman.data.token_store import Batch
from dragoman.runtime.machine import keep_freed_memory
from dragoman.runtime.threads import MAX_POOL_THREADS
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import worker_pool
from dragoman.training.padded_step import PaddedStep

EOLE_DRIVER = Path(__file__).resolve().parents[1] / "common" / "eole_steps.py"


def our_seconds(settings: Settings, batches: Sequence[Batch], warm_up_steps: int) -> float:
    network = Transformer(settings.model, settings.vocabulary.size)
    with worker_pool(network, ProcessGroup(torch.device("cpu")), most=MAX_POOL_THREADS) as pool:
        training = PaddedStep(network, settings.training, pool, settings.training.batch_tokens)
        for number, batch in enumerate(batches):
            if number == warm_up_steps:
                began = time.perf_counter()
            shards = map(Batch, np.array_split(batch.source, pool.count), np.array_split(batch.target, pool.count))
            training.step(number, [shard for shard in shards if len(shard.source)], LEARNING_RATE)
    return time.perf_counter() - began


def main() -> None:
    parser = Parser(__doc__)
    parser.add_eole()
    arguments = parser.parse()
    warm_up_steps, timed_steps, recipe = (1, 2, TOY_RECIPE) if arguments.toy else (20, 120, TINY_RECIPE)
    keep_freed_memory()
    settings, sampler = multi30k_sampler(TINY_IN_FLOAT32, 1, arguments.toy)
    batches = [batch for step in range(warm_up_steps + timed_steps) for batch in sampler.batches(step)]
    tokens = sum(batch.target_tokens for batch in batches[warm_up_steps:])

    ours, theirs = [], []
    with multi30k_folder(arguments.toy) as folder:
        if arguments.eole:
            listed = [(batch.source.tolist(), batch.target.tolist()) for batch in batches]
            (folder / "batches.json").write_text(json.dumps({"warm_up_steps": warm_up_steps, "batches": listed}))
            # Eole gets one step more than there are batches, so that it asks for another and the clock is read.
            recipe = replace(recipe, steps=len(batches) + 1, learning_rate=LEARNING_RATE, dropout=0.1, dtype="fp32")
            eole = Eole(arguments.eole, folder, recipe)
            eole.learn_vocabulary()
        for _ in range(arguments.runs):
            ours.append(tokens / our_seconds(settings, batches, warm_up_steps))
            if arguments.eole:
                theirs.append(tokens / float(eole.run("python", EOLE_DRIVER, eole.write_config()).output.split()[-1]))
    print(f"Dragoman: {spread(ours, ',.0f')} target tokens a second")
    if theirs:
        print(f"Eole: {spread(theirs, ',.0f')}. Dragoman's speed over Eole's: {ratios(ours, theirs)}")


if __name__ == "__main__":
    main()
