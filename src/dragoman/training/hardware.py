"""Fit a training step to the hardware: its kind, its workers, the size of its passes, and the speed to expect."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import cast

import torch

from dragoman.config import Settings, TrainingConfig
from dragoman.data.sampler import BatchSampler
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.flops import parameter_count
from dragoman.model.transformer import Transformer
from dragoman.presets.workload import Speed
from dragoman.runtime.devices import free_memory_bytes, has_bfloat16, memory_bytes, peak_flops_per_second
from dragoman.runtime.threads import ThreadPool, thread_count, thread_pool_size
from dragoman.training.cpu.fork_pool import ForkPool, can_train_in_forks
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.padded_step import PaddedStep
from dragoman.training.sampled_softmax import make_piece_sampler
from dragoman.training.schedule import Budget
from dragoman.training.step import TrainingStep, precision_on

PACKING_DEVICES = ("cuda",)
# The least budget, in each unit, that repays the half minute of compiling.
WORTH_COMPILING = {"steps": 5000, "seconds": 120, "flops": 2e16}

MAX_FORKS = 16
MIN_THREADED_WIDTH = 256  # A narrower model's operations are too short to spread over a worker's spare cores.
# From this d_model on, a few threads seldom wait for each other, and forks would only take memory.
MIN_UNQUEUED_WIDTH = 512
MAX_USEFUL_THREADS = 2  # In one process, more threads only queue.

FLOAT32_BYTES = 4
BFLOAT16_BYTES = 2
BASE_BYTES = 5e8  # What a process needs before it has a model.
FORK_BYTES = 5e8
STATE_COPIES = 3  # The weights, and the optimiser's two moments.
COPIES_IN_A_PASS = 2  # A gradient, and at least as much again for rounded weights and states.

MIN_PASS_TOKENS = 256  # In a shorter pass, a worker's time would go mostly to fixed costs.
# The most tokens in one padded pass. A larger step is accumulated from several.
CPU_PASS_TOKENS = 2048
ACCELERATOR_PASS_TOKENS = 6400
PACKED_MEMORY_SHARE = 0.8  # Of what the weights and the optimiser leave. Validation needs some too.

# Speeds for small models, in FLOPs a second.
CORE_SPEED = 4e10
BFLOAT16_CORE_SPEED = 8e10
MPS_SPEED = 1e12
CORES_EXPONENT = 0.85  # Beyond two cores, a step waits for the slowest of more passes, and sums more gradients.
# A GPU's speed is a share of its measured peak, and each of its steps takes a fixed time as well.
CAPTURED_SHARE = 0.25
CAPTURED_STEP_SECONDS = 0.0036
COMPILED_SHARE = 0.5
COMPILED_STEP_SECONDS = 0.0025


def has_packed_batches(device: torch.device) -> bool:
    """Tell whether a new run of a Transformer on this device has packed batches."""
    return device.type in PACKING_DEVICES


def is_worth_compiling(device: torch.device, budget: Budget) -> bool:
    return device.type == "cuda" and budget.amount >= WORTH_COMPILING[budget.unit]


@contextmanager
def open_step(
    network: EncoderDecoder,
    config: TrainingConfig,
    sampler: BatchSampler,
    group: ProcessGroup | None = None,
    compiled: bool = False,
    new_rows: Mapping[str, int] = {},
) -> Iterator[TrainingStep]:
    """Yield the step that suits the sampler's batches, with its workers running."""
    group = group or ProcessGroup(network.embedding.weight.device)
    if sampler.packing:
        from dragoman.training.packed.step import PackedStep

        yield PackedStep(cast(Transformer, network), config, sampler.packing.shapes, group, compiled, new_rows)
        return
    piece_sampler = make_piece_sampler(config, sampler, len(network.embedding.weight))
    most_workers = math.ceil(sampler.accumulation / group.size)
    if compiled:
        most_workers = 1  # Compiled code draws its dropout from a single generator.
    with worker_pool(network, group, most_workers) as pool:
        yield PaddedStep(network, config, pool, sampler.largest_batch, group, compiled, piece_sampler, new_rows)


