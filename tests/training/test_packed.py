"""The step on packed batches against the step on padded ones. A CPU runs all of it but the real capture."""

import copy
import gc
import shutil
import signal
from functools import partial

import numpy as np
import pytest
import torch

import dragoman
from dragoman import DragomanError
from dragoman.config import OPTIMIZERS, TrainingConfig, resolve
from dragoman.data.cleaning import clean_corpus
from dragoman.data.encoding import learn_corpus_vocabulary
from dragoman.data.locate import locate
from dragoman.data.packing import BatchShape, Packing
from dragoman.data.sampler import BatchSampler
from dragoman.data.token_store import TokenStore
from dragoman.inference.device.engine import DeviceEngine
from dragoman.inference.device.precision import SearchNetworks
from dragoman.inference.engine import Capacity
from dragoman.inference.requests import Request, SearchConfig
from dragoman.model.many_to_many import ManyToManyTransformer
from dragoman.storage.manifest import Direction
from dragoman.storage.tensors import read_tensors
from dragoman.studies.pace import measure_pace
from dragoman.studies.planning import Planner
from dragoman.studies.records import StudyRequest
from dragoman.studies.trials import Trial, run_trial
from dragoman.studies.variations import Variations
from dragoman.training.checkpoints import read_checkpoint
from dragoman.training.packed.step import PackedStep
from dragoman.training.padded_step import PaddedStep
from tests.devices import RecordedGraphs, each_device, gpus, needs_gpus
from tests.published import VARIANTS
from tests.toys import (
    AUTOS_LAYERS,
    BRIEF,
    FORMAT_1,
    SMALL,
    OneThread,
    random_ids,
    random_network,
    toy_pairs,
    write_corpus,
)

SHAPES = BatchShape(4, 16, 24), BatchShape(2, 40, 40)
LENGTHS = [(3, 5), (7, 2), (16, 3), (4, 23), (2, 2), (5, 9), (6, 6), (30, 4), (9, 33), (3, 3), (8, 12)]
MODELS = {
    "paper": {},
    "auto": AUTOS_LAYERS | {"gated": True},
    "rotary": {"positions": "rotary"},
    "learned": {"positions": "learned", "d_k": 3, "d_v": 5, "output_bias": True, "tied_output": False},
    "many to many": {"architecture": ManyToManyTransformer, "start": "language", "positions": "fairseq"},
}
FLOAT32 = {"precision": "float32"}


def corpus_of(network, lengths=LENGTHS, shapes=SHAPES):
    """Return all the pairs as packed batches, and as one padded batch."""
    store = TokenStore(torch.cat([random_ids(length)[0] for pair in lengths for length in pair]).numpy())
    pairs, packing = np.arange(len(store)), Packing(shapes, moves_tag=network.config.start == "language")
    return BatchSampler(store, pairs, 10**6, 1000, 1, packing=packing).batches(0), [store.batch(pairs)]


def gradients(step):
    """Adam's first mean is a tenth of the gradient."""
    return {name: 10 * tensor for name, tensor in step.state().items() if name.endswith(".mean")}


@pytest.fixture
def packing_cpu(monkeypatch):
    """New runs on the CPU are planned and packed as a GPU's are."""
    monkeypatch.setattr("dragoman.training.hardware.PACKING_DEVICES", ("cpu", "cuda"))


@each_device
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_packed_gradients_equal_padded_ones(model, device):
    network, config = random_network(dtype=torch.float32, **model), TrainingConfig(**FLOAT32)
    packed_batches, padded_batches = corpus_of(network)
    assert {batch.shape for batch in packed_batches} == set(SHAPES)
    packed = PackedStep(copy.deepcopy(network).to(device), config, SHAPES)
    padded = PaddedStep(network, config, OneThread(), 1000)
    found, expected = packed.step(0, packed_batches, 0.01), padded.step(0, padded_batches, 0.01)
    assert (found.loss, found.target_tokens) == (pytest.approx(expected.loss, rel=1e-5), expected.target_tokens)
    torch.testing.assert_close(gradients(packed), gradients(padded), atol=1e-5, rtol=1e-4, check_device=False)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_clipped_updates_equal_padded_ones(optimizer):
    network = random_network(biases=False)
    config = TrainingConfig(optimizer=optimizer, weight_decay=0.1, clip_norm=0.1, **FLOAT32)
    new_rows = {"embedding.weight": 3}
    packed = PackedStep(copy.deepcopy(network), config, SHAPES, new_rows=new_rows)
    padded = PaddedStep(network, config, OneThread(), 1000, new_rows=new_rows)
    for number in range(3):
        for step, batches in zip((packed, padded), corpus_of(network), strict=True):
            step.step(number, batches, 0.01 / (number + 1))
    torch.testing.assert_close(packed.state(), padded.state(), atol=1e-6, rtol=0)


