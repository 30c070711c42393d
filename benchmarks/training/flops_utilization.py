"""Measure the share of this machine's peak matmul rate that training reaches, and profile where the rest goes."""

import re
import time
from collections import Counter

import torch
from torch.profiler import profile

from benchmarks.common.arguments import Parser
from benchmarks.common.measuring import ratios, spread
from benchmarks.common.steps import LEARNING_RATE, TINY_IN_FLOAT32, multi30k_sampler
from dragoman import Transformer
from dragoman.data.sampler import BatchSampler
from dragoman.model.flops import product_flops
from dragoman.presets import preset_layer
from dragoman.runtime.machine import keep_freed_memory
from dragoman.runtime.threads import MAX_POOL_THREADS, ThreadPool
from dragoman.training.cpu.matmul import times_transposed
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import open_step, worker_count
from dragoman.training.padded_step import PaddedStep

MATMULS = 100
OPERATOR_GROUPS = {
    "matrix products": "mm$|linear",
    "fused attention": "flash_attention",
    "softmax": "softmax",
    "layer norm": "(layer|rms)_norm",
    "copies and casts": "copy|cat$|fill|clone|pad",
    "other arithmetic": "^aten::",
    "autograd and Python": "",
}


def peak_rate(pool: ThreadPool, dtype: torch.dtype, side: int) -> float:
    """Return the FLOPs a second of square matrices, on all the cores at once."""
    matrix = torch.randn(side, side, dtype=dtype)

    def multiply(_: int) -> None:
        for _ in range(MATMULS):
            times_transposed(matrix, matrix)

    began = time.perf_counter()
    pool.map(multiply, range(pool.count))
    return pool.count * MATMULS * product_flops(side, side, side) / (time.perf_counter() - began)


def training_rate(training: PaddedStep, sampler: BatchSampler, steps: int) -> float:
    began = time.perf_counter()
    flops = sum(training.step(step, sampler.batches(step), LEARNING_RATE).flops for step in range(steps))
    return flops / (time.perf_counter() - began)


def time_by_group(training: PaddedStep, sampler: BatchSampler, pool: ThreadPool, steps: int) -> Counter[str]:
    """Return the time in each group of operators. The profiler sees only its own thread, so the pool must have one."""
    times = Counter[str]()
    for _ in range(2):  # The first round takes the memory that the profiler itself needs from the system.
        profiler = profile()
        pool.map(profile.start, [profiler])
        training_rate(training, sampler, steps)
        pool.map(profile.stop, [profiler])
    for event in profiler.key_averages():
        group = next(group for group, pattern in OPERATOR_GROUPS.items() if re.search(pattern, event.key))
        times[group] += event.self_cpu_time_total
    return times


def main() -> None:
    arguments = Parser(__doc__).parse()
    warm_up_steps, timed_steps, profiled_steps, side = (1, 2, 1, 64) if arguments.toy else (20, 40, 6, 1024)
    keep_freed_memory()
    cpu, threads = torch.device("cpu"), torch.get_num_threads()
    for name, layer in (("tiny", TINY_IN_FLOAT32), ("auto", preset_layer("auto"))):
        settings, sampler = multi30k_sampler(layer, worker_count(ProcessGroup(cpu)), arguments.toy)
        network = Transformer(settings.model, settings.vocabulary.size)
        with ThreadPool(cpu, MAX_POOL_THREADS) as pool, open_step(network, settings.training, sampler) as training:
            training_rate(training, sampler, warm_up_steps)
            peak, reached = [], []
            for _ in range(arguments.runs):
                peak.append(peak_rate(pool, training.dtype, side) / 1e9)
                reached.append(training_rate(training, sampler, timed_steps) / 1e9)
        print(f"{name}, {training.dtype}: {spread(reached, '.0f')} of {spread(peak, '.0f')} GFLOP/s")
        print(f"  Share of the peak: {ratios(reached, peak)}")

        torch.set_num_threads(1)
        with ThreadPool(cpu, 1) as pool:
            training = PaddedStep(network, settings.training, pool, sampler.largest_batch)
            times = time_by_group(training, sampler, pool, profiled_steps)
        torch.set_num_threads(threads)
        for group, spent in times.most_common():
            print(f"  {spent / times.total():4.0%} {group}")


if __name__ == "__main__":
    main()
