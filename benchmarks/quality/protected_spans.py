"""Train a model on text with code or variables, and measure how often those spans survive translation.

The baselines are no protection, and no protection with lost spans put at the end. Each is run on the default model, and
on a second that is trained without placeholders. Spans are counted by this script's own patterns.
"""

import re
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sacrebleu import corpus_chrf

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs, thin_out
from benchmarks.common.reporting import Row, percentage, print_table
from dragoman import Translator, train
from dragoman.config import Layer
from dragoman.formats.pairs import Pair
from dragoman.results import Translation
from dragoman.runtime.machine import keep_freed_memory
from dragoman.warnings import WarningKind

RESTRUCTURED_TEXT = r"""
    ``.+?``                     # A literal.
    | :[\w:]+:`[^`]+`           # A role.
    | https?://[^\s>`]*[\w/]    # An address.
"""
VARIABLES = r"""
    %%
    | % (?:\d\$|\(\w+\))? [-#0]? [\d*]* (?:\.[\d*]+)? [hlzj]* [a-zA-Z]  # As in printf.
    | \$?\{\w*\}                                                        # In braces.
"""
PATTERNS = {"rest": RESTRUCTURED_TEXT, "variables": VARIABLES}


@dataclass(frozen=True)
class SpanTest:
    pairs: list[Pair]
    pattern: re.Pattern[str]

    @property
    def sources(self) -> list[str]:
        return [pair.source for pair in self.pairs]

    def spans(self, text: str) -> Counter[str]:
        return Counter(self.pattern.findall(text))

    def append_lost_spans(self, source: str, translation: str) -> str:
        lost = self.spans(source) - self.spans(translation)
        return " ".join([translation, *lost.elements()])

    def score(self, name: str, translations: list[str]) -> Row:
        total = 0
        intact = 0
        for source, translation in zip(self.sources, translations, strict=True):
            written = self.spans(translation)
            for span, count in self.spans(source).items():
                total += count
                if written[span] == count:
                    intact += count
        chrf = corpus_chrf(translations, [[pair.target for pair in self.pairs]]).score
        return {"System": name, f"Of {total:,} spans, exactly once": percentage(intact, total), "chrF": f"{chrf:.2f}"}


def is_forced(translation: Translation) -> bool:
    return any(warning.kind is WarningKind.SPAN_FORCED for warning in translation.warnings)


def protected_row(translator: Translator, test: SpanTest) -> Row:
    translations = [best for (best,) in translator.n_best(test.sources)]
    row = test.score("**Protected**", [translation.text for translation in translations])
    forced = list(filter(is_forced, translations))
    with_spans = list(filter(test.spans, test.sources))
    row["Texts whose spans were forced"] = f"{len(forced):,} of {len(with_spans):,}"
    return row


def baseline_rows(name: str, translator: Translator, test: SpanTest) -> Iterator[Row]:
    texts = [best.text for (best,) in translator.n_best(test.sources, protect=False)]
    yield test.score(name, texts)
    yield test.score("The same, with lost spans put at the end", list(map(test.append_lost_spans, test.sources, texts)))


def train_model(out: Path, settings: Layer, arguments: Namespace) -> Translator:
    settings = toys.settings(arguments.toy) | settings | {"training.time": arguments.seconds}
    train(arguments.train, valid=arguments.valid, source="en", target=arguments.to, out=out, settings=settings)
    return Translator.load(out)


def toy_corpus(split: str) -> str:
    """Write a part of the toy corpus with a literal in every sentence."""
    pairs = toys.pairs()[toys.SPLITS[split]]
    return toys.as_corpus([Pair(f"``len(x)`` {source}", f"``len(x)`` {target}") for source, target in pairs])


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("train", partial(toy_corpus, "train"), "The corpus to train on.")
    parser.add_input("valid", partial(toy_corpus, "valid"), "Its validation set.")
    parser.add_input("test", partial(toy_corpus, "test"), "Its test set.")
    parser.add_target()
    parser.add_argument("--spans", choices=PATTERNS, default="rest", help="reStructuredText's, or a program's.")
    parser.add_size("--seconds", full=300, toy=0.2, type=float, help="The budget of each model.")
    parser.add_size("--lines", full=1000, toy=6, help="The most lines of the test set.")
    parser.add_argument("--one-model", action="store_true", help="Leave out the model without placeholders.")
    arguments = parser.parse()
    keep_freed_memory()
    pairs = thin_out(read_pairs(arguments.test, arguments.to), arguments.lines)
    test = SpanTest(pairs, re.compile(PATTERNS[arguments.spans], re.VERBOSE))

    with tempfile.TemporaryDirectory() as folder:
        translator = train_model(Path(folder, "default"), {}, arguments)
        rows = [protected_row(translator, test)]
        rows += baseline_rows("No protection", translator, test)
        if not arguments.one_model:
            translator = train_model(Path(folder, "plain"), {"corpus.stand_ins": 0}, arguments)
            rows += baseline_rows("Trained without placeholders, no protection", translator, test)
    print_table(rows)


if __name__ == "__main__":
    main()
