"""Train on Multi30k for three epochs with each of three seeds, and score test2016."""

import argparse

from measuring import RUNS, dragoman, multi30k_folder, train

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with multi30k_folder() as folder:
        for seed in range(1, RUNS + 1):
            trained = train(folder, f"model{seed}", "--epochs", 3, "--seed", seed)
            scores = dragoman(folder, "evaluate", f"model{seed}", "test", "--json").json
            print(
                f"Seed {seed}: BLEU {scores['bleu']:.2f}, chrF {scores['chrf']:.2f}, "
                f"{trained.json['flops']:.2e} FLOPs, "
                f"{trained.seconds:.0f} s, {trained.json['target_tokens_per_second']:,.0f} target tokens/s, "
                f"peak memory {trained.peak_gigabytes:.2f} GB",
                flush=True,
            )
        print(scores["signature"])
