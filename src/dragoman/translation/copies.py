"""Find where guidance has brought back a near match's translation word for word, though the source has other words.

That is right if "shall" has become "must", and wrong if "before" has become "after". The model tells the two apart as
well as it can without a memory: by whether it translates both sources alike.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Example, SearchConfig
from dragoman.protect.masking import write_placeholders
from dragoman.text.vocabulary import Vocabulary
from dragoman.translation.sentence import Sentence
from dragoman.warnings import TranslationWarning, WarningKind

_WORD = re.compile(r"[^\W\d_]+")


def check_copies(sentences: Sequence[Sentence], model: LoadedModel, config: SearchConfig) -> list[Sentence]:
    """Take the candidates away from each sentence whose copy hides a change, and warn of any other copy."""
    sentences = list(sentences)
    copied_examples = {}
    requests = []
    for index, sentence in enumerate(sentences):
        example = _copied_example(sentence, model)
        if example:
            copied_examples[index] = example
            requests.append(replace(sentence.request, source=list(example.source), examples=()))
            requests.append(replace(sentence.request, examples=()))
    if not requests:
        return sentences

    results = model.backend.translate(requests, replace(config, n_best=1, sampling=None))
    unguided = [_words(hypotheses[0].ids, model.vocabularies.target) for hypotheses in results]
    # The results alternate: the example's source, then the sentence, each translated without guidance.
    for (index, example), of_example, of_sentence in zip(
        copied_examples.items(), unguided[0::2], unguided[1::2], strict=True
    ):
        if of_example == of_sentence:
            sentences[index] = _warn_of_copy(sentences[index], example, model)
        else:
            sentences[index] = replace(sentences[index], candidates=())
    return sentences


def _copied_example(sentence: Sentence, model: LoadedModel) -> Example | None:
    """Return the nearest example whose translation the best candidate repeats word for word.

    Return None if there is no such example, or if any repeated example has the same source words as the sentence.
    """
    if not sentence.request.examples:
        return None
    vocabulary = model.vocabularies.target
    written = _words(vocabulary.encode(write_placeholders(sentence.best.text)), vocabulary)
    repeated = [example for example in sentence.request.examples if _words(example.target[:-1], vocabulary) == written]
    if repeated and all(_changed_words(example, sentence, model) for example in repeated):
        return repeated[0]
    return None


def _warn_of_copy(sentence: Sentence, example: Example, model: LoadedModel) -> Sentence:
    warning = TranslationWarning(WarningKind.MATCH_COPIED, *_changed_words(example, sentence, model))
    best, *others = sentence.candidates
    best = replace(best, warnings=(*best.warnings, warning))
    return replace(sentence, candidates=[best, *others])


def _changed_words(example: Example, sentence: Sentence, model: LoadedModel) -> list[str]:
    vocabulary = model.vocabularies.source
    return changed_phrases(
        vocabulary.decode(list(example.source[:-1])), vocabulary.decode(sentence.request.source[:-1])
    )


def changed_phrases(old_text: str, new_text: str) -> list[str]:
    """Return the phrases that only one of two texts has, in lower case."""
    old = _WORD.findall(old_text.lower())
    new = _WORD.findall(new_text.lower())
    phrases = []
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if change != "equal":
            phrases.append(" ".join(old[old_start:old_end]))
            phrases.append(" ".join(new[new_start:new_end]))
    return [phrase for phrase in phrases if phrase]


def _words(ids: Sequence[int], vocabulary: Vocabulary) -> list[str]:
    return _WORD.findall(vocabulary.decode(list(ids)).lower())
