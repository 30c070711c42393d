"""Write a run's model card. It names no file and quotes no sentence, so it tells only the corpus's size."""

import logging
import zlib
from collections import Counter
from pathlib import Path

from dragoman.config import describe_duration, flatten
from dragoman.data.parts import describe_dropped
from dragoman.plugins import describe_plugins
from dragoman.runtime.files import write_atomically
from dragoman.storage.manifest import NON_COMMERCIAL, Manifest
from dragoman.training.curve import CURVE, METRICS
from dragoman.training.run import Launch, Run, Validation
from dragoman.workflows.training.report import TrainingReport, describe_corpus, describe_direction
from dragoman.workflows.training.side_by_side import ModelReport, side_by_side

log = logging.getLogger(__name__)

CARD = "README.md"
NEW_CARD = "README.new.md"
_CHECKSUM = b"\n<!-- Training writes this card again unless it is edited, which it tells by this checksum: "


def write_card(folder: Path, run: Run, report: TrainingReport, manifest: Manifest) -> None:
    paragraphs = [
        _front_matter(run.launch, manifest),
        *_introduction(run.launch, report, manifest),
        "## Training",
        _describe_training(run, report),
        _describe_scores(run, report, manifest),
    ]
    if report.teacher and report.student:
        paragraphs.append(_comparison_table(report.teacher, report.student))
    paragraphs.append(f"The learning curve's numbers are in `{METRICS}`.")
    if (folder / CURVE).exists():
        paragraphs.append(f"![The learning curve]({CURVE})")
    paragraphs += ["## Settings", f"The preset was `{run.launch.preset}`.", _settings_table(run.launch)]
    _write_unless_edited(folder, "\n\n".join(paragraphs) + "\n")


def _front_matter(launch: Launch, manifest: Manifest) -> str:
    lines = [
        f'language: ["{launch.direction.source}", "{launch.direction.target}"]',
        "pipeline_tag: translation",
        "library_name: dragoman",
    ]
    if manifest.non_commercial:
        lines.append("license: cc-by-nc-4.0")
    return "\n".join(["---", *lines, "---"])


def _introduction(launch: Launch, report: TrainingReport, manifest: Manifest) -> list[str]:
    source = launch.direction.source
    target = launch.direction.target
    title = f"# A translator from {source} to {target}"
    command = "dragoman translate . input.txt"
    if launch.reverse:
        title = f"# A translator between {source} and {target}"
        command += f" --to {target}"
    limits = "It knows only the kind of text that it was trained on. On any other, it can be fluent and wrong."
    if manifest.model.plugins:
        command += " --plugin FILE.py"
        limits += f" It needs the plugin {describe_plugins(manifest.model)}, whose code isn't in this folder."
    if manifest.non_commercial:
        limits += f" {NON_COMMERCIAL}"
    return [
        title,
        f"A Transformer of {report.parameters:,} parameters, made with Dragoman. In this folder, run:",
        f"```sh\n{command}\n```",
        limits,
    ]


def _describe_training(run: Run, report: TrainingReport) -> str:
    dropped = describe_dropped(Counter(report.pairs_dropped)) or "none"
    sentences = [
        f"It learned from {report.pairs_kept - report.pairs_held_out:,} sentence pairs (dropped: {dropped}) for "
        f"{report.steps:,} steps: {report.epochs:.1f} epochs, {describe_duration(report.seconds)} and "
        f"{report.flops:.2e} FLOPs."
    ]
    if report.back_translation:
        sentences.append(f"It also learned from {report.back_translation['pairs']:,} pairs made by back-translation.")
    if report.distillation:
        sentences.append(f"It also learned from {report.distillation['pairs']:,} pairs that a teacher made.")
    if not run.finished:
        sentences.append("The run was stopped before its end.")
    return " ".join(sentences)


def _describe_scores(run: Run, report: TrainingReport, manifest: Manifest) -> str:
    sentences = [_describe_weights(run.best)]
    if run.initial_validation:
        origin = "another model,"
        if manifest.base_model:
            origin = f"`{manifest.base_model}`, whose licence applies,"
        initial = run.initial_validation
        sentences.append(
            f"It was fine-tuned from {origin} and began at BLEU {initial.bleu:.1f} and chrF {initial.chrf:.1f}."
        )
    if report.by_corpus:
        sentences.append("Those are the means over its corpora.")
    for corpus in report.by_corpus:
        sentences.append(f"Corpus {corpus['corpus']} has {describe_corpus(corpus)}.")
    if report.by_direction:
        sentences.append("Those are the means over its two directions.")
    for direction in report.by_direction:
        sentences.append(f"From {direction['source']} it has {describe_direction(direction)}.")
    return " ".join(sentences)


def _describe_weights(best: Validation | None) -> str:
    if not best:
        return "These weights have not been validated."
    origin = f"from step {best.step:,}"
    if best.averaged > 1:
        origin = f"the mean of the last {best.averaged} checkpoints"
    return (
        f"The weights are {origin}. On the validation set, with greedy search, they score BLEU {best.bleu:.1f}, "
        f"chrF {best.chrf:.1f} and perplexity {best.perplexity:,.2f}. That set also chose them, so use "
        "`dragoman evaluate` on a test set for a figure to quote."
    )


def _comparison_table(teacher: ModelReport, student: ModelReport) -> str:
    header, *rows = [f"| {' | '.join(row)} |" for row in side_by_side(teacher, student)]
    return "\n".join([header, "| --- | --- | --- |", *rows])


def _settings_table(launch: Launch) -> str:
    settings = flatten(launch.settings.model_dump(exclude_none=True))
    rows = [f"| `{key}` | {value} |" for key, value in settings.items()]
    return "\n".join(["| Key | Value |", "| --- | --- |", *rows])


def _write_unless_edited(folder: Path, card: str) -> None:
    """Write the card, which ends in its own checksum. If the old card has been edited, write the new card beside it."""
    path = folder / CARD
    if path.exists() and _is_edited(path.read_bytes()):
        log.info(f"{path} may have been edited, so it stays. The new model card is {NEW_CARD}.")
        path = folder / NEW_CARD
    write_atomically(path, _with_checksum(card.encode()))


def _is_edited(card: bytes) -> bool:
    body, _, _ = card.rpartition(_CHECKSUM)
    return card != _with_checksum(body)


def _with_checksum(body: bytes) -> bytes:
    return body + _CHECKSUM + b"%08x -->\n" % zlib.crc32(body)
