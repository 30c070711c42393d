"""A change to the model counts in every search, and in packed training, as it does in the plain pass."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from dragoman import Translator
from dragoman.inference.backends.cuda import CudaBackend
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.requests import Request, SearchConfig
from dragoman.model.attention import MultiHeadAttention, SelfAttention, attention
from dragoman.model.packing import PackedRows, packed_states
from dragoman.text.vocabulary import END
from tests.scripted import TOY
from tests.toys import random_ids, random_network

VOCABULARY = TOY.vocabularies.target


def rotated(x, positions):
    angles = positions[:, None, :, None] * 0.5 ** torch.arange(x.shape[-1] // 2)
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * angles.cos() - second * angles.sin(), first * angles.sin() + second * angles.cos()], -1)


def rotary(self, x, layout, cache=None):
    q, k, v = map(self.split_heads, self.query_key_value(x).split(self.widths, dim=-1))
    q, k = rotated(8 * q, layout.positions), rotated(k, layout.positions)
    k, v = cache.extend(k, v) if cache else (k, v)
    return self.attend(q, k, v, layout.mask)


def penalizing_distance(self, x, layout, cache=None, forward=SelfAttention.forward):
    penalties = -layout.offsets[:, None].abs().to(x.dtype)
    return forward(self, x, layout.with_mask(penalties.where(layout.mask, -torch.inf)), cache)


def by_hand(self, q, k, v, mask):
    return self.output(attention(9 * q, k.tanh(), torch.cat([v]) ** 2, mask).transpose(1, 2).flatten(2))


def with_another_scale(self, q, k, v, mask):
    return self.output(F.scaled_dot_product_attention(q, k, v, mask, scale=9.0).transpose(1, 2).flatten(2))


@pytest.fixture(params=[rotary, penalizing_distance, by_hand, with_another_scale])
def change(request, monkeypatch):
    if request.param in (rotary, penalizing_distance):
        return lambda: monkeypatch.setattr(SelfAttention, "forward", request.param)
    return lambda: monkeypatch.setattr(MultiHeadAttention, "attend", request.param)


@pytest.fixture(params=["sparse", "padded", "device"])
def backend_of(request, monkeypatch):
    monkeypatch.setattr("dragoman.inference.cached_attention.MIN_SPARSE_WIDTH", 10**9 * (request.param == "padded"))
    if request.param == "device":
        return lambda network: CudaBackend([network], VOCABULARY, half=False)
    return lambda network: TorchBackend([network], VOCABULARY)


def test_a_search_scores_as_the_changed_model_does(change, backend_of):
    backend = backend_of(random_network(len(VOCABULARY)))
    requests = [Request(random_ids(length)[0].tolist(), 7) for length in (3, 8, 5)]

    def scores():
        found = backend.translate(requests, SearchConfig(3, 0.0, n_best=3))
        pairs = [
            (request.source, [*one.ids, END]) for request, best in zip(requests, found, strict=True) for one in best
        ]
        return [hypothesis.score for best in found for hypothesis in best], list(
            map(sum, backend.log_probabilities(pairs))
        )

    unchanged, _ = scores()
    change()
    searched, forced = scores()
    assert searched == pytest.approx(forced, abs=1e-6)
    assert searched != pytest.approx(unchanged, abs=1e-3)


def test_packed_rows_give_the_changed_models_states(change):
    change()
    network, source, target = random_network(), random_ids(3, 3), random_ids(4, 4)

    def in_one_row(ids):
        positions = torch.arange(ids.shape[1]).repeat(1, 2)
        return PackedRows(ids.reshape(1, -1), (positions == 0).cumsum(dim=1), positions)

    packed = packed_states(network, in_one_row(source), in_one_row(F.pad(target[:, :-1], (1, 0))))
    torch.testing.assert_close(packed.view(2, 4, -1), network.states(source, target))


@pytest.mark.parametrize("kind", [TorchBackend, CudaBackend])
def test_hooks_fire_for_each_token_in_this_process_however_long_the_job(kind, monkeypatch):
    monkeypatch.setattr("dragoman.inference.backends.torch.MIN_PROCESS_CHARACTERS", 1)
    monkeypatch.setattr("dragoman.inference.backends.packed_weights.MIN_WEIGHTS", 1)
    network, calls = random_network(len(VOCABULARY), torch.float32), []
    layer = network.decoder[1]
    for module in (layer, layer.self_attention, layer.cross_attention, layer.feed_forward.expand):
        module.register_forward_hook(lambda module, _, output: calls.append((module, output.dtype)))
    backend = kind([network], VOCABULARY, half=True) if kind is CudaBackend else kind([network], VOCABULARY)
    sources = []
    network.embedding.register_forward_hook(lambda _, inputs, __: sources.extend(inputs[0].flatten().tolist()))
    texts = ["The dog", "The cat"]
    Translator(replace(TOY, backend=backend)).translate(texts, beam=1, guard=False)
    assert len(set(calls)) == 4
    assert {dtype for _, dtype in calls} == {torch.float32}
    assert len(calls) > 4 * 8
    assert {token for text in texts for token in VOCABULARY.encode(text)} <= set(sources)
