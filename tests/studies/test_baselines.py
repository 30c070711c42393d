"""The baselines keep the promises that training and search rely on, and are costed as PyTorch would cost them."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils.flop_counter import FlopCounterMode

from dragoman import ModelConfig
from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.inference.decoders import PlainDecoder
from dragoman.inference.requests import SearchConfig
from dragoman.model.flops import FlopCounter
from dragoman.runtime.threads import ThreadPool
from dragoman.studies.baselines import ARCHITECTURES
from dragoman.studies.baselines.convolutional import gated_convolution
from dragoman.studies.baselines.recurrent import BidirectionalLstm
from dragoman.text.vocabulary import END
from dragoman.training.optimizers import build_optimizers
from dragoman.training.optimizers.muon import Muon
from dragoman.training.padded_step import PaddedStep
from tests.toys import random_ids, random_network, requests_for, searched

BASELINES = [name for name in ARCHITECTURES if name != "transformer"]


@pytest.fixture(params=BASELINES)
def network(request):
    return random_network(architecture=ARCHITECTURES[request.param], encoder_layers=3, decoder_layers=4)


def test_no_position_sees_its_own_token_or_a_later_one(network):
    source, target = random_ids(6), random_ids(8)
    changed = target.clone()
    changed[:, 3:] = 2 + (target[:, 3:] + 5) % 18
    before, after = network(source, target), network(source, changed)
    torch.testing.assert_close(before[:, :4], after[:, :4])
    assert not torch.allclose(before[:, 4], after[:, 4])


def test_padding_changes_nothing(network):
    source, target = random_ids(3, 9), random_ids(4, 7)
    torch.testing.assert_close(network(source, target)[:1, :4], network(source[:1, :3], target[:1, :4]))


@torch.no_grad()
def test_the_searchs_scores_are_those_of_the_full_pass(network):
    source = random_ids(3, 9, 5)
    found = searched(PlainDecoder(network), requests_for(source, (2, 7, 4)), SearchConfig(3, 0.0, 3), blank=[2])
    for row, hypotheses in zip(source, found, strict=True):
        assert len(hypotheses) == 3
        for hypothesis in hypotheses:
            target = torch.tensor([*hypothesis.ids, END])
            forced = -F.cross_entropy(network(row[None], target[None])[0], target, reduction="sum")
            assert hypothesis.score == pytest.approx(forced.item())


def test_flops_agree_with_pytorch(network):
    source, target = random_ids(7, 4), random_ids(3, 5)
    with FlopCounter() as ours:
        network(source, target)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as theirs:  # In float64, nothing is fused.
        network(source, target)
    assert ours.flops == theirs.get_total_flops() > 0


def test_muon_trains_every_matrix_but_the_embeddings(network):
    (optimizers,) = build_optimizers(network, TrainingConfig(optimizer="muon"), torch.float32, 1)
    by_muon = {name for optimizer in optimizers if isinstance(optimizer, Muon) for name in optimizer.names}
    assert by_muon == {name for name, weight in network.named_parameters() if weight.dim() == 2} - {"embedding.weight"}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", BASELINES)
def test_the_training_step_fits_it_to_a_batch(name, precision):
    network = random_network(architecture=ARCHITECTURES[name], dtype=torch.float32, dropout=0.1).train()
    batch = Batch(random_ids(5, 3).numpy(), random_ids(4, 4).numpy())
    config = TrainingConfig(optimizer="muon", precision=precision, label_smoothing=0)
    with ThreadPool(torch.device("cpu"), max_threads=1) as threads:
        training_step = PaddedStep(network, config, threads, 100)
        losses = [training_step.step(step, [batch], 0.05).loss for step in range(25)]
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize("name", BASELINES)
def test_its_size_is_near_the_transformers(name):
    config = ModelConfig(d_model=128, d_ff=512, heads=4, encoder_layers=3, decoder_layers=2)
    ours, theirs = (
        sum(map(torch.numel, ARCHITECTURES[each](config, 1).parameters())) for each in (name, "transformer")
    )
    assert 0.8 < ours / theirs < 1.25


def test_only_the_summary_reaches_the_fixed_vectors_decoder():
    for name, blind in (("lstm", True), ("lstm-attention", False)):
        network, source, tokens = random_network(architecture=ARCHITECTURES[name]), random_ids(6), random_ids(4)
        memory = network.start(source)
        memory.keys = memory.values = torch.randn_like(memory.keys)
        assert torch.equal(network.decode(tokens, memory), network.decode(tokens, network.start(source))) == blind


def test_a_bidirectional_layer_equals_pytorchs_on_a_packed_batch():
    ours, theirs = BidirectionalLstm(4, 6), nn.LSTM(4, 3, batch_first=True, bidirectional=True)
    leftwards = {f"{name}_reverse": weight for name, weight in ours.leftwards.state_dict().items()}
    theirs.load_state_dict(ours.rightwards.state_dict() | leftwards)
    x, lengths = torch.randn(2, 5, 4), torch.tensor([5, 2])
    expected, _ = pad_packed_sequence(theirs(pack_padded_sequence(x, lengths, batch_first=True))[0], batch_first=True)
    real = torch.arange(5) < lengths[:, None]
    torch.testing.assert_close(ours(x, lengths)[real], expected[real])


def test_the_gated_convolution_equals_pytorchs():
    weights, x = nn.Linear(3 * 4, 8), torch.randn(2, 7, 4)
    expected = F.glu(F.conv1d(x.mT, weights.weight.view(8, 3, 4).mT, weights.bias), dim=1).mT
    torch.testing.assert_close(gated_convolution(weights, x), expected)
