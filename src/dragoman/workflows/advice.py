"""Say which way of training suits a corpus, with its command."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.data.parts import Part
from dragoman.options import InspectionOptions
from dragoman.runtime.files import PathLike, listed
from dragoman.text.languages import base_language

TOO_FEW, FEW = 500, 20_000  # Pairs: for any model from nothing, and for a good one.
T5_SMALL, T5_TARGETS = "google-t5/t5-small", ("de", "fr", "ro")


@dataclass(frozen=True)
class Advice:
    reason: str
    command: str  # A word in capitals stands for something of the user's own.


def advice_for(
    corpus: PathLike | Sequence[PathLike], options: InspectionOptions, pairs: int, shifted: Sequence[Part]
) -> list[Advice]:
    """Return the advice for a corpus of so many usable pairs, most useful first."""
    source, target = options["source"], options["target"]
    names = [os.fspath(name) for name in listed(corpus)]
    columns = (
        options["columns"] if isinstance(options["columns"], str | None) else ",".join(map(str, options["columns"]))
    )
    reading = {"--valid": options["valid"], "--columns": columns, "--encoding": options["encoding"]}
    flags = ["--from", source, "--to", target, *(str(each) for item in reading.items() if item[1] for each in item)]

    def train(*more: str) -> str:
        return shlex.join(
            ["dragoman", "train", *names, *flags, "--out", f"runs/{source}-{target}", "--time", "10m", *more]
        )

    advice = [
        Advice(
            f"The lines of {part.name} have slipped. Pair them again, and train on the result.",
            shlex.join(["dragoman", "align", *map(str, part.paths), *flags[:4], "--no-split", "-o", "pairs.tsv"]),
        )
        for part in shifted
        if len(part.paths) == 2
    ]
    if not pairs:
        return advice
    has_t5 = base_language(source) == "en" and base_language(target) in T5_TARGETS
    published = T5_SMALL if has_t5 else "MODEL"
    which = "" if has_t5 else " MODEL is one for these languages or near ones, such as Marian's, M2M100 or NLLB."
    if pairs < FEW:
        advice.append(
            Advice(f"So few pairs go furthest with a model that already translates.{which}", train("--init", published))
        )
    else:
        advice.append(Advice("There are enough pairs to train from nothing.", train()))
        advice.append(
            Advice(f"If you need {target} to {source} too, one model can do both.", train("--both-directions"))
        )
    if pairs >= TOO_FEW:
        reason = f"Text of the same kind in {target} alone helps, the more so the fewer the pairs."
        advice.append(Advice(reason, train("--target-text", "FILE")))
    if pairs < FEW:
        reason = f"For a small, fast model, let the tuned one translate more of your {source} text, and teach it."
        command = train("--teacher", "TUNED", "--source-text", "FILE").replace(
            f"runs/{source}-{target}", "runs/student"
        )
        advice.append(Advice(reason, command))
    if pairs < TOO_FEW:
        command = shlex.join(
            ["dragoman", "translate", published, "FILE", *flags[:4], *(f"--memory={each}" for each in names)]
        )
        advice.append(Advice("With no training at all, they can serve as a memory.", command))
    return advice
