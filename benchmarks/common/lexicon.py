"""These functions draw a bilingual lexicon from a corpus by counting alone, so that no model decides what is right."""

import re
from collections import Counter, defaultdict
from itertools import product

from dragoman.formats.pairs import Pair

MIN_SHARED_LINES = 2
MIN_DICE = 0.5
MIN_LETTERS = 3
LETTERS = re.compile(r"[^\W\d_]+")


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def known_translations(pairs: list[Pair]) -> dict[str, str]:
    """Map source words to target words, where the two differ and are each other's sole best match by Dice score."""
    coefficients = _dice_coefficients(pairs)
    scores_by_source = defaultdict(list)
    scores_by_target = defaultdict(list)
    for (source, target), dice in coefficients.items():
        scores_by_source[source].append(dice)
        scores_by_target[target].append(dice)

    translations = {}
    for (source, target), dice in sorted(coefficients.items()):
        if dice < MIN_DICE or min(len(source), len(target)) < MIN_LETTERS or source.lower() == target.lower():
            continue
        if _is_sole_best(dice, scores_by_source[source]) and _is_sole_best(dice, scores_by_target[target]):
            translations[source] = target
    return translations


def consistent_terms(pairs: list[Pair]) -> dict[str, str]:
    """Return the known translations that the references use wherever their source has the word."""
    terms = known_translations(pairs)
    for pair in pairs:
        reference_words = set(words_of(pair.target))
        for word in words_of(pair.source):
            for form in (word, word.lower()):
                if form in terms and terms[form] not in reference_words:
                    del terms[form]
    return terms


def _dice_coefficients(pairs: list[Pair]) -> dict[tuple[str, str], float]:
    """Score each source word and target word, from 0 to 1, by how consistently they occur in the same pairs."""
    source_line_counts = Counter[str]()
    target_line_counts = Counter[str]()
    shared_line_counts = Counter[tuple[str, str]]()
    for pair in pairs:
        source_words = set(LETTERS.findall(pair.source))
        target_words = set(LETTERS.findall(pair.target))
        source_line_counts.update(source_words)
        target_line_counts.update(target_words)
        shared_line_counts.update(product(source_words, target_words))

    coefficients = {}
    for (source, target), count in shared_line_counts.items():
        if count >= MIN_SHARED_LINES:
            coefficients[source, target] = 2 * count / (source_line_counts[source] + target_line_counts[target])
    return coefficients


def _is_sole_best(value: float, values: list[float]) -> bool:
    return value == max(values) and values.count(value) == 1
