"""Find which searches a model's plugins suit, by comparing each search's scores with those of the whole pass."""

from collections.abc import Callable
from functools import lru_cache, partial

import torch
from torch import Tensor

from dragoman.inference.decoders import Decoder, PlainDecoder
from dragoman.inference.device.engine import DeviceEngine
from dragoman.inference.device.precision import SearchNetworks
from dragoman.inference.engine import Capacity, Engine
from dragoman.inference.host_engine import HostEngine
from dragoman.inference.requests import Request, SearchConfig
from dragoman.inference.rows import Hypotheses
from dragoman.inference.tree_cache import TreeDecoder
from dragoman.model.copies import cast_copy
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.probe import FIRST_WORD, LENGTH, Probe, describe_exception, random_ids
from dragoman.model.transformer import Transformer
from dragoman.text.vocabulary import END

SEARCH = SearchConfig(beam=3, alpha=0.0, n_best=3)
# The lengths of each source and its translation. Two are searched at a time, so the third joins the second midway.
LENGTHS = ((5, 6), (11, LENGTH), (8, 9))
CAPACITY = Capacity(rows=2 * SEARCH.beam)
TOLERANCE = 1e-5  # In log-probability, for each token.
CACHED_VERDICTS = 64


def can_cache(network: EncoderDecoder) -> bool:
    """Tell whether a network may keep keys and values between the steps of a search."""
    return not isinstance(network, Transformer) or not cache_warning(Probe.of_network(network))


def can_share_cache(network: Transformer) -> bool:
    """Tell whether a sentence's hypotheses may share one cache, whose keys are of a fixed shape and in no order."""
    return can_cache(network) and not sharing_fault(Probe.of_network(network))


def can_search_on_device(network: Transformer) -> bool:
    """Tell whether a network suits a GPU's engine, with its own shared cache and its copy in float16."""
    return can_share_cache(network) and not _device_fault(Probe.of_network(network))


@lru_cache(CACHED_VERDICTS)
def cache_warning(probe: Probe) -> str | None:
    """Return what to tell the user if a plugin's cached steps aren't its whole pass."""
    fault = probe.find_fault(partial(_check_on_host, PlainDecoder))
    if not fault:
        return None
    return (
        f"{fault} So the search will use no cache, and make the whole pass for each token, which is right but slow. "
        "To be cached, a layer must reach other tokens only by keys and values, and positions only by the layout."
    )


@lru_cache(CACHED_VERDICTS)
def sharing_fault(probe: Probe) -> str | None:
    return probe.find_fault(partial(_check_on_host, TreeDecoder))


@lru_cache(CACHED_VERDICTS)
def _device_fault(probe: Probe) -> str | None:
    return probe.find_fault(_check_on_device)


def _check_on_host(decoder_class: Callable[[Transformer], Decoder], network: Transformer) -> str | None:
    device = network.embedding.weight.device
    return _compare(network, HostEngine([decoder_class(network)], SEARCH, [_allow_only_words], device, CAPACITY))


def _check_on_device(network: Transformer) -> str | None:
    cast_copy(network, torch.float16).states(random_ids(2, 5), random_ids(2, 5))  # This raises if types get mixed.
    engine = DeviceEngine(SearchNetworks([network], half=False), SEARCH, [_allow_only_words], CAPACITY)
    return _compare(network, engine)


def _compare(network: Transformer, engine: Engine) -> str | None:
    requests = [Request([*random_ids(1, length)[0].tolist(), END], limit) for length, limit in LENGTHS]
    try:
        results = engine.run(requests)
    except Exception as error:  # Users' code can raise anything.
        return f"mishandles the cache: a cached step fails with {describe_exception(error)}"
    largest_gap = 0.0
    for request, hypotheses in zip(requests, results, strict=True):
        for hypothesis in hypotheses:
            target = torch.tensor([[*hypothesis.ids, END]])
            log_probs = network(torch.tensor([request.source]), target).log_softmax(dim=-1)
            score = log_probs.gather(2, target[..., None]).double().sum().item()
            largest_gap = max(largest_gap, abs(hypothesis.score - score) / target.numel())
    if largest_gap > TOLERANCE:
        return f"mishandles the cache: its cached steps differ from its whole pass by {largest_gap:.2g} a token"
    return None


def _allow_only_words(log_probs: Tensor, rows: Hypotheses) -> None:
    """Keep each hypothesis going until its length limit."""
    log_probs[:, :FIRST_WORD] = -torch.inf
