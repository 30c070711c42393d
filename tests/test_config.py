import re
from pathlib import Path

import pytest

from dragoman import DragomanError
from dragoman.config import Settings, flatten, parse_assignments, read_toml, resolve
from dragoman.interop.families import choose_export_family
from dragoman.presets import auto, preset_layer
from dragoman.presets.auto.rules import DEFAULT_EPOCHS, DROPOUT_UP_TO_EPOCHS
from dragoman.presets.auto.shapes import CPU_SHAPES
from dragoman.presets.workload import Speed, Workload


def test_later_layers_win_and_a_budget_replaces_the_presets(tmp_path):
    (tmp_path / "my.toml").write_bytes(b"\xef\xbb\xbf[model]\r\nheads = 2\r\nd_ff = 99\r\n")
    settings = resolve(
        preset_layer("BASE"),
        read_toml(tmp_path / "my.toml"),
        parse_assignments(["model.heads = 4", "training.time=1m"]),
    )
    assert (settings.model.heads, settings.model.d_k, settings.model.d_ff) == (4, 128, 99)
    assert (settings.training.time, settings.training.steps) == (60, None)


def test_values_may_be_in_any_letter_case():
    settings = resolve({"model.norm": "PRE", "training.optimizer": "Muon", "training.patience": "None"})
    assert (settings.model.norm, settings.training.optimizer, settings.training.patience) == ("pre", "muon", None)


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("5m", 300), ("1H 30min", 5400), ("1.5h", 5400)])
def test_times(text, seconds):
    assert resolve({"training.time": text}).training.time == seconds


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        ("model.haeds=4", "Did you mean model.heads"),
        ("dropout=0.1", "Did you mean model.dropout"),
        ("model.heads", "has no value"),
        ("model.heads=0", "model.heads is '0'"),
        ("model.d_model=wide", "model.d_model is 'wide'"),
        ("model.dropout=nan", "model.dropout is 'nan'"),
        ("model.norm=middle", "'post' or 'pre'"),
        ("training.optimizer=sgd", "'adam' or 'muon'"),
        ("training.clip_norm=0", "training.clip_norm is '0'"),
        ("training.time=5ms", "such as 90s"),
        ("training.time=1h30", "such as 90s"),
        ("training.time=5m training.steps=9", "Give only one"),
        ("model.positions=rotary model.d_k=3", "must be even"),
        ("model.positions=learned model.learned_positions=16", "below corpus.max_tokens"),
    ],
)
def test_impossible_settings_are_named(assignments, message):
    with pytest.raises(DragomanError, match=message):
        resolve(parse_assignments(assignments.split()))


def test_auto_grows_with_the_corpus_the_budget_and_the_device():
    def fitted(pairs, flops_per_second, time):
        workload = Workload(pairs, 70 * pairs, characters=100, speed=Speed(flops_per_second))
        return resolve(auto.fit_recipe(workload, [{"training.time": time}]))

    short, long, large = fitted(30_000, 1e11, "1m"), fitted(30_000, 1e11, "1h"), fitted(4_000_000, 1e13, "12h")
    assert short.model.dropout < long.model.dropout
    assert short.training.batch_tokens < long.training.batch_tokens < large.training.batch_tokens
    assert fitted(30_000, 1e11, "5s").training.batch_tokens == 1024
    assert short.vocabulary.size < large.vocabulary.size
    assert fitted(4_000_000, 1e11, "1m").model.d_model < large.model.d_model


def test_auto_follows_what_the_user_sets():
    given = {"model.d_model": "512", "model.dropout": "0.3", "training.optimizer": "adam", "training.epochs": 1}
    settings = resolve(auto.fit_recipe(Workload(30_000, 2_000_000, 100), [given]), given)
    assert (settings.model.d_ff, settings.model.heads) == (1024, 8)
    assert (settings.training.learning_rate, settings.training.label_smoothing) == (0.0015, 0.1)


@pytest.mark.parametrize(
    ("given", "exported_as"),
    [
        ({}, ("T5", "pre")),
        ({"model.positions": "Sinusoidal"}, ("Marian", "pre")),
        ({"model.positions": "sinusoidal", "model.norm": "post"}, ("Marian", "post")),
    ],
)
def test_auto_keeps_to_layers_that_transformers_has(given, exported_as):
    settings = resolve(auto.fit_recipe(Workload(30_000, 2_000_000, 100), [given]), given)
    assert (choose_export_family(settings.model).NAME, settings.model.norm) == exported_as


def test_no_rule_of_auto_turns_on_a_rounding_error():
    for text_bytes in range(140_000, 140_200):
        workload = Workload(2000, text_bytes, 100)
        assert auto.fit_recipe(workload, [{}])["training.epochs"] == DEFAULT_EPOCHS
        for epochs, dropout in DROPOUT_UP_TO_EPOCHS[:-1]:
            assert auto.fit_recipe(workload, [{"training.epochs": epochs}])["model.dropout"] == dropout


