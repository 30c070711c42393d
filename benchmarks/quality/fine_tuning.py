"""Fine-tune a model, and score it before and after on test sets inside and outside the new domain.

With a model's old corpus and a little new text, this measures an update. If the references have letters that the
model's vocabulary lacked, it also counts how often those are written.
"""

import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, path_or_name
from benchmarks.common.files import read_pairs, thin_out, write_pairs
from benchmarks.common.measuring import run_module
from benchmarks.common.reporting import Row, print_table
from dragoman.interop.locate import model_folder
from dragoman.storage.manifest import read_manifest
from dragoman.storage.tokenizers import read_vocabularies
from dragoman.text.lines import read_lines
from dragoman.text.vocabulary import Vocabulary

TUNED_MODEL = "tuned"


class Outputs(NamedTuple):
    """The files of a test set's references, and of its translations by the two models."""

    references: Path
    before: Path
    after: Path


def tune(folder: Path, arguments: Namespace) -> Row:
    options = ["--from=en", f"--to={arguments.to}", f"--init={arguments.model}", f"--time={arguments.seconds}"]
    if arguments.valid:
        options.append(f"--valid={arguments.valid}")
    options += [f"--set={assignment}" for assignment in arguments.set]
    training = run_module(
        "dragoman", "train", *arguments.train, *options, "--out", TUNED_MODEL, "--json", folder=folder
    )
    report = training.json
    return {
        "Steps": f"{report['steps']:,}",
        "Epochs": f"{report['epochs']:.2f}",
        "The step that was kept": report["best_step"],
        "Seconds, from launch": f"{training.seconds:.0f}",
        "GB": f"{training.gigabytes:.2f}",
    }


def translate_test_set(folder: Path, test: str, arguments: Namespace) -> Outputs:
    target = arguments.to
    write_pairs(folder / "test", thin_out(read_pairs(test, target), arguments.lines), target)
    outputs = Outputs(references=folder / f"test.{target}", before=folder / "before", after=folder / "after")
    for model, output in ((arguments.model, outputs.before), (TUNED_MODEL, outputs.after)):
        run_module("dragoman", "translate", model, "test.en", "-o", output, f"--to={target}", folder=folder)
    return outputs


def score(outputs: Outputs) -> Row:
    files = [outputs.references, outputs.before, outputs.after]
    before, after = run_module("dragoman", "compare", *files, "--json", folder=outputs.after.parent).json["systems"]
    return {
        "Lines": f"{len(read_lines(outputs.references)):,}",
        "BLEU before": f"{before['bleu']['score']:.2f}",
        "BLEU after": f"{after['bleu']['score']:.2f}",
        "chrF before": f"{before['chrf']['score']:.2f}",
        "chrF after": f"{after['chrf']['score']:.2f}",
    }


def new_letters(path: Path, vocabulary: Vocabulary) -> Iterator[Counter[str]]:
    """Count, in each line, the letters that the vocabulary lacks."""
    for line in read_lines(path):
        yield Counter(letter for letter in line if letter.isalpha() and not vocabulary.has_character(letter))


def count_new_letters(outputs: Outputs, vocabulary: Vocabulary) -> Row:
    """Return no columns if the references have no new letter."""
    in_references = list(new_letters(outputs.references, vocabulary))
    in_translations = list(new_letters(outputs.after, vocabulary))
    if not any(in_references):
        return {}
    in_both = [reference & translation for reference, translation in zip(in_references, in_translations, strict=True)]
    return {
        "New letters in the references": sum(letters.total() for letters in in_references),
        "Written after": sum(letters.total() for letters in in_translations),
        "In the right line": sum(letters.total() for letters in in_both),
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.t5, "The model to begin from, such as google-t5/t5-small.")
    parser.add_input("train", lambda: [toys.training_set()], "The corpora to train on.", nargs="*")
    parser.add_input("--test", lambda: [toys.test_set()], "The test sets.", nargs="+")
    parser.add_argument("--valid", type=path_or_name, help="As for `dragoman train`.")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="As for `dragoman train`.")
    parser.add_target()
    parser.add_size("--seconds", full=600, toy=0.2, type=float, help="The budget.")
    parser.add_size("--lines", full=3003, toy=12, help="The most lines of each test set.")
    arguments = parser.parse()

    with tempfile.TemporaryDirectory() as folder:
        print_table([tune(Path(folder), arguments)])
        original = model_folder(arguments.model)
        vocabulary = read_vocabularies(original, read_manifest(original)).target
        rows = []
        for test in arguments.test:
            outputs = translate_test_set(Path(folder), test, arguments)
            rows.append({"Test set": Path(test).name} | score(outputs) | count_new_letters(outputs, vocabulary))
    print_table(rows)


if __name__ == "__main__":
    main()
