"""The backend for Transformers on a GPU. It searches on the device, and scores and aligns in float32."""

from collections.abc import Sequence
from functools import cached_property

import torch

from dragoman.inference.backends.dividing import CHUNK_TEXTS, run_around_one_device
from dragoman.inference.backends.torch import FLOAT32_BYTES, TorchBackend
from dragoman.inference.device.engine import DeviceEngine
from dragoman.inference.device.precision import SearchNetworks
from dragoman.inference.engine import Capacity, Engine
from dragoman.inference.plugin_checks import can_search_on_device
from dragoman.inference.requests import Result, SearchConfig, ShareWork
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.transformer import Transformer
from dragoman.runtime.devices import free_memory_bytes, has_float16
from dragoman.runtime.forks import can_fork
from dragoman.runtime.threads import thread_count
from dragoman.text.vocabulary import Vocabulary

MAX_ROWS = 8192
MAX_SOURCE_TOKENS = 131_072
# The logits, the sources and the targets each get this share of the free memory, before rounding.
MEMORY_SHARE = 1 / 12
LOGIT_BYTES = 12  # A logit is held as the network gives it, as a log-probability, and once more within PyTorch.
FEED_FORWARD_COPIES = 4  # How many tensors of the feed-forward layer's width the encoder is allowed at once.
KEPT_ENGINES = 4

MAX_TEXT_PROCESSES = 8  # The most forks that prepare and finish texts while the GPU searches.
MIN_DIVIDED_TEXTS = 4 * CHUNK_TEXTS  # A job with fewer texts runs in this process alone.
BLOCK_TEXTS = 64 * CHUNK_TEXTS


class CudaBackend(TorchBackend):
    """This backend keeps its last few engines, with the steps that they have captured. A CPU can run it too."""

    def __init__(self, networks: Sequence[Transformer], target_vocabulary: Vocabulary, half: bool) -> None:
        super().__init__(networks, target_vocabulary)
        self._transformers = networks
        self._half = half
        self._engines: dict[tuple[SearchConfig, bool], Engine] = {}  # The least recently used engine is first.

    @property
    def block_texts(self) -> int:
        return BLOCK_TEXTS

    def engine(self, config: SearchConfig) -> Engine:
        """Return an idle engine: the one that last ran this search, if it is still kept."""
        is_hooked = self._is_hooked()
        key = (config, is_hooked)
        engine = self._engines.pop(key, None)
        was_interrupted = bool(engine)  # An engine is true while it has unfinished requests.
        if engine is None or was_interrupted:
            engine = self._new_engine(config, is_hooked)
        self._engines[key] = engine
        if len(self._engines) > KEPT_ENGINES:
            oldest_key = next(iter(self._engines))
            del self._engines[oldest_key]
        return engine

    def _new_engine(self, config: SearchConfig, is_hooked: bool) -> Engine:
        """Make an engine. Networks with hooks run as they are, since a float16 copy or a graph would call no hook."""
        networks = SearchNetworks(self._transformers, half=False) if is_hooked else self._search_networks
        processors = self._processors(config)
        return DeviceEngine(networks, config, processors, self._capacity(), self._guidance(), use_graphs=not is_hooked)

    @cached_property
    def _search_networks(self) -> SearchNetworks:
        return SearchNetworks(self._transformers, self._half)

    def _divide(self, work: ShareWork[Result], sizes: Sequence[int]) -> list[Result]:
        if len(sizes) < MIN_DIVIDED_TEXTS or not can_fork():
            return work(self, range(len(sizes)))
        spare_cores = thread_count() - 1  # This process keeps one core, to drive the GPU.
        processes = max(2, min(spare_cores, MAX_TEXT_PROCESSES))
        with self._device_lock():
            return run_around_one_device(work, self, sizes, processes)

    def _max_engines(self) -> int:
        return 1

    def _capacity(self) -> Capacity:
        budget = MEMORY_SHARE * free_memory_bytes(self._device)
        row_bytes = LOGIT_BYTES * sum(len(network.output_weight) for network in self._networks)
        cache_bytes = self._cache_bytes_per_token()
        d_ff = max(network.config.d_ff for network in self._networks)
        encoder_bytes = FEED_FORWARD_COPIES * FLOAT32_BYTES * d_ff
        return Capacity(
            rows=min(MAX_ROWS, int(budget / row_bytes)),
            tokens=min(MAX_SOURCE_TOKENS, int(budget / (cache_bytes + encoder_bytes))),
            target_tokens=budget / cache_bytes,
        )


def make_backend(
    networks: Sequence[EncoderDecoder], target_vocabulary: Vocabulary, int8: bool = False, float32: bool = False
) -> TorchBackend:
    """Return the quickest backend for these networks, on the device that they are on."""
    device: torch.device = networks[0].embedding.weight.device
    transformers = [network for network in networks if isinstance(network, Transformer)]
    if device.type == "cuda" and len(transformers) == len(networks) and all(map(can_search_on_device, transformers)):
        return CudaBackend(transformers, target_vocabulary, half=has_float16(device) and not float32)
    return TorchBackend(networks, target_vocabulary, int8)
