"""Measure which lines a model marks for review, and whether its translations keep their numbers.

A line's numbers count if its reference has each of them with the same digits. One is kept if the translation has its
digits too, whatever their separators: so a number that is rightly written in words counts as lost.
"""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs, thin_out
from benchmarks.common.reporting import Row, print_table
from dragoman import Translator
from dragoman.evaluation.calibration import BAD_BELOW, GOOD_FROM, confidence_scores, line_chrf
from dragoman.formats.pairs import Pair
from dragoman.results import Translation

NUMBER = re.compile(
    r"""
    \d{1,3} (?:\s\d{3}\b)+ (?:[.,]\d+)?  # Its thousands are set apart by spaces.
    | \d+ (?:[.,]\d+)*
    """,
    re.VERBOSE,
)


def numbers_of(text: str) -> Counter[str]:
    """Count a text's numbers, each as its digits alone."""
    return Counter(re.sub(r"\D", "", number) for number in NUMBER.findall(text))


def cell(value: float | None, format: str) -> str:
    if value is None:
        return ""
    return f"{value:{format}}"


def review_columns(translations: list[Translation], pairs: list[Pair]) -> Row:
    references = [pair.target for pair in pairs]
    scores = confidence_scores(translations, references)
    chrf = line_chrf(translations, references)
    least_sure_first = np.argsort([translation.confidence for translation in translations], kind="stable")
    least_sure, others = np.split(chrf[least_sure_first], [len(chrf) // 10])
    return {
        "Bad lines": f"{np.count_nonzero(chrf < BAD_BELOW):,}",
        "Bad, marked": cell(scores.bad_marked, ".0%"),
        "Good lines": f"{np.count_nonzero(chrf >= GOOD_FROM):,}",
        "Good, marked": cell(scores.good_marked, ".1%"),
        "Spearman with chrF": cell(scores.spearman, ".2f"),
        "The least sure tenth's chrF, less the rest's": f"{least_sure.mean() - others.mean():+.1f}",
    }


def number_columns(translations: list[Translation], pairs: list[Pair]) -> Row:
    with_numbers = 0
    faulty = []
    for translation, pair in zip(translations, pairs, strict=True):
        numbers = numbers_of(pair.source)
        if numbers and numbers <= numbers_of(pair.target):
            with_numbers += 1
            if numbers - numbers_of(translation.text):
                faulty.append(translation)
    unmarked = [translation for translation in faulty if not translation.review]
    return {
        "Lines with numbers": f"{with_numbers:,}",
        "With one lost": len(faulty),
        "Of those, unmarked": len(unmarked),
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model.")
    parser.add_input("tests", lambda: [toys.test_set()], "Test sets.", nargs="*")
    parser.add_target()
    parser.add_size("--lines", full=3003, toy=12, help="The most lines of each test set.")
    arguments = parser.parse()
    translator = Translator.load(arguments.model, target=arguments.to)

    review_rows = []
    number_rows = []
    for test in arguments.tests:
        pairs = thin_out(read_pairs(test, arguments.to), arguments.lines)
        translations = [best for (best,) in translator.n_best([pair.source for pair in pairs])]
        title: Row = {"Test set": Path(test).name, "Lines": f"{len(pairs):,}"}
        review_rows.append(title | review_columns(translations, pairs))
        number_rows.append(title | number_columns(translations, pairs))
    print_table(review_rows)
    print_table(number_rows)


if __name__ == "__main__":
    main()
