"""Time from launch to exit for a model that scores 30 BLEU on Multi30k's validation set, against Eole.

Both decay their learning rate over a budget, so each gets the least budget that was found to reach 30.
"""

import time

from measuring import RUNS, bleu, dragoman, multi30k_folder, ratios, spread, train
from peer import Eole, Recipe, environment_argument

EPOCHS = 1.3

if __name__ == "__main__":
    environment = environment_argument(__doc__)
    ours, theirs = [], []
    for seed in range(1, RUNS + 1):
        with multi30k_folder() as folder:
            ours.append(train(folder, "model", "--epochs", EPOCHS, "--seed", seed).seconds)
            dragoman(folder, "translate", "model", "valid.en", "-o", "ours.de")

            eole, began = Eole(environment, folder, Recipe(seed=seed)), time.perf_counter()
            eole.learn_vocabulary()
            eole.train()
            theirs.append(time.perf_counter() - began)
            eole.translate("valid.en", "theirs.de")

            our_bleu, their_bleu = (bleu(folder / name, folder / "valid.de") for name in ("ours.de", "theirs.de"))
            print(
                f"Seed {seed}: Dragoman {ours[-1]:.1f} s, BLEU {our_bleu:.2f}; "
                f"Eole {theirs[-1]:.1f} s, BLEU {their_bleu:.2f}",
                flush=True,
            )
    print(f"Seconds: Dragoman {spread(ours)}, Eole {spread(theirs)}. Times sooner: {ratios(theirs, ours)}")
