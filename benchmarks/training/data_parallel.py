"""Compare training with `--processes`, whose processes exchange gradients, with the default's forks."""

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_lines
from benchmarks.common.measuring import as_flags, ratios, spread, train
from benchmarks.common.multi30k import multi30k_folder
from dragoman.runtime.machine import core_count
from dragoman.text.lines import read_lines

RECIPES = {
    "Width 128, 1,024 tokens a step": {
        "model.d_model": 128,
        "model.encoder_layers": 3,
        "vocabulary.size": 6000,
        "training.batch_tokens": 1024,
        "training.steps": 80,
    },
    "Width 256, 4,096 tokens a step": {
        "model.d_model": 256,
        "vocabulary.size": 6000,
        "training.batch_tokens": 4096,
        "training.steps": 12,
    },
}


def main() -> None:
    arguments = Parser(__doc__).parse()
    recipes = {"Toy": toys.SETTINGS | {"training.steps": toys.STEPS}} if arguments.toy else RECIPES
    with multi30k_folder(arguments.toy) as folder:
        for file in ("valid.en", "valid.de"):  # Validation isn't timed.
            write_lines(folder / file, read_lines(folder / file)[:5])
        for number, (name, settings) in enumerate(recipes.items()):
            rates = {1: [], max(2, core_count()): []}
            for run in range(arguments.runs):
                for count, found in rates.items():
                    report = train(folder, f"{number}-{run}-{count}", *as_flags(settings), "--processes", count).json
                    found.append(report["target_tokens_per_second"])
            forks, processes = rates.values()
            print(f"{name}: forks {spread(forks, ',.0f')}, processes {spread(processes, ',.0f')} tokens a second")
            print(f"  Processes over forks: {ratios(processes, forks)}", flush=True)


if __name__ == "__main__":
    main()
