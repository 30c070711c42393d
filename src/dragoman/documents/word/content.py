"""Say what a paragraph shows, in a way that saving the document without an edit doesn't change.

Machine text whose content changed counts as approved by a person. So whatever a word processor is known to rewrite is
left out, even if a person could have changed it too.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dragoman.documents.office.comparing import comparable_address, comparable_text
from dragoman.documents.office.relationships import first_relationship_id
from dragoman.documents.spacing import collapse_spaces
from dragoman.documents.word.controls import shows_property
from dragoman.documents.word.inventory import NOTE_REFERENCES, Inventory, RunText, object_kind
from dragoman.documents.word.links import field_address, link_address
from dragoman.documents.word.markup import attribute_of
from dragoman.documents.word.parts import Part
from dragoman.documents.word.styles import Settings, child_value, is_on, paragraph_style_id, settings_of, table_style_id
from dragoman.formats.safe_xml import Element, local_name

_EMPHASES = ("b", "i", "u", "strike", "vertAlign")
_LIST_STYLE = re.compile(r"(toc|contents|index) \d|table of figures|figure index 1")
_PAGE_NUMBER = re.compile(r"[\divxlc]*\s*$", re.IGNORECASE)


def content_of_paragraph(paragraph: Element, inventory: Inventory, part: Part) -> str:
    """Return a paragraph's words, followed by a line for each emphasis, address and kind of object."""
    if any(map(shows_property, paragraph.iterancestors("{*}sdt"))):
        return ""
    texts = [text for text in inventory.texts if not any(field.is_computed for field in text.fields)]
    style_id = paragraph_style_id(paragraph)
    if _LIST_STYLE.fullmatch(part.styles.name_of(style_id)):
        return _entry_without_page(inventory)

    lines = [collapse_spaces("".join(map(_stable_characters, texts)))]
    if part.kind != "comment":  # LibreOffice keeps little of a comment but its words.
        lines += _describe_emphases(paragraph, texts, part.styles.paragraph_settings(style_id), part)
        lines += _describe_hidden_text(paragraph, texts, part)
        lines += _describe_links(inventory, part)
        lines += _describe_objects(inventory)
    return "\n".join(lines)


def _stable_characters(text: RunText) -> str:
    """Return a run's characters. One in a symbol font has none, as it may also be written as a `w:sym`."""
    font = ""
    if text.properties is not None:
        for fonts in text.properties.iterchildren("{*}rFonts"):
            font = attribute_of(fonts, "ascii")
    return comparable_text(text.text, font)


def _entry_without_page(inventory: Inventory) -> str:
    """Return the words of an entry in a table of contents, whose fields and formatting are generated."""
    words = "".join(map(_stable_characters, inventory.texts))
    title, tab, last_column = words.rpartition("\t")
    if tab and _PAGE_NUMBER.match(last_column):
        words = title
    return collapse_spaces(words)


def _describe_hidden_text(paragraph: Element, texts: Sequence[RunText], part: Part) -> list[str]:
    """Return a line with the hidden characters, if there are any, as hiding a word changes the sentence."""
    paragraph_style = paragraph_style_id(paragraph)
    table_style = table_style_id(paragraph)
    hidden = [text for text in texts if part.styles.is_hidden(text.properties, paragraph_style, table_style)]
    characters = "".join("".join(map(_stable_characters, hidden)).split())
    if not characters:
        return []
    return [f"hidden {characters}"]


def _describe_links(inventory: Inventory, part: Part) -> list[str]:
    addresses = [link_address(link, part.relationships) for link in inventory.hyperlinks if len(link)]
    addresses += [field_address(field.instruction) for field in inventory.fields if field.result]
    return sorted(f"link {address}" for address in set(map(comparable_address, addresses)) if address)


def _describe_objects(inventory: Inventory) -> list[str]:
    """Count notes, and pictures that have a file.

    LibreOffice makes shapes and text boxes of frames, and drops formulas if its editor for them isn't installed.
    """
    counts = Counter[str]()
    for element in inventory.objects:
        kind = object_kind(element) or ""
        if kind in NOTE_REFERENCES or (kind == "picture" and first_relationship_id(element)):
            counts[kind] += 1
    return sorted(f"{kind} {count}" for kind, count in counts.items())


def _describe_emphases(paragraph: Element, texts: Sequence[RunText], base: Settings, part: Part) -> Iterator[str]:
    """Yield a line for each emphasis, with the ranges of characters in which it differs from the paragraph's style."""
    ranges: dict[str, list[range]] = {}
    position = 0  # Spaces aren't counted, as their formatting may not show.
    unlinked_count = 0
    for text in texts:
        length = len("".join(_stable_characters(text).split()))
        if length and not _is_link(text):
            unlinked_count += length
            for name in _emphases_of(text, base, part):
                _extend(ranges.setdefault(name, []), range(position, position + length))
        position += length

    for name in sorted(ranges):
        is_throughout = sum(map(len, ranges[name])) == unlinked_count
        if not _may_be_inherited(name, paragraph, is_throughout, part):
            yield " ".join([name, *(f"{span.start}-{span.stop}" for span in ranges[name])])


def _is_link(text: RunText) -> bool:
    """Tell whether a text is a link's, which LibreOffice gives a style of its own."""
    return text.is_in_hyperlink or any(field.keyword == "HYPERLINK" for field in text.fields)


def _emphases_of(text: RunText, base: Settings, part: Part) -> list[str]:
    """Return the emphases in which a run differs from its paragraph's style."""
    direct = settings_of(text.properties)
    styled: Settings = {}
    if "rStyle" in direct:
        styled = part.styles.settings(attribute_of(direct["rStyle"], "val"))
    names = []
    for name in _EMPHASES:
        if name in styled and is_on(base.get(name)):  # Programs disagree on whether the two styles cancel out.
            continue
        if name == "vertAlign" and child_value(text.properties, "position") not in ("", "0"):
            continue  # LibreOffice keeps only one of the two.
        setting = direct.get(name, styled.get(name))
        if setting is not None and is_on(setting) != is_on(base.get(name)):
            names.append(name)
    return names


def _extend(ranges: list[range], new_range: range) -> None:
    if ranges and ranges[-1].stop == new_range.start:
        ranges[-1] = range(ranges[-1].start, new_range.stop)
    else:
        ranges.append(new_range)


def _may_be_inherited(name: str, paragraph: Element, is_throughout: bool, part: Part) -> bool:
    """Tell whether an emphasis may come from a table or a shape, whose formatting LibreOffice writes into the runs."""
    for holder in paragraph.iterancestors("{*}tbl", "{*}txbxContent"):
        if is_throughout:
            return True
        if local_name(holder) == "tbl":
            style_id = child_value(holder.find("{*}tblPr"), "tblStyle")
            return name in part.styles.table_setting_names(style_id)
    return False
