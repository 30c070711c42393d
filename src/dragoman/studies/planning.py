"""Fit a study to its budget: how much of the corpus, what base model, and how many steps."""

import math
from dataclasses import dataclass

import torch

from dragoman.config import BUDGET_KEYS, Layer, Settings, flatten, resolve
from dragoman.data.pairs import Pair
from dragoman.data.prepared import CleanCorpus
from dragoman.presets import auto, preset_layer
from dragoman.studies import design, small_base
from dragoman.studies.design import Study, StudyCorpus
from dragoman.studies.records import Plan, StudyRequest
from dragoman.studies.trials import Dataset, Pace, Trial
from dragoman.studies.workers import TrialPool
from dragoman.text.vocabulary import Vocabulary, learn_vocabulary
from dragoman.workflows.launch import with_accumulation, workload_of

FIRST_GUESS_STEPS, MAX_GUESSES = 1000, 3


@dataclass(frozen=True)
class Planner:
    study: Study
    request: StudyRequest
    corpus: CleanCorpus
    test: list[Pair]
    device: torch.device

    def datasets(self, plan: Plan, vocabulary: Vocabulary) -> dict[str, Dataset]:
        corpus = StudyCorpus(self._sample(plan.pairs), self.test, self.request.direction, vocabulary)
        return self.study.datasets(corpus, plan.base)

    def draft(self, steps: int | None = None) -> Plan:
        """Return a plan that needs no measuring. It has these steps, or the request's, or else a first guess."""
        given, preset = self.request.settings, self.request.preset or "auto"
        own = {key: value for key, value in given.items() if key not in BUDGET_KEYS}
        workload, epochs = workload_of(self.corpus, self.device), given.get("training.epochs")
        steps = steps or given.get("training.steps") or FIRST_GUESS_STEPS
        tokens = steps * own.get("training.batch_tokens", auto.batch_tokens_for(steps**2))
        pairs = min(workload.pairs, self.request.pairs or workload.pairs)
        if epochs:
            tokens = epochs * workload.tokens * pairs / workload.pairs
        elif preset == "auto" and not self.request.pairs:
            pairs = self.study.pairs(workload, tokens)
        sampled = workload_of(self._sample(pairs), self.device)

        def settings(changes: Layer, preset: str) -> Settings:
            budget = {"training.epochs": epochs} if epochs else {"training.steps": steps}
            chosen = auto.fit(sampled, [changes, budget]) if preset == "auto" else preset_layer(preset)
            whole = resolve(chosen, changes, design.FIXED, {"training.steps": steps})
            return with_accumulation(whole, self.device, threads=1)

        seen = epochs * sampled.tokens if epochs else tokens
        small = small_base.fit(sampled, seen, self.study.recipe(tokens, own) | own) if preset == "auto" else own
        base = settings(small, preset)
        shared = flatten(base.model_dump(include={"vocabulary", "corpus", "decoding"}))
        return Plan(request=self.request, pairs=pairs, base=base, auto=settings(own | shared, "auto"))

    def fit(self, workers: TrialPool) -> tuple[Plan, Vocabulary]:
        """Turn the budget into steps. A time is the whole study's, so that takes timing each row."""
        plan = self.draft()
        for guess in range(1, MAX_GUESSES + 1):
            # A worker's log goes nowhere. What is logged about a guess would be wrong, or said again.
            vocabulary, datasets = workers.submit(self._prepare, plan).result()
            (pace,) = workers.paces([Trial(name="base", row="base", settings=plan.base)], datasets).values()
            plan = _with_steps(plan, plan.steps, pace)
            steps = max(1, round(self._affordable_steps(plan, pace, datasets, workers)))
            if 0.7 < steps / plan.steps < 1.4 or guess == MAX_GUESSES or "training.epochs" in self.request.settings:
                break
            # More steps bring larger batches and models, which cost more: go only part of the way.
            plan = self.draft(math.ceil(math.sqrt(steps * plan.steps)))
        return _with_steps(plan, steps, pace), vocabulary

    def _prepare(self, plan: Plan) -> tuple[Vocabulary, dict[str, Dataset]]:
        lines = [side for pair in self._sample(plan.pairs).train for side in pair]
        vocabulary = learn_vocabulary(lines, plan.base.vocabulary)
        return vocabulary, self.datasets(plan, vocabulary)

    def _sample(self, pairs: int) -> CleanCorpus:
        whole = self.corpus
        return whole if pairs >= len(whole.train) else whole.only(design.shuffled(whole.train)[:pairs])

    def _affordable_steps(self, plan: Plan, base: Pace, datasets: dict[str, Dataset], workers: TrialPool) -> float:
        budget = resolve({key: value for key, value in self.request.settings.items() if key in BUDGET_KEYS}).training
        if budget.epochs:
            return budget.epochs * base.steps_per_epoch
        if budget.flops:
            return budget.flops / base.step_flops
        if not budget.time:
            return plan.steps
        trials = self.study.trials(plan, {})
        paces = workers.paces(trials, datasets)
        scoring = sum(paces[trial.row_key].scoring_seconds for trial in trials)
        training = sum(paces[trial.row_key].seconds(trial.settings) for trial in trials) - scoring
        available = budget.time * min(workers.size, len(trials))
        return plan.steps * max(available - scoring, available / 4) / training


def _with_steps(plan: Plan, steps: int, base: Pace) -> Plan:
    flops = plan.request.settings.get("training.flops") or float(f"{steps * base.step_flops:.3g}")
    return plan.model_copy(update={"base": plan.base.changed({"training.steps": steps}), "flops": flops})
