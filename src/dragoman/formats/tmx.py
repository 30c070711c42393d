"""Read TMX, the exchange format of translation memories, in versions 1.1 to 1.4."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dragoman.formats.inline_codes import coded_pair
from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Reading, Record, Sides
from dragoman.formats.safe_xml import XML_LANG, Element, sentence_in, stream
from dragoman.text.languages import best_matches, language_code


def read(path: Path, sides: Sides) -> Reading:
    return Reading("TMX, with a pair from each unit", _units(path, sides))


def _units(path: Path, sides: Sides) -> Iterator[Record]:
    """Yield a unit for each `tu`. A side is the first variant with its very code, or else the first of its language."""
    languages: set[str] = set()
    has_both = False
    for unit in stream(path, "tmx", "tu"):
        variants = unit.findall("{*}tuv")
        codes = [language_code(variant.get(XML_LANG) or variant.get("lang") or "") for variant in variants]
        languages.update(codes)
        matches = best_matches(codes, sides.source, sides.target)
        has_both |= all(matches)
        found = [variants[each[0]].find("{*}seg") if each else None for each in matches]
        if not all(map(str.strip, texts := list(map(sentence_in, found)))):
            yield "untranslated"
        else:
            yield (
                _entry(found[0], found[1], (unit, *(variants[each[0]] for each in matches)))
                if sides.verbatim
                else Pair(*texts)
            )
    if languages and not has_both:
        raise OtherLanguagesError(
            f"{path} has no unit in both {sides.source} and {sides.target}. Its languages are "
            f"{', '.join(sorted(languages)[:30])}. Check --from and --to."
        )


def _entry(source: Element | None, target: Element | None, holders: Sequence[Element]) -> Record:
    """Return an entry with the latest of its dates. Translators' tools sign a machine's translation as `MT!`."""
    if any((each.get("changeid") or each.get("creationid")) == "MT!" for each in holders):
        return "unreviewed"
    dates = (re.sub(r"\D", "", each.get("changedate") or each.get("creationdate") or "") for each in holders)
    return Entry(*coded_pair(source, target), changed=max(dates))
