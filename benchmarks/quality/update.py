"""Update a model with its old corpus and a little new text, and score it before and after on both kinds."""

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.measuring import dragoman


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English to German.", type=model_name)
    toy_sets = {
        "old": "multi30k/train",
        "old_test": "multi30k/test",
        "new": "tatoeba/valid.tsv.gz",
        "new_test": "tatoeba/test.tsv.gz",
    }
    for name, toy in toy_sets.items():
        parser.add_input(
            name, lambda toy=toy: toys.corpora() / toy, "A data set, or a corpus by its full path.", type=str
        )
    parser.add_argument("--time", help="The budget. By default, that of `train`.")
    arguments, folder = parser.parse(), toys.empty_folder()
    budget = ["--steps", toys.STEPS] if arguments.toy else ["--time", arguments.time] * bool(arguments.time)
    flags = "--from", "en", "--to", "de", "--init", arguments.model, "--out", "updated", "--json", *budget
    report = dragoman(folder, "train", arguments.old, arguments.new, *flags).json
    print(f"Trained for {report['seconds']:.0f} s, and kept step {report['best_step']:,} of {report['steps']:,}")
    for name, test in (("Old", arguments.old_test), ("New", arguments.new_test)):
        before, after = dragoman(folder, "compare", test, arguments.model, "updated", "--json").json["systems"]
        changes = (
            f"{metric} {before[metric]['score']:.1f} to {after[metric]['score']:.1f}" for metric in ("bleu", "chrf")
        )
        print(f"{name}: {', '.join(changes)}")


if __name__ == "__main__":
    main()
