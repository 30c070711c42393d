"""Plans and outcomes, made up for the tests."""

from dragoman.config import resolve
from dragoman.storage.manifest import Direction
from dragoman.studies.records import StudyPlan, StudyRequest
from dragoman.studies.trials import Score, TrialResult
from dragoman.training.run import Validation

DIRECTION = Direction(source="en", target="de")


def request():
    return StudyRequest(study="any", direction=DIRECTION, corpus_fingerprint="0", preset=None, pairs=None, settings={})


def plan_of(layer):
    return StudyPlan(request=request(), pairs=100, base=resolve({"training.steps": 100}, layer), flops=1e9)


def outcome(trial, perplexity, bleu=20.0):
    """A perplexity of None is a run that diverged."""
    cost = {"trial": trial, "parameters": 1000, "steps": 100, "epochs": 1, "flops": 10**9, "seconds": 1}
    if perplexity is None:
        return TrialResult(**cost, diverged=True)
    scores = {"perplexity": perplexity, "bleu": bleu, "chrf": 50}
    score = Score(group="validation", length=9, sentences=10, signature="nrefs:1", **scores)
    return TrialResult(**cost, diverged=False, curve=[Validation(step=100, seconds=1, **scores)], scores=[score])
