"""Compare the speed and peak memory of this checkout with another's, in interleaved runs on the same machine.

Both train `auto` on Multi30k, by the command line and by the Python API, each time with an empty cache. Both then
translate with the model that the other checkout trained, on the PyTorch backend and with `--fast`. Times run from
launch to exit. Memory is the summed PSS of all processes, in one more run. Both use this interpreter's packages.
"""

import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from safetensors.numpy import load_file

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute, model_name
from benchmarks.common.files import write_lines
from benchmarks.common.measuring import ROOT, Measurement, as_flags, ratios, run, spread
from benchmarks.common.multi30k import multi30k_folder

TRAIN_BY_API = """
import dataclasses, json, sys
import dragoman
options = {"source": "en", "target": "de", "device": "cpu", "settings": json.loads(sys.argv[2])}
print(json.dumps(dataclasses.asdict(dragoman.train("train", valid="valid", out=sys.argv[1], **options))))
"""


@dataclass(frozen=True)
class Checkout:
    name: str
    path: Path
    folder: Path  # It holds the corpus, and each checkout's model and cache.
    sums_memory: bool = False

    def python(self, *arguments: object, cache: Path | str) -> Measurement:
        environment = {"PYTHONPATH": str(self.path / "src"), "DRAGOMAN_CACHE": str(cache)}
        return run(
            sys.executable, *arguments, folder=self.folder, environment=environment, sums_memory=self.sums_memory
        )

    @property
    def model(self) -> Path:
        return self.folder / f"{self.name}-model"


@dataclass(frozen=True)
class Result:
    measurement: Measurement
    outcome: object  # What should be equal in both checkouts.
    tokens_per_second: float | None = None


def train(checkout: Checkout, settings: dict[str, object], by_api: bool) -> Result:
    shutil.rmtree(checkout.model, ignore_errors=True)
    if by_api:
        arguments = "-c", TRAIN_BY_API, checkout.model, json.dumps(settings)
    else:
        options = "--valid=valid", "--from=en", "--to=de", "--device=cpu", "--json", *as_flags(settings)
        arguments = "-m", "dragoman", "train", "train", "--out", checkout.model, *options
    with tempfile.TemporaryDirectory() as cache:
        done = checkout.python(*arguments, cache=cache)
    # The file itself can't be compared, as safetensors writes its metadata in a random order.
    tensors = load_file(checkout.model / "model.safetensors")
    weights = hashlib.sha256(b"".join(tensors[name].tobytes() for name in sorted(tensors))).digest()
    return Result(done, weights, done.json["target_tokens_per_second"])


def translate(checkout: Checkout, model: object, text: Path, fast: bool) -> Result:
    """Translate with a cache that lasts, so that only the first call converts the model."""
    arguments = "translate", model, text, "--to=de", "--device=cpu", *["--fast"] * fast
    done = checkout.python("-m", "dragoman", *arguments, cache=checkout.folder / f"{checkout.name}-cache")
    return Result(done, done.output)


def compare(title: str, outcome: str, task: Callable[[Checkout], Result], checkouts: list[Checkout], runs: int) -> None:
    """Run the task in both checkouts, which take turns to go first, and print this one's figures over the other's."""
    results: dict[Checkout, list[Result]] = {checkout: [] for checkout in checkouts}
    for number in range(runs):
        for checkout in checkouts[:: -1 if number % 2 else 1]:
            results[checkout].append(task(checkout))
    figures = {
        "Seconds": (lambda result: result.measurement.seconds, ".1f"),
        "Target tokens a second": (lambda result: result.tokens_per_second, ",.0f"),
    }
    print(title)
    for name, (figure, form) in figures.items():
        this, other = (list(map(figure, each)) for each in results.values())
        if None not in this:
            print(f"  {name}: this {spread(this, form)}, other {spread(other, form)}, ratio {ratios(this, other)}")
    this, other = (task(replace(checkout, sums_memory=True)).measurement.summed_gigabytes for checkout in checkouts)
    print(f"  Peak GB: this {this:.2f}, other {other:.2f}")
    identical = len({result.outcome for each in results.values() for result in each}) == 1
    print(f"  Identical {outcome} in all runs: {'yes' if identical else 'no'}", flush=True)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("other", lambda: ROOT, "The other checkout's root folder.")
    parser.add_argument("--steps", type=int, default=400, help="The length of a training run.")
    parser.add_argument("--model", type=model_name, help="Translate with this English to German model instead.")
    parser.add_argument("--text", type=absolute, help="Translate this file instead of Multi30k's test set.")
    parser.add_argument("--only", choices=("training", "translation"), help="Translation alone needs --model.")
    arguments = parser.parse()
    if not (arguments.other / "src" / "dragoman").is_dir():  # Python would silently import the installed package.
        parser.error(f"{arguments.other} has no src/dragoman")
    if arguments.only == "translation" and not arguments.model:
        parser.error("--only translation needs --model")
    settings = toys.SETTINGS | {"training.steps": toys.STEPS} if arguments.toy else {"training.steps": arguments.steps}

    with multi30k_folder(arguments.toy) as folder:
        checkouts = [Checkout("this", ROOT, folder), Checkout("other", arguments.other, folder)]
        for checkout in checkouts:  # A fresh checkout would otherwise compile its source in a timed run.
            checkout.python("-m", "compileall", checkout.path / "src", cache=folder)
        if arguments.only != "translation":
            for name, by_api in (("the command line", False), ("the Python API", True)):
                task = partial(train, settings=settings, by_api=by_api)
                compare(f"Training by {name}", "weights", task, checkouts, arguments.runs)
        if arguments.only != "training":
            model, text = arguments.model or checkouts[1].model, arguments.text or folder / "test.en"
            write_lines(folder / "line.en", ["A dog runs."])
            for name, fast in (("on the PyTorch backend", False), ("with --fast", True)):
                for checkout in [] if arguments.toy else checkouts:  # Converting the model isn't timed.
                    translate(checkout, model, folder / "line.en", fast)
                task = partial(translate, model=model, text=text, fast=fast)
                compare(f"Translation {name}", "translations", task, checkouts, arguments.runs)


if __name__ == "__main__":
    main()
