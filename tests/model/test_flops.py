import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from dragoman import Transformer
from dragoman.config import resolve
from dragoman.model.flops import FlopCounter, parameter_count
from dragoman.presets import preset_layer
from tests.toys import random_ids, random_network


@pytest.mark.parametrize(("preset", "size"), [("base", 63_082_496), ("big", 214_245_376)])
def test_the_papers_models_have_their_true_sizes(preset, size):
    settings = resolve(preset_layer(preset))
    with torch.device("meta"):
        network = Transformer(settings.model, settings.vocabulary.size)
    assert sum(map(torch.numel, network.parameters())) == size


@pytest.mark.parametrize(
    "shape", [{}, {"positions": "relative"}, {"norm": "pre", "positions": "learned", "d_k": 3, "decoder_layers": 1}]
)
def test_counts_agree_with_pytorch(shape):
    network = random_network(**shape)
    assert parameter_count(network.config, 20) == sum(map(torch.numel, network.parameters()))
    source, target = random_ids(7, 4), random_ids(3, 5)
    with FlopCounter() as ours:
        network(source, target)
    # PyTorch has no count for its fused attention on a CPU.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as theirs:
        network(source, target)
    assert ours.flops == theirs.get_total_flops() > 0
