"""Translators whose model writes what a test tells it to, with a real vocabulary and every real stage."""

from dataclasses import replace

import numpy as np

from dragoman import Translator
from dragoman.inference.loading import load
from dragoman.inference.requests import Hypothesis
from tests.toys import FORMAT_1

TOY = load(FORMAT_1, None, None, "cpu", fast=False)


class Scripted:
    """It gives one translation, or else copies. It aligns along the diagonal, and finds the `likely` words likely."""

    def __init__(self, model, translation, score, likely):
        self.model, self.translation, self.score, self.likely, self.read = model, translation, score, likely, []
        self.beams, self.examples = [], []

    def translate(self, requests, config):
        source, target = self.model.vocabularies
        texts = [source.decode(each.source[len(self.model.direction.prefix) : -1]) for each in requests]
        self.read += texts
        self.examples += [target.decode(example.target[:-1]) for each in requests for example in each.examples]
        self.beams += [config.beam] * len(texts)
        return [[Hypothesis(target.encode(self.translation or text), self.score, False)] for text in texts]

    def align(self, pairs, prefix, rough):
        shares = [[np.linspace(0, 1, size) for size in (len(t) - 1, len(s) - 1 - prefix)] for s, t in pairs]
        return [np.exp(-30 * abs(rows[:, None] - columns)) for rows, columns in shares]

    def log_probabilities(self, pairs):
        log_probabilities = []
        for _, target in pairs:
            text = self.model.vocabularies.target.decode(target[:-1])
            total = 0.0 if any(word in text for word in self.likely) else -20.0
            log_probabilities.append([total / len(target)] * len(target))
        return log_probabilities


def scripted(translation=None, model=TOY, score=-0.1, likely=(), **direction):
    backend = Scripted(model, translation, score, likely)
    translator = Translator(replace(model, backend=backend, direction=model.direction.model_copy(update=direction)))
    translator.backend = backend
    return translator


def best(translator, text, **options):
    return translator.n_best([text], **options)[0][0]


def kinds(translation):
    return [warning.kind.name for warning in translation.warnings]


def with_memory(translator, *corpora):
    return translator.with_memory(translator.memory.with_corpora(corpora))
