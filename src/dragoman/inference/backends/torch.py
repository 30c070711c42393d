"""The default backend, which runs our own engine on PyTorch."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.errors import DragomanError
from dragoman.inference.alignment import token_alignment
from dragoman.inference.backends.dividing import side_by_side
from dragoman.inference.backends.packed_weights import packed
from dragoman.inference.batching import in_batches, in_order
from dragoman.inference.decoders import Decoder, PlainDecoder
from dragoman.inference.engine import Capacity, Engine, log_mean
from dragoman.inference.guidance import Guidance
from dragoman.inference.host_engine import HostEngine
from dragoman.inference.logits_processors import LogitsProcessor, logits_processors
from dragoman.inference.requests import Hypothesis, IdPair, Request, Result, SearchConfig, ShareWork
from dragoman.inference.rows import padded
from dragoman.inference.tree_cache import TreeDecoder
from dragoman.model.copies import has_hooks
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.recording import record_attention
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import free_memory_bytes
from dragoman.runtime.forks import can_fork
from dragoman.runtime.processes import WorkerDiedError
from dragoman.runtime.threads import ThreadPool, thread_count, thread_pool_size, using_threads
from dragoman.text.alignment import AlignmentMatrix
from dragoman.text.vocabulary import PAD, Vocabulary

Item = TypeVar("Item")

CPU_CAPACITY, ACCELERATOR_CAPACITY = Capacity(rows=512, tokens=4096), Capacity(rows=4096, tokens=32_768)
CPU_CACHE_BYTES = 48 << 20  # Of the sources' keys and values in one engine, which is what limits a large model.
MIN_THREAD_TOKENS = 128  # Of the sources, for a job to be divided among threads.
MIN_PROCESS_CHARACTERS = 4000  # Of each share, for a job to be divided among processes.
PROCESS_BYTES = 1e9  # The free memory that there must be for each further process.
MAX_PROCESSES, PROCESS_BLOCK_TEXTS = 32, 2000
SCORING_BATCH_TOKENS, ACCELERATOR_SCORING_BATCH_TOKENS, LOGITS_ROWS = 1024, 8192, 256

# MPS can crash when two threads use it at once, and so can CUDA while one of them captures a graph.
_using_accelerator = threading.RLock()


class TorchBackend:
    """This backend runs one network, or an ensemble with one vocabulary. Make a new one after weights have changed."""

    def __init__(self, networks: Sequence[EncoderDecoder], target_vocabulary: Vocabulary, int8: bool = False) -> None:
        self._networks = [packed(network, int8) for network in networks]
        self._device = networks[0].embedding.weight.device
        self._banned_ids = torch.tensor(target_vocabulary.banned_in_search, dtype=torch.long, device=self._device)
        self._vocabulary = target_vocabulary
        table_size = len(networks[0].embedding.weight)
        self._digit_marks = cache(partial(digit_marks, target_vocabulary, table_size, self._device))

    @property
    def block_texts(self) -> int:
        return PROCESS_BLOCK_TEXTS * min(thread_count(), MAX_PROCESSES)

    @torch.inference_mode()
    def engine(self, config: SearchConfig) -> Engine:
        decoders: list[Decoder] = [
            TreeDecoder(network) if isinstance(network, Transformer) else PlainDecoder(network)
            for network in self._networks
        ]
        return HostEngine(decoders, config, self._processors(config), self._device, self._capacity(), self._guidance())

    def divided(self, work: ShareWork[Result], sizes: Sequence[int]) -> list[Result]:
        try:
            return self._divided(work, sizes)
        except WorkerDiedError as error:
            raise DragomanError(
                "A process died while it translated. If memory ran out, use fewer cores, as by OMP_NUM_THREADS=2."
            ) from error

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        """Deal the requests out to an engine on each thread, in an order that keeps like lengths together."""
        if not requests:
            return []
        order = sorted(range(len(requests)), key=lambda i: (not requests[i].examples, -len(requests[i].source)))
        tokens = sum(len(request.source) for request in requests)
        threads = min(self._most_engines(), len(requests), -(-tokens // MIN_THREAD_TOKENS))
        shares = [order[first::threads] for first in range(threads)]
        results = self._in_threads(lambda share: self.engine(config).run(requests[i] for i in share), shares)
        return in_order(shares, results)

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[float]:
        @torch.inference_mode()
        def score(batch: list[IdPair]) -> list[float]:
            source, target = (padded(side, self._device) for side in zip(*batch, strict=True))
            each = log_mean([_forced(network, source, target) for network in self._networks])
            return each.where(target != PAD, 0).sum(dim=1).tolist()

        return self._in_batches(score, pairs)

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        def align(batch: list[IdPair]) -> list[AlignmentMatrix]:
            sides = (padded(side, self._device) for side in zip(*batch, strict=True))
            cross = record_attention(self._networks[0], *sides).cross.cpu().numpy()
            return [
                token_alignment(weights[..., : len(target), prefix : len(source) - 1])
                for weights, (source, target) in zip(cross, batch, strict=True)
            ]

        return self._in_batches(align, pairs)

    def _divided(self, work: ShareWork[Result], sizes: Sequence[int]) -> list[Result]:
        shares = min(MAX_PROCESSES, len(sizes), sum(sizes) // MIN_PROCESS_CHARACTERS)
        if shares < 2 or self._device.type != "cpu" or self._is_hooked() or not can_fork():
            return work(self, range(len(sizes)))
        processes = min(shares, thread_count(), 1 + int(free_memory_bytes(self._device) / PROCESS_BYTES))
        return side_by_side(work, self, sizes, processes)

    def _in_batches(self, work: Callable[[list[IdPair]], list[Result]], pairs: Sequence[IdPair]) -> list[Result]:
        lengths = [max(map(len, pair)) for pair in pairs]
        tokens = ACCELERATOR_SCORING_BATCH_TOKENS if self._device.type == "cuda" else SCORING_BATCH_TOKENS
        return in_batches(partial(self._in_threads, work), pairs, lengths, tokens)

    def _in_threads(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        with self._device_lock():
            if len(items) < 2 or thread_pool_size(self._device) < 2:  # A new thread must set up its kernels anew.
                with using_threads(thread_count()):
                    return list(map(work, items))
            with ThreadPool(self._device, most=len(items)) as pool:
                return pool.map(work, items)

    def _most_engines(self) -> int:
        return thread_pool_size(self._device)

    def _device_lock(self) -> AbstractContextManager[object]:
        return nullcontext() if self._device.type == "cpu" else _using_accelerator

    def _is_hooked(self) -> bool:
        return any(map(has_hooks, self._networks))

    def _processors(self, config: SearchConfig) -> list[LogitsProcessor]:
        return logits_processors(config, self._banned_ids, self._vocabulary.blank_ids)

    def _guidance(self) -> Guidance:
        return Guidance(self._networks[0], self._digit_marks)

    def _capacity(self) -> Capacity:
        if self._device.type != "cpu":
            return ACCELERATOR_CAPACITY
        return CPU_CAPACITY._replace(tokens=min(CPU_CAPACITY.tokens, CPU_CACHE_BYTES // self._cached_bytes_a_token()))

    def _cached_bytes_a_token(self) -> int:
        """Return the size of a token's keys and values in float32."""
        shapes = [network.config for network in self._networks]
        return sum(4 * shape.decoder_layers * shape.heads * (shape.d_k + shape.d_v) for shape in shapes)


def digit_marks(vocabulary: Vocabulary, table_size: int, device: torch.device) -> Tensor:
    """Mark the tokens of numbers, which must come from the source and never from an example."""
    marks = [any(map(str.isdigit, vocabulary.decode([index]))) for index in range(len(vocabulary))]
    marks += [False] * (table_size - len(marks))
    return torch.tensor(marks, device=device)


def _forced(network: EncoderDecoder, source: Tensor, target: Tensor) -> Tensor:
    """Return the log-probability of each of `target`'s tokens. The logits exist for a few of them at a time."""
    states, tokens = network.states(source, target).flatten(0, 1), target.flatten()
    chunks = zip(states.split(LOGITS_ROWS), tokens.split(LOGITS_ROWS), strict=True)
    surprise = [F.cross_entropy(network.logits(chunk), right, reduction="none") for chunk, right in chunks]
    return -torch.cat(surprise).view_as(target)
