"""The default backend, which runs our own engine on PyTorch."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from itertools import chain
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from dragoman.inference.alignment import token_alignment
from dragoman.inference.backends.packed_weights import packed
from dragoman.inference.batching import in_batches
from dragoman.inference.decoders import PlainDecoder
from dragoman.inference.engine import Capacity, Engine, log_mean
from dragoman.inference.guidance import Guidance
from dragoman.inference.logits_processors import logits_processors
from dragoman.inference.requests import Hypothesis, IdPair, Request, SearchConfig
from dragoman.inference.rows import padded
from dragoman.inference.transformer_decoder import TransformerDecoder
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.recording import record_attention
from dragoman.model.transformer import Transformer
from dragoman.runtime.threads import ThreadPool, thread_count, thread_pool_size, using_threads
from dragoman.text.alignment import AlignmentMatrix
from dragoman.text.vocabulary import PAD, Vocabulary

Item = TypeVar("Item")
Result = TypeVar("Result")

CPU_CAPACITY, ACCELERATOR_CAPACITY = Capacity(rows=512, tokens=4096), Capacity(rows=4096, tokens=32_768)
CPU_CACHE_BYTES = 48 << 20  # Of the sources' keys and values in one engine, which is what limits a large model.
MIN_THREAD_TOKENS = 128  # Of the sources, for a job to be divided among threads.
SCORING_BATCH_TOKENS, LOGITS_ROWS = 1024, 256

_using_mps = threading.Lock()  # PyTorch's MPS backend can crash when two threads use it at once.


class TorchBackend:
    """This backend runs one network, or an ensemble with one vocabulary. Make a new one after weights have changed."""

    def __init__(self, networks: Sequence[EncoderDecoder], target_vocabulary: Vocabulary, int8: bool = False) -> None:
        self._networks = [packed(network, int8) for network in networks]
        self._device = networks[0].embedding.weight.device
        self._banned_ids = torch.tensor(target_vocabulary.banned_in_search, dtype=torch.long, device=self._device)
        self._vocabulary = target_vocabulary

    @cached_property
    def _has_digit(self) -> Tensor:
        """Mark the tokens of numbers, which must come from the source and never from an example."""
        marks = [any(map(str.isdigit, self._vocabulary.decode([index]))) for index in range(len(self._vocabulary))]
        marks += [False] * (len(self._networks[0].embedding.weight) - len(marks))
        return torch.tensor(marks, device=self._device)

    @torch.inference_mode()
    def engine(self, config: SearchConfig) -> Engine:
        decoders = [
            TransformerDecoder(each) if isinstance(each, Transformer) else PlainDecoder(each) for each in self._networks
        ]
        processors = logits_processors(config, self._banned_ids, self._vocabulary.blank_ids)
        guidance = Guidance(self._networks[0], lambda: self._has_digit)
        return Engine(decoders, config, processors, self._device, self._capacity(), guidance)

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        """Deal the requests out to an engine on each thread, in an order that keeps like lengths together."""
        order = sorted(range(len(requests)), key=lambda i: (not requests[i].examples, -len(requests[i].source)))
        tokens = sum(len(request.source) for request in requests)
        threads = min(thread_pool_size(self._device), len(requests), -(-tokens // MIN_THREAD_TOKENS))
        shares = [order[first::threads] for first in range(threads)]
        results = self._in_threads(lambda share: self.engine(config).run(requests[i] for i in share), shares)
        found = dict(zip(chain(*shares), chain(*results), strict=True))
        return [found[index] for index in range(len(requests))]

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

    def _in_batches(self, work: Callable[[list[IdPair]], list[Result]], pairs: Sequence[IdPair]) -> list[Result]:
        lengths = [max(map(len, pair)) for pair in pairs]
        return in_batches(partial(self._in_threads, work), pairs, lengths, SCORING_BATCH_TOKENS)

    def _in_threads(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        with _using_mps if self._device.type == "mps" else nullcontext():
            if min(len(items), thread_pool_size(self._device)) < 2:  # A new thread must set up its kernels anew.
                with using_threads(thread_count()):
                    return list(map(work, items))
            with ThreadPool(self._device, most=len(items)) as pool:
                return pool.map(work, items)

    def _capacity(self) -> Capacity:
        if self._device.type != "cpu":
            return ACCELERATOR_CAPACITY
        shapes = [network.config for network in self._networks]
        token_bytes = sum(4 * shape.decoder_layers * shape.heads * (shape.d_k + shape.d_v) for shape in shapes)
        return CPU_CAPACITY._replace(tokens=min(CPU_CAPACITY.tokens, CPU_CACHE_BYTES // token_bytes))


def _forced(network: EncoderDecoder, source: Tensor, target: Tensor) -> Tensor:
    """Return the log-probability of each of `target`'s tokens. The logits exist for a few of them at a time."""
    states, tokens = network.states(source, target).flatten(0, 1), target.flatten()
    chunks = zip(states.split(LOGITS_ROWS), tokens.split(LOGITS_ROWS), strict=True)
    surprise = [F.cross_entropy(network.logits(chunk), right, reduction="none") for chunk, right in chunks]
    return -torch.cat(surprise).view_as(target)
