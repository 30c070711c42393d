"""Say which way of training suits a corpus, with its command."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dragoman.data.parts import Part
from dragoman.options import InspectionOptions
from dragoman.runtime.files import PathLike, as_path_list
from dragoman.text.languages import base_language

TOO_FEW = 500  # With fewer pairs than this, no model can be trained from nothing.
FEW = 20_000  # With fewer than this, no good model can be trained from nothing.
T5_SMALL = "google-t5/t5-small"
T5_TARGETS = ("de", "fr", "ro")


@dataclass(frozen=True)
class Advice:
    reason: str
    command: str  # A word in capitals stands for something of the user's own.


class _Commands:
    """This writes commands for a corpus, with the languages and the way of reading it that `inspect` was given."""

    def __init__(self, corpus: PathLike | Sequence[PathLike], options: InspectionOptions) -> None:
        self._corpora = [os.fspath(name) for name in as_path_list(corpus)]
        self._language_flags = ["--from", options["source"], "--to", options["target"]]
        self._reading_flags = _reading_flags(options)
        self._default_out = f"runs/{options['source']}-{options['target']}"

    def train(self, *extra_flags: str, out: str | None = None) -> str:
        flags = [*self._language_flags, *self._reading_flags, "--out", out or self._default_out, "--time", "10m"]
        return shlex.join(["dragoman", "train", *self._corpora, *flags, *extra_flags])

    def align(self, part: Part) -> str:
        paths = [str(path) for path in part.paths]
        return shlex.join(["dragoman", "align", *paths, *self._language_flags, "--no-split", "-o", "pairs.tsv"])

    def translate_with_memory(self, model: str) -> str:
        memories = [f"--memory={corpus}" for corpus in self._corpora]
        return shlex.join(["dragoman", "translate", model, "FILE", *self._language_flags, *memories])


def _reading_flags(options: InspectionOptions) -> list[str]:
    columns = options["columns"]
    if not isinstance(columns, str | None):
        columns = ",".join(map(str, columns))
    flags = []
    for flag, value in {"--valid": options["valid"], "--columns": columns, "--encoding": options["encoding"]}.items():
        if value:
            flags += [flag, str(value)]
    return flags


def advice_for(
    corpus: PathLike | Sequence[PathLike], options: InspectionOptions, pair_count: int, shifted: Sequence[Part]
) -> list[Advice]:
    """Return the advice for a corpus of `pair_count` usable pairs, most useful first.

    `shifted` has the parts of the corpus whose two sides seem misaligned.
    """
    commands = _Commands(corpus, options)
    advice = []
    for part in shifted:
        if len(part.paths) == 2:
            reason = f"The lines of {part.name} have slipped. Pair them again, and train on the result."
            advice.append(Advice(reason, commands.align(part)))
    if pair_count:
        advice += _training_advice(commands, options["source"], options["target"], pair_count)
    return advice


def _training_advice(commands: _Commands, source: str, target: str, pair_count: int) -> Iterator[Advice]:
    has_t5 = base_language(source) == "en" and base_language(target) in T5_TARGETS
    published_model = T5_SMALL if has_t5 else "MODEL"
    if pair_count < FEW:
        reason = "So few pairs go furthest with a model that already translates."
        if not has_t5:
            reason += " MODEL is one for these languages or near ones, such as Marian's, M2M100 or NLLB."
        yield Advice(reason, commands.train("--init", published_model))
    else:
        yield Advice("There are enough pairs to train from nothing.", commands.train())
        reason = f"If you need {target} to {source} too, one model can do both."
        yield Advice(reason, commands.train("--both-directions"))
    if pair_count >= TOO_FEW:
        reason = f"Text of the same kind in {target} alone helps, the more so the fewer the pairs."
        yield Advice(reason, commands.train("--target-text", "FILE"))
    if pair_count < FEW:
        reason = f"For a small, fast model, let the tuned one translate more of your {source} text, and teach it."
        yield Advice(reason, commands.train("--teacher", "TUNED", "--source-text", "FILE", out="runs/student"))
    if pair_count < TOO_FEW:
        reason = "With no training at all, they can serve as a memory."
        yield Advice(reason, commands.translate_with_memory(published_model))