def worker_pool(network: EncoderDecoder, group: ProcessGroup, max_workers: int) -> ThreadPool | ForkPool:
    """Return up to `max_workers` workers for a step's passes: forks where they beat threads, and otherwise threads."""
    parameters = sum(parameter.numel() for parameter in network.parameters())
    count = min(max_workers, worker_count(group, parameters))
    width = network.config.d_model
    threads_suffice = width >= MIN_UNQUEUED_WIDTH and count <= thread_pool_size(group.device)
    if count < 2 or threads_suffice or not _can_fork(group):
        return ThreadPool(group.device, max_workers)
    if width >= MIN_THREADED_WIDTH:
        return ForkPool(count, threads_each=thread_count() // count)
    return ForkPool(count, threads_each=1)


def _can_fork(group: ProcessGroup) -> bool:
    return group.device.type == "cpu" and group.size == 1 and can_train_in_forks()


def worker_count(group: ProcessGroup, parameters: int = 0) -> int:
    """Return how many passes each rank can make at once: one for each core, as far as memory goes."""
    if has_packed_batches(group.device):
        return 1
    threads = thread_pool_size(group.device)
    if not _can_fork(group):
        return threads
    spare_bytes = memory_bytes(group.device) - needed_bytes(parameters, workers=0)
    bytes_per_fork = FORK_BYTES + FLOAT32_BYTES * parameters * (COPIES_IN_A_PASS + 1)
    forks = int(min(thread_count(), MAX_FORKS, spare_bytes / bytes_per_fork))
    return max(threads, forks)


def needed_bytes(parameters: int, workers: float) -> float:
    """Return the least memory for a model's weights, the optimiser's two moments, and what each worker's pass holds."""
    return BASE_BYTES + FLOAT32_BYTES * parameters * (STATE_COPIES + COPIES_IN_A_PASS * workers)


def with_accumulation(settings: Settings, group: ProcessGroup, workers: int | None = None) -> Settings:
    """Choose the number of passes in a step, unless it is set.

    Each worker gets the same number of passes. Fewer workers are used if passes would otherwise have under
    `MIN_PASS_TOKENS` tokens.
    """
    if settings.training.accumulation:
        return settings
    if not workers:
        workers = group.size * worker_count(group, parameter_count(settings.model, settings.vocabulary.size))
    tokens = settings.training.batch_tokens
    workers = max(1, min(workers, tokens // MIN_PASS_TOKENS))
    passes_per_worker = math.ceil(tokens / _most_pass_tokens(settings, group.device) / workers)
    return settings.with_layers({"training.accumulation": workers * passes_per_worker})


def _most_pass_tokens(settings: Settings, device: torch.device) -> int:
    if has_packed_batches(device):
        return _most_packed_tokens(settings, device)
    if device.type == "cpu":
        return CPU_PASS_TOKENS
    return ACCELERATOR_PASS_TOKENS


def _most_packed_tokens(settings: Settings, device: torch.device) -> int:
    """Return how many tokens of a packed pass fit into the device's free memory."""
    number_bytes = BFLOAT16_BYTES if precision_on(device, settings.training) == "bfloat16" else FLOAT32_BYTES
    # The weights, two moments and the sum of gradients are in float32. A working copy of the weights, and a pass's
    # gradient twice, are in the run's precision.
    bytes_per_parameter = 4 * FLOAT32_BYTES + 3 * number_bytes
    state_bytes = parameter_count(settings.model, settings.vocabulary.size) * bytes_per_parameter
    spare_bytes = PACKED_MEMORY_SHARE * (free_memory_bytes(device) - state_bytes)
    tokens = max(settings.corpus.max_tokens, spare_bytes / _packed_token_bytes(settings, number_bytes))
    return 1 << int(math.log2(tokens))  # A power of two, so that a little more or less memory seldom changes a run.


def _packed_token_bytes(settings: Settings, number_bytes: int) -> int:
    """Estimate the peak memory for each token of a pass that isn't compiled, in the widest rows."""
    model = settings.model
    attention = 4 * model.d_model + 2 * model.heads * (model.d_k + model.d_v)
    feed_forward = 4 * model.d_model + 2 * model.d_ff
    if model.gated:
        feed_forward += 2 * model.d_ff
    encoder = model.encoder_layers * (attention + feed_forward)
    decoder = model.decoder_layers * (2 * attention + feed_forward)
    masks = 4 * model.heads * settings.corpus.max_tokens
    layer_bytes = number_bytes * (encoder + decoder + masks)
    logit_bytes = FLOAT32_BYTES * settings.vocabulary.size
    if settings.training.r_drop:  # It runs each token twice, and holds one more copy of the logits.
        return 2 * (layer_bytes + 8 * logit_bytes)
    return layer_bytes + 7 * logit_bytes


def expected_speed(group: ProcessGroup, config: TrainingConfig) -> Speed:
    """Estimate the speed of a run with this budget and precision.

    A GPU's peak is measured, and other devices' speeds are assumed.
    """
    if has_packed_batches(group.device):
        return _gpu_speed(group, config)
    if group.device.type == "cpu":
        return _cpu_speed(group)
    return Speed(MPS_SPEED)


def _gpu_speed(group: ProcessGroup, config: TrainingConfig) -> Speed:
    dtype = getattr(torch, precision_on(group.device, config))
    peak = group.size * peak_flops_per_second(group.device, dtype)
    will_compile = config.time is None or config.time >= WORTH_COMPILING["seconds"]
    if will_compile:
        return Speed(COMPILED_SHARE * peak, COMPILED_STEP_SECONDS, is_gpu=True)
    return Speed(CAPTURED_SHARE * peak, CAPTURED_STEP_SECONDS, is_gpu=True)


def _cpu_speed(group: ProcessGroup) -> Speed:
    workers = group.size * worker_count(group)
    cores = workers
    if not _can_fork(group):
        cores = group.size * min(thread_count(), MAX_USEFUL_THREADS)
    useful_cores = min(cores, 2 * (cores / 2) ** CORES_EXPONENT)
    core_speed = BFLOAT16_CORE_SPEED if has_bfloat16(group.device) else CORE_SPEED
    return Speed(useful_cores * core_speed, workers=workers)