@each_device
def test_in_bfloat16_the_activations_are_narrow_and_the_weights_take_steps_too_small_for_it(device):
    network, dtypes = random_network(dtype=torch.float32, **AUTOS_LAYERS).to(device), set()
    exact = PackedStep(copy.deepcopy(network), TrainingConfig(**FLOAT32), SHAPES)
    network.decoder[0].register_forward_hook(lambda *call: dtypes.add(call[-1].dtype))
    narrow, (batches, _) = PackedStep(network, TrainingConfig(precision="bfloat16"), SHAPES), corpus_of(network)
    before = network.decoder_norm.weight.clone()
    for step in (narrow, exact):
        step.step(0, batches, 1e-5)
    found, expected = (torch.cat([part.flatten() for part in gradients(step).values()]) for step in (narrow, exact))
    assert 0 < (found - expected).norm() / expected.norm() < 0.05
    assert dtypes == {torch.bfloat16}
    assert (network.decoder_norm.weight - before).abs().tolist() == pytest.approx([1e-5] * 16, rel=0.05)

    network.embedding.weight.data.zero_()  # As restoring a checkpoint does, behind the working copy's back.
    assert narrow.step(1, batches, 0.0).loss == pytest.approx(np.log(20), abs=1e-3)


def search_and_drop_its_graphs(network):
    """Do to the card what a validation does between two steps."""
    networks = SearchNetworks([copy.deepcopy(network).eval()], half=True)
    DeviceEngine(networks, SearchConfig(2, 0.6), [], Capacity()).run([Request([5, 6, 1], 9)])
    gc.collect()
    torch.cuda.empty_cache()


@each_device
@pytest.mark.parametrize(
    ("model", "config"),
    [
        ({}, TrainingConfig(clip_norm=0.5)),
        (AUTOS_LAYERS, TrainingConfig(optimizer="muon", weight_decay=0.1, r_drop=2.0)),
    ],
    ids=["paper", "auto"],
)
def test_replayed_graphs_equal_eager_steps_bit_for_bit(model, config, device, monkeypatch, caplog):
    if device == "cpu":
        monkeypatch.setattr("dragoman.training.packed.step.Graphs", RecordedGraphs)
    network = random_network(dtype=torch.float32, dropout=0.2, d_k=64, d_v=64, **model).to(device)
    shapes = BatchShape(2, 128, 128), BatchShape(2, 200, 200)
    steps = [PackedStep(copy.deepcopy(network), config, shapes, captured=captured) for captured in (True, False)]
    torch.testing.assert_close(steps[0].state(), steps[1].state(), atol=0, rtol=0)
    for number in range(3):
        batches, _ = corpus_of(network, [*LENGTHS, (120, 125), (190, 180)], shapes)
        random_state = torch.get_rng_state()
        replayed, eager = (step.step(number, batches, 0.01 / (number + 1)) for step in steps)
        assert replayed == eager
        if device == "cuda":
            search_and_drop_its_graphs(network)
    torch.testing.assert_close(steps[0].state(), steps[1].state(), atol=0, rtol=0)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert not caplog.records


@each_device
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_step_that_is_not_finite_or_is_cancelled_changes_nothing(optimizer, device):
    network = random_network(dtype=torch.float32, tied_output=False).to(device)
    config = TrainingConfig(optimizer=optimizer, weight_decay=0.1, clip_norm=1)
    step, (batches, _) = PackedStep(network, config, SHAPES), corpus_of(network)
    step.step(0, batches, 0.01)
    network.output_weight.data[5] = 3e38
    before = copy.deepcopy(step.state())
    assert np.isnan(step.step(1, batches, 0.01).loss)
    assert step.step(1, batches, 0.01, cancelled=lambda: True) is None
    torch.testing.assert_close(step.state(), before, atol=0, rtol=0)


