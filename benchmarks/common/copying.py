"""A backend that takes no time, for measuring all that surrounds the model."""

import numpy as np

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Hypothesis, SearchConfig


class CopyingBackend:
    """This backend gives each source as its translation, and aligns the two along the diagonal."""

    def __init__(self, model: LoadedModel) -> None:
        self._model = model

    def translate(self, requests: list, search_config: SearchConfig) -> list:
        source, target = self._model.vocabularies.source, self._model.vocabularies.target
        texts = (source.decode(request.source[len(self._model.direction.prefix) : -1]) for request in requests)
        return [[Hypothesis(target.encode(text), -1.0, hit_limit=False)] for text in texts]

    def align(self, pairs: list, prefix: int, rough: bool) -> list:
        return [np.eye(len(target) - 1, len(source) - 1 - prefix) for source, target in pairs]

    def log_probabilities(self, pairs: list) -> list[float]:
        return [-1.0] * len(pairs)
