"""Find in what share of another checkout's training time this one reaches its BLEU on a validation set.

Both train `auto` with an empty cache, and times run from launch to exit. A rate that decays over the budget makes a
run's middle no guide to a shorter run, so each share is a run of its own. This checkout scores all, at beam 4.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.measuring import ROOT, Measurement, as_flags, dragoman, ratios, run, spread
from benchmarks.common.multi30k import corpus


def trained(checkout: Path, valid: str, *options: object) -> tuple[Measurement, float]:
    """Return the measurement of a training, and its model's BLEU."""
    with tempfile.TemporaryDirectory() as name:
        environment = {"PYTHONPATH": str(checkout / "src"), "DRAGOMAN_CACHE": f"{name}/cache"}
        command = sys.executable, "-m", "dragoman", "train", *options, "--valid", valid, "--out=model", "--json"
        done = run(*command, folder=Path(name), environment=environment)
        return done, dragoman(Path(name), "evaluate", "model", valid, "--json").json["bleu"]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("other", lambda: ROOT, "The other checkout's root folder.")
    for role in ("train", "valid"):
        parser.add_input(role, lambda role=role: corpus(role, toy=True), "A corpus from English.", type=model_name)
    parser.add_argument("--to", default="de", help="The target language.")
    parser.add_argument("--seconds", type=float, default=240, help="The other checkout's budget.")
    parser.add_argument("--shares", type=float, nargs="+", default=[0.45], help="Of that, for this checkout.")
    parser.add_argument("--seeds", type=int, help="How many rounds to make.")
    arguments = parser.parse()
    if not (arguments.other / "src" / "dragoman").is_dir():  # Python would silently import the installed package.
        parser.error(f"{arguments.other} has no src/dragoman")
    seconds, flags = (0.2, as_flags(toys.SETTINGS)) if arguments.toy else (arguments.seconds, [])
    budgets = {"The other": (arguments.other, seconds)}
    budgets |= {f"This, with {share:g} of the budget": (ROOT, share * seconds) for share in arguments.shares}
    times, scores, memory = defaultdict(list), defaultdict(list), defaultdict(list)
    for seed in range(1, (arguments.seeds or arguments.runs) + 1):
        for name, (checkout, budget) in list(budgets.items())[:: 1 if seed % 2 else -1]:
            options = "--from=en", f"--to={arguments.to}", f"--time={budget:.2f}", f"--seed={seed}", "--device=cpu"
            done, bleu = trained(checkout, arguments.valid, arguments.train, *options, *flags)
            for figures, figure in ((times, done.seconds), (scores, bleu), (memory, done.peak_gigabytes)):
                figures[name].append(figure)
            print(
                f"Seed {seed}. {name}: {done.seconds:.0f} s, {done.json['epochs']:.1f} epochs, {bleu:.2f}", flush=True
            )
    for name in budgets:
        print(
            f"{name}: {spread(times[name], '.0f')} s, or {ratios(times[name], times['The other'])} of the other's; "
            f"BLEU {spread(scores[name])}; {spread(memory[name], '.2f')} GB"
        )


if __name__ == "__main__":
    main()
