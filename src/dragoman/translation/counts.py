"""The stage `counts`, which chooses a number for the model to read in place of each count.

A model reads a placeholder as a name, so "X1 files" becomes "les fichiers X1". It knows what to do with "17 files",
and with 1, 2 or 17 it writes the plural form that the number calls for. `decode` writes the numbers into a request,
and turns them back into placeholders, so no other stage ever sees one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dragoman.inference.loading import LoadedModel
from dragoman.inference.requests import Example
from dragoman.protect.counts import Variable, find_counts, read_variables
from dragoman.protect.masking import ANY_PLACEHOLDER, PLACEHOLDERS, write_placeholders
from dragoman.text.languages import base_language
from dragoman.text.locales import number_format, spellings
from dragoman.text.plurals import TargetForm, category_of
from dragoman.text.vocabulary import END, Vocabulary
from dragoman.translation.lost_letters import LOST
from dragoman.translation.paragraph import Paragraph
from dragoman.translation.sentence import Sentence
from dragoman.translation.source_text import SourceText

# A model seldom spells these out, and has no idiom for them, as it has for 12 eggs, 15 days or 24 hours.
PLURAL_NUMBERS = (17, 28, 35, 46, 59, 67, 78, 86, 95)
SINGULAR_NUMBERS = (1, 21, 31, 41)

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SPELLED_PLACEHOLDER = re.compile("X[1-9]")
# What a model adds to one number, and what would be wrong beside another: "d'1", "-17", "17e" and "17 %".
_ADDITIONS = (r"[a-zA-Z]['’]?{}", r"(?<!\w)[-−+$€£] ?{}", r"{}[a-zA-Zèé°ºª]", r"{}\s?[%$€£]")


def choose_numbers(paragraph: Paragraph, source: SourceText, model: LoadedModel) -> Paragraph:
    """Give each count of a paragraph's unmatched sentences a number that its sentence doesn't have otherwise."""
    if not paragraph.spans:
        return paragraph
    language = model.direction.source
    is_english = base_language(language) == "en"
    fields = {field.marker: field for field in source.fields}

    sentences = list(paragraph.sentences)
    for index, sentence in enumerate(sentences):
        has_distinct_placeholders = len(sentence.spans) <= len(PLACEHOLDERS)
        if has_distinct_placeholders and not sentence.is_matched:
            variables = read_variables(sentence.source, sentence.spans, fields, is_english)
            sentences[index] = _take_numbers(sentence, _suitable_numbers(variables, source.forms, language))
    return replace(paragraph, sentences=sentences)


def _take_numbers(sentence: Sentence, suitable: dict[int, Sequence[float]]) -> Sentence:
    """Give each count the first of its suitable numbers that is still free. If none is, it keeps its placeholder."""
    spans = list(sentence.spans)
    taken = [number.replace(",", ".") for number in _NUMBER.findall(f"{sentence.source} {sentence.prefix}")]
    for index, numbers in suitable.items():
        number = next((str(number) for number in numbers if str(number) not in taken), "")
        spans[index] = spans[index]._replace(number=number)
        taken.append(number)
    return replace(sentence, spans=spans)


def _suitable_numbers(
    variables: dict[int, Variable], forms: Sequence[TargetForm], language: str
) -> dict[int, Sequence[float]]:
    """Map each count's index to the numbers that suit it, the best first. The counts of plural forms come first."""
    counts = find_counts(variables)
    numbers: dict[int, Sequence[float]] = {}
    for form in reversed(forms):
        for index in _counts_of_form(form, variables, counts):
            numbers.setdefault(index, _rank_numbers(form, language))
    for index in counts:
        numbers.setdefault(index, SINGULAR_NUMBERS if variables[index].wording == "one" else PLURAL_NUMBERS)
    return numbers


def _counts_of_form(form: TargetForm, variables: dict[int, Variable], counts: list[int]) -> list[int]:
    """Return the indices of the variables that may hold the number by which a program chooses this form."""
    named = [index for index, variable in variables.items() if variable.name in form.names]
    if named:
        return named
    wording = "one" if form.source_category == "one" else "other"
    agreeing = [index for index in counts if variables[index].wording == wording]
    if agreeing or form.names:
        return agreeing
    if counts:
        return counts[:1]

    # Of variables that take any text, the first may be a subject, as in "%s sends %s files".
    before_nouns = [index for index, variable in variables.items() if variable.precedes_noun]
    agreeing = [index for index in before_nouns if variables[index].wording == wording]
    return (agreeing or before_nouns)[-1:]


