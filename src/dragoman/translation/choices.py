"""Let the model choose among wordings that differ in a word or an ending."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from dragoman.inference.loading import LoadedModel
from dragoman.protect.masking import write_placeholders
from dragoman.text.vocabulary import END
from dragoman.translation.letters import source_ids


class Choice(NamedTuple):
    """A choice is a source, with the translations of it that may be right."""

    source: str
    translations: Sequence[str]


def likeliest(choices: Sequence[Choice], model: LoadedModel) -> list[int]:
    """Return the index of each choice's likeliest translation. A choice of one costs nothing."""
    pairs = []
    for choice in choices:
        if len(choice.translations) > 1:
            source = source_ids(choice.source, model)
            pairs += [(source, translation) for translation in choice.translations]
    scores = map(sum, log_probabilities(pairs, model))

    indexes = []
    for choice in choices:
        choice_scores = [0.0]
        if len(choice.translations) > 1:
            choice_scores = list(islice(scores, len(choice.translations)))
        indexes.append(choice_scores.index(max(choice_scores)))
    return indexes


def log_probabilities(pairs: Sequence[tuple[list[int], str]], model: LoadedModel) -> list[list[float]]:
    """Score each token of each translation, given its source's ids. What is too long to be scored is cut."""
    if not pairs:
        return []
    room = model.manifest.max_scored_tokens - 1  # END follows.
    id_pairs = []
    for source, translation in pairs:
        target = model.vocabularies.target.encode(write_placeholders(translation))
        id_pairs.append(([*source[:-1][:room], END], [*target[:room], END]))
    return model.backend.log_probabilities(id_pairs)
