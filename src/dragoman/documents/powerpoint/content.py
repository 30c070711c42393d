"""Say what a text shows, in a way that saving the presentation without an edit doesn't change.

Machine text whose content changed counts as approved by a person. So whatever a program is known to rewrite is left
out, even if a person could have changed it too.
"""

from itertools import groupby

from dragoman.documents.office.comparing import comparable_address, comparable_text
from dragoman.documents.powerpoint.formatting import emphases_of, link_address
from dragoman.documents.powerpoint.paragraph_reader import content_of, shown_text
from dragoman.documents.powerpoint.texts import Label, Paragraph, Text
from dragoman.documents.spacing import collapse_spaces
from dragoman.formats.safe_xml import local_name


def typed_text(text: Text) -> str:
    if isinstance(text, Label):
        return text.text
    return "".join(map(shown_text, content_of(text.element)))


def content_of_text(text: Text) -> str:
    """Return a text's words, followed by its stretches of emphasis and a line for each link."""
    if isinstance(text, Label):
        return collapse_spaces(text.text)
    style = text.box.style_of(text.element)
    strings = []
    addresses = set()
    emphases = []  # One for each character but spaces and links, whose formatting LibreOffice rewrites.
    for child in content_of(text.element):
        if local_name(child) not in ("r", "br"):
            continue
        properties = child.find("{*}rPr")
        string = comparable_text(shown_text(child), style.font(properties))
        strings.append(string)
        address = link_address(properties, text.part)
        if not address:
            emphases += [frozenset(emphases_of(properties, style))] * len("".join(string.split()))
        elif string.strip() and text.kind != "diagram":  # LibreOffice loses the addresses of SmartArt's links.
            addresses.add(comparable_address(address))
    lines = [collapse_spaces("".join(strings)), *_describe_emphases(emphases, text)]
    return "\n".join(lines + [f"link {address}" for address in sorted(addresses)])


def _describe_emphases(emphases: list[frozenset[str]], paragraph: Paragraph) -> list[str]:
    """Return a line for each stretch of characters. What all of them have may come from the style of a table."""
    is_on_slide = paragraph.kind == "paragraph" and local_name(paragraph.box.holders[0]) == "sp"
    ignored: frozenset[str] = frozenset()
    if emphases and not is_on_slide:
        ignored = frozenset.intersection(*emphases)
    return [f"{len(list(stretch))} {' '.join(sorted(names - ignored))}" for names, stretch in groupby(emphases)]
