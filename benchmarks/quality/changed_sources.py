"""Measure how often a small change to an approved English sentence reaches its French translation.

Sentences of the memory gain or lose a negation, or get another number or another word. The changes, and the patterns
that judge each translation, are model-labelled: they were written by a language model, and no person has checked them.
"""

import random
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.files import write_lines
from dragoman import Translator
from dragoman.data.locate import locate
from dragoman.formats.pairs import Pair

ENGLISH_NEGATION = re.compile(r"\b(no|not|non|none|never|neither|nor|cannot|without|unless)\b", re.IGNORECASE)
FRENCH_NEGATION = re.compile(r"\b(ne|pas|non|ni|aucun\w*|nul\w*|jamais|sans|interdit\w*)\b|\bn['’]", re.IGNORECASE)
VERB = r"\b(must|shall|may|is|are)\b"
WORDS = [
    ("before", "after", "après|suivant|postérieur"),
    ("after", "before", "avant|précéd|antérieur"),
    ("less", "more", "plus|supérieur"),
    ("written", "oral", "oral|verbal"),
    ("employer", "employee", r"employée?s?\b"),
    ("year", "week", "semaine"),
    ("first", "last", "derni"),
    ("Canada", "Mexico", "Mexi"),
]


class Case(NamedTuple):
    source: str
    is_right: Callable[[str], object]


def gaining(pairs: list[Pair]) -> Iterator[Case]:
    for number, (source, target) in enumerate(pairs):
        if re.search(VERB, source) and not (ENGLISH_NEGATION.search(source) or FRENCH_NEGATION.search(target)):
            yield Case(re.sub(VERB, rf"\1 {'not' if number % 4 else 'never'}", source, count=1), FRENCH_NEGATION.search)


def losing(pairs: list[Pair]) -> Iterator[Case]:
    for source, target in pairs:
        if (
            len(ENGLISH_NEGATION.findall(source)) == 1
            and re.search(f"{VERB} not ", source)
            and FRENCH_NEGATION.search(target)
        ):
            yield Case(source.replace(" not ", " "), lambda text: not FRENCH_NEGATION.search(text))


def renumbered(pairs: list[Pair]) -> Iterator[Case]:
    """Change a number, and the first word too, or else the memory would just replace it."""
    for source, target in pairs:
        numbers = [re.findall(r"\d+", side) for side in (source, target)]
        if (found := re.search(r" (\d\d) (?=[a-z])", source)) and [each.count(found[1]) for each in numbers] == [1, 1]:
            old, new = found[1], str(int(found[1]) + 7)
            changed = f"Moreover, {source[0].lower()}{source[1:]}".replace(found[0], f" {new} ")
            yield Case(changed, lambda text, old=old, new=new: {old, new} & set(re.findall(r"\d+", text)) == {new})


def reworded(pairs: list[Pair]) -> Iterator[Case]:
    for number, (source, target) in enumerate(pairs):
        old, new, french = WORDS[number % len(WORDS)]
        if len(re.findall(rf"\b{old}\b", source)) == 1 and new not in source and not re.search(french, target):
            yield Case(re.sub(rf"\b{old}\b", new, source), re.compile(french).search)


def toy_memory() -> str:
    rows = [
        f"The dog is {word}here in 20 days before noon.\tLe chien {verb} ici dans 20 jours."
        for word, verb in (("", "est"), ("not ", "n'est pas"))
    ]
    write_lines(path := toys.empty_folder() / "memory.tsv", ["en\tde", *rows])  # As the toy model's languages.
    return str(path)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English to French.", type=model_name)
    parser.add_input("memory", toy_memory, "A corpus of English and French.", type=str)
    arguments = parser.parse()
    alone = Translator.load(arguments.model, target=None if arguments.toy else "fr")
    remembering = alone.with_memory(alone.memory.with_corpora(arguments.memory))
    pairs = [pair for part in locate(arguments.memory, "en", alone.target) for pair in part.read()]
    pairs = [pair for pair in dict(map(tuple, pairs)).items() if 40 < len(pair[0]) < 200]
    random.Random(0).shuffle(pairs)
    print("| The source | Sentences | Right alone | Right with the memory |")
    kinds = {"Gains a negation": (gaining, 70), "Loses a negation": (losing, 70), "Changes a number": (renumbered, 60)}
    for name, (cases_of, count) in (kinds | {"Changes another word": (reworded, 100)}).items():
        cases = list(islice(cases_of(pairs), count))
        found = (each.n_best(case.source for case in cases) for each in (alone, remembering))
        right = (
            sum(bool(case.is_right(best.text)) for case, (best,) in zip(cases, each, strict=True)) for each in found
        )
        print(f"| {name} | {len(cases)} | {' | '.join(map(str, right))} |")


if __name__ == "__main__":
    main()
