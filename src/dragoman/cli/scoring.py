"""The commands `evaluate`, `score`, `compare` and `info`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, Unpack

from typer import Argument, Option

import dragoman
from dragoman.cli.options import MODEL_HELP, Corpus, Ensemble, Json, Model
from dragoman.cli.output import message_console, print_columns, print_json, result_console
from dragoman.errors import DragomanError
from dragoman.options import (
    ComparisonOptions,
    EvaluationOptions,
    ModelOptions,
    PresetOptions,
    ScoringOptions,
    select_options,
)

if TYPE_CHECKING:
    from dragoman.evaluation.calibration import ConfidenceScores
    from dragoman.evaluation.significance import Comparison, Estimate
    from dragoman.evaluation.validator import Scores


class _ScoreRow(NamedTuple):
    name: str
    value: str
    note: str = ""


def evaluate(
    model: Model, corpus: Corpus, as_json: Json = False, ensemble: Ensemble = None, **options: Unpack[EvaluationOptions]
) -> None:
    """Score a model on a test set: BLEU, chrF and perplexity, and how well its confidence finds bad lines."""
    scores = dragoman.evaluate([model, *(ensemble or [])], corpus, **options)
    if as_json:
        print_json(scores)
    else:
        print_scores(scores)


def print_scores(scores: "Scores") -> None:
    """Print a table of a test set's scores. Scores that weren't measured are left out."""
    rows = [_ScoreRow("BLEU", f"{scores.bleu:.2f}", scores.signature)]
    if scores.paper_bleu is not None:
        method = "Moses's tokens, and in German compounds split at hyphens"
        rows.append(_ScoreRow("The paper's BLEU", f"{scores.paper_bleu:.2f}", method))
    if scores.multi30k_bleu is not None:
        rows.append(_ScoreRow("Multi30k's BLEU", f"{scores.multi30k_bleu:.2f}", "Moses's tokens, in lower case"))
    rows.append(_ScoreRow("chrF", f"{scores.chrf:.2f}", scores.chrf_signature))
    rows.append(_ScoreRow("Perplexity", f"{scores.perplexity:,.2f}", "for each piece, unsmoothed"))
    rows.append(_ScoreRow("Sentences", f"{scores.sentences:,}"))
    if scores.from_memory or scores.guided:
        rows.append(_ScoreRow("From the memory", f"{scores.from_memory:,}"))
        rows.append(_ScoreRow("Guided", f"{scores.guided:,}", "by near matches"))
    if scores.confidence:
        rows += _confidence_rows(scores.confidence)
    print_columns(*rows)


def _confidence_rows(scores: "ConfidenceScores") -> list[_ScoreRow]:
    mean_chrfs = ""
    if scores.marked_chrf is not None and scores.unmarked_chrf is not None:
        mean_chrfs = f"with a mean chrF of {scores.marked_chrf:.1f}, against {scores.unmarked_chrf:.1f}"
    rows = [_ScoreRow("Need review", f"{scores.marked:,}", mean_chrfs)]
    if scores.bad_marked is not None:
        rows.append(_ScoreRow("Bad ones marked", f"{scores.bad_marked:.0%}", "of those under 30 chrF"))
    if scores.good_marked is not None:
        rows.append(_ScoreRow("Good ones marked", f"{scores.good_marked:.0%}", "of those with 50 chrF or more"))
    if scores.spearman is not None:
        rows.append(_ScoreRow("Confidence", f"{scores.spearman:.2f}", "Spearman's correlation with each one's chrF"))
    return rows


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
    from dragoman.workflows.score import score_corpus

    translator = dragoman.Translator.load([model, *(ensemble or [])], **select_options(ModelOptions, options))
    scored_pairs = score_corpus(
        translator, corpus, keep=keep, out=output, columns=options["columns"], encoding=options["encoding"]
    )
    for pair in scored_pairs:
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
    else:
        _print_comparison(comparison)


def _print_comparison(comparison: "Comparison") -> None:
    from dragoman.evaluation.significance import SIGNIFICANCE_LEVEL

    rows = [("System", "BLEU (95% interval)", "p", "chrF (95% interval)", "p")]
    for system in comparison.systems:
        bleu = system.bleu
        chrf = system.chrf
        rows.append((system.name, _format_score(bleu), _format_p(bleu), _format_score(chrf), _format_p(chrf)))
    print_columns(*rows)
    if len(comparison.systems) > 1:
        result_console.print(
            f"\n* The difference from the first system is unlikely to be chance (p < {SIGNIFICANCE_LEVEL})."
        )
    result_console.print(f"\nBLEU {comparison.signature}\nchrF {comparison.chrf_signature}")


def _format_score(estimate: "Estimate") -> str:
    return f"{estimate.score:.2f} ({estimate.low:.1f} to {estimate.high:.1f})"


def _format_p(estimate: "Estimate") -> str:
    """Return the p-value, with a star if it is significant. The baseline system has no p-value."""
    if estimate.p_value is None:
        return ""
    if estimate.is_significant:
        return f"{estimate.p_value:.3f}*"
    return f"{estimate.p_value:.3f}"


def info(
    model: Annotated[str | None, Argument(metavar="MODEL", help=MODEL_HELP)] = None,
    as_json: Json = False,
    **options: Unpack[PresetOptions],
) -> None:
    """Describe a MODEL, or a --preset: its size and its settings."""
    from dragoman.config import flatten
    from dragoman.workflows.info import describe_model, describe_preset

    preset = options["preset"]
    changes = options["settings"] or {}
    if model and not preset and not changes:
        description = describe_model(model)
    elif preset and not model:
        description = describe_preset(preset, dict(changes))
        if preset.lower() == "auto":
            message_console.print(
                "`train` fits auto to the corpus, the budget and the device. These are its starting values."
            )
    else:
        raise DragomanError("Give either a MODEL, or --preset NAME with any --set. A saved model's settings are fixed.")

    if as_json:
        print_json(description)
        return
    rows = [("parameters", f"{description.parameters:,}")]
    for key, value in flatten(description.config).items():
        rows.append((key, _format_setting(value)))
    print_columns(*rows)


def _format_setting(value: object) -> str:
    """Return a setting's value as `--set` takes it."""
    if value is None:
        return "none"
    return json.dumps(value).strip('"')
