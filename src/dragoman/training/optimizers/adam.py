"""Adam is the paper's optimiser (section 5.3)."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from dragoman.runtime.devices import shared_zeros_like
from dragoman.storage.tensors import Tensors
from dragoman.training.optimizers import Optimizer, ParameterGroup

BETAS, EPSILON = (0.9, 0.98), 1e-9
NEW_ROW_RATE = 20  # Times the rate. One that is gentle enough for trained weights hardly moves a new piece's embedding.


def build(group: ParameterGroup, dtype: torch.dtype) -> Optimizer:
    return Adam(group.parameters, group.weight_decay, group.rate_factor, group.new_rows)


class Adam:
    """Adam runs as one fused kernel, with decoupled weight decay if there is any."""

    flops = 0

    def __init__(self, parameters: Tensors, weight_decay: float, rate_factor: float, new_rows: int = 0) -> None:
        self.names = list(parameters)
        self._parameters, self._weight_decay, self._rate_factor = list(parameters.values()), weight_decay, rate_factor
        self._new_rows = [parameter[-new_rows:] for parameter in parameters.values() if new_rows]
        self._means = [shared_zeros_like(parameter) for parameter in parameters.values()]
        self._squares = [shared_zeros_like(parameter) for parameter in parameters.values()]
        step = self._parameters[0].new_zeros((), dtype=torch.float32)
        self._steps = [shared_zeros_like(step) for _ in parameters]
        self.state = {
            f"{name}.{kind}": tensor
            for kind, tensors in (("mean", self._means), ("square", self._squares), ("steps", self._steps))
            for name, tensor in zip(parameters, tensors, strict=True)
        }

    def update(self, gradients: list[Tensor], rate: float | Tensor, finite: Tensor) -> None:
        before = [rows.clone() for rows in self._new_rows]
        adamw(
            self._parameters,
            [gradient.contiguous() for gradient in gradients],
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            found_inf=None if finite.is_mps else (~finite).float(),
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=rate * self._rate_factor,
            weight_decay=self._weight_decay,
            eps=EPSILON,
            maximize=False,
        )
        for rows, old in zip(self._new_rows, before, strict=True):
            rows.add_(rows - old, alpha=NEW_ROW_RATE - 1)
