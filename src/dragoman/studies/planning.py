"""Fit a study to its budget: how much of the corpus, what base model, and how many steps."""

import math
from dataclasses import dataclass, replace

import torch

from dragoman.config import Layer, Settings, flatten, resolve
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.presets import auto, preset_layer
from dragoman.studies import design, small_base
from dragoman.studies.design import Study, StudyCorpus
from dragoman.studies.pace import Pace
from dragoman.studies.records import StudyPlan, StudyRequest
from dragoman.studies.trials import Dataset, Trial
from dragoman.studies.workers import TrialPool
from dragoman.text.vocabulary import Vocabulary, learn_vocabulary
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import has_packed_batches, with_accumulation
from dragoman.workflows.training.budgets import budget_of, without_budget
from dragoman.workflows.training.recipe import workload_of

FIRST_GUESS_STEPS = 1000
MAX_GUESSES = 3
# A guessed number of steps is accepted if the budget affords between these multiples of it.
MIN_CLOSE_RATIO = 0.7
MAX_CLOSE_RATIO = 1.4
MIN_TRAINING_SHARE = 0.25  # Training gets at least this share of the time, however long scoring takes.


@dataclass(frozen=True)
class Planner:
    """A planner makes a study's plan, and the datasets of a plan."""

    study: Study
    request: StudyRequest
    corpus: CleanCorpus
    test: list[Pair]
    device: torch.device

    def datasets(self, plan: StudyPlan, vocabulary: Vocabulary) -> dict[str, Dataset]:
        corpus = StudyCorpus(self._sample(plan.pairs), self.test, self.request.direction, vocabulary)
        datasets = self.study.datasets(corpus, plan.base)
        return {task: replace(dataset, packed=plan.packed) for task, dataset in datasets.items()}

    def draft(self, steps: int | None = None) -> StudyPlan:
        """Return a plan that needs no measuring. Its steps are `steps`, or the request's, or else a first guess."""
        steps = steps or self.request.settings.get("training.steps") or FIRST_GUESS_STEPS
        preset = self.request.preset or "auto"
        if preset == "auto":
            pair_count, layers = self._fit_small_base(steps)
        else:
            pair_count = self._asked_pair_count()
            layers = [preset_layer(preset), without_budget(self.request.settings)]
        base = self._with_accumulation(resolve(*layers, design.FIXED, {"training.steps": steps}))
        plan = StudyPlan(request=self.request, pairs=pair_count, base=base, packed=has_packed_batches(self.device))
        return self._with_auto(plan)

    def fit(self, workers: TrialPool) -> tuple[StudyPlan, Vocabulary]:
        """Turn the budget into steps. A budget of time covers the whole study, so each row has to be timed.

        The result is approximate. The timing itself isn't counted, and scoring can overrun a very short budget.
        """
        plan = self.draft()
        for guess in range(1, MAX_GUESSES + 1):
            # This is done in a worker, whose log goes nowhere: messages about a guessed plan would be wrong, or
            # repeated later.
            vocabulary, datasets = workers.submit(self._prepare, plan).result()
            base_trial = Trial(name="base", row="base", settings=plan.base)
            pace = workers.paces([base_trial], datasets)[base_trial.row_key]
            plan = self._with_auto(_with_steps(plan, plan.steps, pace))
            steps = max(1, round(self._affordable_steps(plan, pace, datasets, workers)))
            is_close = MIN_CLOSE_RATIO < steps / plan.steps < MAX_CLOSE_RATIO
            if is_close or guess == MAX_GUESSES or "training.epochs" in self.request.settings:
                break
            # More steps bring larger batches and models, which cost more: go only part of the way.
            plan = self.draft(math.ceil(math.sqrt(steps * plan.steps)))
        return self._with_auto(_with_steps(plan, steps, pace)), vocabulary

    def _asked_pair_count(self) -> int:
        available = len(self.corpus.train)
        return min(available, self.request.pairs or available)

    def _fit_small_base(self, steps: int) -> tuple[int, list[Layer]]:
        """Return how many pairs to use, and the layers of a base model that suits them and the budget."""
        user_layer = without_budget(self.request.settings)
        epochs = self.request.settings.get("training.epochs")
        whole = workload_of(self.corpus.train)
        pair_count = self._asked_pair_count()
        if epochs:
            budget = {"training.epochs": epochs}
            planned_tokens = epochs * whole.tokens * pair_count / whole.pairs
        else:
            budget = {"training.steps": steps}
            planned_tokens = steps * user_layer.get("training.batch_tokens", auto.batch_tokens_for(steps**2))
            if not self.request.pairs:
                pair_count = self.study.pair_count(whole, planned_tokens)

        sample = workload_of(self._sample(pair_count).train)
        seen_tokens = epochs * sample.tokens if epochs else planned_tokens
        base_layer = small_base.fit_small_base(
            sample, seen_tokens, self.study.recipe(planned_tokens, user_layer) | user_layer
        )
        return pair_count, [auto.fit_recipe(sample, [base_layer, budget]), base_layer]

    def _with_auto(self, plan: StudyPlan) -> StudyPlan:
        """Add what `auto` would train for the plan's FLOPs and vocabulary, unless the user's sizes rule that out."""
        if not self.study.uses_auto:
            return plan
        shared = flatten(plan.base.model_dump(include={"vocabulary", "corpus", "decoding"}))
        layers = [without_budget(self.request.settings) | shared, design.FIXED, {"training.flops": plan.flops}]
        try:
            settings = resolve(auto.fit_recipe(workload_of(self._sample(plan.pairs).train), layers), *layers)
        except DragomanError:
            return plan
        return plan.model_copy(update={"auto": self._with_accumulation(settings)})

    def _with_accumulation(self, settings: Settings) -> Settings:
        return with_accumulation(settings, ProcessGroup(self.device), workers=1)

    def _prepare(self, plan: StudyPlan) -> tuple[Vocabulary, dict[str, Dataset]]:
        lines = []
        for pair in self._sample(plan.pairs).train:
            lines += [pair.source, pair.target]
        vocabulary = learn_vocabulary(lines, plan.base.vocabulary)
        return vocabulary, self.datasets(plan, vocabulary)

    def _sample(self, pair_count: int) -> CleanCorpus:
        if pair_count >= len(self.corpus.train):
            return self.corpus
        return self.corpus.with_training_pairs(design.shuffle_pairs(self.corpus.train)[:pair_count])

    def _affordable_steps(
        self, plan: StudyPlan, base_pace: Pace, datasets: dict[str, Dataset], workers: TrialPool
    ) -> float:
        """Return how many steps of the base the request's budget comes to."""
        budget = budget_of(self.request.settings)
        if budget.epochs:
            return budget.epochs * base_pace.steps_per_epoch
        if budget.flops:
            return budget.flops / base_pace.step_flops
        if not budget.time:
            return plan.steps
        trials = self.study.trials(plan, {})
        paces = workers.paces(trials, datasets)
        scoring_seconds = sum(paces[trial.row_key].scoring_seconds for trial in trials)
        training_seconds = sum(paces[trial.row_key].seconds(trial.settings) for trial in trials) - scoring_seconds
        available = budget.time * min(workers.size, len(trials))
        return plan.steps * max(available - scoring_seconds, MIN_TRAINING_SHARE * available) / training_seconds


def _with_steps(plan: StudyPlan, steps: int, base_pace: Pace) -> StudyPlan:
    flops = plan.request.settings.get("training.flops") or float(f"{steps * base_pace.step_flops:.3g}")
    return plan.model_copy(update={"base": plan.base.with_layers({"training.steps": steps}), "flops": flops})
