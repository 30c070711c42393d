"""Project the speed of training and translation on more cores than this machine has.

Each worker's share is run by itself on one core, and timed. The projection is the slowest share, plus all that was
serial. It leaves out what cores take from each other, such as memory bandwidth, so it is also made for two cores, to
set beside their real speed. `auto` chooses the model for two cores, and its batch for each number of them.
"""

import pickle
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import torch

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.measuring import ratios, spread
from benchmarks.common.multi30k import corpus, read_pairs
from benchmarks.common.steps import LEARNING_RATE, multi30k_sampler
from dragoman import Translator
from dragoman.config import Layer, Settings
from dragoman.data.sampler import BatchSampler
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.loading import load
from dragoman.inference.requests import ShareWork
from dragoman.model.transformer import Transformer
from dragoman.presets import auto
from dragoman.presets.workload import Speed, Workload
from dragoman.runtime.forks import Fork
from dragoman.runtime.machine import collect_garbage_rarely, keep_freed_memory
from dragoman.runtime.threads import using_threads
from dragoman.training.cpu.fork_pool import ForkPool
from dragoman.training.hardware import BFLOAT16_CORE_SPEED, open_step
from dragoman.training.padded_step import PaddedStep
from dragoman.training.sampled_softmax import piece_sampler
from dragoman.training.step import TrainingStep

BUDGET_SECONDS, LINES = 60, 10_000


class Overlap:
    """This runs shares one after another, and adds up the seconds that running them at once would save."""

    saved_seconds = 0.0

    def run(self, work: Callable, shares: Iterable) -> list:
        results, seconds = [], []
        for share in shares:
            share = pickle.loads(pickle.dumps(share))  # What crosses between processes counts as serial.
            began = time.perf_counter()
            result = work(share)
            seconds.append(time.perf_counter() - began)
            results.append(pickle.loads(pickle.dumps(result)))
        self.saved_seconds += sum(seconds) - max(seconds)
        return results


class SerialPool(ForkPool):
    def __init__(self, count: int, overlap: Overlap) -> None:
        super().__init__(count, threads_each=1)
        self.map = overlap.run

    def start(self, *functions: Callable) -> None:
        """Fork nothing."""


class SerialBackend:
    def __init__(self, backend: TorchBackend, cores: int, overlap: Overlap) -> None:
        self._backend = backend
        self._cores = cores
        self._overlap = overlap
        self.block_texts = LINES

    def divided(self, work: ShareWork, sizes: Sequence[int]) -> list:
        order = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
        for _ in range(self._cores - 1):
            with Fork(lambda _: None):
                pass
        shares = [order[first :: self._cores] for first in range(self._cores)]
        return [
            result for share in self._overlap.run(lambda share: work(self._backend, share), shares) for result in share
        ]


def tokens_per_second(step: TrainingStep, sampler: BatchSampler, steps: int, overlap: Overlap) -> float:
    batches = list(map(sampler.batches, range(steps)))  # In training, another thread fetches them.
    for _ in range(2):  # The first round makes the kernels.
        overlap.saved_seconds = 0.0
        began = time.perf_counter()
        tokens = sum(step.step(number, batches[number], LEARNING_RATE).target_tokens for number in range(steps))
    return tokens / (time.perf_counter() - began - overlap.saved_seconds)


def training_rate(settings: Settings, sampler: BatchSampler, steps: int, is_real: bool) -> float:
    network = Transformer(settings.model, settings.vocabulary.size)
    overlap = Overlap()
    if is_real:
        with open_step(network, settings.training, sampler) as step:
            return tokens_per_second(step, sampler, steps, overlap)
    pieces = piece_sampler(settings.training, sampler, settings.vocabulary.size)
    with using_threads(1), SerialPool(sampler.accumulation, overlap) as pool:
        step = PaddedStep(network, settings.training, pool, sampler.largest_batch, pieces=pieces)
        return tokens_per_second(step, sampler, steps, overlap)


def translation_rate(model: str, lines: list[str], cores: int, is_real: bool) -> float:
    loaded = load(model, "en", "de", "cpu", fast=False)
    overlap = Overlap()
    if not is_real:
        loaded = replace(loaded, backend=SerialBackend(loaded.backend, cores, overlap))
    with using_threads(cores if is_real else 1):
        began = time.perf_counter()
        Translator(loaded).n_best(lines)
        return len(lines) / (time.perf_counter() - began - overlap.saved_seconds)


def compare(unit: str, rate: Callable[[int, bool], float], cores: int, runs: int) -> None:
    real, two, many = zip(*((rate(2, True), rate(2, False), rate(cores, False)) for _ in range(runs)), strict=True)
    print(f"{unit}: two cores {spread(real, ',.0f')}, and projected {spread(two, ',.0f')}")
    print(f"  {cores} cores, projected: {spread(many, ',.0f')}, or {ratios(many, two)} times two", flush=True)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "An English to German model.", type=model_name)
    parser.add_argument("--cores", type=int, default=8)
    parser.add_argument("--batch-tokens", type=int, help="Give every number of cores this batch.")
    arguments = parser.parse()
    keep_freed_memory()
    collect_garbage_rarely()
    torch.set_flush_denormal(True)
    pairs = read_pairs(corpus("train", arguments.toy))
    workload = Workload.of(pairs, len(pairs), Speed(2 * BFLOAT16_CORE_SPEED, workers=2))
    recipe: Layer = auto.fit(workload, [{"training.time": BUDGET_SECONDS}])
    plans = {}
    for cores in (2, arguments.cores):
        batch_tokens = arguments.batch_tokens or max(recipe["training.batch_tokens"], cores * auto.WORKER_TOKENS)
        plans[cores] = multi30k_sampler(recipe | {"training.batch_tokens": batch_tokens}, cores, arguments.toy)
        print(f"A step on {cores} cores has {batch_tokens:,} tokens.")
    steps = 2 if arguments.toy else 60
    lines = [pair.source for pair in pairs[: 16 if arguments.toy else LINES]]

    def training(cores: int, is_real: bool) -> float:
        return training_rate(*plans[cores], steps, is_real)

    def translation(cores: int, is_real: bool) -> float:
        return translation_rate(arguments.model, lines, cores, is_real)

    compare("Training, target tokens a second", training, arguments.cores, arguments.runs)
    if not arguments.batch_tokens:
        compare("Translating once loaded, sentences a second", translation, arguments.cores, arguments.runs)


if __name__ == "__main__":
    main()
