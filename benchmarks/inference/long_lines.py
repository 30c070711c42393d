"""Measure how the time for one line grows with its length, for each kind of span, closed or not.

The line goes through every stage, but the backend only copies its input, so that the model's time hides nothing. Ten
times the length should take about ten times as long. Far more shows a pattern that backtracks, which only a clock can
see, and so this is a benchmark and not a test.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.reporting import Row, print_table
from dragoman import Translator
from dragoman.inference.loading import LoadedModel, load
from dragoman.inference.requests import Hypothesis, IdPair, Request, SearchConfig

GLOSSARY = {"red car": "red car", "ISO 27001": "ISO 27001", "dog": "Köter"}
# Each line is one of these fragments, over and over.
FRAGMENTS = {
    "words": ["a cat sits ", "a", " ", "A CAT SITS "],
    "variables": ["a %s ", "%1$,d", "a %label ", "a @name ", "%", "%(", "%<a", "%#@a", "%aaa-"],
    "braces": ["a {user} ", "{", "{{a ", "{% a ", "${a ", "{a:", "{n, plural, one {"],
    "templates": ["\\(a", "[X1", "@a-", "@a.", " :a", "^[a"],
    "code": ["a `b` ", "`", "`a ", "``a` ", ":a:", "<code>a ", "<xliff:g>", "--a", "a_", "a.", "&a"],
    "addresses": ["a https://example.org/b ", "https://", "www.a(", "a@", "a-", "/a", "C:\\a "],
    "numbers": ["a 1,500.5 ", "a 7700055 ", "1", "1,", "1.1-", "1 000 ", "+1 ", "$1 ", "X1", "X"],
    "symbols": ["a 🦉 ", "🦉", "a <!-- b --> ", "<!--", "<!-- a ", "\x1b[", "a<sup>1"],
    "tags": ["<b>a</b> ", "<b>a ", "a</b> ", "<p>a</p>", "a<br>", "<", "<a ", '<a b="', '<a href="%s">b</a> %s '],
    "rules": ["_", "a ____ ", "A: ____ ", ". ", "-=", "*", "a\t"],
    "terms": ["red cars ", "the dog ", "ISO 27001 ", "red "],
    "letters": ["a שלום ", "ש", "Ævar í ", "a\xad", "\u0301", "下"],
    "sentences": ["A cat sits. ", "Dr. ", "A? ", '"A cat. ', "(A cat. ", "“A. ", "'a ", "a, ", "a\n"],
}


@dataclass(frozen=True)
class CopyingBackend:
    """This backend gives each source as its translation, and aligns the two along the diagonal."""

    model: LoadedModel

    def translate(self, requests: Sequence[Request], config: SearchConfig) -> list[list[Hypothesis]]:
        vocabularies = self.model.vocabularies
        prefix_length = len(self.model.direction.prefix)
        results = []
        for request in requests:
            text = vocabularies.source.decode(request.source[prefix_length:-1])
            results.append([Hypothesis(vocabularies.target.encode(text), score=-1.0, hit_limit=False)])
        return results

    def align(self, pairs: Sequence[IdPair], prefix: int, rough: bool) -> list[np.ndarray]:
        return [np.eye(len(target) - 1, len(source) - 1 - prefix) for source, target in pairs]

    def log_probabilities(self, pairs: Sequence[IdPair]) -> list[list[float]]:
        return [[-1.0] * len(target) for _, target in pairs]


class Growth(NamedTuple):
    fragment: str
    seconds: float  # Of the longer line.
    factor: float  # The longer line's time, divided by the shorter line's time.


def line_seconds(translator: Translator, fragment: str, length: int, runs: int) -> float:
    """Return the least processor time that a line of about this length takes."""
    line = f"See {fragment * (length // len(fragment))} now"
    seconds = []
    for _ in range(runs):
        began = time.process_time()
        translator.n_best([line], glossary=GLOSSARY)
        seconds.append(time.process_time() - began)
    return min(seconds)


def measure_kind(translator: Translator, kind: str, length: int, runs: int) -> Row:
    growths = []
    for fragment in FRAGMENTS[kind]:
        short = line_seconds(translator, fragment, length // 10, runs)
        long = line_seconds(translator, fragment, length, runs)
        growths.append(Growth(fragment, seconds=long, factor=long / short))
    steepest = max(growths, key=lambda growth: growth.factor)
    slowest = max(growths, key=lambda growth: growth.seconds)
    return {
        "Kind": kind,
        f"Most seconds for {length:,} characters": f"{slowest.seconds:.2f}",
        "Slowest fragment": f"`` {slowest.fragment!r} ``",
        "Most time, relative to a tenth of the length": f"{steepest.factor:.1f}",
        "Steepest fragment": f"`` {steepest.fragment!r} ``",
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English to German. Only its vocabulary is used.")
    parser.add_parts(list(FRAGMENTS))
    parser.add_runs()
    parser.add_size("--length", full=50_000, toy=200, help="The characters of the longer line.")
    arguments = parser.parse()
    model = load(arguments.model, "en", "de", "cpu", fast=False)
    translator = Translator(replace(model, backend=CopyingBackend(model)))
    print_table([measure_kind(translator, kind, arguments.length, arguments.runs) for kind in arguments.only])


if __name__ == "__main__":
    main()
