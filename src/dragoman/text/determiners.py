"""The articles and other small words whose form depends on the noun after them."""

import re
from functools import cache

from dragoman.text.edits import Edit
from dragoman.text.languages import base_language
from dragoman.text.words import Range

# The forms of each group differ only in gender, case or elision, so that one can take the place of another.
_GROUPS = {
    "en": "a/an",
    "fr": "le/la/l' du/de_la/de_l' au/à_la/à_l' de/d' un/une ce/cet/cette mon/ma ton/ta son/sa tout/toute "
    "aucun/aucune quel/quelle tous_les/toutes_les certains/certaines le_présent/la_présente "
    "du_présent/de_la_présente au_présent/à_la_présente les des aux ces ses leur leurs",
    "es": "el/la los/las del/de_la al/a_la un/una unos/unas este/esta estos/estas ese/esa",
    "pt": "o/a os/as do/da dos/das no/na nos/nas ao/à aos/às pelo/pela um/uma este/esta seu/sua",
    "it": "il/lo/la/l' i/gli/le del/dello/della/dell' dei/degli/delle al/allo/alla/all' nel/nello/nella/nell' "
    "questo/questa",
    "nl": "de/het deze/dit",
    "ro": "un/o unui/unei acest/această",
    "de": "der/die/das/den/dem/des ein/eine/einen/einem/einer/eines kein/keine/keinen/keinem/keiner/keines "
    "dieser/diese/dieses/diesen/diesem jeder/jede/jedes/jeden/jedem sein/seine/seinen/seinem/seiner/seines "
    "ihr/ihre/ihren/ihrem/ihrer/ihres im/in_der am/an_der vom/von_der beim/bei_der zum/zur",
}
_VOWELS = "aeiouàâéèêëîïôùûœæ"
_MAY_BE_VOWELS = "hy"


def find_determiner(text: str, noun_start: int, language: str) -> Range | None:
    """Return the range of the determiner just before a position, with the space after it."""
    pattern = _pattern(base_language(language))
    match = pattern and pattern.search(text[:noun_start])
    if not match:
        return None
    return Range(*match.span())


def is_determiner(word: str, language: str) -> bool:
    """Tell whether a word is a determiner, or what elision has left of one."""
    groups = _groups_by_form(base_language(language))
    return f"{word.lower()} " in groups or f"{word.lower()}'" in groups


def determiner_choices(text: str, noun_start: int, language: str) -> list[Edit]:
    """Return an edit for each form that the determiner before a noun may have. With no determiner there are none."""
    char_range = find_determiner(text, noun_start, language)
    if not char_range:
        return []
    written = text[char_range.start : char_range.end]
    forms = _groups_by_form(base_language(language))[written.lower().replace("’", "'")]
    choices = []
    for form in _suiting_initial(forms, text[noun_start].lower()):
        if written[0].isupper():
            form = form.capitalize()
        if "’" in text:
            form = form.replace("'", "’")
        choices.append(Edit(char_range.start, char_range.end, form))
    return choices


def _suiting_initial(forms: list[str], initial: str) -> list[str]:
    elided = [form for form in forms if form.endswith("'")]
    if initial in _MAY_BE_VOWELS or not elided:
        return forms
    if initial in _VOWELS:
        return elided
    return [form for form in forms if form not in elided]


@cache
def _groups_by_form(language: str) -> dict[str, list[str]]:
    """Map each form to the forms of its group. A form ends in a space or an apostrophe."""
    groups: dict[str, list[str]] = {}
    for group in _GROUPS.get(language, "").split():
        forms = [f"{form} ".replace("_", " ").replace("' ", "'") for form in group.split("/")]
        groups |= dict.fromkeys(forms, forms)
    return groups


@cache
def _pattern(language: str) -> re.Pattern[str] | None:
    forms = [form.replace("'", "['’]") for form in _groups_by_form(language)]
    if not forms:
        return None
    return re.compile(rf"(?<![\w-])(?:{'|'.join(forms)})$", re.IGNORECASE)
