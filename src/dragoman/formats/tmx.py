"""Read TMX, the exchange format of translation memories, in versions 1.1 to 1.4.

A translation unit, `<tu>`, has a variant, `<tuv>`, for each of its languages, and each variant has a `<seg>` of text.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from dragoman.formats.coded_pairs import coded_pair
from dragoman.formats.inline_codes import plain_text
from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Reading, Record, Sides
from dragoman.formats.safe_xml import XML_LANG, Element, stream
from dragoman.formats.scores import SCORE_PROPERTY, is_low_score
from dragoman.text.languages import find_side_indexes, language_code

_MACHINE_AUTHOR = "MT!"  # Translators' tools sign a machine's translation so.
_LANGUAGES_IN_MESSAGE = 30


def read(path: Path, sides: Sides) -> Reading:
    return Reading("TMX, with a pair from each unit", _read_records(path, sides))


def _read_records(path: Path, sides: Sides) -> Iterator[Record]:
    """Yield a record for each unit. A side is the first variant with exactly its code, or else with its language."""
    languages: set[str] = set()
    has_both_sides = False
    for unit in stream(path, "tmx", "tu"):
        variants = unit.findall("{*}tuv")
        codes = [language_code(variant.get(XML_LANG) or variant.get("lang") or "") for variant in variants]
        languages.update(codes)
        sources, targets = find_side_indexes(codes, sides.source, sides.target)
        if sources and targets:
            has_both_sides = True
            yield _make_record(unit, variants[sources[0]], variants[targets[0]], sides.verbatim)
        else:
            yield "untranslated"
    if languages and not has_both_sides:
        raise OtherLanguagesError(
            f"{path} has no unit in both {sides.source} and {sides.target}. Its languages are "
            f"{', '.join(sorted(languages)[:_LANGUAGES_IN_MESSAGE])}. Check --from and --to."
        )


def _make_record(unit: Element, source_variant: Element, target_variant: Element, verbatim: bool) -> Record:
    source = source_variant.find("{*}seg")
    target = target_variant.find("{*}seg")
    pair = Pair(plain_text(source), plain_text(target))
    if not pair.source.strip() or not pair.target.strip():
        return "untranslated"
    if not verbatim:  # The file is read for training, which needs no inline codes or review state.
        return pair

    elements = (unit, source_variant, target_variant)
    if any(_last_author(element) == _MACHINE_AUTHOR for element in elements):
        return "unreviewed"
    # A translator's tool names the person who changes or confirms a unit.
    is_unsure = _has_low_score(unit) and not any(element.get("changeid") for element in elements)
    coded = coded_pair(source, target)
    return Entry(coded.source, coded.target, changed_at=max(map(_last_change, elements)), is_unsure=is_unsure)


def _has_low_score(unit: Element) -> bool:
    scores = [prop.text or "" for prop in unit.findall("{*}prop") if prop.get("type") == SCORE_PROPERTY]
    return any(map(is_low_score, scores))


def _last_author(element: Element) -> str | None:
    return element.get("changeid") or element.get("creationid")


def _last_change(element: Element) -> str:
    """Return the digits of an element's date and time, or an empty string."""
    date = element.get("changedate") or element.get("creationdate") or ""
    return re.sub(r"\D", "", date)
