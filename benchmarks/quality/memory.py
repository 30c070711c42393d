"""Measure what a memory adds to a model's BLEU and time, beside no memory and beside copying the best match.

BLEU takes ’ for ' on both sides. Each run translates the whole test set, and the two kinds alternate.
"""

import time
from collections.abc import Callable, Sequence

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.measuring import ratios
from dragoman import Translator
from dragoman.data.locate import locate, locate_for
from dragoman.data.parts import Contents
from dragoman.formats.pairs import Pair
from dragoman.translation.result import Translation

BANDS = (0, 30), (30, 50), (50, 75), (75, 100)


def bleu(texts: Sequence[str], pairs: Sequence[Pair], chosen: Sequence[int]) -> str:
    sides = ([side[index].replace("’", "'") for index in chosen] for side in (texts, [pair.target for pair in pairs]))
    return f"{corpus_bleu(next(sides), [next(sides)], force=True).score:.2f}" if chosen else ""


def timed(translator: Translator, sources: list[str]) -> tuple[float, list[Translation]]:
    began = time.perf_counter()
    found = [best for (best,) in translator.n_best(sources)]
    return time.perf_counter() - began, found


def in_order(translator: Translator, pairs: list[Pair]) -> list[str]:
    """Translate a line at a time, and remember its reference afterwards."""
    texts = []
    for source, reference in pairs:
        texts.append(translator.n_best([source])[0][0].text)
        translator.remember(source, reference)
    return texts


def came_back(translator: Translator, corpus: str) -> str:
    parts = locate(corpus, translator.source, translator.target, verbatim=True)
    entries = (entry for part in parts if part.role == "train" for entry in part.entries(Contents(), print))
    newest = {entry.source.strip(): entry.target.strip() for entry in entries if all(map(str.strip, entry[:2]))}
    right = sum(best.text == newest[source] for source, (best,) in zip(newest, translator.n_best(newest), strict=True))
    return f"{right:,} of {len(newest):,}"


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model.", type=model_name)
    parser.add_input("memory", lambda: str(toys.corpora() / "multi30k" / "train"), "A corpus.", type=str)
    parser.add_input("test", lambda: str(toys.corpora() / "multi30k" / "test"), "A test set.", type=str)
    parser.add_argument("--to", default="de", help="The target language.")
    parser.add_argument("--once", action="store_true", help="Make one run of each kind, for a slow model.")
    parser.add_argument("--in-order", action="store_true", help="Also remember each reference after its line.")
    arguments = parser.parse()
    alone = Translator.load(arguments.model, target=arguments.to)
    remembering = alone.with_memory(alone.memory.with_corpora(arguments.memory))
    pairs = [pair for part in locate_for("test", arguments.test, alone.source, alone.target) for pair in part.read()]
    sources = [pair.source for pair in pairs]
    print(f"Sources of the memory that came back as their newest entry: {came_back(remembering, arguments.memory)}")

    runs = [
        (timed(alone, sources), timed(remembering, sources)) for _ in range(1 if arguments.once else arguments.runs)
    ]
    (_, plain), (_, found) = runs[0]
    print(f"Time with the memory, over that without: {ratios(*([run[side][0] for run in runs] for side in (1, 0)))}")
    nearest = [remembering.memory.nearest(source, 1) for source in sources]
    inexact = [index for index, each in enumerate(found) if each.origin != "memory"]
    copies = [
        each.text if each.origin == "memory" else near[0].target if near else ""
        for each, near in zip(found, nearest, strict=True)
    ]
    systems = {
        "Alone": [each.text for each in plain],
        "Best match": copies,
        "With the memory": [each.text for each in found],
    }
    if arguments.in_order or arguments.toy:
        systems["In order"] = in_order(remembering, pairs)

    def within(low: int, high: int) -> Callable[[int], bool]:
        return lambda index: low <= (nearest[index][0].similarity if nearest[index] else 0) < high

    groups = {"All": range(len(pairs)), "Without exact matches": inexact}
    groups |= {f"Similarity {low} to {high - 1}": list(filter(within(low, high), inexact)) for low, high in BANDS}
    groups["Exact matches"] = sorted(set(groups["All"]) - set(inexact))
    print("| Lines | Number | " + " | ".join(systems) + " |")
    for name, chosen in groups.items():
        print(
            f"| {name} | {len(chosen):,} | " + " | ".join(bleu(each, pairs, chosen) for each in systems.values()) + " |"
        )
    same = [old.text == new.text for old, new in zip(plain, found, strict=True) if new.origin == "model"]
    print(f"Unguided lines that are as without a memory: {sum(same):,} of {len(same):,}")
    marked = [sum(each.review for each in side) for side in (plain, found)]
    print("Marked for review: {:,} alone, and {:,} with the memory".format(*marked))


if __name__ == "__main__":
    main()
