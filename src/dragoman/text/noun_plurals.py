"""Guess the plural of a term from its ending. Where the ending leaves a choice, a model can make it."""

import re

from dragoman.text.languages import base_language

# The first pattern that matches the end of a word gives what that end may become. `¨` adds an umlaut to the word.
_RULES = {
    "en": {"(?<=[^aeiou])y": ["ies"], "(?:s|x|z|ch|sh)": [r"\g<0>es"], "": ["s"]},
    "fr": {
        "[sxz]": [r"\g<0>"],
        "(?:(?<!land)au|(?<!pn|bl)eu)": [r"\g<0>x"],
        "ai?l": ["aux", r"\g<0>s"],
        "(?:er|ir|re)": [r"\g<0>s", r"\g<0>"],  # It may be a verb.
        "": ["s"],
    },
    "es": {"ón": ["ones"], "z": ["ces"], "[aeiouáéó]": [r"\g<0>s"], "[sx]": [r"\g<0>"], "": ["es", ""]},
    "pt": {
        "ão": ["ões", "ães", "ãos"],
        "m": ["ns"],
        "l": ["is"],
        "[rz]": [r"\g<0>es", r"\g<0>"],
        "s": ["s"],
        "": ["s"],
    },
    "it": {"(?<=[cg])a": ["he"], "io": ["i"], "[oe]": ["i", r"\g<0>"], "a": ["e", "i"]},
    "nl": {"heid": ["heden"], "ing": ["ingen"], "(?:e|el|er|en)": [r"\g<0>s", r"\g<0>"], "": ["en", "s", ""]},
    "ro": {"ă": ["e", "i"], "ie": ["ii"], "e": ["i", "e"], "u": ["i", "e", "uri"], "": ["i", "e", "uri"]},
    "de": {
        "^[a-zäöü].*": [r"\g<0>"],  # It is no noun.
        "(?:ung|heit|keit|schaft|ion|tät|ei|[ae]nz|ik|tur|[st]or|ist|ant|frau)": [r"\g<0>en"],
        "(?<=er)in": ["innen"],
        "nis": ["nisse"],
        "(?:bäude|birge|mälde|webe|häuse|lände|äse)": [r"\g<0>"],
        "e": ["en"],
        "(?:er|el)": [r"\g<0>", r"\g<0>n", r"\g<0>¨"],
        "(?:en|lein)": [r"\g<0>"],
        "(?:a|um|us)": ["en", r"\g<0>s", r"\g<0>e¨", r"\g<0>er¨"],
        "[ioy]": [r"\g<0>s"],
        "": ["e", "e¨", "en", "er¨", "s"],
    },
}
# In these languages a term's adjectives agree with its noun, and what follows one of these words doesn't.
_PREPOSITIONS = {
    "fr": re.compile(r" (?:d['’]|(?:de|du|des|à|au|aux|en|par|pour|sur|sans) )"),
    "es": re.compile(r" (?:de|del|a|al|en|por|para|con|sin) "),
    "pt": re.compile(r" (?:de|d[ao]s?|a|em|por|para|com|sem) "),
    "it": re.compile(r" (?:d['’]|(?:di|del\w*|da|a|in|per|con) )"),
}
_LAST_BACK_VOWEL = re.compile(r"(?<![eE])(?:au|[aouAOU])(?=[^aeiouäöü]*(?:e[lr]?)?$)")
_UMLAUTS = str.maketrans("aouAOU", "äöüÄÖÜ")


def plural_forms(term: str, language: str) -> list[str]:
    """Return what a term's plural may be. With no rule for its language or its ending, that is the term itself."""
    language = base_language(language)
    if language not in _PREPOSITIONS:
        start, space, last_word = term.rpartition(" ")
        return [start + space + form for form in _word_plurals(last_word, language)]

    preposition = _PREPOSITIONS[language].search(term)
    head_end = preposition.start() if preposition else len(term)
    noun, *adjectives = term[:head_end].split(" ")
    plural_adjectives = [_word_plurals(word, language)[0] for word in adjectives]
    return [" ".join([form, *plural_adjectives]) + term[head_end:] for form in _word_plurals(noun, language)]


def _word_plurals(word: str, language: str) -> list[str]:
    is_ordinary_word = word[-1:].islower() and not any(map(str.isdigit, word))
    if not is_ordinary_word:
        return [word]
    for pattern, replacements in _RULES.get(language, {}).items():
        match = re.search(f"{pattern}$", word)
        if match:
            forms = [_apply_umlaut(word[: match.start()] + match.expand(ending)) for ending in replacements]
            return list(dict.fromkeys(forms))
    return [word]


def _apply_umlaut(form: str) -> str:
    if not form.endswith("¨"):
        return form
    return _LAST_BACK_VOWEL.sub(lambda vowel: vowel[0][0].translate(_UMLAUTS) + vowel[0][1:], form[:-1])
