"""Adam (section 5.3), and Muon, which came later and learns more from each step.

Each optimiser here updates some of the parameters, so that the lanes can share the work. They take gradients as
arguments, and avoid `torch.optim`'s classes, whose first use imports a compiler for several seconds.
"""

from collections import defaultdict
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from dragoman.config import TrainingConfig
from dragoman.model.flops import product_flops
from dragoman.storage.tensors import Tensors

BETAS, EPSILON = (0.9, 0.98), 1e-9
MOMENTUM = 0.93
RATE_BESIDE_MUON = 0.3  # Adam's share of the rate, for the embeddings, norms and biases that Muon leaves to it.

NEWTON_SCHULZ = [
    (4.0669, -2.8612, 0.5184),
    (3.9096, -2.8234, 0.5250),
    (3.2856, -2.4153, 0.4853),
    (2.2779, -1.6198, 0.3985),
]
"""Each step maps a singular value s to as + bs³ + cs⁵. With each polynomial fitted to the range that the one before
leaves (Amsel et al., 2025), four steps do the work of the usual five."""


class Optimizer(Protocol):
    names: list[str]  # Its parameters, in the order in which `update` takes their gradients.
    state: Tensors  # What a checkpoint has to hold, named by parameter. Restore it in place.
    flops: int  # Of one update.

    def update(self, gradients: list[Tensor], rate: float, finite: Tensor) -> None:
        """Change nothing unless `finite`. The device decides that, so that the host needn't wait to ask it."""


class Adam:
    """With decoupled weight decay, if any."""

    flops = 0

    def __init__(self, parameters: Tensors, weight_decay: float, rate_share: float = 1.0) -> None:
        self.names = list(parameters)
        self._parameters, self._weight_decay, self._rate_share = list(parameters.values()), weight_decay, rate_share
        self._means = [torch.zeros_like(parameter) for parameter in parameters.values()]
        self._squares = [torch.zeros_like(parameter) for parameter in parameters.values()]
        self._steps = [parameter.new_zeros((), dtype=torch.float32) for parameter in parameters.values()]
        self.state = {
            f"{name}.{kind}": tensor
            for kind, tensors in (("mean", self._means), ("square", self._squares), ("steps", self._steps))
            for name, tensor in zip(parameters, tensors, strict=True)
        }

    def update(self, gradients: list[Tensor], rate: float, finite: Tensor) -> None:
        adamw(
            self._parameters,
            [gradient.contiguous() for gradient in gradients],
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            found_inf=(~finite).float(),
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=rate * self._rate_share,
            weight_decay=self._weight_decay,
            eps=EPSILON,
            maximize=False,
        )


class Muon:
    """Nesterov momentum, with each matrix's update made nearly orthogonal (Jordan et al., 2024).

    The matrices must have one shape, and are handled as one batch.
    """

    def __init__(self, parameters: Tensors, weight_decay: float, dtype: torch.dtype) -> None:
        self.names = list(parameters)
        self._parameters, self._weight_decay, self._dtype = list(parameters.values()), weight_decay, dtype
        self._momentum = torch.stack([torch.zeros_like(parameter) for parameter in parameters.values()])
        self.state = {f"{name}.momentum": row for name, row in zip(parameters, self._momentum, strict=True)}
        short, long = sorted(self._momentum.shape[1:])
        each = 2 * product_flops(short, long, short) + product_flops(short, short, short)
        self.flops = len(parameters) * len(NEWTON_SCHULZ) * each

    def update(self, gradients: list[Tensor], rate: float, finite: Tensor) -> None:
        gradient, taken = torch.stack(gradients).nan_to_num_(0, 0, 0), finite.to(self._momentum.dtype)
        self._momentum.lerp_(gradient, (1 - MOMENTUM) * taken)
        updates = orthogonalize(gradient.lerp_(self._momentum, MOMENTUM), self._dtype)
        rows, columns = gradient.shape[1:]
        kept, step = 1 - rate * self._weight_decay * taken, -rate * max(1, rows / columns) ** 0.5 * taken
        for parameter, update in zip(self._parameters, updates, strict=True):
            parameter.mul_(kept).addcmul_(update, step)


def orthogonalize(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Push the singular values of each of `[n, rows, columns]` towards 1, by Newton-Schulz iteration in `dtype`."""
    tall = matrices.shape[1] > matrices.shape[2]
    x: Tensor = (matrices / (torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True) + 1e-20)).to(dtype)
    for a, b, c in NEWTON_SCHULZ:
        gram = x.mT @ x if tall else x @ x.mT
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        x = x @ factor if tall else factor @ x
    return x


def share_out(network: nn.Module, config: TrainingConfig, dtype: torch.dtype, shares: int) -> list[list[Optimizer]]:
    """Optimisers for all of a network's parameters, in `shares` lists of about equal work."""
    tables = {f"{name}.weight" for name, module in network.named_modules() if isinstance(module, nn.Embedding)}
    by_size = sorted(network.state_dict().items(), key=lambda item: (item[1].numel(), item[1].shape), reverse=True)
    muon = config.optimizer == "muon"
    result = []
    for share in range(shares):
        matrices: dict[torch.Size, Tensors] = defaultdict(dict)
        others: dict[float, Tensors] = defaultdict(dict)  # By their decay.
        for name, parameter in by_size[share::shares]:
            if parameter.dim() == 2 and name not in tables:
                matrices[parameter.shape][name] = parameter
            else:
                others[config.embedding_decay if name.endswith("embedding.weight") else 0.0][name] = parameter
        optimizers: list[Optimizer] = [
            Muon(group, config.weight_decay, dtype) if muon else Adam(group, config.weight_decay)
            for group in matrices.values()
        ]
        optimizers += [Adam(group, decay, RATE_BESIDE_MUON if muon else 1.0) for decay, group in others.items()]
        result.append(optimizers)
    return result
