"""Measure BLEU on Multi30k's test2016: that of the recipe, and that of `auto` and Eole against minutes of training.

`seeds` trains recipes/multi30k.toml. `curve` makes a whole run for each budget, and draws time.svg. Both programs lower
their learning rate to zero over a budget, so a checkpoint on the way would be unfair to either.
"""

import statistics
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute
from benchmarks.common.eole_peer import TOY_RECIPE, Eole, Recipe
from benchmarks.common.measuring import ROOT, Measurement, as_flags, run_dragoman
from benchmarks.common.multi30k import file_bleu, multi30k_folder, train_on_multi30k, write_multi30k
from benchmarks.common.reporting import Row, print_table
from benchmarks.common.results import Figures, measure_once
from dragoman.evaluation.metrics import multi30k_bleu
from dragoman.runtime.machine import core_count
from dragoman.studies.drawing import COLOURS, MARKERS, figure_style, render_figure
from dragoman.text.lines import read_lines

RECIPE = ROOT / "recipes" / "multi30k.toml"
EOLE_DROPOUT = 0.1
EOLE_DROPOUT_FROM_STEPS = 5000  # Eole was tuned for a short run, with no dropout, and a long one needs some.
MINUTE_TICKS = [0.25, 0.5, 1, 2, 4, 8, 16, 32]


def measure_seed(folder: Path, seed: int, toy: bool) -> Figures:
    settings = toys.settings(toy)
    if toy:
        settings["training.steps"] = toys.STEPS
    model = f"seed-{seed}"
    report = train_on_multi30k(folder, model, f"--config={RECIPE}", f"--seed={seed}", *as_flags(settings)).json
    valid = run_dragoman("evaluate", model, "valid", "--multi30k-bleu", "--json", folder=folder).json
    test = run_dragoman("evaluate", model, "test", "--multi30k-bleu", "--json", folder=folder).json
    return {
        "flops": report["flops"],
        "epochs": report["epochs"],
        "cores": core_count(),
        "seconds": report["seconds"],
        "valid_as_published": valid["multi30k_bleu"],
        "as_published": test["multi30k_bleu"],
        "bleu": test["bleu"],
        "chrf": test["chrf"],
    }


def seed_row(name: str, figures: Figures) -> Row:
    return {
        "Model": name,
        "BLEU as published": f"{figures['as_published']:.2f}",
        "Cased BLEU": f"{figures['bleu']:.2f}",
        "chrF": f"{figures['chrf']:.2f}",
        "Validation, as published": f"{figures['valid_as_published']:.2f}",
        "Training FLOPs": f"{figures['flops']:.1e}",
        "Minutes": f"{figures['seconds'] / 60:.1f}",
    }


def report_seeds(folder: Path, seeds: int, toy: bool) -> None:
    write_multi30k(folder, toy)
    results = []
    for seed in range(1, seeds + 1):
        results.append(measure_once(folder / "seeds.csv", f"seed-{seed}", partial(measure_seed, folder, seed, toy)))

    rows = [seed_row(f"Seed {seed}", figures) for seed, figures in enumerate(results, start=1)]
    if seeds > 1:
        means = {key: statistics.fmean(figures[key] for figures in results) for key in results[0]}
        rows.append(seed_row("**Mean**", means))
    print_table(rows)


def score_point(folder: Path, training: Measurement, translate: Callable[[str, str], object]) -> Figures:
    """Return a point of the curve. `translate` is given the names of its input and output."""
    translate("test.en", "output.de")
    translations = read_lines(folder / "output.de")
    return {
        "seconds": training.seconds,
        "gigabytes": training.gigabytes,
        "bleu": file_bleu(folder / "output.de", folder / "test.de"),
        "as_published": multi30k_bleu(translations, read_lines(folder / "test.de"), "de"),
    }


