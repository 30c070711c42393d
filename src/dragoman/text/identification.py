"""Tell which language some text is plainly in, with py3langid."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from dragoman.text.languages import base_language

MIN_LETTERS = 40  # Less text says too little.
MAX_SHARE_IF_ABSENT = 0.05  # A language with a smaller share of the letters counts as absent.
MIN_SHARE_IF_PLAIN = 0.7  # A language with a larger share is plainly the text's.
MIN_PROBABILITY = 0.5  # One text is taken to be in a language that is likelier than all the others together.

_LABELS = {"nb": "no", "fil": "tl"}  # Where the identifier's label isn't the usual code.
_CLOSE_RELATIVES = ({"bs", "hr", "sr"}, {"id", "ms"}, {"da", "nn", "no"}, {"es", "gl", "pt"})


def label_of(code: str) -> str:
    """Return the identifier's label for a language."""
    base = base_language(code)
    return _LABELS.get(base, base)


@cache
def language_classifier() -> Any:
    """Return py3langid's classifier, which is loaded on first use."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def other_language(texts: Iterable[str], expected: str) -> str | None:
    """Return the label of the language that most of the text is in, if hardly any is in the `expected` language."""
    letters_by_text = {text: sum(map(str.isalpha, text)) for text in texts}
    letter_count = sum(letters_by_text.values())
    expected_label = label_of(expected)
    if letter_count < MIN_LETTERS or expected_label not in language_classifier().nb_classes:
        return None

    letters_by_label = Counter[str]()
    for text, count in letters_by_text.items():
        label, _ = language_classifier().classify(text)
        letters_by_label[label] += count
    likeliest_label, likeliest_count = letters_by_label.most_common(1)[0]
    is_expected_absent = letters_by_label[expected_label] < MAX_SHARE_IF_ABSENT * letter_count
    if is_expected_absent and likeliest_count > MIN_SHARE_IF_PLAIN * letter_count:
        return likeliest_label
    return None


def seems_to_be_in(text: str, language: str) -> bool:
    """Tell whether one text, of a few words at least, is probably in a language."""
    label, probability = language_classifier().classify(text)
    return bool(label == label_of(language) and probability > MIN_PROBABILITY)


def are_easily_confused(label: str, language: str) -> bool:
    """Tell whether the identifier often gives this label to text in that language."""
    return any(label in relatives and label_of(language) in relatives for relatives in _CLOSE_RELATIVES)
