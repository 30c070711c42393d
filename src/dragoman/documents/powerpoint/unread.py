"""Count and name the text of a presentation that stays as it is."""

from collections.abc import Iterator

from dragoman.documents.document import DocumentWarning
from dragoman.documents.powerpoint.parts import Part, Presentation
from dragoman.documents.powerpoint.texts import is_fallback
from dragoman.warnings import TranslationWarning, WarningKind

_SHOWN_SLIDES = 10
# A chart reads these from its workbook, and PowerPoint would put them back as soon as that is opened.
_CHART_LABELS = (
    ".//{*}strCache",
    ".//{*}multiLvlStrCache",
    ".//{*}strLit",
    ".//{*}strDim",
    ".//{*}tx/{*}v",
    ".//{*}txData",
)


def warn_of_unread_text(presentation: Presentation, code_slides: list[int]) -> list[DocumentWarning]:
    """Return a warning for each kind of text that is left. `code_slides` has the slide of each paragraph of code."""
    slides_by_kind = {"code in a monospaced font": code_slides}
    for part in presentation.parts.values():
        for kind in _find_unread(part):
            slides_by_kind.setdefault(kind, []).append(part.slide_number)
    descriptions = [_describe(kind, slides) for kind, slides in slides_by_kind.items() if slides]

    section_count = len([section for section in presentation.root.iter("{*}section") if section.get("name")])
    if section_count:
        descriptions.append(f"names of sections ({section_count:,})")
    return [DocumentWarning(TranslationWarning(WarningKind.LEFT_UNTRANSLATED, text)) for text in descriptions]


def _find_unread(part: Part) -> Iterator[str]:
    """Yield the kind of each text that is left in a part."""
    if part.kind == "chart":
        labels: set[str] = set()
        for path in _CHART_LABELS:
            for holder in part.root.iterfind(path):
                labels.update(element.text or "" for element in holder.iter("{*}v", "{*}pt"))
        for label in labels:
            if any(map(str.isalpha, label)):
                yield "labels from the data of charts"
    for element in part.root.iter("{*}oleObj", "{*}control"):
        if not is_fallback(element):
            yield "embedded objects"
    for link in part.root.iter("{*}hlinkClick", "{*}hlinkHover", "{*}hlinkMouseOver"):
        if link.get("tooltip"):
            yield "screen tips of links"


def _describe(kind: str, slides: list[int]) -> str:
    numbers = list(dict.fromkeys(slides))
    places = ", ".join(map(str, numbers[:_SHOWN_SLIDES]))
    if len(numbers) > _SHOWN_SLIDES:
        places += " and more"
    noun = "slide" if len(numbers) == 1 else "slides"
    return f"{kind} ({len(slides):,}, on {noun} {places})"
