"""Tell which language some text is plainly in, with py3langid."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from dragoman.text.languages import base_language

MIN_LETTERS = 40  # Less text says too little.
MAX_SHARE_IF_ABSENT, MIN_SHARE_IF_PLAIN = 0.05, 0.7
_LABELS = {"nb": "no", "fil": "tl"}  # Where the identifier's label isn't the usual code.


def label_of(code: str) -> str:
    return _LABELS.get(base := base_language(code), base)


@cache
def identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def other_language(texts: Iterable[str], expected: str) -> str | None:
    """Return the label of the language of most of some texts, if hardly any is in the `expected` one."""
    sizes = {text: sum(map(str.isalpha, text)) for text in texts}
    if (total := sum(sizes.values())) < MIN_LETTERS or label_of(expected) not in identifier().nb_classes:
        return None
    letters = Counter[str]()
    for text, size in sizes.items():
        letters[identifier().classify(text)[0]] += size
    ((likeliest, count),) = letters.most_common(1)
    is_other = letters[label_of(expected)] < MAX_SHARE_IF_ABSENT * total and count > MIN_SHARE_IF_PLAIN * total
    return likeliest if is_other else None
