"""The default backend, which runs our own engine on PyTorch."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.errors import DragomanError
from dragoman.inference.alignment import token_alignment
from dragoman.inference.backends.dividing import run_side_by_side
from dragoman.inference.backends.packed_weights import pack_weights
from dragoman.inference.batching import deal_out, map_in_batches, restore_order
from dragoman.inference.decoders import Decoder, PlainDecoder, UncachedDecoder
from dragoman.inference.engine import Capacity, Engine, log_mean
from dragoman.inference.guidance import Guidance
from dragoman.inference.host_engine import HostEngine
from dragoman.inference.logits_processors import LogitsProcessor, logits_processors
from dragoman.inference.padding import pad_pairs
from dragoman.inference.plugin_checks import can_cache, can_share_cache
from dragoman.inference.requests import Hypothesis, IdPair, Request, Result, SearchConfig, ShareWork
from dragoman.inference.tree_cache import TreeDecoder
from dragoman.model.copies import has_hooks
from dragoman.model.edits import has_unchecked_decoder
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.recording import record_attention
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import free_memory_bytes
from dragoman.runtime.forks import can_fork
from dragoman.runtime.processes import WorkerDiedError
from dragoman.runtime.threads import ThreadPool, thread_count, thread_pool_size, using_threads
from dragoman.text.alignment import AlignmentMatrix
from dragoman.text.vocabulary import Vocabulary

Item = TypeVar("Item")

FLOAT32_BYTES = 4

CPU_CAPACITY = Capacity(rows=512, tokens=4096)
ACCELERATOR_CAPACITY = Capacity(rows=4096, tokens=32_768)
CPU_CACHE_BYTES = 48 << 20  # The most for the sources' keys and values in one engine. This limits a large model.

MIN_THREAD_TOKENS = 128  # A job gets at most one thread per this many source tokens, rounded up.
MIN_PROCESS_CHARACTERS = 4000  # A job gets at most one process per this many characters.
PROCESS_BYTES = 1e9  # The free memory that there must be for each further process.
MAX_PROCESSES = 32
PROCESS_BLOCK_TEXTS = 2000  # How many texts keep one process busy.

SCORING_BATCH_TOKENS = 1024
CUDA_SCORING_BATCH_TOKENS = 8192
SCORING_LOGITS_ROWS = 256  # Scoring holds the logits of only this many tokens at a time.

# MPS can crash when two threads use it at once, and so can CUDA while one of them captures a graph.
_accelerator_lock = threading.RLock()


class TorchBackend:
    """This backend runs one network, or an ensemble with one vocabulary.

    Make a new backend after the weights have changed. With `plain`, it runs the networks as they are, on the calling
    thread, with the cache that they make themselves.
    """

    def __init__(
        self, networks: Sequence[EncoderDecoder], target_vocabulary: Vocabulary, int8: bool = False, plain: bool = False
    ) -> None:
        self._plain = plain
        self._decoder_classes = [_decoder_class(network, plain) for network in networks]
        self._networks = list(networks)
        if not plain:
            self._networks = [pack_weights(network, int8) for network in networks]
        self._device = networks[0].embedding.weight.device
        self._banned_ids = torch.tensor(target_vocabulary.banned_in_search, dtype=torch.long, device=self._device)
        self._vocabulary = target_vocabulary
        # Only guidance needs this mask, so it is made on the first call.
        table_size = len(networks[0].embedding.weight)
        self._digit_mask = cache(partial(_mark_digits, target_vocabulary, table_size, self._device))

    @property
    def block_texts(self) -> int:
        return PROCESS_BLOCK_TEXTS * min(thread_count(), MAX_PROCESSES)

    @torch.inference_mode()
    def engine(self, config: SearchConfig) -> Engine:
        """Return an idle engine, for the use of one thread."""
        decoders = [make(network) for make, network in zip(self._decoder_classes, self._networks, strict=True)]
        return HostEngine(decoders, config, self._processors(config), self._device, self._capacity(), self._guidance())

    def run_divided(self, work: ShareWork[Result], sizes: Sequence[int]) -> list[Result]:
        try:
            return self._divide(work, sizes)
        except WorkerDiedError as error:
            raise DragomanError(
                "A process died while it translated. If memory ran out, use fewer cores, as by OMP_NUM_THREADS=2."
            ) from error

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        """Deal the requests out to an engine on each thread, in an order that keeps similar lengths together."""
        if not requests:
            return []

        def guided_and_long_first(index: int) -> tuple[bool, int]:
            request = requests[index]
            return not request.examples, -len(request.source)

        def search(share: list[int]) -> list[list[Hypothesis]]:
            return self.engine(config).run(requests[index] for index in share)

        token_count = sum(len(request.source) for request in requests)
        threads = min(self._max_engines(), len(requests), math.ceil(token_count / MIN_THREAD_TOKENS))
        order = sorted(range(len(requests)), key=guided_and_long_first)
        shares = deal_out(order, threads)
        return restore_order(shares, self._map_in_threads(search, shares))

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[list[float]]:
        return self._map_in_batches(self._score_batch, pairs)

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        return self._map_in_batches(partial(self._align_batch, prefix=prefix), pairs)

    @torch.inference_mode()
    def _score_batch(self, batch: list[IdPair]) -> list[list[float]]:
        sources, targets = pad_pairs(batch, self._device)
        log_probs = log_mean([_forced_log_probs(network, sources, targets) for network in self._networks])
        return [row[: len(target)] for row, (_, target) in zip(log_probs.tolist(), batch, strict=True)]

    def _align_batch(self, batch: list[IdPair], prefix: int) -> list[AlignmentMatrix]:
        sources, targets = pad_pairs(batch, self._device)
        cross_attention = record_attention(self._networks[0], sources, targets).cross.float().cpu().numpy()
        alignments = []
        for weights, (source, target) in zip(cross_attention, batch, strict=True):
            source_text = slice(prefix, len(source) - 1)
            alignments.append(token_alignment(weights[..., : len(target), source_text]))
        return alignments

    def _divide(self, work: ShareWork[Result], sizes: Sequence[int]) -> list[Result]:
        """Run a job in as many processes as its size, the cores and the memory allow."""
        max_shares = min(MAX_PROCESSES, len(sizes), sum(sizes) // MIN_PROCESS_CHARACTERS)
        if max_shares < 2 or self._device.type != "cpu" or self._is_hooked() or not can_fork():
            return work(self, range(len(sizes)))
        affordable_forks = int(free_memory_bytes(self._device) / PROCESS_BYTES)
        processes = min(max_shares, thread_count(), 1 + affordable_forks)
        return run_side_by_side(work, self, sizes, processes)

    def _map_in_batches(self, work: Callable[[list[IdPair]], list[Result]], pairs: Sequence[IdPair]) -> list[Result]:
        lengths = [max(len(source), len(target)) for source, target in pairs]
        max_tokens = CUDA_SCORING_BATCH_TOKENS if self._device.type == "cuda" else SCORING_BATCH_TOKENS
        return map_in_batches(partial(self._map_in_threads, work), pairs, lengths, max_tokens)

    def _map_in_threads(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        with self._device_lock():
            # Work for one thread stays on the calling thread, since a new thread must set up its kernels anew.
            if self._plain or len(items) < 2 or thread_pool_size(self._device) < 2:
                with using_threads(thread_count()):
                    return [work(item) for item in items]
            with ThreadPool(self._device, max_threads=len(items)) as pool:
                return pool.map(work, items)

    def _max_engines(self) -> int:
        if self._plain:
            return 1
        return thread_pool_size(self._device)

    def _device_lock(self) -> AbstractContextManager[object]:
        if self._device.type == "cpu":
            return nullcontext()
        return _accelerator_lock

    def _is_hooked(self) -> bool:
        return any(has_hooks(network) for network in self._networks)

    def _processors(self, config: SearchConfig) -> list[LogitsProcessor]:
        return logits_processors(config, self._banned_ids, self._vocabulary.blank_ids)

    def _guidance(self) -> Guidance:
        return Guidance(self._networks[0], unguided=self._digit_mask)

    def _capacity(self) -> Capacity:
        if self._device.type != "cpu":
            return ACCELERATOR_CAPACITY
        affordable_tokens = CPU_CACHE_BYTES // self._cache_bytes_per_token()
        return CPU_CAPACITY._replace(tokens=min(CPU_CAPACITY.tokens, affordable_tokens))

    def _cache_bytes_per_token(self) -> int:
        """Return the size of a token's keys and values in float32, over all the layers of all the networks."""
        configs = [network.config for network in self._networks]
        return FLOAT32_BYTES * sum(
            config.decoder_layers * config.heads * (config.d_k + config.d_v) for config in configs
        )


