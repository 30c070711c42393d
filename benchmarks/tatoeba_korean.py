"""English to Korean and back, from the few thousand pairs of Tatoeba's kor.txt, with the default budget."""

import argparse
import random
from pathlib import Path

from measuring import write_lines

from dragoman import evaluate, train
from dragoman.corpus.locate import locate

HELD_OUT = 500

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("folder", type=Path, help="For the models. A second run resumes them.")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    pairs = locate(arguments.file, "en", "ko")[0].read()
    test = random.Random(0).sample(pairs, HELD_OUT)
    unseen = {text for pair in test for text in pair}
    for name, chosen in {"test": test, "train": [pair for pair in pairs if unseen.isdisjoint(pair)]}.items():
        for side, language in enumerate(("en", "ko")):
            write_lines(folder / f"tatoeba-{name}.{language}", [pair[side] for pair in chosen])
    for source, target in (("en", "ko"), ("ko", "en")):
        out = folder / f"tatoeba-{source}-{target}"
        report = train(folder / "tatoeba-train", source=source, target=target, out=out)
        print(f"{out.name}: {report.pairs_kept:,} pairs, {report.epochs:.0f} epochs, {report.flops:.2e} FLOPs")
        print(evaluate(out, folder / "tatoeba-test"), flush=True)
