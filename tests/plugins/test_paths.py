"""A plugin computes the same in every path, and is counted and recorded as the built-in layers are."""

import re
from itertools import chain
from pathlib import Path

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from dragoman import ModelConfig, Transformer
from dragoman.config import TrainingConfig
from dragoman.data.token_store import Batch
from dragoman.inference.backends.cuda import CudaBackend
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.plugin_checks import can_cache, can_search_on_device
from dragoman.inference.requests import Request, SearchConfig
from dragoman.model.flops import FlopCounter, PairFlops, parameter_count
from dragoman.model.recording import record_attention
from dragoman.text.vocabulary import END
from dragoman.training.distributed.gradients import gradient_buckets
from dragoman.training.forward import CompiledForward, EagerForward
from dragoman.training.passes import PaddedPasses, Sums
from dragoman.training.plugin_checks import can_pack, check_plugins
from tests.scripted import TOY
from tests.toys import random_ids, random_network

VOCABULARY = TOY.vocabularies.target
IDEAS = {"positions": "alibi", "self_attention": "grouped", "feed_forward": "squared"}
BY_HAND = {"self_attention": "by-hand", "cross_attention": "by-hand"}
SOUND = [IDEAS, BY_HAND | {"feed_forward": "odd"}, {"self_attention": "window", "positions": "relative"}]


def assert_search_scores_as_the_whole_pass(backend):
    requests = [Request(random_ids(length)[0].tolist(), 12) for length in (3, 8, 5)]
    for request, best in zip(requests, backend.translate(requests, SearchConfig(3, 0.0, n_best=3)), strict=True):
        whole = backend.log_probabilities([(request.source, [*hypothesis.ids, END]) for hypothesis in best])
        assert [hypothesis.score for hypothesis in best] == pytest.approx(list(map(sum, whole)), abs=1e-4)


@pytest.mark.parametrize("shape", SOUND, ids=str)
def test_a_sound_plugin_takes_every_fast_path(shape, caplog, monkeypatch):
    monkeypatch.setattr("dragoman.inference.backends.packed_weights.MIN_WEIGHTS", 1)
    network = random_network(len(VOCABULARY), torch.float32, **shape)
    check_plugins(network.config, device_packs=True)
    assert not caplog.text
    assert can_pack(network.config)
    assert can_search_on_device(network)
    assert_search_scores_as_the_whole_pass(TorchBackend([network], VOCABULARY))
    assert_search_scores_as_the_whole_pass(CudaBackend([network], VOCABULARY, half=False))


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("shape", [{"self_attention": "counting"}, {"feed_forward": "shifting"}], ids=str)
def test_a_plugin_that_suits_no_cache_is_searched_without_one(shape, plain):
    network = random_network(len(VOCABULARY), torch.float32, **shape)
    assert not can_cache(network)
    assert not can_search_on_device(network)
    assert_search_scores_as_the_whole_pass(TorchBackend([network], VOCABULARY, plain=plain))


def test_keys_of_another_shape_keep_a_cache_for_each_hypothesis(caplog):
    network = random_network(len(VOCABULARY), torch.float32, self_attention="narrow")
    check_plugins(network.config, device_packs=True)
    assert "model.self_attention = narrow needs its keys" in caplog.text
    assert (can_cache(network), can_search_on_device(network)) == (True, False)
    assert_search_scores_as_the_whole_pass(TorchBackend([network], VOCABULARY))


def test_a_batch_may_leave_some_of_a_plugins_layers_unused():
    network = random_network(dtype=torch.float32, feed_forward="routed")
    check_plugins(network.config, device_packs=False)
    sums, ids = Sums(torch.zeros(())), random_ids(1).numpy()
    PaddedPasses(network, TrainingConfig(), 10, compiled=False, sampler=None).add(sums, Batch(ids, ids), 1, "")
    assert {bool(gradient.any()) for gradient in sums.gradients} == {False, True}
    assert sorted(chain.from_iterable(gradient_buckets(network))) == list(range(len(sums.gradients)))


@pytest.mark.parametrize("shape", SOUND, ids=str)
def test_counts_agree_with_pytorch(shape):
    network = random_network(dtype=torch.float32, **shape)
    assert parameter_count(network.config, 20) == sum(map(torch.numel, network.parameters()))
    source, target = random_ids(7, 7), random_ids(5, 5)
    with FlopCounter() as ours:
        network.states(source, target)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as theirs:
        network.states(source, target)
    assert ours.flops == 2 * PairFlops(network)(7, 5) == theirs.get_total_flops()


def test_attention_that_is_written_out_is_recorded_as_the_built_in_one():
    built_in = random_network(positions="relative")
    by_hand = random_network(positions="relative", **BY_HAND)
    by_hand.load_state_dict(built_in.state_dict())
    source, target = random_ids(9, 4), random_ids(3, 6)
    torch.testing.assert_close(record_attention(by_hand, source, target), record_attention(built_in, source, target))
    assert "attention" not in vars(by_hand.decoder[0].self_attention)


@pytest.mark.parametrize("shape", [*SOUND, {"self_attention": "float32"}], ids=str)
def test_training_in_bfloat16_needs_nothing_of_a_plugin(shape):
    network = random_network(dtype=torch.float32, **shape)
    source, target = random_ids(9, 2), random_ids(3, 6)
    with EagerForward(network, torch.bfloat16, 100, seed=1).states(source, target, "") as (states, _):
        torch.testing.assert_close(states, network.states(source, target), atol=0.1, rtol=0)


def test_plugins_and_rotary_positions_compile_as_one_graph():
    network = random_network(**IDEAS | {"positions": "rotary", "encoder_layers": 1, "decoder_layers": 1})
    source, target = random_ids(9, 2), random_ids(3, 6)
    with CompiledForward(network, torch.float64, backend="eager").states(source, target, "") as (states, _):
        torch.testing.assert_close(states, network.states(source, target))


def test_a_plugin_chooses_its_first_weights():
    layer = Transformer(ModelConfig(d_model=16, d_ff=8, feed_forward="odd"), 20).decoder[0].feed_forward
    assert not layer.contract.weight.any()
    assert layer.expand.weight.std().item() == pytest.approx(0.3 / 4, rel=0.2)


def test_the_manuals_plugins_pass_every_check(caplog):
    manual = (Path(__file__).parents[2] / "docs" / "lab.md").read_text("utf-8")
    code = "\n".join(
        block for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "@dragoman.reg" in block
    )
    namespace = {}
    exec(code, namespace)
    examples = re.findall(r'register\("(.*)"\)\nclass (\w+)', code)
    assert len(examples) >= 4
    for name, class_name in examples:
        check_plugins(ModelConfig(d_model=16, d_ff=8, **{namespace[class_name].setting: name}), device_packs=True)
    assert not caplog.text
