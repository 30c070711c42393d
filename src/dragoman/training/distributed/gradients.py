"""Sum a step's gradients over the ranks, a bucket at a time, while the last backward pass is still running.

DistributedDataParallel does the same, but it chooses its buckets by how the first step of each launch went, which would
change the order of the additions on resuming. Nor can it take back a pass for which memory ran out.

This applies to padded batches. `PackedStep` replays its passes as graphs, and makes one exchange before the update.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from dragoman.training.distributed.process_group import ProcessGroup

BUCKET_NUMBERS = 1 << 22  # A bucket is full once its gradients have this many elements.


def gradient_buckets(network: nn.Module) -> list[list[int]]:
    """Divide the indices of `network.parameters()` into buckets, in about the order in which their gradients are ready.

    The linear layers' matrices fill buckets from the last layer to the first. All other parameters are one last bucket.
    """
    unassigned = {id(parameter): index for index, parameter in enumerate(network.parameters())}
    linear_layers = [module for module in network.modules() if isinstance(module, nn.Linear)]
    buckets: list[list[int]] = [[]]
    bucket_size = 0
    for layer in reversed(linear_layers):
        if id(layer.weight) not in unassigned:  # A plugin may tie a matrix to another, or compute it.
            continue
        if bucket_size >= BUCKET_NUMBERS:
            buckets.append([])
            bucket_size = 0
        buckets[-1].append(unassigned.pop(id(layer.weight)))
        bucket_size += layer.weight.numel()
    buckets.append(list(unassigned.values()))
    return [bucket for bucket in buckets if bucket]


class GradientExchange:
    """An exchange is used for one step. Every rank sends the same buckets in the same order, each just once."""

    def __init__(self, group: ProcessGroup, buckets: Sequence[Sequence[int]]) -> None:
        self._group = group
        self._buckets = buckets
        # For each bucket that is sent, a function that waits for its sum.
        self._pending_sums: list[Callable[[], Tensor]] = []

    @contextmanager
    def during_backward(self, parameters: Sequence[Tensor], earlier_sums: Sequence[Tensor]) -> Iterator[None]:
        """Send each bucket as soon as the step's last pass has its gradients, added to the sums of any earlier passes.

        If that pass then fails and is made again in halves, what was sent stands: it is of the same sentences.
        """
        ready: dict[int, Tensor] = {}

        def on_gradient(index: int, gradient: Tensor) -> None:
            ready[index] = gradient
            self._send_complete_buckets(ready, earlier_sums)

        with ExitStack() as hooks:
            for index, parameter in enumerate(parameters):
                hooks.enter_context(parameter.register_hook(partial(on_gradient, index)))
            yield

    def finish(self, gradients: Sequence[Tensor], loss: Tensor) -> tuple[list[Tensor], Tensor]:
        """Send what is left of this rank's gradients, and its loss. Return the sums over all ranks."""
        for bucket in self._unsent_buckets():
            self._send([gradients[index] for index in bucket])
        wait_for_loss = self._group.start_sum(loss.reshape(1))

        sums = list(gradients)
        for bucket, wait_for_bucket in zip(self._buckets, self._pending_sums, strict=True):
            sizes = [gradients[index].numel() for index in bucket]
            flat_sums = wait_for_bucket().split(sizes)
            for index, flat_sum in zip(bucket, flat_sums, strict=True):
                sums[index] = flat_sum.view(gradients[index].shape)
        return sums, wait_for_loss()[0]

    def _send_complete_buckets(self, ready: dict[int, Tensor], earlier_sums: Sequence[Tensor]) -> None:
        """Send the next buckets for as long as all their gradients are in `ready`, and take those out of it."""
        for bucket in self._unsent_buckets():
            if not all(index in ready for index in bucket):
                break
            if earlier_sums:
                self._send([earlier_sums[index] + ready.pop(index) for index in bucket])
            else:
                self._send([ready.pop(index) for index in bucket])

    def _unsent_buckets(self) -> Sequence[Sequence[int]]:
        return self._buckets[len(self._pending_sums) :]

    def _send(self, gradients: Sequence[Tensor]) -> None:
        flat_gradients = torch.cat([gradient.flatten() for gradient in gradients])
        self._pending_sums.append(self._group.start_sum(flat_gradients))
