import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from dragoman import ModelConfig, Transformer
from dragoman.model.attention import attention
from dragoman.model.layout import Layout
from dragoman.model.positions import RelativeBias, Rotary, sinusoids
from tests.toys import random_ids, random_network

SHAPES = [{}, {"norm": "pre"}, {"d_k": 3, "d_v": 5}, {"positions": "learned"}, {"decoder_layers": 1, "heads": 1}]
SHAPES += [{"positions": "relative"}, {"positions": "none"}, {"norm_kind": "rms", "biases": False, "start": "learned"}]
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def as_torch_layer(ours, norm):
    """`torch.nn`'s layer with the weights of ours."""
    cross = getattr(ours, "cross_attention", None)
    kind = nn.TransformerDecoderLayer if cross else nn.TransformerEncoderLayer
    theirs = kind(16, 4, 24, dropout=0.0, batch_first=True, norm_first=norm == "pre", dtype=torch.float64)
    modules = {
        "self_attn.in_proj_": [ours.self_attention.query_key_value],
        "self_attn.out_proj.": [ours.self_attention.output],
        "linear1.": [ours.feed_forward.expand],
        "linear2.": [ours.feed_forward.contract],
        "norm1.": [ours.around_self_attention.norm],
        "norm3." if cross else "norm2.": [ours.around_feed_forward.norm],
    }
    if cross:
        modules["multihead_attn.in_proj_"] = [cross.query, cross.key_value]
        modules["multihead_attn.out_proj."] = [cross.output]
        modules["norm2."] = [ours.around_cross_attention.norm]
    theirs.load_state_dict(
        {
            prefix + name: torch.cat([getattr(module, name) for module in parts])
            for prefix, parts in modules.items()
            for name in ("weight", "bias")
        }
    )
    return theirs


@pytest.mark.parametrize("norm", ["post", "pre"])
def test_equals_torch_layers_with_the_same_weights(norm):
    network, source, target = random_network(norm=norm), random_ids(7, 4), random_ids(5, 5)
    table, positions = network.embedding.weight, sinusoids(torch.arange(7), 16)

    memory = table[source] * math.sqrt(16) + positions
    for layer in network.encoder:
        memory = as_torch_layer(layer, norm)(memory, src_key_padding_mask=source == 0)
    memory = network.encoder_norm(memory)
    x = F.pad(table[target[:, :-1]] * math.sqrt(16), (0, 0, 1, 0)) + positions[:5]  # It starts from a zero vector.
    later = torch.ones(5, 5, dtype=torch.bool).triu(1)
    for layer in network.decoder:
        x = as_torch_layer(layer, norm)(x, memory, tgt_mask=later, memory_key_padding_mask=source == 0)

    torch.testing.assert_close(network(source, target), network.decoder_norm(x) @ table.T)


def test_fused_attention_is_equation_1():
    q, k, v = torch.randn(2, 3, 4, 5), torch.randn(2, 3, 6, 5), torch.randn(2, 3, 6, 7)
    mask = torch.ones(4, 6, dtype=torch.bool).tril(1)
    torch.testing.assert_close(F.scaled_dot_product_attention(q, k, v, mask), attention(q, k, v, mask))