def measure_auto(seconds: float, toy: bool) -> Figures:
    with multi30k_folder(toy) as folder:

        def translate(source: str, output: str) -> None:
            run_dragoman("translate", "model", source, "-o", output, folder=folder)

        training = train_on_multi30k(folder, "model", f"--time={seconds}", *as_flags(toys.settings(toy)))
        return score_point(folder, training, translate)


def measure_eole(environment: Path, steps: int, toy: bool) -> Figures:
    recipe = TOY_RECIPE if toy else Recipe()
    if steps >= EOLE_DROPOUT_FROM_STEPS:
        recipe = replace(recipe, dropout=EOLE_DROPOUT)
    with multi30k_folder(toy) as folder:
        eole = Eole(environment, folder, replace(recipe, steps=steps))
        return score_point(folder, eole.train(), eole.translate)


def point_row(name: str, point: Figures) -> Row:
    return {
        "Trainer and budget": name,
        "Minutes, from launch": f"{point['seconds'] / 60:.1f}",
        "GB": f"{point['gigabytes']:.1f}",
        "Cased BLEU": f"{point['bleu']:.1f}",
        "As published": f"{point['as_published']:.1f}",
    }


def draw_curves(curves: dict[str, list[Figures]]) -> Figure:
    figure = Figure(figsize=(7, 3.4))
    axes = figure.subplots()
    axes.set_xscale("log")
    for (label, points), marker, colour in zip(curves.items(), MARKERS, COLOURS, strict=False):
        minutes = [point["seconds"] / 60 for point in points]
        scores = [point["bleu"] for point in points]
        axes.plot(minutes, scores, marker=marker, color=colour, label=label)

    left, right = axes.get_xlim()
    ticks = [tick for tick in MINUTE_TICKS if left <= tick <= right]
    axes.set_xticks(ticks, labels=[f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.set_xlabel(f"Minutes of training on {core_count()} CPU cores")
    axes.set_ylabel("BLEU on Multi30k test2016, cased")
    axes.grid()
    axes.legend(loc="lower right")
    return figure


def report_curve(folder: Path, arguments: Namespace) -> None:
    """Measure the budgets of the two programs in turn, so that a machine's drift falls on both."""
    auto_points = {}
    eole_points = {}
    for seconds, steps in zip_longest(sorted(arguments.seconds), sorted(arguments.eole_steps)):
        if seconds:
            name = f"auto for {seconds:g} s"
            auto_points[name] = measure_once(folder / "curve.csv", name, partial(measure_auto, seconds, arguments.toy))
        if steps and arguments.eole:
            name = f"Eole for {steps} steps"
            measure = partial(measure_eole, arguments.eole, steps, arguments.toy)
            eole_points[name] = measure_once(folder / "curve.csv", name, measure)
    print_table([point_row(name, point) for name, point in (auto_points | eole_points).items()])

    curves = {"Dragoman's default": list(auto_points.values())}
    if eole_points:
        curves["Eole, tuned"] = list(eole_points.values())
    with figure_style():
        (folder / "time.svg").write_bytes(render_figure(draw_curves(curves), "svg"))


def main() -> None:
    parser = Parser(__doc__)
    help = "The folder for the models, seeds.csv, curve.csv and time.svg. A second run resumes from it."
    parser.add_input("results", toys.empty_folder, help)
    parser.add_eole()
    parser.add_parts(["seeds", "curve"])
    parser.add_size("--seeds", full=3, toy=2, help="How many times to train the recipe.")
    parser.add_size("--seconds", full=[30, 60, 120, 480], toy=[0.2], type=float, help="The budgets of `auto`.")
    parser.add_size("--eole-steps", full=[700, 1400, 5600], toy=[toys.STEPS], help="The budgets of Eole.")
    arguments = parser.parse()
    folder = absolute(arguments.results)
    folder.mkdir(parents=True, exist_ok=True)
    if "seeds" in arguments.only:
        report_seeds(folder, arguments.seeds, arguments.toy)
    if "curve" in arguments.only:
        report_curve(folder, arguments)


if __name__ == "__main__":
    main()
