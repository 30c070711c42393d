"""Measure how often spans survive in Python's documentation (En-Ko) and in program messages (En-Fr).

The baselines are no protection, and no protection with lost spans put at the end. Each is run on the default model, and
on a second that is trained without placeholders. Spans are counted by this script's own patterns.
"""

import os
import re
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from sacrebleu import corpus_chrf

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_pairs
from benchmarks.common.multi30k import read_pairs
from dragoman import Translator, evaluate, train
from dragoman.formats.pairs import Pair
from dragoman.translation import repair
from dragoman.warnings import WarningKind

CODE = re.compile(r"``.+?``|:[\w:]+:`[^`]+`|https?://[^\s>`]*[\w/]")
PLACEHOLDER = re.compile(r"%%|%(?:\d\$|\(\w+\))?[-#0]?[\d*]*(?:\.[\d*]+)?[hlzj]*[a-zA-Z]|\$?\{\w*\}")


def gettext_sets(folder: Path, held_out: int) -> dict[str, Path]:
    """Write the sets of `gettext`, and `spans`: messages with placeholders, which are kept out of training."""
    training, valid, test = (read_pairs(f"gettext:{role}", "fr") for role in ("train", "valid", "test"))
    held = [pair for pair in test + training if PLACEHOLDER.search(pair.source)][:held_out]
    unseen = set(held)
    sets = {"train": [pair for pair in training if pair not in unseen], "valid": valid, "test": test, "spans": held}
    for name, pairs in sets.items():
        write_pairs(folder / f"gettext-{name}", pairs, "fr")
    return {name: folder / f"gettext-{name}" for name in sets}


def appended(source: str, translation: str, pattern: re.Pattern) -> str:
    return " ".join(
        [translation, *(Counter(pattern.findall(source)) - Counter(pattern.findall(translation))).elements()]
    )


def report(name: str, pairs: list[Pair], translations: list[str], pattern: re.Pattern) -> None:
    spans = right = 0
    for (source, _), translation in zip(pairs, translations, strict=True):
        wanted, found = Counter(pattern.findall(source)), Counter(pattern.findall(translation))
        spans += wanted.total()
        right += sum(count for span, count in wanted.items() if found[span] == count)
    chrf = corpus_chrf(translations, [[pair.target for pair in pairs]]).score
    print(f"  {name}: {right:,} of {spans:,} spans exactly once ({right / spans:.1%}), chrF {chrf:.2f}")


def measure(model: Path, plain_model: Path, pairs: list[Pair], pattern: re.Pattern) -> None:
    sources = [pair.source for pair in pairs]
    with patch.object(repair, "repaired", wraps=repair.repaired) as repairs:
        found = [best for (best,) in Translator.load(model).n_best(sources)]
    report("Protected", pairs, [each.text for each in found], pattern)
    # Each span put in or taken out counts, and so does a change of order.
    forced = sum(
        max(1, len(audit.missing + audit.surplus)) for _, _, audit, _ in (call.args for call in repairs.mock_calls)
    )
    counts = [len(pattern.findall(source)) for source in sources]
    warned = sum(any(warning.kind is WarningKind.SPAN_FORCED for warning in each.warnings) for each in found)
    print(
        f"    Forced: {forced} ({forced / sum(counts):.1%} of the spans), in "
        f"{warned} texts. {sum(map(bool, counts))} texts have spans."
    )
    for label, baseline in (("", model), (", trained without placeholders", plain_model)):
        plain = Translator.load(baseline).translate(sources, protect=False)
        report(f"No protection{label}", pairs, plain, pattern)
        repaired = [appended(*each, pattern) for each in zip(sources, plain, strict=True)]
        report(f"Lost spans appended{label}", pairs, repaired, pattern)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("korean", toys.korean, "The folder with pydocs-train, pydocs-valid and pydocs-test.")
    parser.add_results("their corpora")
    arguments = parser.parse()
    folder = arguments.results
    held_out, shape = (12, toys.SETTINGS) if arguments.toy else (1000, {})
    if arguments.toy:
        os.environ["DRAGOMAN_LOCALES"] = str(toys.corpora() / "locale")
    pydocs = {role: arguments.korean / f"pydocs-{role}" for role in ("train", "valid", "test")}
    corpora = [("pydocs", "ko", pydocs, CODE), ("gettext", "fr", gettext_sets(folder, held_out), PLACEHOLDER)]
    for name, target, sets, pattern in corpora:
        models = folder / name, folder / f"{name}-plain"
        for model, settings in zip(models, ({}, {"corpus.stand_ins": 0}), strict=True):
            options = {"source": "en", "target": target, "epochs": 3, "settings": shape | settings}
            print(f"{model.name}: {train(sets['train'], valid=sets['valid'], out=model, **options).flops:.2e} FLOPs")
        print(f"{name}, test set: {evaluate(models[0], sets['test'])}")
        measure(*models, read_pairs(sets.get("spans", sets["test"]), target), pattern)


if __name__ == "__main__":
    main()
