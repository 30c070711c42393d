"""Look through a whole beam for the candidates that best keep their sentence's constraints."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import SearchConfig
from dragoman.translation.decode import decode
from dragoman.translation.sentence import Candidate, Sentence


def search_again(
    sentences: Sequence[Sentence],
    is_faulty: Callable[[Sentence], bool],
    model: LoadedModel,
    config: SearchConfig,
    guard: bool,
) -> list[Sentence]:
    """Look through the whole beam of each faulty sentence, and keep the candidates with the fewest faults."""
    faulty = [index for index, sentence in enumerate(sentences) if is_faulty(sentence)]
    searched = search_whole_beam([sentences[index] for index in faulty], model, config, guard)
    sentences = list(sentences)
    for index, sentence in zip(faulty, searched, strict=True):
        sentences[index] = keep_best(sentence, sentence.candidates, config)
    return sentences


def search_whole_beam(
    sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig, guard: bool
) -> list[Sentence]:
    """Give each sentence as many candidates as the beam holds."""
    if not sentences:
        return []
    if config.beam > 1:
        config = config.for_whole_beam(config.beam)
    return decode(sentences, model, config, guard)


def keep_best(sentence: Sentence, candidates: Sequence[Candidate], config: SearchConfig) -> Sentence:
    """Give a sentence the candidates with the fewest faults, and among equals those with the fewest forbidden words."""
    constraints = sentence.constraints

    def rank(candidate: Candidate) -> tuple[int, int]:
        return constraints.count_faults(candidate.text), len(constraints.forbidden_words(candidate.text))

    return replace(sentence, candidates=sorted(candidates, key=rank)[: config.n_best])
