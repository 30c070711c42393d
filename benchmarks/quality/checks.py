"""Measure how often the checks on finished text mark human translations, and how many lost negations they find.

To lose a negation, a reference is robbed of its first plain negating word. Real mistakes need a reader: with a model,
the script writes its translations of the sources that have a negative word, with their reasons, to be labelled.
"""

import re
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute
from benchmarks.common.files import read_pairs, thin_out, write_lines
from benchmarks.common.reporting import Row, print_table
from dragoman import Translator
from dragoman.formats.pairs import Pair
from dragoman.review.checks import check_translation
from dragoman.text.languages import base_language
from dragoman.warnings import WarningKind

CHECKS = {
    "Numbers": {WarningKind.NUMBER_MISSING, WarningKind.NUMBER_ADDED, WarningKind.NUMBER_DOUBTED},
    "Placeholders": {WarningKind.MATCH_SPANS},
    "Negation": {WarningKind.NEGATION_LOST, WarningKind.NEGATION_ADDED},
    "Closing mark": {WarningKind.QUESTION_LOST, WarningKind.END_LOST},
}
# What a match leaves in its place is its group `kept`.
PLAIN_NEGATIONS = {
    "de": r"\bnicht\b|\bk(?P<kept>ein)",
    "es": r"\b[Nn]o (?P<kept>)",
    "fr": r"\b[Nn](?:e |['’])(?P<kept>\S+ )pas\b",
    "it": r"\b[Nn]on (?P<kept>)",
    "ko": r"지 않\w*|\b안 (?P<kept>)",
    "nl": r"\b[Nn]iet\b|\bg(?P<kept>een)\b",
    "pt": r"\b[Nn]ão (?P<kept>)",
    "ro": r"\b[Nn]u (?P<kept>)",
    "ru": r"\b[Нн]е (?P<kept>)",
}
# This is far wider than the check's own list, so that the lines to be read don't depend on what the check can find.
MAY_BE_NEGATIVE = re.compile(
    r"n['’]t\b|less\b|\b(?:no|never|neither|without|cannot|fail|un|dis|i[nmlr]\w{5})", re.IGNORECASE
)


def failed_kinds(pair: Pair, language: str) -> set[WarningKind]:
    return {warning.kind for warning in check_translation(pair.source, pair.target, ("en", language))}


def false_mark_columns(pairs: list[Pair], language: str) -> Row:
    failures = [failed_kinds(pair, language) for pair in pairs]
    row: Row = {}
    for name, kinds in CHECKS.items():
        row[name] = f"{len([failed for failed in failures if failed & kinds]) / len(pairs):.1%}"
    row["Any"] = f"{len([failed for failed in failures if failed]) / len(pairs):.1%}"
    return row


def lost_negation_columns(pairs: list[Pair], language: str) -> Row:
    pattern = PLAIN_NEGATIONS.get(base_language(language))
    robbed = []
    for pair in pairs:
        if pattern and re.search(pattern, pair.target):
            robbed.append(Pair(pair.source, re.sub(pattern, r"\g<kept>", pair.target, count=1)))
    marked = [pair for pair in robbed if failed_kinds(pair, language) & CHECKS["Negation"]]
    return {"Negations taken out": len(robbed), "Marked": f"{len(marked) / len(robbed):.0%}" if robbed else ""}


def write_lines_to_read(path: Path, translator: Translator, pairs: list[Pair]) -> None:
    sources = [pair.source for pair in pairs if MAY_BE_NEGATIVE.search(pair.source)]
    lines = []
    for source, (best,) in zip(sources, translator.n_best(sources), strict=True):
        lines.append("\t".join([source, best.text, ",".join(reason.kind for reason in best.reasons)]))
    write_lines(path, lines)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("tests", lambda: [toys.test_set()], "Test sets.", nargs="*")
    parser.add_target()
    parser.add_size("--lines", full=3003, toy=12, help="The most lines of each test set.")
    parser.add_argument("--model", help="A model whose translations are to be read.")
    parser.add_argument("--out", type=absolute, default="negations.tsv", help="Where to write them.")
    arguments = parser.parse()

    rows = []
    all_pairs = []
    for test in arguments.tests:
        pairs = thin_out(read_pairs(test, arguments.to), arguments.lines)
        title: Row = {"Test set": Path(test).name, "Lines": f"{len(pairs):,}"}
        rows.append(title | false_mark_columns(pairs, arguments.to) | lost_negation_columns(pairs, arguments.to))
        all_pairs += pairs
    print_table(rows)
    if arguments.model:
        write_lines_to_read(
            arguments.out, Translator.load(arguments.model, source="en", target=arguments.to), all_pairs
        )


if __name__ == "__main__":
    main()
