"""Project the speed of training and translation on more cores than this machine has.

Each worker's share is run by itself on one core, and timed. The projection is the slowest share, plus all that was
serial. It leaves out what cores take from each other, such as memory bandwidth, so it is also made for two cores, to
set beside their real speed. `auto` chooses the model for two cores, and its batch for each number of them.
"""

import pickle
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import torch

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.measuring import seconds_of, take_turns
from benchmarks.common.multi30k import multi30k_pairs
from benchmarks.common.reporting import Row, print_table, ratios, spread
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
from dragoman.training.sampled_softmax import make_piece_sampler
from dragoman.training.step import TrainingStep

REAL_CORES = 2
BUDGET_SECONDS = 60  # `auto` chooses the model and the batch for this budget.

Rate = Callable[[], float]
"""A function that does some work, and returns its speed."""


class SerialRunner:
    """This runs shares one after another, and adds up the seconds that running them at once would save."""

    def __init__(self) -> None:
        self.saved_seconds = 0.0

    def map(self, work: Callable, shares: Iterable) -> list:
        results = []
        seconds = []
        for share in map(copy_by_pickling, shares):
            began = time.perf_counter()
            result = work(share)
            seconds.append(time.perf_counter() - began)
            results.append(copy_by_pickling(result))
        self.saved_seconds += sum(seconds) - max(seconds)
        return results


def copy_by_pickling(value: object) -> object:
    """Spend the time that a value takes to cross between processes, which counts as serial."""
    return pickle.loads(pickle.dumps(value))


class SerialPool(ForkPool):
    """A replacement for training's pool of forked workers, which runs their shares one after another."""

    def __init__(self, count: int, runner: SerialRunner) -> None:
        super().__init__(count, threads_each=1)
        self.map = runner.map

    def start(self, *functions: Callable) -> None:
        """Fork nothing."""


@dataclass(frozen=True)
class SerialBackend:
    """A replacement for the backend that divides a job among forks, which runs their shares one after another."""

    backend: TorchBackend
    cores: int
    runner: SerialRunner
    block_texts: int

    def run_divided(self, work: ShareWork, sizes: Sequence[int]) -> list:
        for _ in range(self.cores - 1):
            with Fork(lambda _: None):  # Starting the forks is serial work too.
                pass
        longest_first = sorted(range(len(sizes)), key=lambda index: sizes[index], reverse=True)
        shares = [longest_first[first :: self.cores] for first in range(self.cores)]
        results = self.runner.map(partial(work, self.backend), shares)
        return list(chain.from_iterable(results))  # They are out of order, but only their time matters.


@dataclass(frozen=True)
class Training:
    """A model's settings, with batches for some number of cores."""

    settings: Settings
    sampler: BatchSampler
    steps: int

    def real_rate(self) -> float:
        with open_step(self._new_network(), self.settings.training, self.sampler) as step:
            return self._tokens_per_second(step, SerialRunner())

    def projected_rate(self) -> float:
        config = self.settings.training
        network = self._new_network()
        piece_sampler = make_piece_sampler(config, self.sampler, self.settings.vocabulary.size)
        runner = SerialRunner()
        with using_threads(1), SerialPool(self.sampler.accumulation, runner) as pool:
            step = PaddedStep(network, config, pool, self.sampler.largest_batch, piece_sampler=piece_sampler)
            return self._tokens_per_second(step, runner)

    def _new_network(self) -> Transformer:
        return Transformer(self.settings.model, self.settings.vocabulary.size)

    def _tokens_per_second(self, step: TrainingStep, runner: SerialRunner) -> float:
        # In training another thread fetches the batches, so that isn't timed.
        step_batches = [self.sampler.batches(number) for number in range(self.steps)]
        for number, batches in enumerate(step_batches):  # The first round makes the kernels.
            step.step(number, batches, LEARNING_RATE)

        runner.saved_seconds = 0.0
        tokens = 0
        began = time.perf_counter()
        for number, batches in enumerate(step_batches):
            tokens += step.step(number, batches, LEARNING_RATE).target_tokens
        return tokens / (time.perf_counter() - began - runner.saved_seconds)


