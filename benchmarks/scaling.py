"""Time and memory at Multi30k's size and at ten times that, for preparing a corpus and for translating a file."""

import argparse

from measuring import dragoman, multi30k_folder, train, write_lines

from dragoman.text.lines import read_lines

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with multi30k_folder() as folder:
        train(folder, "model", "--steps", 300)
        original = {name: read_lines(folder / name) for name in ("train.en", "train.de", "test.en")}
        for copies in (1, 10):
            for name, lines in original.items():  # Numbered, so that none is dropped as a duplicate.
                write_lines(folder / name, [f"{copy} {line}" for copy in range(copies) for line in lines])
            prepared = train(folder, f"model{copies}", "--steps", 1)
            translated = dragoman(folder, "translate", "model", "test.en")
            for job, done in (
                (f"Training for one step on {prepared.json['pairs_kept']:,} pairs", prepared),
                (f"Translating {len(translated.output.splitlines()):,} lines", translated),
            ):
                print(f"{job}: {done.seconds:.1f} s, {done.peak_gigabytes:.2f} GB", flush=True)
