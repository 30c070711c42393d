"""Time the training of a model that scores 30 BLEU on Multi30k's validation set, against Eole.

Times run from launch to exit. Both programs decay their learning rate over a budget, so each gets the least budget that
was found to reach 30.
"""

from dataclasses import replace

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.eole_peer import TOY_RECIPE, Eole, Recipe
from benchmarks.common.measuring import as_flags, dragoman, ratios, spread, train
from benchmarks.common.multi30k import bleu, multi30k_folder

EPOCHS = 0.75


def main() -> None:
    parser = Parser(__doc__)
    parser.add_eole()
    arguments = parser.parse()
    flags, recipe = (as_flags(toys.SETTINGS), TOY_RECIPE) if arguments.toy else ([], Recipe())
    ours, theirs = [], []
    for seed in range(1, arguments.runs + 1):
        with multi30k_folder(arguments.toy) as folder:
            files = folder / "found.de", folder / "valid.de"
            ours.append(train(folder, "model", "--epochs", EPOCHS, "--seed", seed, *flags).seconds)
            dragoman(folder, "translate", "model", "valid.en", "-o", "found.de")
            print(f"Seed {seed}, Dragoman: BLEU {bleu(*files):.2f} in {ours[-1]:.1f} s", flush=True)
            if arguments.eole:
                eole = Eole(arguments.eole, folder, replace(recipe, seed=seed))
                theirs.append(eole.time_training())
                eole.translate("valid.en", "found.de")
                print(f"Seed {seed}, Eole: BLEU {bleu(*files):.2f} in {theirs[-1]:.1f} s", flush=True)
    print(f"Dragoman: {spread(ours)} s")
    if theirs:
        print(f"Eole: {spread(theirs)} s, which is {ratios(theirs, ours)} times as long")


if __name__ == "__main__":
    main()
