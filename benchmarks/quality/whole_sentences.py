"""Measure the BLEU that a test set loses when it is cut into subtitle cues, or wrapped at 40 columns.

A cue has two lines of 40 columns, and a sentence as many cues as it needs. As wrapped text, each is a paragraph. The
peer is what a translator does that knows nothing of this: each cue or line by itself.
"""

import textwrap
from itertools import islice

from sacrebleu import corpus_bleu

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.documents import translated
from benchmarks.common.multi30k import read_pairs
from dragoman import Translator

WIDTH, CUE_LINES, CUE_SECONDS, PAUSE_SECONDS = 40, 2, 3, 3


def subtitles(sentences: list[list[str]]) -> str:
    """Return an SRT file with these cues. A line of the test set with no end mark, as a headline, has a pause after."""

    def time(seconds: int) -> str:
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},000"

    blocks, now = [], 0
    for cues in sentences:
        for cue in cues:
            blocks.append(f"{len(blocks) + 1}\n{time(now)} --> {time(now := now + CUE_SECONDS)}\n{cue}\n")
        now += PAUSE_SECONDS * cues[-1][-1].isalnum()
    return "\n".join(blocks)


def regrouped(parts: list[str], like: list[list[str]]) -> list[str]:
    rest = iter(parts)
    return [" ".join(islice(rest, len(each))) for each in like]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English to German.", type=model_name)
    parser.add_input("test", lambda: toys.wmt() / "newstest2014", "The prefix of a test set's two files.")
    parser.add_argument("--no-peer", action="store_true", help="Leave out each cue and line by itself.")
    parser.add_argument("--fast", action="store_true", help="As for `translate`.")
    arguments = parser.parse()
    translator = Translator.load(arguments.model, target="de", fast=arguments.fast)
    sources, references = zip(*(pair.tidied() for pair in read_pairs(arguments.test)), strict=True)
    lines = [textwrap.wrap(each, WIDTH, break_long_words=False, break_on_hyphens=False) for each in sources]
    cues = [["\n".join(own[at : at + CUE_LINES]) for at in range(0, len(own), CUE_LINES)] for own in lines]

    def report(name: str, texts: list[str]) -> None:
        print(f"{name}: {corpus_bleu([' '.join(each.split()) for each in texts], [references]).score:.2f}", flush=True)

    def blocks(format: str, content: str) -> list[str]:
        return translated(translator, "test", content.encode(), format).content.decode().strip().split("\n\n")

    report("Whole sentences", translator.translate(list(sources)))
    report("Cues", regrouped([block.split("\n", 2)[2] for block in blocks("srt", subtitles(cues))], cues))
    report("Wrapped", blocks("wrapped", "\n\n".join(map("\n".join, lines))))
    for name, parts in () if arguments.no_peer else (("Each cue by itself", cues), ("Each line by itself", lines)):
        report(name, regrouped(translator.translate([p.replace("\n", " ") for own in parts for p in own]), parts))


if __name__ == "__main__":
    main()
