"""The search on the device against the search on the host, id for id."""

import random
import weakref
from dataclasses import replace

import pytest
import torch

from dragoman import DragomanError, Translator
from dragoman.inference.backends.cuda import CudaBackend
from dragoman.inference.decoders import PlainDecoder
from dragoman.inference.device.engine import DeviceEngine
from dragoman.inference.device.precision import SearchNetworks
from dragoman.inference.engine import Capacity
from dragoman.inference.guidance import Guidance
from dragoman.inference.host_engine import HostEngine
from dragoman.inference.logits_processors import logits_processors
from dragoman.inference.requests import Example, Request, Sampling, SearchConfig
from dragoman.model.many_to_many import ManyToManyTransformer
from dragoman.storage.folder import load_model
from dragoman.text.vocabulary import END, PAD
from tests.devices import RecordedGraphs, each_device, needs_gpus
from tests.scripted import TOY
from tests.toys import AUTOS_LAYERS, FORMAT_1, random_ids, random_network, toy_pairs

CONFIGS = {
    "greedy": SearchConfig(1, 0.6),
    "beam": SearchConfig(4, 1.0),
    "pruned": SearchConfig(4, 1.0, beam_threshold=0.4),
    "n best": SearchConfig(5, 2.0, n_best=5),
    "n best, pruned": SearchConfig(4, 1.0, n_best=3, beam_threshold=0.3),
    "n best, lookahead": SearchConfig(4, 3.0, n_best=3, lookahead=1),
    "wider than the vocabulary": SearchConfig(24, 1.0, n_best=24),
    "no repeat": SearchConfig(3, 2.0, no_repeat=2),
    "no token twice": SearchConfig(2, 2.0, no_repeat=1),
    "sampled": SearchConfig(1, 0.6, sampling=Sampling(0.8, top_k=9, top_p=0.9)),
}
SHAPES = {
    "paper": {},
    "auto": AUTOS_LAYERS,
    "rotary": {"positions": "rotary"},
    "learned": {"positions": "learned", "learned_positions": 41, "d_k": 3, "d_v": 5},
    "many to many": {"architecture": ManyToManyTransformer, "start": "language", "positions": "fairseq"},
}
ROOMY = Capacity(rows=10_000, tokens=100_000)


def ending_network(device="cpu", **shape):
    """A random network that ends its sentences at all lengths."""
    network = random_network(output_bias=True, **shape)
    with torch.no_grad():
        network.output_bias[END] += 1.5
    return network.to(device)


def random_requests(count, longest=20, examples=False):
    draw = random.Random(count)

    def ids(most):
        return random_ids(draw.randint(2, most))[0].tolist()

    return [
        Request(
            source=ids(longest),
            limit=draw.choice([2, 3, 9, 2 * longest]),
            prefix=ids(4)[:-1] if number % 3 == 0 else (),
            seed=str(number),
            examples=[Example(tuple(ids(6)), tuple(ids(9)), 0.9)] if examples and number % 2 else (),
        )
        for number in range(count)
    ]


def engines(networks, config, capacity=ROOMY, half=False):
    device = networks[0].output_weight.device
    processors = logits_processors(config, torch.tensor([PAD, 7], device=device), [2, 3])

    def guidance():
        return Guidance(networks[0], lambda: torch.arange(20, device=device) == 5)

    on_device = DeviceEngine(SearchNetworks(networks, half), config, processors, capacity, guidance())
    return on_device, HostEngine(list(map(PlainDecoder, networks)), config, processors, device, ROOMY, guidance())


