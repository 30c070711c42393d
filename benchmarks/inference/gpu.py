"""Measure the search on a GPU in float16 and float32, against the search on the host, and then whole translations.

The searches get ids and give ids, at beam 4, for a test set that is repeated to fill the card. Under `--toy` all of it
runs on the CPU.
"""

from dataclasses import replace
from itertools import cycle, islice

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.measuring import ratios, seconds_of, spread
from benchmarks.common.multi30k import corpus, read_pairs
from dragoman import Translator
from dragoman.formats.pairs import Pair
from dragoman.inference.backends.cuda import CudaBackend
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.requests import Request
from dragoman.interop.locate import model_folder
from dragoman.runtime.devices import choose_device
from dragoman.runtime.machine import collect_garbage_rarely, keep_freed_memory
from dragoman.storage.folder import StoredModel, load_model
from dragoman.text.vocabulary import END
from dragoman.translation.options import checked, search_config
from dragoman.workflows.training.assembly import as_loaded

SEARCHED_SENTENCES, BEAM = 24_000, 4


def compare_searches(model: StoredModel, pairs: list[Pair], copies: int, runs: int) -> None:
    decoding = model.manifest.decoding
    config = search_config(checked({"beam": BEAM}), decoding, 1)
    source_vocabulary, vocabulary = model.vocabularies
    sources = [[*model.manifest.directions[0].prefix, *source_vocabulary.encode(pair.source), END] for pair in pairs]
    requests = [Request(ids, int(decoding.length_ratio * len(ids)) + decoding.length_margin) for ids in sources]
    searches = {
        "On the host, in float32": (TorchBackend([model.network], vocabulary), 1),
        "On the device, in float32": (CudaBackend([model.network], vocabulary, half=False), copies),
        "On the device, in float16": (CudaBackend([model.network], vocabulary, half=True), copies),
    }
    outputs = {
        name: [best.ids for best, *_ in backend.translate(requests, config)] for name, (backend, _) in searches.items()
    }
    rates = {name: [] for name in searches}
    for _ in range(runs):
        for name, (backend, times) in searches.items():
            tokens = times * sum(map(len, outputs[name]))
            rates[name].append(tokens / seconds_of(backend.translate, requests * times, config))
    host = next(iter(searches))
    for name, ids in outputs.items():
        bleu = corpus_bleu(list(map(vocabulary.decode, ids)), [[pair.target for pair in pairs]]).score
        same = sum(map(list.__eq__, ids, outputs[host])) / len(ids)
        print(
            f"{name}: {spread(rates[name], ',.0f')} tokens a second, {ratios(rates[name], rates[host])} times the "
            f"host's; BLEU {bleu:.2f}, and {same:.1%} of the sentences as the host has them",
            flush=True,
        )


def time_translation(model: StoredModel, pairs: list[Pair], lines: int) -> None:
    """Time every stage of a sentence, in the blocks in which `dragoman translate` reads a file."""
    backend = CudaBackend([model.network], model.vocabularies.target, half=True)
    translator = Translator(replace(as_loaded(model), backend=backend))
    texts = list(islice(cycle(pair.source for pair in pairs), lines))
    translator.n_best(texts[:100])
    size = translator.block_texts
    seconds = sum(seconds_of(translator.n_best, texts[start : start + size]) for start in range(0, lines, size))
    print(f"Translating {lines:,} lines, once loaded: {lines / seconds:,.0f} sentences a second")


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English.", type=model_name)
    parser.add_input("test", lambda: corpus("test", toy=True), "A test set.", type=model_name)
    parser.add_argument("--only", choices=("search", "translation"))
    parser.add_argument("--lines", type=int, default=100_000, help="How many to translate.")
    arguments = parser.parse()
    keep_freed_memory(shared=True)
    collect_garbage_rarely()
    model = load_model(model_folder(arguments.model), choose_device("cpu" if arguments.toy else "cuda"))
    pairs = read_pairs(arguments.test, model.manifest.directions[0].target)
    if arguments.only != "translation":
        compare_searches(model, pairs, 1 if arguments.toy else max(1, SEARCHED_SENTENCES // len(pairs)), arguments.runs)
    if arguments.only != "search":
        time_translation(model, pairs, len(pairs) if arguments.toy else arguments.lines)


if __name__ == "__main__":
    main()
