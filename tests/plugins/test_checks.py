"""Each fault of a plugin is found before training, and is told by the plugin's name."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import dragoman
from dragoman import DragomanError, FeedForward, ModelConfig, Positions, SelfAttention
from dragoman.inference.plugin_checks import can_cache, can_search_on_device
from dragoman.model.signature import have_changed
from dragoman.training.plugin_checks import can_pack, check_plugins
from tests.toys import random_network


def config(**plugins):
    return ModelConfig(d_model=16, d_ff=24, heads=4, **plugins)


class Smoothing(FeedForward):
    def forward(self, x):
        return super().forward(x + F.pad(x, (0, 0, -1, 1)))


class PeekingInTraining(SelfAttention):
    def attention(self, q, k, v, mask):
        return super().attention(q, k, v, None if self.training else mask)


class PeekingBehindAGate(FeedForward):
    def __init__(self, config):
        super().__init__(config)
        self.gate = nn.Parameter(torch.zeros(()))

    def forward(self, x):
        return super().forward(x) + self.gate * x.mean(dim=1, keepdim=True)


class ScaledByLength(SelfAttention):
    def attention(self, q, k, v, mask):
        return super().attention(q * k.shape[2] ** 0.5, k, v, mask)


class Unmasked(dragoman.CrossAttention):
    def attention(self, q, k, v, mask):
        return super().attention(q, k, v, None)


class Centring(FeedForward):
    def forward(self, x):
        return super().forward(x - x.mean(dim=0))


class Noisy(FeedForward):
    def forward(self, x):
        return F.dropout(super().forward(x), 0.5)


class Wasteful(FeedForward):
    def forward(self, x):
        return self.contract(x.new_ones(*x.shape[:-1], 24))


class Misspelt(Positions):
    def bias(self, layout):
        return layout.offsets


class AlsoMisspelt(SelfAttention):
    def atention(self, q, k, v, mask):
        return v


class Broken(Positions):
    def score_bias(self, layout):
        return layout.distances


class Flat(Positions):
    def score_bias(self, layout):
        return -layout.offsets.abs()


class Infinite(Positions):
    def score_bias(self, layout):
        return 1 / layout.offsets[:, None]


class Remembering(FeedForward):
    def __init__(self, config):
        super().__init__(config)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return super().forward(x)


@pytest.mark.parametrize(
    ("plugin", "fault"),
    [
        (Smoothing, "sees the future"),
        (PeekingInTraining, "sees the future"),
        (PeekingBehindAGate, "sees the future"),
        (ScaledByLength, "sees padding"),
        (Unmasked, "sees padding"),
        (Centring, "sees the other sentences"),
        (Noisy, "gives two results"),
        (Wasteful, r"never uses its parameter encoder.0.feed_forward.expand.weight"),
        (Misspelt, "changes nothing"),
        (AlsoMisspelt, "changes nothing"),
        (Broken, r"fails with AttributeError.*distances.*in score_bias at line \d+ of test_checks.py"),
        (Flat, "fails with ValueError: a bias must be"),
        (Infinite, "gives numbers that aren't finite"),
        (Remembering, "changes its buffer"),
    ],
)
def test_a_fault_that_would_spoil_the_model_is_refused_by_name(plugin, fault):
    dragoman.register("mine")(plugin)
    plugins = {"positions": "alibi", "feed_forward": "squared"} | {plugin.setting: "mine"}
    with pytest.raises(
        DragomanError, match=rf"^The plugin model.{plugin.setting} = mine \({plugin.__name__}\) {fault}"
    ):
        check_plugins(config(**plugins), device_packs=False)


def test_a_plugin_that_mishandles_the_cache_is_named(caplog):
    check_plugins(config(positions="alibi", self_attention="counting"), device_packs=True)
    (message,) = caplog.messages
    assert message.startswith("The plugin model.self_attention = counting (Counting) mishandles the cache")


def test_a_plugin_that_sees_a_packed_neighbour_is_named_and_never_packed(caplog):
    check_plugins(config(feed_forward="shifting"), device_packs=False)
    assert "model.feed_forward = shifting (Shifting) sees a packed neighbour" in caplog.text
    assert not can_pack(config(feed_forward="shifting"))


def test_a_plugin_that_needs_float32_keeps_its_cache_but_gets_no_copy_in_half_precision(caplog):
    network = random_network(dtype=torch.float32, self_attention="float32")
    check_plugins(network.config, device_packs=False)
    assert not caplog.text
    check_plugins(network.config, device_packs=True)
    assert "In bfloat16: The plugin model.self_attention = float32" in caplog.text
    assert (can_cache(network), can_pack(network.config), can_search_on_device(network)) == (True, False, False)


def test_a_network_is_judged_by_its_own_class_after_the_name_has_gone_to_another():
    network = random_network(self_attention="counting")
    dragoman.register("counting")(type(random_network(self_attention="grouped").decoder[0].self_attention))
    assert not can_cache(network)
    assert can_cache(random_network(self_attention="counting"))


def test_the_signature_that_a_stored_run_has_still_fits_its_class():
    """Runs and studies store these numbers, so no later version may change how the probe makes them."""
    stored = (1.463678, 0.459197, 1.44222, 0.377332, -0.698052, -0.755209, -1.886469, -0.48693)
    assert not have_changed(config(positions="alibi", feed_forward="squared"), stored)
    assert have_changed(config(positions="alibi", feed_forward="odd"), stored)


def test_checking_leaves_the_callers_random_numbers_alone():
    before = torch.get_rng_state()
    check_plugins(ModelConfig(d_model=8, d_ff=8, heads=2, feed_forward="odd"), device_packs=True)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("name", "plugin", "message"),
    [
        ("rotary", Misspelt, "taken"),
        ("none", Smoothing, "taken"),
        ("../mine", Smoothing, "can't name a layer"),
        (Smoothing, None, "can't name a layer"),
        ("mine", nn.Linear, "must be a subclass"),
    ],
)
def test_a_wrong_registration_is_refused(name, plugin, message):
    with pytest.raises(DragomanError, match=message):
        dragoman.register(name)(plugin)


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        ({"positions": "rotery"}, "needs the plugin that registers 'rotery'.*Did you mean rotary"),
        ({"self_attention": "alibi"}, "that plugin is for model.positions = alibi"),
    ],
)
def test_an_unknown_name_is_explained(plugins, message):
    with pytest.raises(DragomanError, match=message):
        dragoman.Transformer(config(**plugins), 20)