def real_translation_rate(model: str, lines: list[str]) -> float:
    translator = Translator(load(model, "en", "de", "cpu", fast=False))
    with using_threads(REAL_CORES):
        return len(lines) / seconds_of(translator.n_best, lines)


def projected_translation_rate(model: str, lines: list[str], cores: int) -> float:
    loaded = load(model, "en", "de", "cpu", fast=False)
    runner = SerialRunner()
    backend = SerialBackend(loaded.backend, cores, runner, block_texts=len(lines))
    translator = Translator(replace(loaded, backend=backend))
    with using_threads(1):
        seconds = seconds_of(translator.n_best, lines)
    return len(lines) / (seconds - runner.saved_seconds)


def compare(title: str, real: Rate, few: Rate, many: Rate, arguments: Namespace) -> Row:
    """Measure the `real` speed on two cores, and the speeds projected for two cores (`few`) and --cores (`many`)."""
    rates = take_turns({"real": real, "few": few, "many": many}, arguments.runs)
    return {
        "Work": title,
        f"{REAL_CORES} cores": spread(rates["real"], ",.0f"),
        f"{REAL_CORES}, projected": spread(rates["few"], ",.0f"),
        f"{arguments.cores}, projected": spread(rates["many"], ",.0f"),
        f"{arguments.cores}, relative to {REAL_CORES} projected": ratios(rates["many"], rates["few"]),
    }


def auto_recipe(toy: bool) -> Layer:
    pairs = multi30k_pairs("train", toy)
    speed = Speed(REAL_CORES * BFLOAT16_CORE_SPEED, workers=REAL_CORES)
    return auto.fit_recipe(Workload.from_sample(pairs, len(pairs), speed), [{"training.time": BUDGET_SECONDS}])


def training_rows(arguments: Namespace) -> Iterator[Row]:
    """Compare with `auto`'s batch for each number of cores, and then with the larger batch on both."""
    recipe = auto_recipe(arguments.toy)
    small_batch = max(recipe["training.batch_tokens"], REAL_CORES * auto.WORKER_TOKENS)
    large_batch = max(recipe["training.batch_tokens"], arguments.cores * auto.WORKER_TOKENS)

    def plan(cores: int, batch_tokens: int) -> Training:
        settings, sampler = multi30k_sampler(recipe | {"training.batch_tokens": batch_tokens}, cores, arguments.toy)
        return Training(settings, sampler, arguments.steps)

    many = plan(arguments.cores, large_batch)
    for batch_tokens in sorted({small_batch, large_batch}):
        few = plan(REAL_CORES, batch_tokens)
        title = f"Training, target tokens a second, in steps of {batch_tokens:,} and {large_batch:,}"
        yield compare(title, real=few.real_rate, few=few.projected_rate, many=many.projected_rate, arguments=arguments)


def translation_row(arguments: Namespace) -> Row:
    lines = [pair.source for pair in multi30k_pairs("train", arguments.toy)[: arguments.lines]]
    return compare(
        f"Translating {len(lines):,} lines once loaded, sentences a second",
        real=partial(real_translation_rate, arguments.model, lines),
        few=partial(projected_translation_rate, arguments.model, lines, REAL_CORES),
        many=partial(projected_translation_rate, arguments.model, lines, arguments.cores),
        arguments=arguments,
    )


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English to German.")
    parser.add_argument("--cores", type=int, default=8, help="The number to project to.")
    parser.add_runs()
    parser.add_size("--steps", full=60, toy=2, help="The training steps of a timing.")
    parser.add_size("--lines", full=10_000, toy=16, help="The lines to translate.")
    arguments = parser.parse()
    keep_freed_memory()
    collect_garbage_rarely()
    torch.set_flush_denormal(True)
    print_table([*training_rows(arguments), translation_row(arguments)])


if __name__ == "__main__":
    main()
