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
from dragoman.translation.segment import Segment
from dragoman.warnings import TranslationWarning, WarningKind

_WORD = re.compile(r"[^\W\d_]+")


def without_copies(segments: Sequence[Segment], model: LoadedModel, config: SearchConfig) -> list[Segment]:
    """Take the candidates from each segment whose copy hides a change, and warn of any other copy."""
    copies = {index: example for index, each in enumerate(segments) if (example := _copied(each, model))}
    requests = [
        replace(segments[index].request, source=list(source), examples=())
        for index, example in copies.items()
        for source in (example.source, segments[index].request.source)
    ]
    own = model.backend.translate(requests, replace(config, n_best=1, sampling=None)) if requests else []
    done, found = list(segments), [_words(best.ids, model.vocabularies.target) for (best,) in own]
    for (index, example), old, new in zip(copies.items(), found[::2], found[1::2], strict=True):
        segment = segments[index]
        if old == new:
            warning = TranslationWarning(WarningKind.MATCH_COPIED, *_changed_words(example, segment, model))
            best, *others = segment.candidates
            done[index] = replace(segment, candidates=[replace(best, warnings=(*best.warnings, warning)), *others])
        else:
            done[index] = replace(segment, candidates=())
    return done


def _copied(segment: Segment, model: LoadedModel) -> Example | None:
    """Return the nearest example that the best candidate repeats, unless one of those has the source's words."""
    if not segment.request.examples:
        return None
    target = model.vocabularies.target
    written = _words(target.encode(write_placeholders(segment.candidates[0].text)), target)
    same = [each for each in segment.request.examples if _words(each.target[:-1], target) == written]
    return same[0] if same and all(_changed_words(each, segment, model) for each in same) else None


def _changed_words(example: Example, segment: Segment, model: LoadedModel) -> list[str]:
    old, new = (_words(ids[:-1], model.vocabularies.source) for ids in (example.source, segment.request.source))
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [
        " ".join(words) for kind, a, b, c, d in changes if kind != "equal" for words in (old[a:b], new[c:d]) if words
    ]


def _words(ids: Sequence[int], vocabulary: Vocabulary) -> list[str]:
    return _WORD.findall(vocabulary.decode(list(ids)).lower())
