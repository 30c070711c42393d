"""Score a model on its validation set: in each of its directions, and on each corpus's part of the set."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from dragoman.evaluation.validator import Scores, Validator
from dragoman.training.run import CorpusScores, DirectionScores, Run, Validation


@dataclass(frozen=True)
class ValidationSuite:
    """The validators of a run. Every direction and every corpus counts equally in the mean."""

    validators: Sequence[Validator]  # One for each of the run's directions.
    # How many validation pairs each corpus has, by the corpus's number. It is empty if the corpora are scored together.
    corpus_sizes: Mapping[int, int]

    def validate(self, run: Run, averaged: int) -> Validation:
        """Score the weights as they are now, which are the mean of `averaged` checkpoints."""
        table = [self._score(validator) for validator in self.validators]  # [direction][corpus]
        all_scores = list(chain.from_iterable(table))
        return Validation(
            step=run.clock.steps,
            seconds=run.clock.seconds,
            step_seconds=run.step_seconds,
            flops=run.clock.flops,
            perplexity=statistics.fmean(scores.perplexity for scores in all_scores),
            bleu=_mean_bleu(all_scores),
            chrf=_mean_chrf(all_scores),
            averaged=averaged,
            by_corpus=self._by_corpus(table),
            by_direction=_by_direction(run, table),
        )

    def _score(self, validator: Validator) -> list[Scores]:
        if not self.corpus_sizes:
            return [validator.score(beam=1)]
        groups = []
        start = 0
        for size in self.corpus_sizes.values():
            groups.append(range(start, start + size))
            start += size
        return validator.score_groups(groups, beam=1)

    def _by_corpus(self, table: list[list[Scores]]) -> list[CorpusScores] | None:
        by_corpus = []
        for index, (number, size) in enumerate(self.corpus_sizes.items()):
            column = [row[index] for row in table]
            by_corpus.append(
                CorpusScores(corpus=number + 1, pairs=size, bleu=_mean_bleu(column), chrf=_mean_chrf(column))
            )
        return by_corpus or None


def _by_direction(run: Run, table: list[list[Scores]]) -> list[DirectionScores] | None:
    if len(table) == 1:
        return None
    return [
        DirectionScores(source=direction.source, target=direction.target, bleu=_mean_bleu(row), chrf=_mean_chrf(row))
        for direction, row in zip(run.launch.directions, table, strict=True)
    ]


def _mean_bleu(all_scores: Iterable[Scores]) -> float:
    return statistics.fmean(scores.bleu for scores in all_scores)


def _mean_chrf(all_scores: Iterable[Scores]) -> float:
    return statistics.fmean(scores.chrf for scores in all_scores)


def describe_validation(validation: Validation, is_best: bool) -> str:
    """Return a validation's line in the log."""
    if validation.averaged > 1:
        when = f"Mean of the last {validation.averaged} checkpoints"
    elif validation.step:
        when = f"Step {validation.step:,}"
    else:
        when = "Before training"
    line = (
        f"{when}: validation perplexity {validation.perplexity:,.2f}, greedy BLEU {validation.bleu:.1f}, "
        f"chrF {validation.chrf:.1f}"
    )
    if validation.by_corpus:
        line += f" ({_list_chrf(validation.by_corpus)} by corpus)"
    elif validation.by_direction:
        line += f" ({_list_chrf(validation.by_direction)} by direction)"
    if validation.step and is_best:
        line += ", the best so far"
    return line + "."


def _list_chrf(all_scores: Iterable[CorpusScores | DirectionScores]) -> str:
    return " and ".join(f"{scores.chrf:.1f}" for scores in all_scores)
