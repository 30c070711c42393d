"""Adam is the paper's optimiser (section 5.3)."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from dragoman.runtime.devices import shared_zeros_like
from dragoman.storage.tensors import Tensors
from dragoman.training.optimizers import Optimizer, ParameterGroup

BETA_1 = 0.9
BETA_2 = 0.98
EPSILON = 1e-9

NEW_ROW_RATE_FACTOR = 20
"""A new piece's learning rate is multiplied by this.

A rate that is gentle enough for trained weights would hardly move a new embedding.
"""


def build(group: ParameterGroup, dtype: torch.dtype) -> Optimizer:
    return Adam(group.parameters, group.weight_decay, group.rate_factor, group.new_rows)


class Adam:
    """Adam runs as one fused kernel, with decoupled weight decay if there is any."""

    flops = 0

    def __init__(self, parameters: Tensors, weight_decay: float, rate_factor: float, new_rows: int = 0) -> None:
        self.names = list(parameters)
        self._parameters = list(parameters.values())
        self._weight_decay = weight_decay
        self._rate_factor = rate_factor
        self._new_rows = []
        if new_rows:
            self._new_rows = [parameter[-new_rows:] for parameter in self._parameters]

        self._means = [shared_zeros_like(parameter) for parameter in self._parameters]
        self._squares = [shared_zeros_like(parameter) for parameter in self._parameters]
        step_count = self._parameters[0].new_zeros((), dtype=torch.float32)
        self._steps = [shared_zeros_like(step_count) for _ in self._parameters]

        self.state: Tensors = {}
        for suffix, tensors in (("mean", self._means), ("square", self._squares), ("steps", self._steps)):
            for name, tensor in zip(self.names, tensors, strict=True):
                self.state[f"{name}.{suffix}"] = tensor

    def update(self, gradients: list[Tensor], rate: float | Tensor, is_finite: Tensor) -> None:
        new_rows_before = [rows.clone() for rows in self._new_rows]
        skip_step = None
        if not is_finite.is_mps:  # The fused kernel of MPS can't skip a step, so there the caller must.
            skip_step = (~is_finite).float()
        adamw(
            params=self._parameters,
            grads=[gradient.contiguous() for gradient in gradients],
            exp_avgs=self._means,
            exp_avg_sqs=self._squares,
            max_exp_avg_sqs=[],
            state_steps=self._steps,
            fused=True,
            found_inf=skip_step,
            amsgrad=False,
            beta1=BETA_1,
            beta2=BETA_2,
            lr=rate * self._rate_factor,
            weight_decay=self._weight_decay,
            eps=EPSILON,
            maximize=False,
        )
        for rows, rows_before in zip(self._new_rows, new_rows_before, strict=True):
            rows.add_(rows - rows_before, alpha=NEW_ROW_RATE_FACTOR - 1)
