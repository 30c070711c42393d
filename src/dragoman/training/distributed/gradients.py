"""Sum a step's gradients over the ranks, a bucket at a time, while the last backward pass is still running.

DistributedDataParallel does the same, but it chooses its buckets by how the first step of each launch went, which would
change the order of the additions on resuming. Nor can it take back a pass for which memory ran out.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from dragoman.training.distributed.process_group import ProcessGroup

BUCKET_NUMBERS = 1 << 22


def buckets_of(network: nn.Module) -> list[list[int]]:
    """Divide the parameters' numbers: the layers' matrices from last to first, and then all the rest, as one."""
    numbers = {id(parameter): number for number, parameter in enumerate(network.parameters())}
    buckets, size = [list[int]()], 0
    for module in reversed([each for each in network.modules() if isinstance(each, nn.Linear)]):
        if size >= BUCKET_NUMBERS:
            buckets, size = [*buckets, []], 0
        buckets[-1].append(numbers.pop(id(module.weight)))
        size += module.weight.numel()
    return [bucket for bucket in (*buckets, list(numbers.values())) if bucket]


class GradientExchange:
    """An exchange serves one step. Every rank sends the same buckets in the same order, each just once."""

    def __init__(self, group: ProcessGroup, buckets: Sequence[Sequence[int]]) -> None:
        self._group, self._buckets = group, buckets
        self._sent: list[Callable[[], Tensor]] = []  # Each waits for a bucket's sum.

    @contextmanager
    def during_backward(self, parameters: Sequence[Tensor], earlier: Sequence[Tensor]) -> Iterator[None]:
        """Send each bucket once the step's last pass has its gradients, added to any of the `earlier` passes.

        If that pass then fails and is made again in halves, what was sent stands: it is of the same sentences.
        """
        ready: dict[int, Tensor] = {}

        def arrive(number: int, gradient: Tensor) -> None:
            ready[number] = gradient
            for bucket in self._buckets[len(self._sent) :]:
                if not ready.keys() >= set(bucket):
                    break
                self._send([earlier[each] + ready.pop(each) if earlier else ready.pop(each) for each in bucket])

        with ExitStack() as hooks:
            for number, parameter in enumerate(parameters):
                hooks.enter_context(parameter.register_hook(partial(arrive, number)))
            yield

    def summed(self, gradients: Sequence[Tensor], loss: Tensor) -> tuple[list[Tensor], Tensor]:
        """Send what is left of this rank's gradients, and its loss. Return the sums over all ranks."""
        for bucket in self._buckets[len(self._sent) :]:
            self._send([gradients[number] for number in bucket])
        total_loss, sums = self._group.start_sum(loss.reshape(1)), list(gradients)
        for bucket, wait in zip(self._buckets, self._sent, strict=True):
            for number, part in zip(bucket, wait().split([gradients[each].numel() for each in bucket]), strict=True):
                sums[number] = part.view(gradients[number].shape)
        return sums, total_loss()[0]

    def _send(self, gradients: Sequence[Tensor]) -> None:
        self._sent.append(self._group.start_sum(torch.cat([gradient.flatten() for gradient in gradients])))
