"""The backend for networks that a user may change between any two calls."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from torch import nn

from dragoman.errors import DragomanError
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.requests import Hypothesis, IdPair, Request, SearchConfig
from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.text.alignment import AlignmentMatrix
from dragoman.text.vocabulary import Vocabulary

IDLE_HOOK = (
    "A translation calls neither the network as a whole nor a list of layers, so a hook on one of those does nothing. "
    "Put it on a layer, as in network.decoder[0], or on network.decoder_norm for the last states."
)

_mode_lock = threading.RLock()


class LiveBackend:
    """This backend keeps nothing from one call to the next, and runs the networks themselves on the calling thread.

    It makes no packed, quantised or float16 copy, no graph and no fork, on any device. So whatever has been done to a
    network counts, and its hooks fire in order.
    """

    def __init__(self, networks: Callable[[], Sequence[EncoderDecoder]], target_vocabulary: Vocabulary) -> None:
        self._networks = networks
        self._vocabulary = target_vocabulary

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        with self._plain_backend() as backend:
            return backend.translate(requests, config)

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[list[float]]:
        with self._plain_backend() as backend:
            return backend.log_probabilities(pairs)

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        with self._plain_backend() as backend:
            return backend.align(pairs, prefix, rough)

    @contextmanager
    def _plain_backend(self) -> Iterator[TorchBackend]:
        networks = self._networks()
        devices = {str(parameter.device) for network in networks for parameter in network.parameters()}
        if len(devices) > 1:
            raise DragomanError(
                f"The weights are on {' and '.join(sorted(devices))}. Move them to one device, by network.to(...)."
            )
        if any(map(_has_idle_hook, networks)):
            warnings.warn(IDLE_HOOK, stacklevel=1)
        with evaluating(*networks):
            yield TorchBackend(networks, self._vocabulary, plain=True)


def _has_idle_hook(network: nn.Module) -> bool:
    uncalled = [network, *(module for module in network.children() if isinstance(module, nn.ModuleList))]
    return any(module._forward_hooks or module._forward_pre_hooks for module in uncalled)


@contextmanager
def evaluating(*networks: nn.Module) -> Iterator[None]:
    """Turn dropout off, and then give each module back the mode that it had. One thread at a time gets to do so.

    A new module starts in training mode, so a replaced layer would otherwise translate at random.
    """
    with _mode_lock:
        in_training = [module for network in networks for module in network.modules() if module.training]
        for module in in_training:
            module.training = False
        try:
            yield
        finally:
            for module in in_training:
                module.training = True
