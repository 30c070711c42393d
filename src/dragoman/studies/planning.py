"""Fit a study to its budget: how much of the corpus, what base model, and how many steps."""

import math
from dataclasses import dataclass, replace

import torch

from dragoman.config import BUDGET_KEYS, Settings, flatten, resolve
from dragoman.data.prepared import CleanCorpus
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair
from dragoman.presets import auto, preset_layer
from dragoman.studies import design, small_base
from dragoman.studies.design import Study, StudyCorpus
from dragoman.studies.records import Plan, StudyRequest
from dragoman.studies.trials import Dataset, Pace, Trial
from dragoman.studies.workers import TrialPool
from dragoman.text.vocabulary import Vocabulary, learn_vocabulary
from dragoman.training.distributed.process_group import ProcessGroup
from dragoman.training.hardware import packs, with_accumulation
from dragoman.workflows.training.launch import workload_of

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
        datasets = self.study.datasets(corpus, plan.base)
        return {task: replace(dataset, packed=plan.packed) for task, dataset in datasets.items()}

    def draft(self, steps: int | None = None) -> Plan:
        """Return a plan that needs no measuring. It has these steps, or the request's, or else a first guess."""
        given, preset = self.request.settings, self.request.preset or "auto"
        own = {key: value for key, value in given.items() if key not in BUDGET_KEYS}
        workload, epochs = workload_of(self.corpus), given.get("training.epochs")
        steps = steps or given.get("training.steps") or FIRST_GUESS_STEPS
        tokens = steps * own.get("training.batch_tokens", auto.batch_tokens_for(steps**2))
        pairs = min(workload.pairs, self.request.pairs or workload.pairs)
        if preset == "auto":
            if epochs:
                tokens = epochs * workload.tokens * pairs / workload.pairs
            elif not self.request.pairs:
                pairs = self.study.pairs(workload, tokens)
            sampled = workload_of(self._sample(pairs))
            seen = epochs * sampled.tokens if epochs else tokens
            own = small_base.fit(sampled, seen, self.study.recipe(tokens, own) | own)
            chosen = auto.fit(sampled, [own, {"training.epochs": epochs} if epochs else {"training.steps": steps}])
        else:
            chosen = preset_layer(preset)
        base = resolve(chosen, own, design.FIXED, {"training.steps": steps})
        plan = Plan(request=self.request, pairs=pairs, base=self._with_accumulation(base), packed=packs(self.device))
        return self._with_auto(plan)

    def fit(self, workers: TrialPool) -> tuple[Plan, Vocabulary]:
        """Turn the budget into steps. A time is the whole study's, so that takes timing each row."""
        plan = self.draft()
        for guess in range(1, MAX_GUESSES + 1):
            # A worker's log goes nowhere. What is logged about a guess would be wrong, or said again.
            vocabulary, datasets = workers.submit(self._prepare, plan).result()
            (pace,) = workers.paces([Trial(name="base", row="base", settings=plan.base)], datasets).values()
            plan = self._with_auto(_with_steps(plan, plan.steps, pace))
            steps = max(1, round(self._affordable_steps(plan, pace, datasets, workers)))
            if 0.7 < steps / plan.steps < 1.4 or guess == MAX_GUESSES or "training.epochs" in self.request.settings:
                break
            # More steps bring larger batches and models, which cost more: go only part of the way.
            plan = self.draft(math.ceil(math.sqrt(steps * plan.steps)))
        return self._with_auto(_with_steps(plan, steps, pace)), vocabulary

    def _with_auto(self, plan: Plan) -> Plan:
        """Add what `auto` would train for the plan's FLOPs and vocabulary, unless the user's sizes rule that out."""
        if not self.study.uses_auto:
            return plan
        own = {key: value for key, value in self.request.settings.items() if key not in BUDGET_KEYS}
        own |= flatten(plan.base.model_dump(include={"vocabulary", "corpus", "decoding"}))
        layers = [own, design.FIXED, {"training.flops": plan.flops}]
        try:
            settings = resolve(auto.fit(workload_of(self._sample(plan.pairs)), layers), *layers)
        except DragomanError:
            return plan
        return plan.model_copy(update={"auto": self._with_accumulation(settings)})

    def _with_accumulation(self, settings: Settings) -> Settings:
        return with_accumulation(settings, ProcessGroup(self.device), workers=1)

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
