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
from dragoman.training.sampled_softmax import piece_sampler
from dragoman.training.schedule import Budget
from dragoman.training.step import TrainingStep, precision_on

PACKING_DEVICES = ("cuda",)
WORTH_COMPILING = {"steps": 5000, "seconds": 120, "flops": 2e16}  # Compiling takes half a minute.

MAX_FORKS = 16
MIN_THREADED_WIDTH = 256  # A narrower model's operations are too short to spread over a worker's spare cores.
MIN_UNQUEUED_WIDTH = 512  # From here a few threads seldom wait for each other, and forks would only take memory.
BASE_BYTES, COPIES_IN_A_PASS = 5e8, 2  # The copies are a gradient, and at least as much for rounded weights and states.
FORK_BYTES = 5e8

MIN_PASS_TOKENS = 256  # In a shorter pass, a worker's time would go mostly to fixed costs.
# The most tokens in one padded pass. A larger step is accumulated from several.
CPU_PASS_TOKENS, ACCELERATOR_PASS_TOKENS = 2048, 6400
PACKED_MEMORY_SHARE = 0.8  # Of what the weights and the optimiser leave. Validation needs some too.

# Speeds for small models, in FLOPs a second. Those of a GPU are shares of its measured peak.
CORE_SPEED, BFLOAT16_CORE_SPEED, MPS_SPEED = 4e10, 8e10, 1e12
CORES_EXPONENT = 0.85  # Beyond two cores, a step waits for the slowest of more passes, and sums more gradients.
CAPTURED_SHARE, CAPTURED_STEP_SECONDS = 0.25, 0.0036
COMPILED_SHARE, COMPILED_STEP_SECONDS = 0.5, 0.0025


def packs(device: torch.device) -> bool:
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
    pieces = piece_sampler(config, sampler, len(network.embedding.weight))
    passes = math.ceil(sampler.accumulation / group.size)
    # Compiled code gets one worker, as it draws dropout from a single generator.
    with worker_pool(network, group, most=1 if compiled else passes) as pool:
        yield PaddedStep(network, config, pool, sampler.largest_batch, group, compiled, pieces, new_rows)


def worker_pool(network: EncoderDecoder, group: ProcessGroup, most: int) -> ThreadPool | ForkPool:
    count = min(most, worker_count(group, sum(map(torch.numel, network.parameters()))))
    threads_suffice = network.config.d_model >= MIN_UNQUEUED_WIDTH and count <= thread_pool_size(group.device)
    if count < 2 or threads_suffice or not _forks(group):
        return ThreadPool(group.device, most)
    is_wide = network.config.d_model >= MIN_THREADED_WIDTH
    return ForkPool(count, threads_each=thread_count() // count if is_wide else 1)


def _forks(group: ProcessGroup) -> bool:
    return group.device.type == "cpu" and group.size == 1 and can_train_in_forks()


def worker_count(group: ProcessGroup, parameters: int = 0) -> int:
    """Return how many passes each rank can make at once: one for each core, as far as memory goes."""
    if packs(group.device):
        return 1
    threads = thread_pool_size(group.device)
    if not _forks(group):
        return threads
    spare_bytes = memory_bytes(group.device) - needed_bytes(parameters, workers=0)
    room = spare_bytes / (FORK_BYTES + 4 * parameters * (COPIES_IN_A_PASS + 1))
    return max(threads, int(min(thread_count(), MAX_FORKS, room)))


def needed_bytes(parameters: int, workers: float) -> float:
    """Return the least memory for a model's weights, the optimiser's two moments, and what each worker's pass holds."""
    return BASE_BYTES + 4 * parameters * (3 + COPIES_IN_A_PASS * workers)


def with_accumulation(settings: Settings, group: ProcessGroup, workers: int | None = None) -> Settings:
    """Choose a step's passes, unless they are set: as many for each worker, if that doesn't leave them very small."""
    if settings.training.accumulation:
        return settings
    workers = workers or group.size * worker_count(group, parameter_count(settings.model, settings.vocabulary.size))
    tokens = settings.training.batch_tokens
    workers = max(1, min(workers, tokens // MIN_PASS_TOKENS))
    passes = workers * math.ceil(tokens / _most_pass_tokens(settings, group.device) / workers)
    return settings.changed({"training.accumulation": passes})


def _most_pass_tokens(settings: Settings, device: torch.device) -> int:
    if not packs(device):
        return CPU_PASS_TOKENS if device.type == "cpu" else ACCELERATOR_PASS_TOKENS
    number_bytes = 2 if precision_on(device, settings.training) == "bfloat16" else 4
    # In float32: weights, two moments and the sum of gradients. Else: a working copy, and a pass's gradient twice.
    state_bytes = parameter_count(settings.model, settings.vocabulary.size) * (4 * 4 + 3 * number_bytes)
    spare_bytes = PACKED_MEMORY_SHARE * (free_memory_bytes(device) - state_bytes)
    tokens = max(settings.corpus.max_tokens, spare_bytes / _packed_token_bytes(settings, number_bytes))
    return 1 << int(math.log2(tokens))  # So that a little more or less free memory seldom changes a run.


def _packed_token_bytes(settings: Settings, number_bytes: int) -> int:
    """Estimate the peak memory for each token of a pass that isn't compiled, in the widest rows."""
    model = settings.model
    attention = 4 * model.d_model + 2 * model.heads * (model.d_k + model.d_v)
    feed_forward = 4 * model.d_model + (4 if model.gated else 2) * model.d_ff
    masks = model.heads * settings.corpus.max_tokens
    encoder = model.encoder_layers * (attention + feed_forward)
    decoder = model.decoder_layers * (2 * attention + feed_forward)
    logits_in_float32 = (8 if settings.training.r_drop else 7) * settings.vocabulary.size
    copies = 2 if settings.training.r_drop else 1
    return copies * (number_bytes * (encoder + decoder + 4 * masks) + 4 * logits_in_float32)


def expected_speed(group: ProcessGroup, config: TrainingConfig) -> Speed:
    """Estimate the speed of a run with this budget and precision. A GPU's peak is measured, and others are assumed."""
    device = group.device
    if packs(device):
        peak = group.size * peak_flops_per_second(device, getattr(torch, precision_on(device, config)))
        if config.time is None or config.time >= WORTH_COMPILING["seconds"]:
            return Speed(COMPILED_SHARE * peak, COMPILED_STEP_SECONDS, is_gpu=True)
        return Speed(CAPTURED_SHARE * peak, CAPTURED_STEP_SECONDS, is_gpu=True)
    if device.type != "cpu":
        return Speed(MPS_SPEED)
    workers = group.size * worker_count(group)
    cores = workers if _forks(group) else group.size * min(thread_count(), 2)  # More threads only queue.
    useful_cores = min(cores, 2 * (cores / 2) ** CORES_EXPONENT)
    return Speed(useful_cores * (BFLOAT16_CORE_SPEED if has_bfloat16(device) else CORE_SPEED), workers=workers)
