"""Plot BLEU against time and against FLOPs, from what cost_curve.py and recipe.py wrote into a folder."""

import shutil
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.measuring import ROOT
from benchmarks.common.results import read_results
from dragoman.studies.drawing import COLOURS, MARKERS, rendered, styled

PUBLISHED_FLOPS, PUBLISHED_BLEU = 1e15, 41.02  # Wu et al. (2021). The FLOPs are our estimate of their whole budget.
MINUTES = 1, 2, 4, 8


def columns(results: Path, *keys: str) -> list[list[float]]:
    return [[row[key] for row in read_results(results).values()] for key in keys]


def new_axes(**labels: str) -> Axes:
    axes = Figure(figsize=(7, 3.4)).subplots()
    axes.set(xscale="log", **labels)
    axes.grid()
    return axes


def against_time(folder: Path) -> Axes:
    axes = new_axes(xlabel="Minutes of training on two CPU cores", ylabel="BLEU on Multi30k test2016, cased")
    for series, (name, file) in enumerate({"Dragoman's default": "curve.csv", "Eole, tuned": "eole.csv"}.items()):
        seconds, scores = columns(folder / file, "seconds", "test_bleu")
        axes.plot([each / 60 for each in seconds], scores, marker=MARKERS[series], color=COLOURS[series], label=name)
    axes.set_xticks(MINUTES, labels=map(str, MINUTES))
    axes.minorticks_off()
    return axes


def against_flops(folder: Path) -> Axes:
    axes = new_axes(xlabel="Training FLOPs", ylabel="BLEU on test2016, as published")
    default, seeds = (columns(folder / file, "flops", "as_published") for file in ("curve.csv", "seeds.csv"))
    axes.plot(*default, marker=MARKERS[0], color=COLOURS[0], label="auto")
    axes.plot(*seeds, MARKERS[2], color=COLOURS[2], fillstyle="none", label="The recipe, each seed")
    axes.plot(PUBLISHED_FLOPS, PUBLISHED_BLEU, MARKERS[4], color=COLOURS[4], label="Wu et al. (2021)")
    axes.xaxis.set_major_formatter(lambda flops, _: f"{flops:.0e}".replace("+", ""))
    return axes


def copy_of_published_results() -> Path:
    return shutil.copytree(ROOT / "docs" / "recipe", toys.empty_folder() / "recipe")


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("folder", copy_of_published_results, "The folder with curve.csv, eole.csv and seeds.csv.")
    folder = parser.parse().folder
    with styled():
        for name, axes in {"time": against_time(folder), "flops": against_flops(folder)}.items():
            axes.legend(loc="lower right")
            (folder / f"{name}.svg").write_bytes(rendered(axes.figure, "svg"))
            print(f"Wrote {folder / name}.svg")


if __name__ == "__main__":
    main()
