"""Read two of a string catalogue's languages as a corpus or as a translation memory."""

from collections.abc import Iterator
from pathlib import Path

from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Reading, Record, Sides
from dragoman.formats.xcstrings.catalogue import Catalogue, blame, localizations_of, read_catalogue
from dragoman.formats.xcstrings.localizations import (
    PHRASES,
    TRANSLATED,
    Leaf,
    LeafPath,
    has_text,
    leaves_of,
    plural_category,
    source_of,
)
from dragoman.text.languages import closest_codes, language_code
from dragoman.text.lines import open_binary, read_whole


def read(path: Path, sides: Sides) -> Reading:
    with open_binary(path) as stream:
        catalogue = read_catalogue(read_whole(stream, str(path)), str(path), sides.encoding)
    spellings = {language_code(spelling): spelling for spelling in (catalogue.source_language, *catalogue.languages)}
    sources = closest_codes(sides.source, spellings.keys() - {sides.target})
    targets = closest_codes(sides.target, spellings.keys() - set(sources))
    if len(sources) != 1 or len(targets) != 1:
        raise OtherLanguagesError(
            f"{path} has {', '.join(spellings.values())}, and not just one each of {sides.description}. Check --from "
            "and --to."
        )
    source = spellings[sources[0]]
    target = spellings[targets[0]]
    records = _read_records(catalogue, source, target, sides.verbatim, str(path))
    return Reading(layout=f"a string catalogue, from {source} to {target}", records=records)


def _read_records(catalogue: Catalogue, source: str, target: str, verbatim: bool, name: str) -> Iterator[Record]:
    for key in catalogue.entries:
        with blame(name, key):
            source_leaves = _leaves_in(catalogue, key, source)
            target_leaves = _leaves_in(catalogue, key, target)
        for path, source_leaf in source_leaves.items():
            target_leaf = target_leaves.get(path)
            if not target_leaf or not target_leaf.text.strip() or not source_leaf.text.strip():
                yield "untranslated"
            elif not (source_leaf.is_reviewed and target_leaf.is_reviewed):
                yield "unreviewed"
            elif verbatim:
                yield Entry(source_leaf.text, target_leaf.text, _context_of(path))
            else:
                yield Pair(source_leaf.text, target_leaf.text)


def _leaves_in(catalogue: Catalogue, key: str, language: str) -> dict[LeafPath, Leaf]:
    """Return a string's texts in a language. The source needs no review, and phrases don't correspond one to one."""
    entry = catalogue.entries[key]
    if language != catalogue.source_language:
        leaves = leaves_of(localizations_of(entry).get(language, {}))
    elif has_text(key, entry, language):
        source_leaves = leaves_of(source_of(key, entry, language))
        leaves = {path: Leaf(leaf.text, TRANSLATED) for path, leaf in source_leaves.items()}
    else:
        leaves = {}
    return {path: leaf for path, leaf in leaves.items() if path[-1] != PHRASES}


def _context_of(path: LeafPath) -> str:
    category = plural_category(path)
    return f"[plural form {category}]" if category else ""