def test_a_pass_that_does_not_fit_is_made_in_parts(caplog):
    network, config, most_rows = random_network(), TrainingConfig(**FLOAT32), 1
    whole, (batches, _) = PackedStep(copy.deepcopy(network), config, SHAPES), corpus_of(network)

    def limit(_, inputs):
        if len(inputs[0]) > most_rows:
            torch.empty(1 << 60, dtype=torch.uint8)  # The allocator's own error.

    network.decoder[0].register_forward_pre_hook(limit)
    in_parts = PackedStep(network, config, SHAPES)
    assert "Memory ran out" in caplog.text
    assert in_parts.step(0, batches, 0.01).loss == pytest.approx(whole.step(0, batches, 0.01).loss)
    torch.testing.assert_close(gradients(in_parts), gradients(whole))
    most_rows = 0
    with pytest.raises(DragomanError, match="one row"):
        PackedStep(network, config, SHAPES)


def compiling_with(backend, monkeypatch):
    torch.compiler.reset()
    compile = partial(torch.compile, backend=backend)
    monkeypatch.setattr(torch, "compile", lambda function, options, **others: compile(function, **others))


def test_the_whole_pass_compiles_as_one_graph_with_no_atomic_sums(monkeypatch, caplog):
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.aot_autograd import make_boxed_func
    from torch._inductor.decomposition import select_decomp_table

    graphs = []

    def keep(graph, _):
        graphs.append(graph.code)
        return make_boxed_func(graph)

    compiling_with(aot_autograd(fw_compiler=keep, decompositions=select_decomp_table()), monkeypatch)
    network = random_network(dtype=torch.float32, encoder_layers=1, decoder_layers=1, **AUTOS_LAYERS)
    config, (batches, _) = TrainingConfig(r_drop=1.0, **FLOAT32), corpus_of(network)
    steps = [PackedStep(copy.deepcopy(network), config, SHAPES, compiled=compiled) for compiled in (True, False)]
    for step in steps:
        step.step(0, batches, 0.01)
    torch.testing.assert_close(*map(gradients, steps))
    _, backward = graphs
    assert "table_gradient" in backward
    assert not any(operator in backward for operator in ("index_put", "scatter_add", "index_add"))
    assert not caplog.records


def test_where_the_compiler_fails_training_goes_on_without_it(monkeypatch, caplog):
    def broken_backend(*_):
        raise OSError("no C++ compiler")

    compiling_with(broken_backend, monkeypatch)
    network = random_network(encoder_layers=1, decoder_layers=1)
    batches, _ = corpus_of(network)
    steps = [PackedStep(copy.deepcopy(network), TrainingConfig(), SHAPES, compiled=flag) for flag in (True, False)]
    assert steps[0].step(0, batches, 0.01) == steps[1].step(0, batches, 0.01)
    assert caplog.text.count("Compiling failed") == 1


@needs_gpus(1)
def test_where_capture_fails_training_goes_on_without_it(monkeypatch, caplog):
    from dragoman.training.packed import step as packed_step

    network = random_network(dtype=torch.float32, dropout=0.1).cuda()
    (batches, _), loss = corpus_of(network), packed_step.packed_loss
    expected = PackedStep(copy.deepcopy(network), TrainingConfig(), SHAPES).step(0, batches, 0.01)

    def waiting_in_wide_rows(*given):
        labels = given[-1]
        return loss(*given) + (0 * labels.sum().item() if labels.shape[1] == SHAPES[1].target_width else 0)

    monkeypatch.setattr(packed_step, "packed_loss", waiting_in_wide_rows)
    assert PackedStep(network, TrainingConfig(), SHAPES).step(0, batches, 0.01) == expected
    assert caplog.text.count("Capturing a CUDA graph failed") == 1


@needs_gpus(1)
def test_the_host_waits_for_the_gpu_once_in_a_packed_step():
    network = random_network(dtype=torch.float32).cuda()
    step, (batches, _) = PackedStep(network, TrainingConfig(optimizer="muon"), SHAPES), corpus_of(network)
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning, match="called a synchronizing") as warned:
            step.step(0, batches, 0.01)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(warned) == 1


def stop_at(step):
    return lambda progress: progress.step == step and signal.raise_signal(signal.SIGTERM)


