"""Read XLIFF 1.1, 1.2 and 2. A segment here is a `trans-unit` of version 1, or a `segment` of version 2."""

from collections.abc import Iterator
from pathlib import Path

from dragoman.formats.inline_codes import coded_pair
from dragoman.formats.pairs import Entry, OtherLanguagesError, Pair, Reading, Record, Sides
from dragoman.formats.safe_xml import XML_LANG, Element, local_name, sentence_in, stream
from dragoman.review.keys import XLIFF_CONTEXT, is_row_key
from dragoman.review.reading import row_unit

SEGMENTS = ("trans-unit", "segment")
NEEDS_REVIEW = "dragoman:needs-review"  # Version 2 has no such state, and leaves it to a tool's own `subState`.

_SIDES, _STATES = ("source", "target"), ("state", "subState", "state-qualifier")
_CONFIRMED = {"translated", "reviewed", "signed-off", "final"}


def read(path: Path, sides: Sides) -> Reading:
    first = next(stream(path, "xliff", *SEGMENTS), None) if sides.verbatim else None
    is_named = first is None or bool(languages_of(first)[1])
    return Reading("XLIFF, with a pair from each segment", _units(path, sides), is_named)


def segments_in(element: Element) -> list[Element]:
    return list(element.iter(*(f"{{*}}{name}" for name in SEGMENTS)))


def language_holder(segment: Element) -> tuple[Element, str, str]:
    """Return the element that declares a segment's languages, and its attributes for the source and the target."""
    root = segment.getroottree().getroot()
    if local_name(segment) == "segment":
        return root, "srcLang", "trgLang"
    return next(segment.iterancestors("{*}file"), root), "source-language", "target-language"


def languages_of(segment: Element) -> tuple[str | None, str | None]:
    """Return the languages that a segment declares, or else its file."""
    holder, source_key, target_key = language_holder(segment)
    source, target = (next((each.get(XML_LANG) for each in segment.iterfind(f"{{*}}{side}")), None) for side in _SIDES)
    return source or holder.get(source_key), target or holder.get(target_key)


def has_gaps(segment: Element) -> bool:
    """Tell whether a unit of version 1 is divided into sentences, of which only some are translated."""
    return any(not sentence_in(part).strip() for part in segment.iterfind("{*}target/{*}mrk[@mtype='seg']"))


def state_of(segment: Element) -> str:
    """Return a segment's state: `untranslated`, `fuzzy` or `done`."""
    source, target = segment.find("{*}source"), segment.find("{*}target")
    if target is None or not (text := sentence_in(target).strip()):
        return "untranslated"
    state = target.get("state") or segment.get("state") or ""
    if state in ("new", "needs-translation", "initial"):  # Many tools begin with a copy of the source.
        return "untranslated" if text == sentence_in(source).strip() else "fuzzy"
    if segment.get("approved") == "yes" or state in ("reviewed", "signed-off", "final"):
        return "done"
    suggested = not state and target.get("state-qualifier") in ("fuzzy-match", "mt-suggestion", "tm-suggestion")
    suggested |= any(each.get("conf") == "Draft" for each in segment.iterfind("{*}seg-defs/{*}seg"))  # Trados's.
    return "fuzzy" if suggested or state.startswith("needs-") or segment.get("subState") == NEEDS_REVIEW else "done"


def is_approved(segment: Element, with_gaps: bool = False) -> bool:
    """Tell whether a memory may have a segment. With no state, it must have no other sign of being unreviewed."""
    if state_of(segment) != "done" or (has_gaps(segment) and not with_gaps) or (verdict := _verdict(segment)) is False:
        return False
    qualifiers = (each.get("state-qualifier", "") for each in segment.iterfind("{*}target"))
    return bool(verdict) or not (segment.get("approved") == "no" or "leveraged-mt" in qualifiers)


def _verdict(segment: Element) -> bool | None:
    """Return whether a segment's attributes say that a person has confirmed it, or rejected it, or else None."""
    said = [each.get(name, "") for each in (segment, *segment.iterfind("{*}target")) for name in _STATES]
    if any("rejected" in each for each in said):
        return False
    is_confirmed = segment.get("approved") == "yes" or not _CONFIRMED.isdisjoint(said)
    return True if is_confirmed and state_of(segment) == "done" else None


def unit_of(segment: Element) -> Element:
    return next(segment.iterancestors("{*}unit"), segment)


def entries_of(segment: Element) -> Iterator[Entry]:
    """Yield the entries of a reviewed segment: its whole text, and its sentences if version 1 marks them."""
    whole = segment.find("{*}seg-source") if segment.find("{*}target/{*}mrk[@mtype='seg']") is not None else None
    yield Entry(*coded_pair(segment.find("{*}source") if whole is None else whole, segment.find("{*}target")))
    targets = {each.get("mid"): each for each in segment.iterfind("{*}target//{*}mrk[@mtype='seg']")}
    for source in segment.iterfind("{*}seg-source//{*}mrk[@mtype='seg']"):
        yield Entry(*coded_pair(source, targets.get(source.get("mid"))))


def _units(path: Path, sides: Sides) -> Iterator[Record]:
    other, has_ours, is_unnamed = None, False, False
    for segment in stream(path, "xliff", *SEGMENTS):
        if local_name(segment) == "segment" and segment.find("{*}source") is None:
            continue  # Another vocabulary's element of that name.
        languages = languages_of(segment)
        order, state = sides.order_of(*languages), "untranslated" if has_gaps(segment) else state_of(segment)
        is_unnamed |= state == "done" and not languages[1]
        has_ours |= bool(order)
        if not order:
            other = " to ".join(language or "any language" for language in languages)
            yield "other_language"
        elif is_row_key(key := unit_of(segment).get("id", "")):
            row = coded_pair(segment.find("{*}source"), segment.find("{*}target"), with_segments=False)[::order]
            context = segment.findtext(f"{{*}}context-group/{{*}}context[@context-type='{XLIFF_CONTEXT}']") or ""
            yield row_unit(Pair(*row), context, key, _verdict(segment))
        elif state == "done" and sides.verbatim and not is_approved(segment):
            yield "unreviewed"
        elif state == "done" and sides.verbatim:
            yield from (entry if order > 0 else Entry(entry.target, entry.source) for entry in entries_of(segment))
        elif state == "done":
            yield Pair(*[sentence_in(segment.find(f"{{*}}{side}")) for side in _SIDES][::order])
        else:
            yield "fuzzy" if state == "fuzzy" else "untranslated"
    if is_unnamed and has_ours:
        sides.warn(f"{path} doesn't name its target language. If it has another than the one asked for, take it out.")
    if other and not has_ours:
        raise OtherLanguagesError(
            f"{path} is from {other}, not {sides.source} to {sides.target}. Check --from and --to."
        )
