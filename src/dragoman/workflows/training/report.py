"""Report a run's results: as a record for programs, and as a model card for people."""

import logging
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TypedDict, cast

from dragoman.config import describe_duration, flatten
from dragoman.data.parts import describe_dropped
from dragoman.runtime.files import write_whole
from dragoman.storage.manifest import NON_COMMERCIAL, Manifest
from dragoman.training.curve import CURVE, METRICS
from dragoman.training.run import Run
from dragoman.training.trainer import Trainer
from dragoman.workflows.training.assembly import PairCounts
from dragoman.workflows.training.made_pairs import MadeReport
from dragoman.workflows.training.phases import Kind
from dragoman.workflows.training.side_by_side import ModelReport, side_by_side

log = logging.getLogger(__name__)

CARD, NEW_CARD = "README.md", "README.new.md"
_CHECKSUM = b"\n<!-- Training writes this card again unless it is edited, which it tells by this checksum: "


class CorpusReport(TypedDict):
    """The scores on one corpus's own validation set, with the weights that were kept and with those of `init`."""

    corpus: int  # Its turn among the corpora, from 1.
    pairs: int
    bleu: float
    chrf: float
    initial_bleu: float | None
    initial_chrf: float | None


class DirectionReport(TypedDict):
    source: str
    target: str
    bleu: float
    chrf: float


@dataclass(frozen=True)
class TrainingReport:
    """The results of a whole run, across resumes. The validation scores are those of the weights that were kept."""

    out: str
    steps: int
    epochs: float
    seconds: float  # Like the FLOPs, with what making pairs took.
    target_tokens_per_second: float
    flops: int
    resumed_from_step: int
    skipped_steps: int
    pairs_kept: int  # With `pairs_dropped`, it adds up to the pairs in the training files.
    pairs_held_out: int  # Those of `pairs_kept` that served for validation.
    pairs_dropped: dict[str, int]
    parameters: int
    best_step: int | None
    valid_perplexity: float | None
    valid_bleu: float | None
    valid_chrf: float | None
    initial_perplexity: float | None  # These three are the validation scores of the model of `init`.
    initial_bleu: float | None
    initial_chrf: float | None
    by_corpus: list[CorpusReport]  # Only if each was judged by itself. The scores above are then their means.
    by_direction: list[DirectionReport]  # Likewise, only if there are two.
    pairs_split: int  # Those of `pairs_kept` that were too long, and were trained on sentence by sentence.
    pieces_left_out: int  # Of those.
    back_translation: MadeReport | None
    distillation: MadeReport | None
    teacher: ModelReport | None = None
    student: ModelReport | None = None


def report_of(trainer: Trainer, held_out: int, counts: PairCounts, made: Mapping[Kind, MadeReport]) -> TrainingReport:
    run, sampler = trainer.run, trainer.sampler
    best, before = run.best, run.before
    return TrainingReport(
        out=str(trainer.folder),
        steps=run.clock.steps,
        epochs=run.clock.steps / sampler.steps_per_epoch,
        seconds=run.clock.seconds + run.earlier.seconds,
        target_tokens_per_second=run.target_tokens_per_second,
        flops=run.clock.flops + run.earlier.flops,
        resumed_from_step=trainer.first_step,
        skipped_steps=run.skipped_steps,
        pairs_kept=counts.kept + held_out,
        pairs_held_out=held_out,
        pairs_dropped=dict(counts.dropped),
        parameters=trainer.model.parameters,
        best_step=best.step if best else None,
        valid_perplexity=best.perplexity if best else None,
        valid_bleu=best.bleu if best else None,
        valid_chrf=best.chrf if best else None,
        initial_perplexity=before.perplexity if before else None,
        initial_bleu=before.bleu if before else None,
        initial_chrf=before.chrf if before else None,
        by_corpus=_by_corpus(run),
        by_direction=[cast(DirectionReport, each.model_dump()) for each in (best and best.by_direction) or ()],
        pairs_split=counts.split,
        pieces_left_out=counts.pieces_left_out,
        back_translation=made.get("back_translation"),
        distillation=made.get("distillation"),
    )


def _by_corpus(run: Run) -> list[CorpusReport]:
    kept, first = (each.by_corpus or [] if each else [] for each in (run.best, run.before))
    return [
        CorpusReport(
            corpus=new.corpus,
            pairs=new.pairs,
            bleu=new.bleu,
            chrf=new.chrf,
            initial_bleu=old.bleu if old else None,
            initial_chrf=old.chrf if old else None,
        )
        for new, old in zip_longest(kept, first)
    ]


