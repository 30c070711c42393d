"""Search in float16 for as long as the model's numbers fit it.

T5's activations may overflow it. In float16, a near tie can also depend on the other sentences in the batch.
"""

import logging
from collections.abc import Sequence

import torch

from dragoman.model.copies import cast_copy
from dragoman.model.transformer import Transformer

log = logging.getLogger(__name__)


class SearchNetworks:
    """The networks that a backend's searches run: copies in float16 if `half`, until one of them overflows."""

    def __init__(self, networks: Sequence[Transformer], half: bool) -> None:
        self.exact = networks
        self.current = networks
        if half:
            self.current = [cast_copy(network, torch.float16) for network in networks]

    def fall_back_to_exact(self) -> None:
        """Drop the float16 copies, for this search and all later ones."""
        if self.current is not self.exact:
            log.info("This model's numbers are too large for float16, so it goes on in float32.")
            self.current = self.exact
