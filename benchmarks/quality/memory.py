"""Measure what a memory adds to a model's BLEU and time, beside no memory and beside copying the best match.

BLEU reads ’ as ' on both sides.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs, thin_out
from benchmarks.common.measuring import take_turns
from benchmarks.common.reporting import Row, print_table, ratios
from dragoman import Translator
from dragoman.data.locate import locate
from dragoman.data.parts import Contents
from dragoman.formats.pairs import Pair
from dragoman.results import Translation

SIMILARITY_BANDS = [range(30), range(30, 50), range(50, 75), range(75, 100)]


class Run(NamedTuple):
    seconds: float
    translations: list[Translation]


@dataclass
class Line:
    """A line of the test set, with what each system wrote for it."""

    reference: str
    is_exact_match: bool
    similarity: int  # Of the nearest match, or 0.
    texts: dict[str, str]  # By the system's name.


def translate(translator: Translator, pairs: Sequence[Pair]) -> Run:
    began = time.perf_counter()
    translations = [best for (best,) in translator.n_best([pair.source for pair in pairs])]
    return Run(time.perf_counter() - began, translations)


def describe_line(translator: Translator, pair: Pair, alone: Translation, with_memory: Translation) -> Line:
    is_exact_match = with_memory.origin == "memory"
    similarity = 0
    best_match = ""
    matches = translator.memory.nearest(pair.source, 1)
    if matches:
        similarity = matches[0].similarity
        best_match = matches[0].target
    if is_exact_match:
        best_match = with_memory.text
    texts = {"Alone": alone.text, "With the memory": with_memory.text, "The best match, copied": best_match}
    return Line(pair.target, is_exact_match, similarity, texts)


def add_in_order(translator: Translator, pairs: Sequence[Pair], lines: Sequence[Line]) -> None:
    """Translate a line at a time, and remember its reference afterwards, as a translator's work would go."""
    for pair, line in zip(pairs, lines, strict=True):
        (translation,) = translate(translator, [pair]).translations
        line.texts["Remembering each line"] = translation.text
        translator.remember(pair.source, pair.target)


def group_lines(lines: list[Line]) -> dict[str, list[Line]]:
    inexact = [line for line in lines if not line.is_exact_match]
    groups = {"All": lines, "Without exact matches": inexact}
    for band in SIMILARITY_BANDS:
        groups[f"Similarity {band[0]} to {band[-1]}"] = [line for line in inexact if line.similarity in band]
    groups["Exact matches"] = [line for line in lines if line.is_exact_match]
    return groups


def bleu_row(name: str, lines: list[Line]) -> Row:
    row: Row = {"Lines": name, "Number": f"{len(lines):,}"}
    if not lines:
        return row
    references = [line.reference.replace("’", "'") for line in lines]
    for system in lines[0].texts:
        texts = [line.texts[system].replace("’", "'") for line in lines]
        row[system] = f"{corpus_bleu(texts, [references], force=True).score:.1f}"
    return row


def count_recalled(translator: Translator, corpus: str) -> str:
    """Count the memory's sources whose translation is the target of their newest entry."""
    newest = {}
    # `verbatim` reads the corpus as a memory reads it.
    for part in locate(corpus, translator.source, translator.target, verbatim=True):
        if part.split != "train":
            continue
        for entry in part.entries(Contents(), print):
            if entry.source.strip() and entry.target.strip():
                newest[entry.source.strip()] = entry.target.strip()
    results = zip(newest.values(), translator.n_best(list(newest)), strict=True)
    recalled = [target for target, (best,) in results if best.text == target]
    return f"{len(recalled):,} of {len(newest):,}"


def count_unchanged(alone: Run, with_memory: Run) -> str:
    """Count the lines that no match guided and that are as they would be without a memory."""
    pairs = zip(alone.translations, with_memory.translations, strict=True)
    is_unchanged = [before.text == after.text for before, after in pairs if after.origin == "model"]
    return f"{is_unchanged.count(True):,} of {len(is_unchanged):,}"


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model.")
    parser.add_input("memory", toys.training_set, "The corpus of approved pairs.")
    parser.add_input("test", toys.test_set, "A test set.")
    parser.add_target()
    parser.add_runs()
    parser.add_size("--lines", full=3000, toy=12, help="The most lines of the test set.")
    parser.add_argument("--in-order", action="store_true", help="Also remember each reference after its line.")
    arguments = parser.parse()
    plain_translator = Translator.load(arguments.model, target=arguments.to)
    translator = plain_translator.with_memory(plain_translator.memory.with_corpora(arguments.memory))
    pairs = thin_out(read_pairs(arguments.test, arguments.to), arguments.lines)
    recalled = count_recalled(translator, arguments.memory)

    tasks = {"alone": partial(translate, plain_translator, pairs), "memory": partial(translate, translator, pairs)}
    runs = take_turns(tasks, arguments.runs)
    alone = runs["alone"][0]
    with_memory = runs["memory"][0]
    lines = list(map(partial(describe_line, translator), pairs, alone.translations, with_memory.translations))
    if arguments.in_order or arguments.toy:
        add_in_order(translator, pairs, lines)
    print_table([bleu_row(name, group) for name, group in group_lines(lines).items()])

    seconds = [run.seconds for run in runs["memory"]]
    summary = {
        "Time, relative to no memory": ratios(seconds, [run.seconds for run in runs["alone"]]),
        "Sources that come back as their newest entry": recalled,
        "Unguided lines that are as without a memory": count_unchanged(alone, with_memory),
    }
    print_table([summary])


if __name__ == "__main__":
    main()