def _decoder_class(network: EncoderDecoder, plain: bool) -> Callable[[Any], Decoder]:
    if not can_cache(network):
        return UncachedDecoder
    if not isinstance(network, Transformer):
        return PlainDecoder
    if not plain and can_share_cache(network):
        return TreeDecoder
    if plain and has_unchecked_decoder(network):
        return UncachedDecoder
    return PlainDecoder


def _mark_digits(vocabulary: Vocabulary, table_size: int, device: torch.device) -> Tensor:
    """Mark the tokens of numbers, which must come from the source and never from an example."""
    texts = (vocabulary.decode([index]) for index in range(len(vocabulary)))
    has_digit = [any(map(str.isdigit, text)) for text in texts]
    has_digit += [False] * (table_size - len(has_digit))
    return torch.tensor(has_digit, device=device)


def _forced_log_probs(network: EncoderDecoder, source: Tensor, target: Tensor) -> Tensor:
    """Return the log-probability of each of `target`'s tokens, in `target`'s shape."""
    states = network.states(source, target).flatten(0, 1)
    tokens = target.flatten()
    chunks = zip(states.split(SCORING_LOGITS_ROWS), tokens.split(SCORING_LOGITS_ROWS), strict=True)
    losses = [F.cross_entropy(network.logits(chunk), labels, reduction="none") for chunk, labels in chunks]
    return -torch.cat(losses).view_as(target)
