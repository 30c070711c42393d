"""Give the plurals in a tree of strings the forms that the target language needs."""

import re
from dataclasses import replace
from difflib import SequenceMatcher

from dragoman.documents.document import InputFile
from dragoman.documents.resources.comments import indentation
from dragoman.documents.resources.tree import Node, PluralForm, Syntax, below_comment
from dragoman.protect.spans import find_spans
from dragoman.text.plurals import CATEGORIES, TargetForm, categories_of, nearest_forms, numbers_of

_COUNT_VARIABLE = re.compile(r"\{-?\s*count\b")
_COUNT_BEFORE_WORD = re.compile(rf"{_COUNT_VARIABLE.pattern}[^{{}}]*\}}+(?:</?\w+>|\s)*[^\W\d]")
_MIN_LIKENESS = 0.7  # Of the characters of a singular and its plural.
_COMPARED_CHARACTERS = 200

_Forms = dict[str, Node]  # The forms of one message, by their categories.


def adapt_plurals(node: Node, syntax: Syntax, file: InputFile) -> Node:
    """Return a tree whose plurals have the target language's forms. If it has no plurals, that is the same tree."""
    children = node.children or []
    replacements: dict[Node, list[Node]] = {}
    if any(child.key.endswith("other") for child in children):
        replacements = _replace_forms(children, syntax, file)
    for child in children:
        if child.children and child.is_for_translation:
            adapted = adapt_plurals(child, syntax, file)
            if adapted is not child:
                replacements[child] = [adapted]
    if not replacements:
        return node

    adapted_children = []
    for child in children:
        adapted_children += replacements.get(child, [child])
    return replace(node, children=adapted_children)


def _replace_forms(siblings: list[Node], syntax: Syntax, file: InputFile) -> dict[Node, list[Node]]:
    """Map the first form of each plural to the target language's forms, and its other forms to none."""
    groups: dict[str, _Forms] = {}
    staying_forms = set()
    for node in siblings:
        form = syntax.plural_form(node)
        if not form or not node.is_for_translation:
            continue
        if form.always_stays and _is_for_one_number(form.category, file.target):
            staying_forms.add((form.group, form.category))
        else:
            groups.setdefault(form.group, {})[form.category] = node

    strings = {node.key: node for node in siblings if node.value is not None}
    replacements: dict[Node, list[Node]] = {}
    for group, forms in groups.items():
        bare_key = strings.get(group)
        plural = _recognize_plural(forms, bare_key, (group, "zero") in staying_forms, syntax, file.source)
        if not plural:
            continue
        first, *others = forms.values()
        spare_forms = _spare_forms(forms, plural, file.target)
        if bare_key and "one" not in forms and "one" in (categories_of(file.source, plural.is_ordinal) or ()):
            forms["one"] = replace(_new_form(forms["other"], "one", syntax), value=bare_key.value)
        target_forms = _make_target_forms(forms, syntax, file.target, plural.is_ordinal)
        replacements[first] = spare_forms + [
            node for node in target_forms if (group, node.category) not in staying_forms
        ]
        _move_heading_up(replacements[first], first.heading)
        for other in others:
            replacements[other] = []
    return replacements


def _is_for_one_number(category: str, language: str) -> bool:
    """Tell whether a language has no other use for a category. Latvian's `zero` is for 10 too, so "None" won't do."""
    return (categories_of(language) or {}).get(category, True)


def _recognize_plural(
    forms: _Forms, bare_key: Node | None, has_zero: bool, syntax: Syntax, language: str
) -> PluralForm | None:
    """Return the `PluralForm` of the form `other`, or None if these nodes aren't a plural after all.

    Keys such as `step_one`, `step_two` and `step_other` aren't a plural, because their texts have no count variable and
    their endings aren't exactly the language's categories. `bare_key` is the string whose key has no ending, on which
    i18next falls back.
    """
    if "other" not in forms:
        return None
    plural = syntax.plural_form(forms["other"])
    if not plural or plural.is_certain:
        return plural
    categories = categories_of(language, plural.is_ordinal) or {}
    if len(forms) == 1 and len(categories) != 1 and not has_zero and not plural.is_ordinal:
        return plural if _reads_as_plural(forms["other"], bare_key) else None
    if not _has_count(forms):
        fits_language = not categories or forms.keys() == categories.keys()
        return plural if len(forms) > 1 and fits_language else None

    # Before version 23, i18next had no `_ordinal` in its keys, and it still falls back on such keys.
    has_ordinal_categories = forms.keys() == (categories_of(language, ordinal=True) or {}).keys()
    if has_ordinal_categories and not forms.keys() <= categories.keys():
        return plural._replace(is_ordinal=True)
    return plural


def _has_count(forms: _Forms) -> bool:
    return any(_COUNT_VARIABLE.search(node.value or "") for node in forms.values())


def _reads_as_plural(other: Node, bare_key: Node | None) -> bool:
    """Tell whether a lone `_other` is a plural, as "{{count}} cars" is, and not a choice, as "Other ({{count}})" is."""
    text = other.value or ""
    if _COUNT_BEFORE_WORD.search(text):
        return True
    if not bare_key or re.search(r"\bother\b", text, re.IGNORECASE):
        return False
    singular = bare_key.value or ""
    return SequenceMatcher(None, singular[:_COMPARED_CHARACTERS], text[:_COMPARED_CHARACTERS]).ratio() >= _MIN_LIKENESS


def _spare_forms(forms: _Forms, plural: PluralForm, language: str) -> list[Node]:
    """Return the forms that a language lacks, but that an app may ask for by their keys, as in `$t(album_one)`."""
    categories = categories_of(language, plural.is_ordinal)
    if plural.is_certain or not categories or _has_count(forms):
        return []
    return [replace(node) for category, node in forms.items() if category not in categories]


def _make_target_forms(forms: _Forms, syntax: Syntax, language: str, is_ordinal: bool) -> list[Node]:
    """Return a node for each of a language's plural categories, with the source text that suits the category best."""
    variable_counts = {
        category: _count_variables(syntax.unescape(node.value or "")) for category, node in forms.items()
    }
    # "{{name}} has a dog" has a variable, but not the number.
    needed_count = max(1, variable_counts["other"])
    shows_number = {category: count >= needed_count for category, count in variable_counts.items()}
    source_categories = nearest_forms(shows_number, language, is_ordinal)
    nodes = []
    for category in CATEGORIES:
        if category in source_categories:
            node = forms.get(category) or _new_form(forms["other"], category, syntax)
            source_category = source_categories[category]
            node = replace(node, value=forms[source_category].value, category=category)
            if variable_counts[source_category] >= variable_counts["other"]:
                numbers = numbers_of(category, language, is_ordinal)
                names = ("count",) if _COUNT_VARIABLE.search(node.value or "") else ()
                node.forms = (TargetForm(numbers, source_category, names, is_ordinal),)
            nodes.append(node)
    return nodes


def _new_form(other: Node, category: str, syntax: Syntax) -> Node:
    """Return a form that the source lacks. It gets the indent of the form `other`, but not its comments."""
    without_comments = replace(other, heading="", before=indentation(other), after="")
    return syntax.as_category(without_comments, category)


def _move_heading_up(forms: list[Node], heading: str) -> None:
    """Put the comments that stood above a plural above the first of its new forms."""
    for form in forms:
        if form.heading == heading:
            form.heading = ""
    forms[0].heading = below_comment(heading, forms[0].heading, newline="\n")


def _count_variables(text: str) -> int:
    return sum(span.role == "variable" for span in find_spans(text))
