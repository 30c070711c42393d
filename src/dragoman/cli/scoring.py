"""The commands `evaluate`, `score`, `compare` and `info`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

import dragoman
from dragoman.cli.options import MODEL_HELP, Corpus, Ensemble, Json, Model
from dragoman.cli.output import messages, print_columns, print_json, results
from dragoman.errors import DragomanError
from dragoman.options import ComparisonOptions, EvaluationOptions, ModelOptions, PresetOptions, ScoringOptions, only

if TYPE_CHECKING:
    from dragoman.evaluation.calibration import ConfidenceScores
    from dragoman.evaluation.significance import Estimate
    from dragoman.evaluation.validator import Scores


def evaluate(
    model: Model, corpus: Corpus, as_json: Json = False, ensemble: Ensemble = None, **options: Unpack[EvaluationOptions]
) -> None:
    """Score a model on a test set: BLEU, chrF and perplexity, and how well its confidence finds bad lines."""
    (print_json if as_json else print_scores)(dragoman.evaluate([model, *(ensemble or [])], corpus, **options))


def print_scores(scores: "Scores") -> None:
    published = [
        ("The paper's BLEU", scores.paper_bleu, "Moses's tokens, and in German compounds split at hyphens"),
        ("Multi30k's BLEU", scores.multi30k_bleu, "Moses's tokens, in lower case"),
    ]
    print_columns(
        ("BLEU", f"{scores.bleu:.2f}", scores.signature),
        *((name, f"{bleu:.2f}", method) for name, bleu, method in published if bleu is not None),
        ("chrF", f"{scores.chrf:.2f}", scores.chrf_signature),
        ("Perplexity", f"{scores.perplexity:,.2f}", "for each piece, unsmoothed"),
        ("Sentences", f"{scores.sentences:,}", ""),
        *(_memory_rows(scores) if scores.from_memory or scores.guided else ()),
        *(_confidence_rows(scores.confidence) if scores.confidence else ()),
    )


def _memory_rows(scores: "Scores") -> list[tuple[str, str, str]]:
    return [("From the memory", f"{scores.from_memory:,}", ""), ("Guided", f"{scores.guided:,}", "by near matches")]


def _confidence_rows(scores: "ConfidenceScores") -> list[tuple[str, str, str]]:
    both = scores.marked_chrf is not None and scores.unmarked_chrf is not None
    means = f"with a mean chrF of {scores.marked_chrf:.1f}, against {scores.unmarked_chrf:.1f}" if both else ""
    rows = [
        ("Need review", scores.marked, ",", means),
        ("Bad ones marked", scores.bad_marked, ".0%", "of those under 30 chrF"),
        ("Good ones marked", scores.good_marked, ".0%", "of those with 50 chrF or more"),
        ("Confidence", scores.spearman, ".2f", "Spearman's correlation with each one's chrF"),
    ]
    return [(name, format(figure, form), note) for name, figure, form, note in rows if figure is not None]


def score(
    model: Model,
    corpus: Corpus,
    keep: Annotated[float | None, Option(metavar="SHARE", help="Keep this share of the pairs, the likeliest.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="PREFIX", help="Where --keep writes them.")] = None,
    as_json: Json = False,
    ensemble: Ensemble = None,
    **options: Unpack[ScoringOptions],
) -> None:
    """Say how likely a model finds each pair of a corpus, or filter the corpus by that.

    Each pair gets a line, with its log-probability for each token. Nearer zero is likelier.
    """
    from dragoman.workflows.score import scoring

    translator = dragoman.Translator.load([model, *(ensemble or [])], **only(ModelOptions, options))
    for pair in scoring(translator, corpus, keep, output, options["columns"], options["encoding"]):
        if as_json:
            print_json(pair)
        elif output is None:
            print("-inf" if pair.score is None else f"{pair.score:.4f}")


def compare(
    reference: Annotated[str, Argument(metavar="TEST", help="A corpus, or for files just their reference lines.")],
    systems: Annotated[
        list[str], Argument(metavar="SYSTEM...", help="A model, or a file of its lines. The baseline is first.")
    ],
    as_json: Json = False,
    **options: Unpack[ComparisonOptions],
) -> None:
    """Compare models or files of translations, with confidence intervals and paired significance.

    With reference lines in zh, ja, th and the like, name their language with --to.
    """
    comparison = dragoman.compare(reference, *systems, **options)
    if as_json:
        print_json(comparison)
        return
    rows = [(system.name, *_cells(system.bleu), *_cells(system.chrf)) for system in comparison.systems]
    print_columns(("System", "BLEU (95% interval)", "p", "chrF (95% interval)", "p"), *rows)
    if len(rows) > 1:
        results.print("\n* The difference from the first system is unlikely to be chance (p < 0.05).")
    results.print(f"\nBLEU {comparison.signature}\nchrF {comparison.chrf_signature}")


def _cells(estimate: "Estimate") -> tuple[str, str]:
    p_value = "" if estimate.p_value is None else f"{estimate.p_value:.3f}{'*' if estimate.p_value < 0.05 else ''}"
    return f"{estimate.score:.2f} ({estimate.low:.1f} to {estimate.high:.1f})", p_value


def info(
    model: Annotated[str | None, Argument(metavar="MODEL", help=MODEL_HELP)] = None,
    as_json: Json = False,
    **options: Unpack[PresetOptions],
) -> None:
    """Describe a model or a preset: its size and its settings."""
    from dragoman.config import flatten
    from dragoman.workflows.info import describe_model, describe_preset

    preset, changes = options["preset"], options["settings"] or {}
    if model and not (preset or changes):
        description = describe_model(model)
    elif preset and not model:
        description = describe_preset(preset, dict(changes))
        if preset.lower() == "auto":
            messages.print("`train` fits auto to the corpus, the budget and the device. These are its starting values.")
    else:
        raise DragomanError("Give either a MODEL, or --preset NAME with any --set. A saved model's settings are fixed.")
    if as_json:
        print_json(description)
        return
    settings = flatten(description.config)
    print_columns(
        ("parameters", f"{description.parameters:,}"),
        *((key, "none" if value is None else json.dumps(value).strip('"')) for key, value in settings.items()),
    )
