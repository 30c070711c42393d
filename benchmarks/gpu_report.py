"""Print a GPU's figures for training, search, translation and serving, as far as the data and the time go.

It downloads nothing. Multi30k must be in the cache or in $DRAGOMAN_DATA. The folder of Europarl must have `train`,
`newstest2013` and `newstest2014`, each as `.en` and `.fr`. Under `--toy` all of it runs on the CPU.
"""

import os
import statistics
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute
from benchmarks.common.files import write_lines, write_pairs
from benchmarks.common.measuring import as_flags, dragoman, run_module
from benchmarks.common.multi30k import corpus, read_pairs
from dragoman import DragomanError
from dragoman.text.lines import read_lines

# Generous guesses, by which a part that might pass the time limit is left out.
BASE_SECONDS, EUROPARL_SECONDS, SEED_SECONDS, USE_SECONDS = 90, 280, 85, 60
SEEDS = 1, 2, 3


class Report:
    def __init__(self, folder: Path, seconds: float, toy: bool) -> None:
        self._folder = folder
        self._deadline = time.monotonic() + seconds
        self._toy = toy
        self._device = "--device=cpu" if toy else "--device=cuda"

    def has_time(self, part: str, seconds: float) -> bool:
        if time.monotonic() + seconds > self._deadline:
            print(f"{part}: left out, for want of time. Give more --seconds, or GPU_SECONDS.", flush=True)
            return False
        print(f"{part}:", flush=True)
        return True

    def show(self, script: str, *arguments: object) -> None:
        toy = ["--toy"] if self._toy else []
        print(run_module(f"benchmarks.{script}", *arguments, *toy, folder=self._folder).output, end="", flush=True)

    def train(self, name: str, out: str, target: str, budget: str, seed: int = 1) -> float:
        """Train with no setting but the time, and return the test set's cased BLEU."""
        settings = [*as_flags(toys.SETTINGS), "--time=0.2"] if self._toy else [f"--time={budget}"]
        data = f"{name}/train", f"--valid={name}/valid", "--from=en", f"--to={target}"
        run = dragoman(
            self._folder, "train", *data, f"--out={out}", f"--seed={seed}", self._device, "--json", *settings
        )
        bleu = dragoman(self._folder, "evaluate", out, f"{name}/test", self._device, "--json").json["bleu"]
        rate = run.json["target_tokens_per_second"]
        print(
            f"Seed {seed}: test BLEU {bleu:.2f} after {run.json['epochs']:.1f} epochs at {rate:,.0f} target tokens a "
            f"second, {run.seconds:.0f} s from launch to exit",
            flush=True,
        )
        return bleu

    def copy_multi30k(self) -> bool:
        os.environ["DRAGOMAN_MULTI30K_URL"] = "file:"  # No download can succeed.
        (self._folder / "multi30k").mkdir()
        try:
            for role in toys.ROLES:
                write_pairs(self._folder / "multi30k" / role, read_pairs(corpus(role, self._toy)), "de")
        except DragomanError:
            print("Multi30k: left out, as neither the cache nor $DRAGOMAN_DATA has it.")
            return False
        return True

    def copy_europarl(self, origin: Path) -> None:
        """Copy the corpus with ’ as ', since Europarl and the news differ in that."""
        (self._folder / "europarl").mkdir()
        for role, stem in {"train": "train", "valid": "newstest2013", "test": "newstest2014"}.items():
            for language in ("en", "fr"):
                lines = read_lines(origin / f"{stem}.{language}")
                write_lines(
                    self._folder / "europarl" / f"{role}.{language}", [line.replace("’", "'") for line in lines]
                )

    def use_captions_model(self) -> None:
        self.show("inference.gpu", "captions-1", "multi30k/train", "--only=translation")
        if all(map(find_spec, ("fastapi", "fastapi_offline", "prometheus_client", "python_multipart", "uvicorn"))):
            self.show("serving.throughput", "multi30k/valid.en", "captions-1", self._device)
        else:
            print("Serving: left out, as the extra `serve` isn't installed.")


def toy_europarl(folder: Path) -> Path:
    for stem in ("train", "newstest2013", "newstest2014"):
        write_pairs(folder / stem, toys.pairs("fr")[: None if stem == "train" else 12], "fr")
    return folder


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("--europarl", type=absolute, help="Its folder.")
    parser.add_argument("--seconds", type=float, default=1800, help="The time limit.")
    arguments = parser.parse()
    with tempfile.TemporaryDirectory() as name:
        report = Report(Path(name), arguments.seconds, arguments.toy)
        europarl = toy_europarl(Path(name)) if arguments.toy else arguments.europarl
        if report.has_time("The paper's base model", BASE_SECONDS):
            report.show("training.gpu")
        if not europarl:
            print("Europarl: left out, as no folder was given.")
        elif report.has_time("Europarl in two minutes, on newstest2014", EUROPARL_SECONDS):
            report.copy_europarl(europarl)
            report.train("europarl", "debates", "fr", "2m")
            report.show("inference.gpu", "debates", "europarl/test", "--only=search")
        scores = []
        for seed in SEEDS[: 1 if arguments.toy else None] if report.copy_multi30k() else ():
            if not report.has_time("Multi30k in one minute, on test2016", SEED_SECONDS):
                break
            scores.append(report.train("multi30k", f"captions-{seed}", "de", "1m", seed))
            if seed == SEEDS[0] and report.has_time("Translating and serving with that model", USE_SECONDS):
                report.use_captions_model()
        if scores:
            print(f"Multi30k's mean BLEU: {statistics.fmean(scores):.2f}. Seeds: {len(scores)}.")


if __name__ == "__main__":
    main()
