"""Time `dragoman sync` on JSON files of Multi30k's sentences, against `translate` on the same sentences as plain text.

The three languages are varieties of German, so that any model into German serves. A fifth of the strings have a
placeholder. Before `--check` is timed, a person has corrected one translation in a hundred.
"""

import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_lines
from benchmarks.common.measuring import Measurement, run_module
from benchmarks.common.multi30k import multi30k_pairs
from benchmarks.common.reporting import Row, print_table, ratios, spread

LANGUAGES = ["de-AT", "de-CH", "de-DE"]
STRINGS_IN_FILE = 50
CORRECTED_SHARE = 100
ENDINGS = ["", " today", " again", " at night"]  # With these, a long list has no sentence twice.


def make_sentences(count: int, toy: bool) -> list[str]:
    distinct = list(dict.fromkeys(pair.source.rstrip(".") for pair in multi30k_pairs("train", toy)))
    variants = (f"{sentence}{ending}" for ending in ENDINGS for sentence in distinct)
    sentences = []
    for index, sentence in enumerate(islice(cycle(variants), count)):
        sentences.append(f"{sentence} with {{{{name}}}}." if index % 5 == 0 else f"{sentence}.")
    return sentences


def write_project(folder: Path, sentences: list[str], model: str) -> None:
    (folder / "en").mkdir()
    for start in range(0, len(sentences), STRINGS_IN_FILE):
        strings = {f"key{index}": text for index, text in enumerate(sentences[start : start + STRINGS_IN_FILE])}
        write_json(folder / "en" / f"{start}.json", strings)
    settings = [
        'source = "en"',
        f"targets = {json.dumps(LANGUAGES)}",
        f"model = {json.dumps(model)}",
        "[[files]]",
        'source = "en/*.json"',
        'target = "{language}/{path}"',
    ]
    write_lines(folder / "dragoman.toml", settings)


def write_json(path: Path, strings: dict[str, str]) -> None:
    path.write_text(json.dumps(strings, ensure_ascii=False, indent=2), encoding="utf-8")


def prefix_string(path: Path, prefix: str) -> None:
    strings = json.loads(path.read_text(encoding="utf-8"))
    strings["key1"] = f"{prefix} {strings['key1']}"
    write_json(path, strings)


def measure_once(sentences: list[str], model: str) -> dict[str, Measurement]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def dragoman(*arguments: str) -> Measurement:
            return run_module("dragoman", *arguments, folder=folder, environment={"DRAGOMAN_STATE": f"{name}/state"})

        write_project(folder, sentences, model)
        write_lines(folder / "all.txt", sentences)
        write_lines(folder / "one.txt", sentences[1:2])
        results = {"translate": dragoman("translate", model, "all.txt", "--to", "de"), "first": dragoman("sync")}
        for language in LANGUAGES:
            for path in sorted((folder / language).iterdir())[:: CORRECTED_SHARE // STRINGS_IN_FILE]:
                prefix_string(path, "Also:")
        dragoman("sync")
        results["check"] = dragoman("sync", "--check")
        results["unchanged"] = dragoman("sync")
        results["line"] = dragoman("translate", model, "one.txt", "--to", "de")
        prefix_string(folder / "en" / "0.json", "Now")
        results["changed"] = dragoman("sync")
        return results


def measure(count: int, model: str, runs: int, toy: bool) -> Row:
    sentences = make_sentences(count, toy)
    results = [measure_once(sentences, model) for _ in range(runs)]
    seconds = {name: [result[name].seconds for result in results] for name in results[0]}
    translate_all = [len(LANGUAGES) * value for value in seconds["translate"]]
    check_and_line = [check + line for check, line in zip(seconds["check"], seconds["line"], strict=True)]
    return {
        "Strings": f"{count:,}",
        "First run, s": spread(seconds["first"]),
        "Relative to `translate`": ratios(seconds["first"], translate_all),
        "`--check`, s": spread(seconds["check"], ".2f"),
        "No change, s": spread(seconds["unchanged"], ".2f"),
        "One change, s": spread(seconds["changed"], ".2f"),
        "Relative to `--check` and a line": ratios(seconds["changed"], check_and_line),
        "GB, first run": spread([result["first"].gigabytes for result in results], ".2f"),
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, help="A model from English into German.")
    parser.add_size("--strings", full=[10_000, 100_000], toy=[10], help="The sizes of the project.")
    parser.add_runs()
    arguments = parser.parse()
    print_table([measure(count, arguments.model, arguments.runs, arguments.toy) for count in arguments.strings])


if __name__ == "__main__":
    main()
