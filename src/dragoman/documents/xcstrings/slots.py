"""Decide which texts a string needs in the target language, and how they fit with those that it has."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from dragoman.formats.xcstrings.localizations import (
    NEW,
    Leaf,
    LeafPath,
    as_category,
    leaves_of,
    name_of,
    plural_category,
    substitution_of,
)
from dragoman.formats.xcstrings.patching import JsonObject
from dragoman.protect.spans import find_spans
from dragoman.text.plurals import CATEGORIES, TargetForm, categories_of, nearest_forms, numbers_of


class Slot(NamedTuple):
    """A slot is a place for one text in the target's localization, with the source that it is translated from."""

    path: LeafPath
    source: str
    specifier: str = ""  # In a substitution, the type of its number, such as `lld`.
    context: str = ""
    forms: tuple[TargetForm, ...] = ()


class Filling(NamedTuple):
    """A filling says what becomes of a string's localization in the target language."""

    slots: list[Slot]
    translations: dict[LeafPath, Leaf]  # The texts that stay, or that stand in a slot.
    outdated: dict[LeafPath, Leaf]  # They were made for variations that the source no longer has.
    starts_afresh: bool = False  # The tree has branches that must go.
    has_gaps: bool = False  # It has places for text that the source has nothing for.


def plan_filling(
    key: str, source: JsonObject, target: JsonObject, language: str, recorded_names: Collection[str]
) -> Filling:
    """Fit a string's translation to its source.

    Each language may vary a string in its own way. So a translation of another shape stays whole, unless it is an
    unreviewed one that had its source's shape when it was recorded.
    """
    source_leaves = leaves_of(source)
    source_texts = {leaf.text for leaf in source_leaves.values()}
    leaves = leaves_of(target)
    translations = {path: leaf for path, leaf in leaves.items() if _is_translation(leaf, source_texts)}
    slots = _slots_of(source, source_leaves, language, leaves)
    paths = {slot.path for slot in slots}

    unreviewed = [path for path, leaf in translations.items() if not leaf.is_reviewed]
    replaceable = {path for path in unreviewed if name_of(key, path) in recorded_names}
    if _has_other_shape(translations, slots) and replaceable != translations.keys():
        return Filling([], translations, outdated={}, has_gaps=len(translations) < len(leaves))
    outdated = {path: leaf for path, leaf in translations.items() if path in replaceable and path not in paths}
    translations = {path: leaf for path, leaf in translations.items() if path not in outdated}
    starts_afresh = bool(outdated) or _has_other_shape(leaves, slots)
    # A reviewer may mean a text to be blank.
    slots = [slot for slot in slots if slot.path not in translations or translations[slot.path].text.strip()]
    return Filling(slots, translations, outdated, starts_afresh)


def _is_translation(leaf: Leaf, source_texts: set[str]) -> bool:
    """Tell a translation from the blank, or the copy of its source, that Xcode puts in the place of a missing one."""
    if leaf.is_reviewed:
        return True
    return bool(leaf.text.strip()) and not (leaf.state == NEW and leaf.text in source_texts)


def _has_other_shape(paths: Collection[LeafPath], slots: list[Slot]) -> bool:
    """Tell whether a translation has branches that its source lacks, or does without one of its substitutions."""
    branches = {as_category(path, "other") for path in paths}
    if not branches:
        return False
    if branches - {as_category(slot.path, "other") for slot in slots}:
        return True
    substituted = [slot for slot in slots if "substitutions" in slot.path and slot.source.strip()]
    return any(as_category(slot.path, "other") not in branches for slot in substituted)


def _slots_of(
    source: JsonObject, leaves: dict[LeafPath, Leaf], language: str, existing_paths: Collection[LeafPath]
) -> list[Slot]:
    texts_by_branch: dict[LeafPath, dict[str, str]] = defaultdict(dict)
    specifiers = {}
    for path, leaf in leaves.items():
        branch = as_category(path, "other")
        texts_by_branch[branch][plural_category(path)] = leaf.text
        substitution = substitution_of(path, source) or {}
        specifiers[branch] = str(substitution.get("formatSpecifier", ""))

    slots = []
    for branch, texts in texts_by_branch.items():
        if plural_category(branch):
            slots += _plural_slots(Slot(branch, "", specifiers[branch]), texts, language, existing_paths)
        else:
            slots.append(Slot(branch, texts[""], specifiers[branch]))
    return slots


def _plural_slots(plural: Slot, texts: dict[str, str], language: str, existing: Collection[LeafPath]) -> list[Slot]:
    """Return a slot for each of a language's plural categories, given the source's text for each of its own."""
    variable_counts = {category: _count_variables(text) for category, text in texts.items()}
    source_categories = nearest_forms({category: count > 0 for category, count in variable_counts.items()}, language)
    if "zero" in texts:  # Foundation uses it for 0 in every language.
        source_categories.setdefault("zero", "zero")
    for category in source_categories.keys() - texts.keys():
        is_for_millions = not numbers_of(category, language)  # Xcode doesn't ask for it, and `other` stands in.
        if is_for_millions and as_category(plural.path, category) not in existing:
            del source_categories[category]

    form_counts = Counter(texts[source_category] for source_category in source_categories.values())
    slots = []
    for category in filter(source_categories.__contains__, CATEGORIES):
        source_category = source_categories[category]
        slot = plural._replace(path=as_category(plural.path, category), source=texts[source_category])
        if form_counts[slot.source] > 1 or len(categories_of(language) or ()) > 2:
            slot = slot._replace(context=f"[plural form {category}]")
        if variable_counts[source_category] >= variable_counts.get("other", 0):
            numbers = numbers_of(category, language)
            if category == "zero":
                numbers = numbers or (0,)
            names = ("arg",) if "%arg" in slot.source else ()
            slot = slot._replace(forms=(TargetForm(numbers, source_category, names),))
        slots.append(slot)
    return slots


def _count_variables(text: str) -> int:
    return sum(span.role == "variable" for span in find_spans(text))
