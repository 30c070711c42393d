"""The backend of a request's `Translator`, which has the workers run the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.inference.requests import Hypothesis, IdPair, Request, SearchConfig
from dragoman.server.scheduler import Client, Scheduler
from dragoman.server.workers import BackendKey, BatchKey
from dragoman.text.alignment import AlignmentMatrix


@dataclass(frozen=True)
class RemoteBackend:
    """A backend that sends one client's calls through the scheduler to the workers."""

    scheduler: Scheduler
    key: BackendKey
    client: Client

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        batch_key = BatchKey(self.key, "translate", (config,))
        sizes = [config.beam * len(request.source) for request in requests]
        return self.scheduler.run(self.client, batch_key, requests, sizes)

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[list[float]]:
        batch_key = BatchKey(self.key, "log_probabilities")
        return self.scheduler.run(self.client, batch_key, pairs, _pair_sizes(pairs))

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[AlignmentMatrix]:
        batch_key = BatchKey(self.key, "align", (prefix, rough))
        return self.scheduler.run(self.client, batch_key, pairs, _pair_sizes(pairs))


def _pair_sizes(pairs: Sequence[IdPair]) -> list[int]:
    return [max(len(source), len(target)) for source, target in pairs]
