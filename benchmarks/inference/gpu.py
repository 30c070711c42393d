"""Measure the search on a GPU in float16 and float32, against the search on the host, and then whole translations.

The searches get ids and give ids, at beam 4, for a test set that is repeated to fill the card. Under `--toy` all of it
runs on the CPU.
"""

from dataclasses import replace
from functools import partial
from itertools import cycle, islice

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs
from benchmarks.common.measuring import seconds_of, take_turns
from benchmarks.common.reporting import Row, percentage, print_table, ratios, spread
from dragoman import Translator
from dragoman.formats.pairs import Pair
from dragoman.inference.backends.cuda import CudaBackend
from dragoman.inference.backends.torch import TorchBackend
from dragoman.inference.requests import Backend, Request, SearchConfig
from dragoman.interop.locate import model_folder
from dragoman.runtime.devices import choose_device
from dragoman.runtime.machine import collect_garbage_rarely, keep_freed_memory
from dragoman.storage.folder import StoredModel, load_model
from dragoman.text.vocabulary import END
from dragoman.translation.options import complete_options, search_config
from dragoman.workflows.training.assembly import with_backend

BEAM = 4
WARM_UP_LINES = 100
HOST = "On the host, in float32"


def make_request(model: StoredModel, text: str) -> Request:
    decoding = model.manifest.decoding
    ids = [*model.manifest.directions[0].prefix, *model.vocabularies.source.encode(text), END]
    return Request(ids, limit=int(decoding.length_ratio * len(ids)) + decoding.length_margin)


def search_rate(backend: Backend, requests: list[Request], config: SearchConfig, tokens: int) -> float:
    """Return the target tokens a second. `tokens` is the total length of the requests' translations."""
    return tokens / seconds_of(backend.translate, requests, config)


def compare_searches(model: StoredModel, pairs: list[Pair], sentences: int, runs: int) -> list[Row]:
    config = search_config(complete_options({"beam": BEAM}), model.manifest.decoding, 1)
    vocabulary = model.vocabularies.target
    requests = [make_request(model, pair.source) for pair in pairs]
    backends = {
        HOST: TorchBackend([model.network], vocabulary),
        "On the device, in float32": CudaBackend([model.network], vocabulary, half=False),
        "On the device, in float16": CudaBackend([model.network], vocabulary, half=True),
    }
    outputs = {}
    tasks = {}
    for name, backend in backends.items():
        outputs[name] = [best.ids for best, *_ in backend.translate(requests, config)]
        copies = 1 if name == HOST else max(1, sentences // len(requests))
        tokens = copies * sum(map(len, outputs[name]))
        tasks[name] = partial(search_rate, backend, requests * copies, config, tokens)

    rates = take_turns(tasks, runs)
    references = [pair.target for pair in pairs]
    rows = []
    for name, output in outputs.items():
        unchanged = [ids for ids, host_ids in zip(output, outputs[HOST], strict=True) if ids == host_ids]
        row = {
            "Search": name,
            "Tokens a second": spread(rates[name], ",.0f"),
            "Relative to the host": ratios(rates[name], rates[HOST]),
            "BLEU": f"{corpus_bleu(list(map(vocabulary.decode, output)), [references]).score:.2f}",
            "Sentences as on the host": percentage(len(unchanged), len(output)),
        }
        rows.append(row)
    return rows


def time_translation(model: StoredModel, pairs: list[Pair], lines: int) -> Row:
    """Time every stage of a sentence, in the blocks in which `dragoman translate` reads a file."""
    backend = CudaBackend([model.network], model.vocabularies.target, half=True)
    translator = Translator(replace(with_backend(model), backend=backend))
    texts = list(islice(cycle(pair.source for pair in pairs), lines))
    translator.n_best(texts[:WARM_UP_LINES])

    seconds = 0.0
    for start in range(0, lines, translator.block_texts):
        seconds += seconds_of(translator.n_best, texts[start : start + translator.block_texts])
    return {"Lines translated": f"{lines:,}", "Sentences a second, once loaded": f"{lines / seconds:,.0f}"}


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English.")
    parser.add_input("test", toys.test_set, "A test set.")
    parser.add_parts(["search", "translation"])
    parser.add_runs()
    parser.add_size("--sentences", full=24_000, toy=12, help="How many the device searches in a timing.")
    parser.add_size("--lines", full=100_000, toy=12, help="How many to translate.")
    arguments = parser.parse()
    keep_freed_memory(shared=True)
    collect_garbage_rarely()
    device = choose_device("cpu" if arguments.toy else "cuda")
    model = load_model(model_folder(arguments.model), device)
    pairs = read_pairs(arguments.test, model.manifest.directions[0].target)
    if "search" in arguments.only:
        print_table(compare_searches(model, pairs, arguments.sentences, arguments.runs))
    if "translation" in arguments.only:
        print_table([time_translation(model, pairs, arguments.lines)])


if __name__ == "__main__":
    main()
