"""Prefixes, sampling, the guard against loops, and ensembles."""

import math
from collections import Counter

import pytest
import torch

from dragoman import DragomanError, Translator
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.requests import Hypothesis, Request, Sampling, SearchConfig
from dragoman.storage.folder import load_model
from dragoman.text.vocabulary import END
from dragoman.translation.loops import is_loop
from dragoman.warnings import WarningKind
from tests.published import write_marian
from tests.toys import FORMAT_1, Fixed, random_network, searched, toy_pairs

each_backend = pytest.mark.parametrize("fast", [False, True])


@each_backend
@pytest.mark.parametrize("beam", [1, 4])
def test_a_prefix_begins_the_first_sentence_of_its_own_text(fast, beam):
    translator = Translator.load(FORMAT_1, fast=fast)
    texts = ["The cat sleeps. A man eats.", "The dog sings.", "***", "Go."]
    found = translator.translate(texts, prefix=["Der Hund", "", "Der", "Die Katze " * 20], beam=beam)
    assert found[:3] == ["Der Hund schläft. Ein Mann isst.", "Der Hund singt.", "Der ***"]
    assert found[3].startswith(("Die Katze " * 20).strip())


@each_backend
def test_a_prefix_counts_in_the_score(fast):
    translator = Translator.load(FORMAT_1, fast=fast)
    ((found,),) = translator.n_best(["The cat sleeps."], prefix="Der Hund")
    (forced,) = translator.score(["The cat sleeps."], [found.text])
    assert found.score == pytest.approx(forced.log_probability / ((5 + forced.tokens) / 6), abs=1e-4)


@pytest.mark.parametrize(
    ("sampling", "shares"),
    [
        (Sampling(), [0.6, 0.3, 0.1]),
        (Sampling(temperature=0.5), [36 / 46, 9 / 46, 1 / 46]),
        (Sampling(top_k=2), [2 / 3, 1 / 3, 0]),
        (Sampling(top_p=0.7), [2 / 3, 1 / 3, 0]),
        (Sampling(top_p=0.1), [1, 0, 0]),
    ],
)
def test_tokens_are_drawn_by_their_probability(sampling, shares):
    requests = [Request([END], 40, seed=str(seed)) for seed in range(100)]
    found = searched(Fixed(0.0, 1e-30, 0.6, 0.3, 0.1), requests, SearchConfig(1, 0.0, sampling=sampling))
    counts = Counter(token for (best,) in found for token in best.ids)
    assert [counts[token] / 4000 for token in (2, 3, 4)] == pytest.approx(shares, abs=0.02)
    assert (counts[4] == 0) == (shares[2] == 0)


def test_a_sample_depends_on_the_seed_and_its_sentence_alone():
    translator, texts = Translator.load(FORMAT_1), [pair.source for pair in toy_pairs()[:20]]
    options = {"sample": True, "temperature": 1.5}
    drawn = translator.translate(texts, seed=1, **options)
    assert translator.translate(texts[::-1][:7], seed=1, **options) == drawn[::-1][:7]
    assert translator.translate(texts, seed=2, **options) != drawn
    several, passed = translator.n_best([texts[0], "***"], 6, seed=1, **options)
    assert (len(several), len(passed), several[0].text) == (6, 1, drawn[0])
    assert len({each.text for each in several}) > 1


@pytest.mark.parametrize("size", [1, 2, 3])
def test_no_run_of_tokens_comes_twice(size):
    model = Fixed(0.0, 1e-30, 0.5, 0.3, 0.1, 0.05, 0.03, 0.02)
    ((best,),) = searched(model, [Request([END], 6)], SearchConfig(1, 0.0, no_repeat=size))
    assert best.ids == {1: [2, 3, 4, 5, 6, 7], 2: [2, 2, 3, 2, 4, 2], 3: [2, 2, 2, 3, 2, 2]}[size]


@pytest.mark.parametrize(
    ("source", "target", "hit_limit", "expected"),
    [
        ("The dog sings.", "Der Hund singt und singt und singt und singt und singt.", False, True),
        ("The dog sings.", "Der Hund im Garten wartet im Garten wartet im", True, True),
        ("The dog sings.", "Der Hund im Garten wartet im Garten wartet.", False, False),
        ("A million.", "1000000 ......", False, False),
        ("The dog dog dog sings.", "Der Hund Hund Hund Hund singt.", False, False),
    ],
)
def test_a_loop_is_told_from_repetition_that_is_meant(source, target, hit_limit, expected):
    vocabularies = load_model(FORMAT_1, torch.device("cpu")).vocabularies
    request, ids = Request(vocabularies.source.encode(source), 99), vocabularies.target.encode(target)
    assert is_loop(Hypothesis(ids, 0.0, hit_limit), request, vocabularies) == expected


@each_backend
def test_a_loop_is_translated_again_with_a_warning(fast, tmp_path):
    translator = Translator.load(write_marian(tmp_path / "random"), fast=fast)  # Random weights go round in loops.
    ((loop,),), ((guarded,),) = (translator.n_best(["The cat sleeps."], guard=guard) for guard in (False, True))
    assert (WarningKind.LOOPED in loop.warnings, WarningKind.LOOPED in guarded.warnings) == (False, True)
    assert loop.text != guarded.text == translator.translate("The cat sleeps.", no_repeat=3)


def test_an_ensemble_searches_and_scores_with_the_mean_of_its_probabilities():
    vocabulary = load_model(FORMAT_1, torch.device("cpu")).vocabularies.target
    networks = [
        random_network(len(vocabulary), torch.float32, **shape) for shape in ({}, {"d_model": 8, "norm": "pre"})
    ]
    backend, source = TorchBackend(networks, vocabulary), [300, 301, END]
    (found,) = backend.translate([Request(source, 5)], SearchConfig(3, 0.0, 3))
    for hypothesis in found:
        target = torch.tensor([[*hypothesis.ids, END]])
        mean = sum(network(torch.tensor([source]), target)[0].softmax(-1) for network in networks) / 2
        expected = math.log(mean.gather(1, target.T).double().prod().item())
        assert [
            hypothesis.score,
            *map(sum, backend.log_probabilities([(source, target[0].tolist())])),
        ] == pytest.approx([expected] * 2)


def test_an_ensemble_needs_one_vocabulary(cli, model, tmp_path):
    (tmp_path / "in").write_text("The cat sleeps.\n")
    assert cli("translate", FORMAT_1, tmp_path / "in", "--ensemble", model).out == "Die Katze schläft.\n"
    with pytest.raises(DragomanError, match="other has another vocabulary"):
        Translator.load([FORMAT_1, write_marian(tmp_path / "other")])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sample --beam 4", "Sampling has no beam"),
        ("--top-k 5", "--top-k is for sampling"),
        ("--sample --temperature 0", "temperature is 0.0"),
        ("--prefix \udcff", "prefix"),
        ("--fast --no-repeat 100000000000000000000", "no_repeat is"),
        ("--fast --device cuda", "not on --device cuda"),
        ("--prefix \x01", "can't write all the characters"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused_by_name(cli, tmp_path, flags, message):
    (tmp_path / "in").write_text("The cat sleeps.\n")
    result = cli("translate", FORMAT_1, tmp_path / "in", *flags.split())
    assert (result.status, result.out) == (1, "")
    assert message in result.err
