"""Read gettext's PO as a corpus or as a translation memory."""

from collections.abc import Iterator
from pathlib import Path

from dragoman.formats.headings import language_named, languages_in_name
from dragoman.formats.pairs import Entry, Order, OtherLanguagesError, Pair, Reading, Record, Sides
from dragoman.formats.plural_forms import context_of, numbers_by_form, sources_by_form
from dragoman.formats.po_syntax import Catalogue, PoEntry, parse
from dragoman.text.languages import base_language
from dragoman.text.lines import bare_name, open_binary, read_whole


def read(path: Path, sides: Sides) -> Reading:
    with open_binary(path) as stream:
        content = read_whole(stream, str(path))
    catalogue = parse(content, str(path), sides.encoding)

    target = _msgstr_language(catalogue, path, sides)
    if not target:
        sides.warn(f"{path} doesn't name its language. If it has another than the one asked for, take it out.")
    source = _msgid_language(catalogue, target, sides)
    order = sides.order_of(source, target)
    if not order:
        raise OtherLanguagesError(
            f"{path} is from {source or 'any language'} to {target or 'any language'}, not {sides.source} to "
            f"{sides.target}. Check --from and --to."
        )

    in_msgid, in_msgstr = sides.languages
    if order == "reversed":
        in_msgstr, in_msgid = sides.languages
    if not source and base_language(in_msgid) != "en":
        sides.warn(f"{path} doesn't name the language of its msgids, which are taken to be {in_msgid}, not English.")
    return Reading(
        layout=f"PO, with {in_msgid} in msgid and {in_msgstr} in msgstr",
        records=_read_records(catalogue, order, sides.verbatim),
        names_languages=bool(target),
    )


def approved_entries(catalogue: Catalogue) -> list[Entry]:
    """Return the translations that aren't fuzzy, as a memory keeps them."""
    records = _read_records(catalogue, "same", verbatim=True)
    return [record for record in records if isinstance(record, Entry)]


def _msgstr_language(catalogue: Catalogue, path: Path, sides: Sides) -> str:
    """Return the language that the header declares, or else the one in the path, or else an empty string."""
    declared = catalogue.metadata.get("Language")
    if declared:
        return language_named(declared, sides.languages) or declared
    return _language_in_path(path, sides)


def _language_in_path(path: Path, sides: Sides) -> str:
    """Return the language in a path such as `de.po`, `app-de.po`, `de/app.po` or `de/LC_MESSAGES/app.po`."""
    in_name = languages_in_name(bare_name(path), sides.languages)
    if in_name and in_name[-1]:
        return in_name[-1]
    folder = path.parent
    if folder.name == "LC_MESSAGES":
        folder = folder.parent
    in_folder = languages_in_name(folder.name, sides.languages)
    if len(in_folder) == 1:
        return in_folder[0]
    return ""


def _msgid_language(catalogue: Catalogue, target: str, sides: Sides) -> str | None:
    """Return the msgids' language: as the header declares, or else English by gettext's custom if that is plausible."""
    declared = catalogue.metadata.get("X-Source-Language")
    if declared:
        return declared
    if "en" not in map(base_language, sides.languages):
        return None
    is_into_english = base_language(target.lower()[:2]) == "en"
    if is_into_english and not _keeps_most_words(catalogue):
        return None
    return "en"


def _keeps_most_words(catalogue: Catalogue) -> bool:
    """Tell whether the translations repeat half or more of their msgids' words, as British English ones do."""
    word_count = 0
    kept_count = 0
    for entry in catalogue.entries:
        if entry.msgstr:
            words = set(entry.msgid.split())
            word_count += len(words)
            kept_count += len(words.intersection(entry.msgstr.split()))
    return kept_count >= word_count / 2


def _read_records(catalogue: Catalogue, order: Order, verbatim: bool) -> Iterator[Record]:
    """Yield each entry's records: only the first plural form for training, or all forms for a memory (`verbatim`)."""
    form_numbers = numbers_by_form(catalogue.metadata.get("Plural-Forms", ""))
    for entry in catalogue.entries:
        translation = entry.translation(0)
        if not translation.strip():
            yield "untranslated"
        elif entry.is_fuzzy:
            yield "fuzzy"
        elif verbatim:
            yield from _memory_entries(entry, form_numbers, order)
        else:
            yield Pair(_source_of_first_form(entry), translation).in_order(order)
    for _ in range(catalogue.obsolete_count):
        yield "obsolete"


def _memory_entries(entry: PoEntry, form_numbers: list[set[int]], order: Order) -> Iterator[Entry]:
    if entry.msgid_plural and form_numbers:
        sources = sources_by_form(entry, form_numbers)
    else:
        sources = [_source_of_first_form(entry)]
    for form, source in enumerate(sources):
        pair = Pair(source, entry.translation(form)).in_order(order)
        yield Entry(pair.source, pair.target, context_of(entry, form, len(form_numbers)))


def _source_of_first_form(entry: PoEntry) -> str:
    """Return the singular, or the plural if the language has one form for all numbers."""
    if len(entry.msgstr_plural) == 1:
        return entry.msgid_plural
    return entry.msgid
