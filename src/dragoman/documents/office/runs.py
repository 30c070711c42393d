"""Turn the formatting of a paragraph's runs into pairs of inline codes, and back.

Text in the paragraph's commonest formatting is called plain. Each stretch in any other formatting is put between a pair
of codes. So runs that a program split for no visible reason are joined.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dragoman.documents.codes import Code, CodeRole, Fragment, Payload
from dragoman.formats.safe_xml import NOT_XML, Element


class Formatting(NamedTuple):
    """The payload of the two codes around text that looks different from the paragraph's plain text."""

    properties: Element | None


@dataclass
class StyledText:
    """A styled text is the text of a run, with its formatting."""

    text: str
    properties: Element | None
    appearance: str  # It is equal for two runs that look the same.
    shows_on_spaces: bool  # The formatting can be seen on a space, as underlining can and bold can't.
    address: str = ""  # Where it leads, if being a link is part of its formatting, as it is in a presentation.


class OpenFormatting:
    """Keeps track of the pairs of formatting codes that are open while a fragment is written."""

    def __init__(self) -> None:
        self._formattings: list[Formatting] = []  # The innermost is last.

    def follow(self, role: CodeRole, formatting: Formatting) -> None:
        if role == "open":
            self._formattings.append(formatting)
        else:
            self._formattings = [other for other in self._formattings if other is not formatting]

    def properties_or(self, plain_properties: Element | None) -> Element | None:
        """Return the run properties for text that is written now."""
        if self._formattings:
            return self._formattings[-1].properties
        return plain_properties


def join_runs(
    items: Sequence[StyledText | str | Code[Payload | Formatting]],
) -> tuple[Fragment[Payload | Formatting], Element | None]:
    """Return a paragraph's items as a fragment, and the run properties of its plain text.

    A bare string or a code stays as it is.
    """
    texts = [item for item in items if isinstance(item, StyledText)]
    plain = _commonest_style(texts)
    _blend_spaces(texts, plain)

    fragment: Fragment[Payload | Formatting] = []
    for item in _join_alike_texts(items):
        if not isinstance(item, StyledText):
            fragment.append(item)
        elif item.appearance == plain.appearance:
            fragment.append(item.text)
        else:
            formatting = Formatting(item.properties)
            fragment.append(Code("open", formatting, name=item.appearance, address=item.address))
            fragment.append(item.text)
            fragment.append(Code("close", formatting, name=item.appearance))
    return fragment, plain.properties


def is_visible(text: str) -> bool:
    """Tell whether a text has more than white space and characters that XML forbids."""
    return bool(text.translate(NOT_XML).strip())


def _commonest_style(texts: Sequence[StyledText]) -> StyledText:
    """Return an empty text in the appearance that has the most characters. It is a link's only if all text is."""
    if any(styled.text.strip() and not styled.address for styled in texts):
        texts = [styled for styled in texts if not styled.address]
    if not texts:
        return StyledText("", properties=None, appearance="", shows_on_spaces=False)
    character_counts = Counter[str]()
    for styled in texts:
        character_counts[styled.appearance] += len(styled.text.strip())
    return replace(max(texts, key=lambda styled: character_counts[styled.appearance]), text="")


def _blend_spaces(texts: Sequence[StyledText], plain: StyledText) -> None:
    """Give each space the appearance of the text around it, or else the plain appearance.

    A bold space looks like any other space, so it needs no codes of its own. This changes `texts` in place.
    """
    for index, styled in enumerate(texts):
        if styled.text.strip() or styled.shows_on_spaces:
            continue
        previous = texts[max(index - 1, 0)]
        following = texts[min(index + 1, len(texts) - 1)]
        is_within_stretch = index > 0 and previous.appearance == following.appearance
        if is_within_stretch and not previous.shows_on_spaces:
            styled.appearance = previous.appearance
            styled.properties = previous.properties  # After a code, the space is the first of its stretch.
        elif not plain.shows_on_spaces:
            styled.appearance = plain.appearance


def _join_alike_texts(items: Sequence[StyledText | str | Code[Payload]]) -> Iterator[StyledText | str | Code[Payload]]:
    """Yield the items, with neighbouring texts of the same appearance as one."""
    stretch: list[StyledText] = []
    for item in items:
        is_alike = isinstance(item, StyledText) and stretch and item.appearance == stretch[0].appearance
        if stretch and not is_alike:
            yield _join(stretch)
            stretch = []
        if isinstance(item, StyledText):
            stretch.append(item)
        else:
            yield item
    if stretch:
        yield _join(stretch)


def _join(stretch: Sequence[StyledText]) -> StyledText:
    return replace(stretch[0], text="".join(styled.text for styled in stretch))