def describe_direction(scores: DirectionReport) -> str:
    return f"BLEU {scores['bleu']:.1f} and chrF {scores['chrf']:.1f}"


def describe_corpus(scores: CorpusReport) -> str:
    bleu, chrf = scores["initial_bleu"], scores["initial_chrf"]
    before = "" if bleu is None else f", from {bleu:.1f} and {chrf:.1f}"
    return f"BLEU {scores['bleu']:.1f} and chrF {scores['chrf']:.1f}{before}, on {scores['pairs']:,} of its pairs"


def write_card(folder: Path, run: Run, report: TrainingReport, manifest: Manifest) -> None:
    """Write the model card. It names no file and quotes no sentence, so it tells only the corpus's size."""
    source, target = run.launch.direction.source, run.launch.direction.target
    scores = "These weights have not been validated."
    if best := run.best:
        kept = f"the mean of the last {best.averaged} checkpoints" if best.averaged > 1 else f"from step {best.step:,}"
        scores = (
            f"The weights are {kept}. On the validation set, with greedy search, they score BLEU {best.bleu:.1f}, "
            f"chrF {best.chrf:.1f} and perplexity {best.perplexity:,.2f}. That set also chose them, so use "
            "`dragoman evaluate` on a test set for a figure to quote."
        )
    if before := run.before:
        origin = f"`{manifest.base_model}`, whose licence applies," if manifest.base_model else "another model,"
        scores += f" It was fine-tuned from {origin} and began at BLEU {before.bleu:.1f} and chrF {before.chrf:.1f}."
    scores += " Those are the means over its corpora." * bool(report.by_corpus)
    scores += "".join(f" Corpus {each['corpus']} has {describe_corpus(each)}." for each in report.by_corpus)
    scores += " Those are the means over its two directions." * bool(report.by_direction)
    scores += "".join(f" From {each['source']} it has {describe_direction(each)}." for each in report.by_direction)
    if report.teacher and report.student:
        header, *rows = (f"| {' | '.join(row)} |" for row in side_by_side(report.teacher, report.student))
        scores += "\n".join(["", "", header, "| --- | --- | --- |", *rows])
    made = {"made by back-translation": report.back_translation, "that a teacher made": report.distillation}
    also = "".join(f" It also learned from {each['pairs']:,} pairs {how}." for how, each in made.items() if each)
    title = f"between {source} and {target}" if run.launch.reverse else f"from {source} to {target}"
    licence, terms = ("\nlicense: cc-by-nc-4.0", f" {NON_COMMERCIAL}") if manifest.non_commercial else ("", "")
    picture = f"\n\n![The learning curve]({CURVE})" if (folder / CURVE).exists() else ""
    settings = flatten(run.launch.settings.model_dump(exclude_none=True))
    table = "\n".join(f"| `{key}` | {value} |" for key, value in settings.items())
    _write_unless_edited(
        folder,
        f"""---
language: ["{source}", "{target}"]
pipeline_tag: translation
library_name: dragoman{licence}
---

# A translator {title}

A Transformer of {report.parameters:,} parameters, made with Dragoman. In this folder, run:

```sh
dragoman translate . input.txt{f" --to {target}" * bool(run.launch.reverse)}
```

It knows only the kind of text that it was trained on. On any other, it can be fluent and wrong.{terms}

## Training

It learned from {report.pairs_kept - report.pairs_held_out:,} sentence pairs \
(dropped: {describe_dropped(Counter(report.pairs_dropped)) or "none"}) for {report.steps:,} steps: \
{report.epochs:.1f} epochs, {describe_duration(report.seconds)} and {report.flops:.2e} FLOPs.{also}\
{"" if run.finished else " The run was stopped before its end."}

{scores}

The learning curve's numbers are in `{METRICS}`.{picture}

## Settings

The preset was `{run.launch.preset}`.

| Key | Value |
| --- | --- |
{table}
""",
    )


def _write_unless_edited(folder: Path, card: str) -> None:
    """Write the card, which ends in its own checksum. If the old one's doesn't hold, it stays, with this beside it."""
    path = folder / CARD
    if path.exists() and (old := path.read_bytes()) != _with_checksum(old.rpartition(_CHECKSUM)[0]):
        log.info(f"{path} may have been edited, so it stays. The new model card is {NEW_CARD}.")
        path = folder / NEW_CARD
    write_whole(path, _with_checksum(card.encode()))


def _with_checksum(card: bytes) -> bytes:
    return card + _CHECKSUM + b"%08x -->\n" % zlib.crc32(card)
