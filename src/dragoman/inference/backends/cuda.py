"""The backend for Transformers on a GPU. It searches on the device, and scores and aligns in float32."""

from collections.abc import Sequence
from functools import cached_property

import torch

from dragoman.inference.backends.dividing import CHUNK_TEXTS, around_one_device
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.device.engine import DeviceEngine
from dragoman.inference.device.precision import SearchNetworks
from dragoman.inference.engine import Capacity, Engine
from dragoman.inference.requests import Result, SearchConfig, ShareWork
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import free_memory_bytes, has_float16
from dragoman.runtime.forks import can_fork
from dragoman.runtime.threads import thread_count
from dragoman.text.vocabulary import Vocabulary

MAX_ROWS, MAX_SOURCE_TOKENS = 8192, 131_072
MEMORY_SHARE = 1 / 12  # Of what is free, for each of the logits, the sources and the targets, before rounding up.
LOGIT_BYTES = 12  # As the network gives it, as a log-probability, and once more within PyTorch.
KEPT_ENGINES = 4
MAX_TEXT_PROCESSES, MIN_DIVIDED_TEXTS = 8, 4 * CHUNK_TEXTS


class CudaBackend(TorchBackend):
    """This backend keeps its last few engines, with the steps that they have captured. A CPU can run it too."""

    def __init__(self, networks: Sequence[Transformer], target_vocabulary: Vocabulary, half: bool) -> None:
        super().__init__(networks, target_vocabulary)
        self._transformers = networks
        self._half = half
        self._engines: dict[tuple[SearchConfig, bool], Engine] = {}  # The one last used is last.

    @property
    def block_texts(self) -> int:
        return 64 * CHUNK_TEXTS

    def engine(self, config: SearchConfig) -> Engine:
        key = config, self._is_hooked()
        engine = self._engines.pop(key, None)
        if engine is None or engine:  # One that still has work was interrupted.
            engine = self._new_engine(*key)
        self._engines[key] = engine
        if len(self._engines) > KEPT_ENGINES:
            del self._engines[next(iter(self._engines))]
        return engine

    def _new_engine(self, config: SearchConfig, is_hooked: bool) -> Engine:
        networks = SearchNetworks(self._transformers, half=False) if is_hooked else self._search_networks
        processors = self._processors(config)
        return DeviceEngine(networks, config, processors, self._capacity(), self._guidance(), captures=not is_hooked)

    @cached_property
    def _search_networks(self) -> SearchNetworks:
        return SearchNetworks(self._transformers, self._half)

    def _divided(self, work: ShareWork[Result], sizes: Sequence[int]) -> list[Result]:
        if len(sizes) < MIN_DIVIDED_TEXTS or not can_fork():
            return work(self, range(len(sizes)))
        with self._device_lock():
            return around_one_device(work, self, sizes, max(2, min(thread_count() - 1, MAX_TEXT_PROCESSES)))

    def _most_engines(self) -> int:
        return 1

    def _capacity(self) -> Capacity:
        budget = MEMORY_SHARE * free_memory_bytes(self._device)
        logits = sum(len(network.output_weight) for network in self._networks)
        cached_bytes = self._cached_bytes_a_token()
        encoder_bytes = 4 * max(4 * network.config.d_ff for network in self._networks)
        return Capacity(
            rows=min(MAX_ROWS, int(budget / (LOGIT_BYTES * logits))),
            tokens=min(MAX_SOURCE_TOKENS, int(budget / (cached_bytes + encoder_bytes))),
            target_tokens=budget / cached_bytes,
        )


def backend_for(
    networks: Sequence[EncoderDecoder], target_vocabulary: Vocabulary, int8: bool = False, float32: bool = False
) -> TorchBackend:
    """Return the quickest backend for these networks, on the device that they are on."""
    device: torch.device = networks[0].embedding.weight.device
    transformers = [network for network in networks if isinstance(network, Transformer)]
    if device.type == "cuda" and len(transformers) == len(networks):
        return CudaBackend(transformers, target_vocabulary, half=has_float16(device) and not float32)
    return TorchBackend(networks, target_vocabulary, int8)
