"""Measure what back-translation, one model for both directions and a teacher give, against the same time without.

Each side of a comparison has one core. Where there are two, they run at once, so that a machine's drift falls on both.
"""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, path_or_name
from benchmarks.common.files import read_pairs, write_pairs
from benchmarks.common.measuring import Measurement, as_flags, run_module
from benchmarks.common.reporting import Row, print_table
from dragoman.runtime.machine import usable_cores

# With a teacher, both sides have this architecture. `auto` would choose a larger model for the student's larger corpus.
STUDENT_ARCHITECTURE = {"model.d_model": 128, "model.encoder_layers": 4, "model.decoder_layers": 2}


@dataclass(frozen=True)
class Trials:
    """The sides of each comparison. The folder has the corpora `all`, `few`, `rest`, `valid` and `test`."""

    folder: Path
    target: str
    seconds: float
    teacher: str | None

    def few_pairs(self) -> list[Row]:
        training = self._train("few-pairs", "few", self.seconds, *self._forward)
        return [self._evaluate("The few pairs", "few-pairs", training, into=self.target)]

    def back_translation(self) -> list[Row]:
        text = f"--target-text=rest.{self.target}"
        training = self._train("back-translated", "few", self.seconds, *self._forward, text)
        return [self._evaluate("With the rest as `--target-text`", "back-translated", training, into=self.target)]

    def two_models(self) -> list[Row]:
        forward = self._train("forward", "all", self.seconds / 2, *self._forward)
        backward = self._train("backward", "all", self.seconds / 2, f"--from={self.target}", "--to=en")
        return [
            self._evaluate("Two models", "forward", forward, into=self.target),
            self._evaluate("Two models", "backward", backward, into="en"),
        ]

    def both_directions(self) -> list[Row]:
        training = self._train("both", "all", self.seconds, *self._forward, "--both-directions")
        title = "One, with `--both-directions`"
        return [self._evaluate(title, "both", training, into=language) for language in (self.target, "en")]

    def without_teacher(self) -> list[Row]:
        training = self._train("untaught", "few", self.seconds, *self._forward, *as_flags(STUDENT_ARCHITECTURE))
        return [self._evaluate("The few pairs", "untaught", training, into=self.target)]

    def with_teacher(self) -> list[Row]:
        flags = [*self._forward, *as_flags(STUDENT_ARCHITECTURE), f"--teacher={self.teacher}", "--source-text=rest.en"]
        training = self._train("student", "few", self.seconds, *flags)
        row = self._evaluate("The student", "student", training, into=self.target)
        teacher = training.json["teacher"]
        student = training.json["student"]
        speed = student["sentences_per_second"] / teacher["sentences_per_second"]
        row["Speed, relative to the teacher"] = f"{speed:.1f}"
        row["Validation BLEU, less the teacher's"] = f"{student['bleu'] - teacher['bleu']:+.1f}"
        return [row]

    @property
    def _forward(self) -> list[str]:
        return ["--from=en", f"--to={self.target}"]

    def _train(self, model: str, corpus: str, seconds: float, *flags: str) -> Measurement:
        return self._run("train", corpus, "--valid=valid", f"--out={model}", f"--time={seconds}", *flags)

    def _evaluate(self, title: str, model: str, training: Measurement, into: str) -> Row:
        scores = self._run("evaluate", model, "test", f"--to={into}").json
        return {
            "Training": title,
            "Into": into,
            "BLEU": f"{scores['bleu']:.2f}",
            "chrF": f"{scores['chrf']:.2f}",
            "Parameters": f"{training.json['parameters']:,}",
            "Seconds, from launch": f"{training.seconds:.0f}",
            "GB": f"{training.gigabytes:.2f}",
        }

    def _run(self, *arguments: str) -> Measurement:
        environment = {"OMP_NUM_THREADS": "1", "DRAGOMAN_CACHE": str(self.folder / "cache")}
        return run_module("dragoman", *arguments, "--json", "--device=cpu", folder=self.folder, environment=environment)


def compare(baseline: Callable[[], list[Row]], method: Callable[[], list[Row]]) -> None:
    with ThreadPoolExecutor(usable_cores()) as pool:
        baseline_rows = pool.submit(baseline)
        method_rows = pool.submit(method)
        print_table(baseline_rows.result() + method_rows.result())


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("train", toys.training_set, "The corpus to train on.")
    parser.add_input("valid", toys.validation_set, "Its validation set.")
    parser.add_input("test", toys.test_set, "Its test set.")
    parser.add_target()
    parser.add_parts(["back-translation", "both-directions", "teacher"])
    parser.add_size("--pairs", full=3000, toy=150, help="The first so many stay pairs, and the rest serve as text.")
    parser.add_size("--seconds", full=600, toy=0.5, type=float, help="The budget of each side.")
    parser.add_argument("--teacher", type=path_or_name, help="A model that has seen no more than the few pairs.")
    arguments = parser.parse()
    if arguments.toy and not arguments.teacher:
        arguments.teacher = toys.model()

    pairs = read_pairs(arguments.train, arguments.to)
    corpora = {
        "all": pairs,
        "few": pairs[: arguments.pairs],
        "rest": pairs[arguments.pairs :],
        "valid": read_pairs(arguments.valid, arguments.to),
        "test": read_pairs(arguments.test, arguments.to),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, corpus in corpora.items():
            write_pairs(Path(folder, name), corpus, arguments.to)
        trials = Trials(Path(folder), arguments.to, arguments.seconds, arguments.teacher)
        if "back-translation" in arguments.only:
            compare(trials.few_pairs, trials.back_translation)
        if "both-directions" in arguments.only:
            compare(trials.two_models, trials.both_directions)
        if "teacher" in arguments.only and arguments.teacher:
            compare(trials.without_teacher, trials.with_teacher)


if __name__ == "__main__":
    main()
