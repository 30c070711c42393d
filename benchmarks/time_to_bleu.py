"""Time from launch to exit for a model that scores 30 BLEU on Multi30k's validation set, against Eole.

Both decay their learning rate over a budget, so Dragoman and Eole's best tuning each get the least budget
that was found to reach 30. Eole's first tuning keeps the budget of the search that found it.
"""

import time
from collections import defaultdict
from pathlib import Path

from measuring import RUNS, bleu, dragoman, multi30k_folder, ratios, spread, train
from peer import FIRST_TUNING, Eole, Recipe, environment_argument

EPOCHS = 1.3
PEERS = {"Eole, first tuning": FIRST_TUNING, "Eole, best tuning": {}}


def our_seconds(folder: Path, seed: int) -> float:
    seconds = train(folder, "model", "--epochs", EPOCHS, "--seed", seed).seconds
    dragoman(folder, "translate", "model", "valid.en", "-o", "found.de")
    return seconds


def their_seconds(eole: Eole) -> float:
    began = time.perf_counter()
    eole.learn_vocabulary()
    eole.train()
    seconds = time.perf_counter() - began
    eole.translate("valid.en", "found.de")
    return seconds


if __name__ == "__main__":
    environment = environment_argument(__doc__)
    times = defaultdict(list)
    for seed in range(1, RUNS + 1):
        for name in ("Dragoman", *PEERS):
            with multi30k_folder() as folder:
                if name in PEERS:
                    times[name].append(their_seconds(Eole(environment, folder, Recipe(**PEERS[name], seed=seed))))
                else:
                    times[name].append(our_seconds(folder, seed))
                score = bleu(folder / "found.de", folder / "valid.de")
            print(f"Seed {seed}, {name}: {times[name][-1]:.1f} s, BLEU {score:.2f}", flush=True)
    print(f"Dragoman: {spread(times['Dragoman'])} s")
    for name in PEERS:
        print(f"{name}: {spread(times[name])} s. Times sooner: {ratios(times[name], times['Dragoman'])}")