@pytest.mark.parametrize("pairs", [500, 2000, 30_000, 200_000, 5_000_000])
@pytest.mark.parametrize("speed", [Speed(1e11), Speed(1e13, 0.003, is_gpu=True)], ids=["cpu", "gpu"])
def test_under_auto_more_time_never_brings_a_smaller_model(pairs, speed):
    workload = Workload(pairs, 70 * pairs, 100, speed)
    fitted = [auto.fit_recipe(workload, [{"training.time": 1.5**power}]) for power in range(-5, 40)]
    weights = [CPU_SHAPES[0].with_overrides(layer).weight_count for layer in fitted]
    assert weights == sorted(weights)
    assert weights[0] < weights[-1]


def on_a_gpu(pairs, pair_bytes, given, speed=Speed(1.6e14, 0.0036, is_gpu=True)):  # noqa: B008
    return resolve(auto.fit_recipe(Workload(pairs, pair_bytes * pairs, 100, speed), [given]), given)


def test_on_an_h100_auto_chooses_the_recipes_that_were_tried_there():
    captions = on_a_gpu(29_000, 71, {"training.time": "1m"})
    debates = on_a_gpu(2_040_000, 172, {"training.time": "2m"}, Speed(3.3e14, 0.0025, is_gpu=True))
    chosen = [
        (model.d_model, model.encoder_layers, model.heads, model.dropout, config.r_drop, config.batch_tokens)
        for model, config in ((settings.model, settings.training) for settings in (captions, debates))
    ]
    assert chosen == [(256, 5, 8, 0.3, 2.5, 2048), (512, 6, 8, 0.0, 0.0, 18_432)]
    assert (captions.vocabulary.size, debates.vocabulary.size, debates.training.learning_rate) == (7040, 16_512, 0.006)
    assert on_a_gpu(2_040_000, 172, {"training.time": "2m"}, Speed(2e12, 0.0025, is_gpu=True)).model.d_model < 512
    assert on_a_gpu(36_000_000, 172, {"training.time": "10h"}).model.d_model > 512


@pytest.mark.parametrize(("positions", "family"), [("relative", "T5"), ("sinusoidal", "Marian")])
def test_a_gpus_model_can_be_exported(positions, family):
    assert family == choose_export_family(on_a_gpu(29_000, 71, {"model.positions": positions}).model).NAME


@pytest.mark.parametrize(
    ("given", "r_drop"),
    [
        ({"training.time": "10m"}, 0),
        ({"training.time": "2h"}, 2.5),
        ({"training.time": "2h", "model.dropout": 0}, 0),
        ({"training.time": "2h", "training.r_drop": 0}, 0),
        ({"training.epochs": 200}, 0),
    ],
    ids=str,
)
def test_auto_uses_r_drop_where_there_is_time_for_many_epochs_with_it(given, r_drop):
    assert (
        resolve(auto.fit_recipe(Workload(29_000, 2_000_000, 100, Speed(1.6e11)), [given]), given).training.r_drop
        == r_drop
    )


def test_the_multi30k_recipe_owes_nothing_to_autos_rules_and_keeps_to_its_budget():
    recipe = read_toml(Path(__file__).parents[1] / "recipes" / "multi30k.toml")
    assert set(auto.fit_recipe(Workload(29_000, 2_000_000, 100), [recipe])) <= set(recipe)
    settings = resolve(recipe)
    assert settings.training.flops <= 2.4e14
    assert settings.decoding.beam <= 5
    assert choose_export_family(settings.model).NAME == "T5"


def test_the_manual_describes_every_key():
    manual = (Path(__file__).parents[1] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w+\.\w+)`", manual, re.MULTILINE)) == set(flatten(Settings().model_dump()))


@pytest.mark.parametrize(
    ("text_bytes", "epochs", "expected"),
    [
        (2e6, 5, ("corpus", 6, 1200)),
        (2e6, 6, ("random", 1, None)),
        (2e8, 1, ("random", 1, None)),
        (5e4, 1, ("corpus", 6, None)),
        (2e5, 30, ("corpus", 1, None)),
    ],
    ids=["short", "many epochs", "many tokens", "few pieces", "small corpus"],
)
def test_a_short_run_of_auto_gets_the_quick_start_and_a_small_corpus_its_first_weights(text_bytes, epochs, expected):
    workload = Workload(int(text_bytes / 70), int(text_bytes), 100)
    config = resolve(auto.fit_recipe(workload, [{"training.epochs": epochs}])).training
    assert (config.initialization, config.norm_and_bias_rate, config.sampled_softmax) == expected