@pytest.mark.usefixtures("packing_cpu")
@pytest.mark.parametrize(
    "options",
    [
        {"device": "cpu"},
        pytest.param({"device": "cuda"}, marks=gpus(1)),
        pytest.param({"device": "cuda", "compile": True}, marks=gpus(1)),
    ],
    ids=str,
)
def test_a_packed_run_resumes_bit_for_bit_with_its_own_passes(train, tmp_path, options, monkeypatch, caplog):
    settings = BRIEF | {"model.dropout": 0.2, "training.r_drop": 1, "training.accumulation": "none"}
    settings |= {"training.precision": "auto", "corpus.valid_pairs": 2}
    train(settings, out="whole", steps=24, **options)
    with pytest.raises(KeyboardInterrupt):
        train(settings, steps=24, progress=stop_at(7), **options)
    monkeypatch.setattr("dragoman.training.hardware.free_memory_bytes", lambda _: 0)
    monkeypatch.setattr("dragoman.data.packing.MIN_WIDTH", 32)
    torch.compiler.reset()
    assert train(settings, steps=24, **options).resumed_from_step == 7
    whole, resumed = (read_checkpoint(tmp_path / name) for name in ("whole", "out"))
    torch.testing.assert_close(resumed.tensors, whole.tensors, atol=0, rtol=0)
    assert resumed.run.packing.shapes[0].rows == 8
    assert "goes on without it" not in caplog.text


@pytest.mark.usefixtures("packing_cpu")
@each_device
def test_a_run_of_version_2_resumes_on_its_own_padded_batches(tmp_path, device):
    """Release 778c690 stopped it at step 6 of 12, and wrote `model.safetensors` when undisturbed."""
    stored, corpus = FORMAT_1.with_name("run-778c690"), FORMAT_1.with_name("run-1") / "toy"
    shutil.copytree(stored / "resume", tmp_path / "resume")
    assert (
        dragoman.train(corpus, source="en", target="de", out=tmp_path, steps=12, device=device).resumed_from_step == 6
    )
    found, expected = (read_tensors(folder / "model.safetensors")[0] for folder in (tmp_path, stored))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)  # Other processors round differently.
    assert read_checkpoint(tmp_path).run.packing is None


@pytest.mark.usefixtures("packing_cpu")
def test_two_processes_get_the_packed_gradient_of_one_even_from_one_batch(train, tmp_path):
    settings = BRIEF | {"training.optimizer": "adam", "training.accumulation": 1, "corpus.valid_pairs": 2}
    for processes in (1, 2):
        train(settings, out=str(processes), steps=1, processes=processes)
    one, two = (read_checkpoint(tmp_path / name) for name in "12")
    means = [name for name in one.tensors if name.endswith(".mean")]
    torch.testing.assert_close(*([run.tensors[name] for name in means] for run in (one, two)), atol=1e-7, rtol=0)
    assert two.run.packing


@pytest.mark.usefixtures("packing_cpu")
@pytest.mark.parametrize("architecture", ["transformer", "lstm"])
def test_a_study_packs_its_transformers_and_pads_the_others(architecture, corpus, tmp_path):
    settings = SMALL | BRIEF | {"training.steps": 3}
    cleaned = clean_corpus(locate(str(corpus), "en", "de"), None, resolve().corpus)
    direction = Direction(source="en", target="de")
    request = StudyRequest(
        study="variations", direction=direction, corpus_fingerprint="", preset=None, pairs=None, settings=settings
    )
    planner = Planner(Variations([], 1, 1, {}), request, cleaned, cleaned.valid, torch.device("cpu"))
    plan = planner.draft()
    (dataset,) = planner.datasets(plan, learn_corpus_vocabulary(cleaned.train, plan.base.vocabulary, 0)).values()
    trial = Trial(name="run", row="base", settings=plan.base, architecture=architecture)
    assert measure_pace(trial, dataset, planner.device).step_flops > 0
    assert run_trial(trial, dataset, tmp_path / "run", planner.device, lambda _: None).steps == 3
    assert bool(read_checkpoint(tmp_path / "run").run.packing) == (architecture == "transformer")


@pytest.mark.usefixtures("packing_cpu")
def test_a_published_model_is_tuned_on_packed_batches(tmp_path):
    corpus = write_corpus(tmp_path / "new", [(source, "Die Katze schläft.") for source, _ in toy_pairs()[:60]])
    settings = (
        BRIEF | {"training.precision": "float32"} | {"training.learning_rate": 0.02, "training.batch_tokens": 256}
    )
    options = {"source": "en", "target": "de", "out": tmp_path / "out", "device": "cpu", "settings": settings}
    dragoman.train(corpus, init=VARIANTS["nllb"](tmp_path / "nllb"), steps=60, **options)
    assert read_checkpoint(tmp_path / "out").run.packing.moves_tag
    assert dragoman.Translator.load(tmp_path / "out").translate("A man eats.") == "Die Katze schläft."
