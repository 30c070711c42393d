"""Measure decoding speed and BLEU with t5-small on newstest2014, against transformers and CTranslate2."""

import json
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import write_lines
from benchmarks.common.measuring import ratios, run_module, spread
from benchmarks.common.multi30k import read_pairs
from benchmarks.common.t5_peers import CORES, T5_SMALL
from dragoman.formats.pairs import Pair

FAST_PARTS = "shortlist", "earlier stop", "allocator", "CTranslate2"
BEAMS = 1, 2, 4
STRIDE = 4  # The slower comparisons get every fourth line.
TUNING_LINES = 256
System = list  # The name of a function of `t5_peers`, and its arguments.


@dataclass(frozen=True)
class Comparison:
    """A comparison runs systems on one model, each time in a new process."""

    model: str
    folder: Path
    runs: int
    toy: bool

    def translate(self, lines: list[str], system: System) -> dict:
        write_lines(self.folder / "input", lines)
        command = "benchmarks.common.t5_peers", self.model, "input", json.dumps(system)
        done = run_module(*command, folder=self.folder, environment={"DRAGOMAN_CACHE": str(self.folder / "cache")})
        return done.json | {"gigabytes": done.peak_gigabytes}

    def tuned(self, lines: list[str], *system: object, batches: tuple[int, ...]) -> System:
        """Return the system at its quickest batch size, with a batch on each core or with one on all cores."""
        batches = batches[:1] if self.toy else batches
        seconds = {(batch, CORES): self.translate(lines, [*system, batch, CORES])["seconds"] for batch in batches}
        batch, _ = min(seconds, key=seconds.get)
        seconds[batch, 1] = self.translate(lines, [*system, batch, 1])["seconds"]
        print(*system, "(batch, batches at once): seconds", {key: round(value, 1) for key, value in seconds.items()})
        return [*system, *min(seconds, key=seconds.get)]

    def seconds(self, systems: dict[str, System], pairs: list[Pair]) -> dict[str, list[float]]:
        """Return each system's times. Each run takes another share of the lines, so that they give the BLEU of all."""
        shares = [pairs[run :: self.runs] for run in range(self.runs)]
        seconds, translations, memory = defaultdict(list), defaultdict(list), defaultdict(list)
        for share in shares:
            for name, system in systems.items():
                result = self.translate([pair.source for pair in share], system)
                seconds[name].append(result["seconds"])
                translations[name] += result["translations"]
                memory[name].append(result["gigabytes"])
        references = [pair.target for share in shares for pair in share]
        for name in systems:
            bleu = corpus_bleu(translations[name], [references]).score
            lines = f"{len(shares[0]):,} of {len(pairs):,} lines"
            print(f"{name}: {spread(seconds[name])} s for {lines}, BLEU {bleu:.2f}, {max(memory[name]):.2f} GB")
        return seconds


def float32(comparison: Comparison, test: list[Pair], tuning: list[str]) -> None:
    systems = {}
    for beam in (1, 4):
        systems[f"CTranslate2, beam {beam}"] = comparison.tuned(
            tuning, "ctranslate2", beam, "float32", batches=(32, 64)
        )
        systems[f"Dragoman, beam {beam}, unpruned"] = ["dragoman", beam, False, "pruning"]
    systems["Dragoman, beam 4"] = ["dragoman", 4, False]
    their_1, our_1, their_4, our_4, pruned = comparison.seconds(systems, test).values()
    for name, theirs, ours in (("1", their_1, our_1), ("4", their_4, our_4), ("4, pruned", their_4, pruned)):
        print(f"float32 at beam {name}, times CTranslate2's speed:", ratios(theirs, ours))


def int8(comparison: Comparison, test: list[Pair], tuning: list[str]) -> None:
    systems = {}
    for beam in BEAMS:
        peer = comparison.tuned(tuning, "ctranslate2", beam, "int8", batches=(16, 64, 128))
        systems |= {f"CTranslate2 int8, beam {beam}": peer, f"--fast, beam {beam}": ["dragoman", beam, True]}
    seconds = list(comparison.seconds(systems, test).values())
    for beam, theirs, ours in zip(BEAMS, seconds[::2], seconds[1::2], strict=True):
        print(f"--fast at beam {beam}, times CTranslate2's speed:", ratios(theirs, ours))


def transformers(comparison: Comparison, test: list[Pair], tuning: list[str]) -> None:
    peer = comparison.tuned(tuning[::STRIDE], "transformers", 4, batches=(8, 16, 32))
    seconds = comparison.seconds({"transformers": peer, "Dragoman float32": ["dragoman", 4, False]}, test[::STRIDE])
    print("float32, times transformers' speed:", ratios(*seconds.values()))


def parts(comparison: Comparison, test: list[Pair], _: list[str]) -> None:
    systems = {"--fast": ["dragoman", 4, True]} | {f"No {part}": ["dragoman", 4, True, part] for part in FAST_PARTS}
    seconds = comparison.seconds(systems, test[::STRIDE])
    for part in FAST_PARTS:
        print(f"With {part}, over without:", ratios(seconds[f"No {part}"], seconds["--fast"]))


SECTIONS = {section.__name__: section for section in (float32, int8, transformers, parts)}


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("wmt", toys.wmt, "The folder with newstest2013 and newstest2014, in English and German.")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    arguments = parser.parse()
    test = read_pairs(arguments.wmt / "newstest2014")
    # Peers are tuned on lines of middling length, as close in length as the neighbours in one run's share of the test.
    by_length = sorted((pair.source for pair in read_pairs(arguments.wmt / "newstest2013")[:: arguments.runs]), key=len)
    tuning = by_length[max(0, len(by_length) - TUNING_LINES) // 2 :][:TUNING_LINES]
    model = str(toys.t5()) if arguments.toy else T5_SMALL
    with tempfile.TemporaryDirectory() as name:
        convert = "ctranslate2.converters.transformers", f"--model={model}", "--copy_files=spiece.model"
        run_module(*convert, "--output_dir=stock", folder=Path(name))
        for section in arguments.only:
            SECTIONS[section](Comparison(model, Path(name), arguments.runs, arguments.toy), test, tuning)


if __name__ == "__main__":
    main()