def _rank_numbers(form: TargetForm, language: str) -> list[float]:
    """Sort a form's numbers, with those first that agree with its source's wording.

    0 comes last, as models give it the plural even in French. A form that is only for millions takes any large number.
    """

    def rank(number: float) -> tuple[bool, bool, bool]:
        disagrees = category_of(number, language, form.is_ordinal) != form.source_category
        return number == 0, disagrees, number not in PLURAL_NUMBERS

    return sorted(form.numbers or PLURAL_NUMBERS, key=rank)


def has_numbers(sentence: Sentence) -> bool:
    return any(span.number for span in sentence.spans)


def write_numbers(sentence: Sentence, model: LoadedModel) -> Sentence:
    """Return a sentence whose request has numbers for its counts. Its examples get the same numbers."""
    if not has_numbers(sentence):
        return sentence
    source_vocabulary, target_vocabulary = model.vocabularies
    source_numbers = _spell_numbers(sentence, model.direction.source)
    target_numbers = _spell_numbers(sentence, model.direction.target)
    prefix = model.direction.prefix
    max_tokens = model.manifest.max_scored_tokens  # A number may take more tokens than its placeholder.

    def write_source(ids: Sequence[int]) -> list[int]:
        return [*prefix, *_write_in(ids[len(prefix) : -1], source_numbers, source_vocabulary), END]

    examples = []
    for source, target, similarity in sentence.request.examples:
        numbered_target = (*_write_in(target[:-1], target_numbers, target_vocabulary), END)
        example = Example(tuple(write_source(source)), numbered_target, similarity)
        if max(len(example.source), len(example.target)) <= max_tokens:
            examples.append(example)
    request = replace(sentence.request, source=write_source(sentence.request.source), examples=examples)
    if len(request.source) > max_tokens:
        return sentence
    return replace(sentence, request=request)


def _spell_numbers(sentence: Sentence, language: str) -> dict[str, str]:
    """Map each count's placeholder, as the model reads it, to its number as a language writes it."""
    format = number_format(language)
    decimal = format.decimal if format else "."
    return {write_placeholders(placeholder): number.replace(".", decimal) for placeholder, number in _counts(sentence)}


def _write_in(ids: Sequence[int], numbers: dict[str, str], vocabulary: Vocabulary) -> list[int]:
    text = vocabulary.decode(ids, unknown=LOST)
    return vocabulary.encode(_SPELLED_PLACEHOLDER.sub(lambda match: numbers.get(match[0], match[0]), text))


def read_numbers(translation: str, sentence: Sentence, language: str) -> str | None:
    """Turn a translation's numbers back into placeholders. Return None unless that gives a sound translation."""
    constraints = sentence.constraints
    placeholders = {number: placeholder for placeholder, number in _counts(sentence)}
    text = _NUMBER.sub(lambda match: placeholders.get(match[0].replace(",", "."), match[0]), translation)
    if sorted(ANY_PLACEHOLDER.findall(text)) != sorted(ANY_PLACEHOLDER.findall(constraints.source)):
        return None
    has_new_digits = not set(re.findall(r"\d+", text)) <= set(re.findall(r"\d+", constraints.source + sentence.prefix))
    if has_new_digits or constraints.is_reordered(text):
        return None
    for number, placeholder in placeholders.items():
        if _has_addition(text, constraints.source, placeholder) or _is_spelt_out(number, text, language):
            return None
    return text


def _has_addition(translation: str, source: str, placeholder: str) -> bool:
    patterns = [addition.format(placeholder) for addition in _ADDITIONS]
    return any(re.search(pattern, translation) and not re.search(pattern, source) for pattern in patterns)


def _is_spelt_out(number: str, translation: str, language: str) -> bool:
    """Tell whether a translation has a number in words. The word for 1 doesn't count, as it is often an article."""
    if number == "1" or not number.isdigit():
        return False
    words = spellings(int(number), language) or ()
    return any(re.search(rf"\b{re.escape(word)}\b", translation.lower()) for word in words)


def _counts(sentence: Sentence) -> Iterator[tuple[str, str]]:
    """Yield the placeholder and the number of each of a sentence's counts."""
    for placeholder, span in sentence.constraints.placeholders():
        if span.number:
            yield placeholder, span.number
