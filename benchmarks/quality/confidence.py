"""Measure which lines a model marks for review, and whether its translations keep their numbers.

A line's numbers count if its reference has each of them with the same digits. One is kept if the translation has its
digits too, whatever their separators: so a number that is rightly written in words counts as lost.
"""

import re
from collections import Counter

import numpy as np
from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from dragoman import Translator
from dragoman.data.locate import locate_for
from dragoman.evaluation.calibration import BAD_BELOW, GOOD_FROM, confidence_scores, line_chrf
from dragoman.formats.pairs import Pair
from dragoman.review.counts import ReviewCount
from dragoman.translation.result import Translation


def digits_of(text: str) -> Counter[str]:
    numbers = re.findall(r"\d{1,3}(?:\s\d{3}\b)+(?:[.,]\d+)?|\d+(?:[.,]\d+)*", text)
    return Counter(re.sub(r"\D", "", number) for number in numbers)


def report(translations: list[Translation], pairs: list[Pair]) -> None:
    references, count = [pair.target for pair in pairs], ReviewCount()
    scores, chrf = confidence_scores(translations, references), line_chrf(translations, references)
    for number, translation in enumerate(translations, start=1):
        count.add(translation, number)
    bleu = corpus_bleu([each.text for each in translations], [references]).score
    print(f"  {len(pairs):,} lines, BLEU {bleu:.2f}. Marked: {scores.marked:,}. Unfamiliar: {count.is_unfamiliar}")
    print(f"  Marked, of {(chrf < BAD_BELOW).sum():,} under {BAD_BELOW} chrF: {scores.bad_marked or 0:.1%}")
    print(f"  Marked, of {(chrf >= GOOD_FROM).sum():,} with {GOOD_FROM} or more: {scores.good_marked or 0:.1%}")
    lowest, rest = np.split(
        chrf[np.argsort([each.confidence for each in translations], kind="stable")], [len(chrf) // 10]
    )
    print(f"  Spearman {scores.spearman or 0:.2f}. The least sure tenth: {rest.mean() - lowest.mean():.1f} chrF below")
    wanted = [(each, digits_of(pair.source), pair) for each, pair in zip(translations, pairs, strict=True)]
    wanted = [(each, numbers) for each, numbers, pair in wanted if numbers and numbers <= digits_of(pair.target)]
    lost = [each for each, numbers in wanted if not numbers <= digits_of(each.text)]
    unmarked = sum(not each.review for each in lost)
    print(f"  Lines with numbers: {len(wanted):,}. Without all their digits: {len(lost):,}, {unmarked:,} unmarked")


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model.", type=model_name)
    parser.add_input("corpora", lambda: [toys.corpora() / "multi30k" / "test"], "Test sets.", nargs="*", type=str)
    parser.add_argument("--to", default="de", help="The target language.")
    arguments = parser.parse()
    translator = Translator.load(arguments.model, target=arguments.to)
    for corpus in arguments.corpora:
        pairs = [
            pair for part in locate_for("test", corpus, translator.source, translator.target) for pair in part.read()
        ]
        print(corpus)
        report([best for best, *_ in translator.n_best(pair.source for pair in pairs)], pairs)


if __name__ == "__main__":
    main()