@pytest.mark.parametrize(("position", "d_model"), [(0, 8), (3, 8), (3, 7), (20_000, 8)])
def test_sinusoids_are_the_papers_at_any_position(position, d_model):
    waves = [(math.cos if i % 2 else math.sin)(position / 10000 ** (i // 2 * 2 / d_model)) for i in range(d_model)]
    assert sinusoids(torch.tensor([position]), d_model)[0].tolist() == pytest.approx(waves, abs=1e-3)


@pytest.mark.parametrize("causal", [False, True])
def test_the_relative_bias_is_t5s(causal):
    from transformers.models.t5.modeling_t5 import T5Attention, T5Config

    ours, theirs = RelativeBias(4, causal), T5Attention(T5Config(num_heads=4, is_decoder=causal), True, layer_idx=0)
    nn.init.normal_(ours.table.weight)  # It starts alike in both directions.
    theirs.relative_attention_bias.load_state_dict(ours.table.state_dict())
    mask = torch.ones(300, 300, dtype=torch.bool).tril(0 if causal else 300)
    layout = Layout(torch.arange(300)[None], torch.arange(300)[None], mask)
    assert torch.equal(ours(layout).mask, theirs.compute_bias(300, 300).masked_fill(~mask, -math.inf))


def test_rotary_positions_multiply_each_pair_by_a_complex_number():
    q, k = torch.randn(2, 3, 2, 5, 8)
    positions = torch.tensor([0, 1, 2, 30, 500])
    factors = torch.exp(1j * positions[:, None] * 10000 ** -(torch.arange(4) / 4))
    for x, rotated in zip((q, k), Rotary(ModelConfig()).rotate(q, k, positions[None, None]), strict=True):
        expected = torch.complex(*x.chunk(2, dim=-1)) * factors
        torch.testing.assert_close(rotated, torch.cat([expected.real, expected.imag], dim=-1), atol=1e-4, rtol=0)


def test_the_relative_bias_starts_as_a_penalty_on_distance():
    scores = RelativeBias(2, causal=False)(Layout(torch.tensor([[2]]), torch.arange(5)[None], torch.tensor(True))).mask
    assert scores[0, :, 0].tolist() == [[-slope * distance for distance in (2, 1, 0, 1, 2)] for slope in (1, 1 / 32)]


@pytest.mark.parametrize("positions", ["sinusoidal", "learned", "relative", "rotary", "none"])
def test_only_positions_tell_the_order_of_the_source(positions):
    network, source, target = random_network(positions=positions), torch.arange(2, 9)[None], random_ids(4)
    assert torch.allclose(network(source, target), network(source.flip(1), target)) == (positions == "none")


@each_shape
def test_no_position_sees_its_own_token_or_a_later_one(shape):
    network, source, target = random_network(**shape), random_ids(6), random_ids(8)
    changed = target.clone()
    changed[:, 3:] = 2 + (target[:, 3:] + 5) % 18
    before, after = network(source, target), network(source, changed)
    torch.testing.assert_close(before[:, :4], after[:, :4])
    assert not torch.allclose(before[:, 4], after[:, 4])


@each_shape
def test_padding_changes_nothing(shape):
    network, source, target = random_network(**shape), random_ids(3, 9), random_ids(4, 7)
    torch.testing.assert_close(network(source, target)[:1, :4], network(source[:1, :3], target[:1, :4]))


@each_shape
def test_cached_steps_equal_the_full_pass(shape):
    network, source, target = random_network(**shape), random_ids(3, 9), random_ids(6, 6)
    cache, shifted = network.start(source), F.pad(target[:, :-1], (1, 0))
    steps = [network.decode(tokens, cache) for tokens in shifted.split([1, 2, 1, 2], dim=1)]
    torch.testing.assert_close(network.logits(torch.cat(steps, dim=1)), network(source, target))


def test_it_trains_in_a_users_own_loop():
    network = Transformer(ModelConfig(d_model=16, d_ff=32, heads=2, encoder_layers=1, decoder_layers=1), 20)
    source, target = random_ids(5, 5), random_ids(4, 4)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(150):
        optimizer.zero_grad()
        F.cross_entropy(network(source, target).mT, target).backward()
        optimizer.step()
    assert torch.equal(network.eval()(source, target).argmax(dim=-1), target)


def test_a_separate_source_embedding_starts_at_the_scale_of_the_shared_one():
    network = Transformer(ModelConfig(d_model=64, d_ff=8, encoder_layers=1, decoder_layers=1), 500, 0, 400)
    scales = [table.weight.std().item() for table in (network.embedding, network.source_embedding)]
    assert scales == pytest.approx([0.3 / 8] * 2, rel=0.03)
