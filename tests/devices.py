"""Run the GPU's code on a GPU where one is in use, and always on the CPU, with a stand-in for CUDA graphs."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only


def gpus(count):
    reason = f"It needs GPUs: {count}. `make gpu` runs it."
    return [pytest.mark.gpu, pytest.mark.skipif(torch.cuda.device_count() < count, reason=reason)]


def needs_gpus(count):
    marked, skipped = gpus(count)
    return lambda test: marked(skipped(test))


each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=gpus(1))])

aten = torch.ops.aten
# These wait for the device, or copy to it from the host. A capture allows neither.
UNCAPTURABLE = {aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.nonzero, aten.masked_select, aten.lift_fresh}


class RecordedGraphs:
    """As a CUDA graph does, a replay repeats the same operators on the same tensors, and runs none of the Python."""

    captures = replays = 0

    def __init__(self, device, enabled=True):
        self._enabled = enabled

    def warm_up(self, work):
        work()

    def capture(self, work):
        if not self._enabled:
            return work
        with _Recording() as recording:
            work()
        recording.undo()
        RecordedGraphs.captures += 1
        return recording.replay


class _Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self._calls = []
        self._overwritten = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        assert operator.overloadpacket not in UNCAPTURABLE, f"{operator} can't be captured"
        given = dict(zip((argument.name for argument in operator._schema.arguments), args, strict=False)) | kwargs
        for argument in operator._schema.arguments:
            if argument.alias_info and argument.alias_info.is_write and torch.Tag.inplace_view not in operator.tags:
                self._overwritten += [(tensor, tensor.clone()) for tensor in tree_leaves(given[argument.name])]
        result = operator(*args, **kwargs)
        self._calls.append((operator, args, kwargs, result))
        return result

    @torch.no_grad()
    def undo(self):
        """A capture computes nothing."""
        for tensor, before in reversed(self._overwritten):
            tensor.data.copy_(before)

    @torch.no_grad()
    def replay(self):
        RecordedGraphs.replays += 1
        made = {}

        def current(tensor):
            return made.get(id(tensor), tensor)

        for operator, args, kwargs, recorded in self._calls:
            args, kwargs = tree_map_only(torch.Tensor, current, (args, kwargs))
            made |= dict(zip(map(id, tree_leaves(recorded)), tree_leaves(operator(*args, **kwargs)), strict=True))
