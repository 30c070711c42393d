"""Measure how often a small change to an approved English sentence reaches its French translation.

Sentences of the memory gain or lose a negation, or get another number or another word. The changes, and the patterns
that judge each translation, are model-labelled: they were written by a language model, and no person has checked them.
"""

import random
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.files import read_pairs
from benchmarks.common.reporting import print_table
from dragoman import Translator
from dragoman.formats.pairs import Pair

SOURCE_LENGTHS = range(41, 200)  # In characters.
ENGLISH_NEGATION = re.compile(r"\b(?:no|not|non|none|never|neither|nor|cannot|without|unless)\b", re.IGNORECASE)
FRENCH_NEGATION = re.compile(r"\b(?:ne|pas|non|ni|aucun\w*|nul\w*|jamais|sans|interdit\w*)\b|\bn['’]", re.IGNORECASE)
VERB = re.compile(r"\b(?P<verb>must|shall|may|is|are)\b")
NEGATED_VERB = re.compile(f"{VERB.pattern} not ")
NUMBER = re.compile(r"\d+")
TWO_DIGITS_BEFORE_A_WORD = re.compile(r" (?P<number>\d\d) (?=[a-z])")


class WordChange(NamedTuple):
    old: str
    new: str
    french: str  # A pattern for the new word's translations.


WORD_CHANGES = [
    WordChange("before", "after", "après|suivant|postérieur"),
    WordChange("after", "before", "avant|précéd|antérieur"),
    WordChange("less", "more", "plus|supérieur"),
    WordChange("written", "oral", "oral|verbal"),
    WordChange("employer", "employee", r"employée?s?\b"),
    WordChange("year", "week", "semaine"),
    WordChange("first", "last", "derni"),
    WordChange("Canada", "Mexico", "Mexi"),
]


class Case(NamedTuple):
    source: str
    is_right: Callable[[str], bool]  # It judges a translation.


def is_negated(french: str) -> bool:
    return bool(FRENCH_NEGATION.search(french))


def has_new_number(old: str, new: str, text: str) -> bool:
    numbers = NUMBER.findall(text)
    return new in numbers and old not in numbers


def has_match(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text))


def add_negation(pairs: list[Pair]) -> Iterator[Case]:
    for pair, negation in zip(pairs, cycle(["never", "not", "not", "not"])):
        has_negation = ENGLISH_NEGATION.search(pair.source) or is_negated(pair.target)
        if VERB.search(pair.source) and not has_negation:
            yield Case(VERB.sub(rf"\g<verb> {negation}", pair.source, count=1), is_negated)


def remove_negation(pairs: list[Pair]) -> Iterator[Case]:
    for pair in pairs:
        has_one_negation = len(ENGLISH_NEGATION.findall(pair.source)) == 1
        if has_one_negation and NEGATED_VERB.search(pair.source) and is_negated(pair.target):
            yield Case(pair.source.replace(" not ", " "), lambda text: not is_negated(text))


def change_number(pairs: list[Pair]) -> Iterator[Case]:
    """Change a number that each side has once. The first word changes too, so the memory can't just swap it."""
    for pair in pairs:
        match = TWO_DIGITS_BEFORE_A_WORD.search(pair.source)
        if not match:
            continue
        old = match["number"]
        if all(NUMBER.findall(side).count(old) == 1 for side in pair):
            new = str(int(old) + 7)
            source = f"Moreover, {pair.source[0].lower()}{pair.source[1:]}".replace(f" {old} ", f" {new} ")
            yield Case(source, partial(has_new_number, old, new))


def change_word(pairs: list[Pair]) -> Iterator[Case]:
    for pair, change in zip(pairs, cycle(WORD_CHANGES)):
        source, replacements = re.subn(rf"\b{change.old}\b", change.new, pair.source)
        has_new_word = change.new in pair.source or has_match(change.french, pair.target)
        if replacements == 1 and not has_new_word:
            yield Case(source, partial(has_match, change.french))


CHANGES = {
    "Gains a negation": add_negation,
    "Loses a negation": remove_negation,
    "Changes a number": change_number,
    "Changes another word": change_word,
}


def count_right(translator: Translator, cases: list[Case]) -> int:
    results = translator.n_best([case.source for case in cases])
    right = [case for case, (best,) in zip(cases, results, strict=True) if case.is_right(best.text)]
    return len(right)


def read_approved_pairs(corpus: str, target: str) -> list[Pair]:
    """Return the newest pair of each source of a middling length, in a seeded random order."""
    newest = {pair.source: pair for pair in read_pairs(corpus, target)}
    pairs = [pair for pair in newest.values() if len(pair.source) in SOURCE_LENGTHS]
    random.Random(0).shuffle(pairs)
    return pairs


def toy_memory() -> str:
    """Write two French pairs, which pass for German, as that is the toy model's language."""
    pairs = [
        Pair("The dog is here in 20 days, just before noon.", "Le chien est ici dans 20 jours."),
        Pair("The dog is not here in 20 days, just before noon.", "Le chien n'est pas ici dans 20 jours."),
    ]
    return toys.as_corpus(pairs)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English to French.")
    parser.add_input("memory", toy_memory, "A corpus of English and French.")
    parser.add_size("--sentences", full=70, toy=2, help="How many to change in each way.")
    arguments = parser.parse()
    target = "de" if arguments.toy else "fr"
    alone = Translator.load(arguments.model, target=target)
    with_memory = alone.with_memory(alone.memory.with_corpora(arguments.memory))
    pairs = read_approved_pairs(arguments.memory, target)

    rows = []
    for name, make_cases in CHANGES.items():
        cases = list(islice(make_cases(pairs), arguments.sentences))
        row = {
            "The source": name,
            "Sentences": len(cases),
            "Right with the model alone": count_right(alone, cases),
            "With the memory": count_right(with_memory, cases),
        }
        rows.append(row)
    print_table(rows)


if __name__ == "__main__":
    main()