def assert_same(found, expected, tolerance=1e-6):
    def outline(results):
        return [[(hypothesis.ids, hypothesis.hit_limit) for hypothesis in best] for best in results]

    assert outline(found) == outline(expected)
    scores = [[hypothesis.score for best in results for hypothesis in best] for results in (found, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=tolerance)


@each_device
@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_each_kind_of_search_finds_what_the_host_finds(config, device):
    on_device, on_host = engines([ending_network(device)], config, Capacity(rows=5 * config.beam))
    requests = random_requests(16)
    assert_same(on_device.run(requests), on_host.run(requests))


@each_device
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_each_kind_of_model_serves_one_job_after_another(shape, device):
    on_device, on_host = engines([ending_network(device, **shape)], CONFIGS["pruned"], Capacity(24, 100, 600))
    for requests in (random_requests(3, longest=4), random_requests(9), random_requests(14, longest=4)):
        assert_same(on_device.run(requests), on_host.run(requests))


@each_device
def test_an_ensemble_is_guided_while_its_last_sentences_move_into_fewer_slots(device, monkeypatch):
    moves, move = [], Guidance.move
    monkeypatch.setattr(Guidance, "move", lambda *arguments: moves.append(move(*arguments)))
    networks = [ending_network(device, **AUTOS_LAYERS), ending_network(device, d_model=8)]
    on_device, on_host = engines(networks, CONFIGS["beam"])
    requests = random_requests(70, longest=8, examples=True)
    expected = on_host.run(requests)
    assert_same(on_device.run(requests), expected)
    assert moves
    assert expected != on_host.run(replace(request, examples=()) for request in requests)


@each_device
def test_sentences_join_and_leave_a_search_that_is_under_way(device):
    on_device, on_host = engines([random_network().to(device)], CONFIGS["beam"])
    requests = [Request(random_ids(length)[0].tolist(), 4 * length) for length in (3, 9, 4, 20, 5, 2)]
    found = {}
    for number, request in enumerate(requests):
        on_device.add_request(number, request)
        found |= on_device.step()
        if number == 2:
            on_device.abort({1})
    while on_device:
        found |= on_device.step()
    del requests[1]
    assert sorted(found) == [0, 2, 3, 4, 5]
    assert_same([found[number] for number in sorted(found)], on_host.run(requests))


@pytest.mark.parametrize("name", ["n best, pruned", "no repeat", "sampled"])
def test_a_step_can_be_captured_and_replayed_for_other_sentences(name, monkeypatch):
    monkeypatch.setattr("dragoman.inference.device.engine.Graphs", RecordedGraphs)
    on_device, on_host = engines([ending_network(**AUTOS_LAYERS)], CONFIGS[name], Capacity(rows=8))
    requests = random_requests(6, longest=7)
    assert_same(on_device.run(requests), on_host.run(requests))
    captures, replays = RecordedGraphs.captures, RecordedGraphs.replays
    assert_same(on_device.run(requests), on_host.run(requests))
    assert RecordedGraphs.captures == captures
    assert RecordedGraphs.replays > replays


@needs_gpus(1)
@pytest.mark.parametrize("name", CONFIGS)
def test_a_gpu_captures_its_steps_in_float16(name, caplog):
    on_device, _ = engines([ending_network("cuda", dtype=torch.float32, d_model=64)], CONFIGS[name], half=True)
    assert all(on_device.run(random_requests(6)))
    assert not caplog.records
    steps = on_device._storage.captured_steps.values()
    assert {type(step.__self__) for step in steps} == {torch.cuda.CUDAGraph}


@each_device
def test_a_model_that_overflows_float16_goes_on_in_float32(device, caplog):
    network = ending_network(device, dtype=torch.float32, **AUTOS_LAYERS)
    with torch.no_grad():
        network.encoder[0].feed_forward.contract.weight *= 1e5  # As in T5, a later norm takes the scale out again.
        network.encoder[0].feed_forward.expand.weight *= 10
    on_device, on_host = engines([network], CONFIGS["beam"], half=True)
    requests = random_requests(5)
    assert_same(on_device.run(requests), on_host.run(requests), tolerance=1e-4)
    assert caplog.text.count("too large for float16") == 1


def test_a_model_whose_scores_are_not_finite_is_refused():
    network = ending_network()
    network.output_bias.data[4] = torch.nan
    with pytest.raises(DragomanError, match="aren't finite"):
        engines([network], CONFIGS["beam"])[0].run(random_requests(2))


def toy_translator(device, half):
    stored = load_model(FORMAT_1, torch.device(device))
    return Translator(replace(TOY, backend=CudaBackend([stored.network], stored.vocabularies.target, half)))


@each_device
def test_a_trained_model_says_the_same_in_float16(device, caplog):
    texts = [source for source, _ in toy_pairs()[:24]]
    half, exact = ([best for (best,) in toy_translator(device, half).n_best(texts)] for half in (True, False))
    assert [best.text for best in half] == [best.text for best in exact] == Translator(TOY).translate(texts)
    assert 0 < max(abs(first.score - second.score) for first, second in zip(half, exact, strict=True)) < 0.02
    assert "float16" not in caplog.text


def test_a_backends_tensors_go_with_it_and_wait_for_no_collection(monkeypatch):
    """Each validation makes a backend, whose caches would pile up on the card."""
    monkeypatch.setattr("dragoman.inference.device.engine.Graphs", RecordedGraphs)
    translator = toy_translator("cpu", half=False)
    translator.translate("The cat sleeps.")
    (engine,) = map(weakref.ref, translator._model.backend._engines.values())
    del translator
    assert engine() is None


def test_an_interrupted_search_leaves_nothing_for_the_next():
    translator = toy_translator("cpu", half=False)
    engine = translator._model.backend.engine(config := SearchConfig(2, 0.6))
    engine.add_request(5, Request([300, END], 50))
    (found,) = translator._model.backend.translate([Request([301, END], 9)], config)
    assert_same([found], TOY.backend.translate([Request([301, END], 9)], config), tolerance=1e-4)


@needs_gpus(1)
def test_a_gpu_searches_on_the_device_and_float32_is_the_cpus_result():
    texts = [source for source, _ in toy_pairs()] * 8  # Enough for other processes to take the text's stages.
    on_gpu = Translator.load(FORMAT_1, device="cuda", float32=True)
    assert isinstance(on_gpu._model.backend, CudaBackend)
    assert on_gpu.translate(texts) == 8 * Translator.load(FORMAT_1, device="cpu").translate(texts[:640])
