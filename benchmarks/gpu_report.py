"""Print a GPU's figures for training, search, translation and serving, as far as the data and the time go.

It downloads nothing. Multi30k must be in the cache or in $DRAGOMAN_DATA. The folder of Europarl must have `train`,
`newstest2013` and `newstest2014`, each as `.en` and `.fr`. Under `--toy` all of it runs on the CPU.
"""

import os
import statistics
import tempfile
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute
from benchmarks.common.files import write_lines, write_pairs
from benchmarks.common.measuring import as_flags, run_dragoman, run_module
from benchmarks.common.multi30k import write_multi30k
from benchmarks.common.reporting import print_table
from dragoman import DragomanError
from dragoman.text.lines import read_lines

# Generous guesses of how long each part takes. A part is left out if it might run past the time limit.
BASE_MODEL_SECONDS = 90
EUROPARL_SECONDS = 280
MULTI30K_SECONDS = 85
TRANSLATING_SECONDS = 60

EUROPARL_FILES = {"train": "train", "valid": "newstest2013", "test": "newstest2014"}
SERVER_PACKAGES = ["fastapi", "fastapi_offline", "prometheus_client", "python_multipart", "uvicorn"]


@dataclass(frozen=True)
class Report:
    folder: Path
    deadline: float  # By `time.monotonic`.
    toy: bool

    @property
    def device_flag(self) -> str:
        return "--device=cpu" if self.toy else "--device=cuda"

    def begin_part(self, title: str, seconds: float) -> bool:
        """Print a part's title, and return whether there is time for it."""
        if time.monotonic() + seconds > self.deadline:
            print(f"{title}: left out, for want of time. Give more --seconds, or GPU_SECONDS.", flush=True)
            return False
        print(f"{title}:\n", flush=True)
        return True

    def run_script(self, name: str, *arguments: str) -> None:
        if self.toy:
            arguments = (*arguments, "--toy")
        print(run_module(f"benchmarks.{name}", *arguments, folder=self.folder).output, end="", flush=True)

    def train(self, corpus: str, model: str, target: str, budget: str, seed: int = 1) -> float:
        """Train with no setting but the time, print the figures, and return the test set's cased BLEU."""
        if self.toy:
            budget = "0.2"
        data = [f"{corpus}/train", f"--valid={corpus}/valid", "--from=en", f"--to={target}"]
        options = [f"--out={model}", f"--time={budget}", f"--seed={seed}", *as_flags(toys.settings(self.toy))]
        training = run_dragoman("train", *data, *options, self.device_flag, "--json", folder=self.folder)
        scores = run_dragoman("evaluate", model, f"{corpus}/test", self.device_flag, "--json", folder=self.folder).json
        row = {
            "Seed": seed,
            "Test BLEU": f"{scores['bleu']:.2f}",
            "Epochs": f"{training.json['epochs']:.1f}",
            "Target tokens a second": f"{training.json['target_tokens_per_second']:,.0f}",
            "Seconds, from launch": f"{training.seconds:.0f}",
        }
        print_table([row])
        return scores["bleu"]


def report_europarl(report: Report, europarl: Path | None) -> None:
    if not europarl:
        print("Europarl: left out, as no folder was given.")
        return
    if not report.begin_part("Europarl in two minutes, on newstest2014", EUROPARL_SECONDS):
        return
    for split, stem in EUROPARL_FILES.items():
        for language in ("en", "fr"):
            # Europarl and the news differ in their apostrophes.
            lines = (line.replace("’", "'") for line in read_lines(europarl / f"{stem}.{language}"))
            write_lines(report.folder / "europarl" / f"{split}.{language}", lines)
    report.train("europarl", model="debates", target="fr", budget="2m")
    report.run_script("inference.gpu", "debates", "europarl/test", "--only=search")


def report_multi30k(report: Report, seeds: int) -> None:
    os.environ["DRAGOMAN_MULTI30K_URL"] = "file:"  # No download can succeed.
    try:
        write_multi30k(report.folder / "multi30k", report.toy)
    except DragomanError:
        print("Multi30k: left out, as neither the cache nor $DRAGOMAN_DATA has it.")
        return

    scores = []
    for seed in range(1, seeds + 1):
        if not report.begin_part("Multi30k in one minute, on test2016", MULTI30K_SECONDS):
            break
        model = f"captions-{seed}"
        scores.append(report.train("multi30k", model=model, target="de", budget="1m", seed=seed))
        if seed == 1 and report.begin_part("Translating and serving with that model", TRANSLATING_SECONDS):
            report_translating(report, model)
    if scores:
        print(f"Multi30k's mean BLEU: {statistics.fmean(scores):.2f}. Seeds: {len(scores)}.")


def report_translating(report: Report, model: str) -> None:
    report.run_script("inference.gpu", model, "multi30k/train", "--only=translation")
    if all(map(find_spec, SERVER_PACKAGES)):
        report.run_script("serving.throughput", model, "multi30k/valid", report.device_flag)
    else:
        print("Serving: left out, as the extra `serve` isn't installed.")


def toy_europarl() -> Path:
    """Write the toy corpus in Europarl's layout. Its German passes for French."""
    folder = toys.empty_folder()
    for split, stem in EUROPARL_FILES.items():
        write_pairs(folder / stem, toys.pairs()[toys.SPLITS[split]], "fr")
    return folder


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("--europarl", type=absolute, help="Its folder.")
    parser.add_argument("--seconds", type=float, default=1800, help="The time limit.")
    parser.add_size("--seeds", full=3, toy=1, help="The most models to train on Multi30k.")
    arguments = parser.parse()
    if arguments.toy:
        arguments.europarl = toy_europarl()

    with tempfile.TemporaryDirectory() as folder:
        report = Report(Path(folder), deadline=time.monotonic() + arguments.seconds, toy=arguments.toy)
        if report.begin_part("The paper's base model", BASE_MODEL_SECONDS):
            report.run_script("training.gpu")
        report_europarl(report, arguments.europarl)
        report_multi30k(report, arguments.seeds)


if __name__ == "__main__":
    main()
