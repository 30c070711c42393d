"""Render figures and pages. matplotlib is an extra, so nothing here imports it before it is needed."""

import io
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Figure

log = logging.getLogger(__name__)

# These are Okabe and Ito's, for colour-blind readers too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#e69f00")
MARKERS = "osD^xv"
SHOWN_CHARACTERS = 8  # A warning shows at most this many of the characters that no font has.

_UNUSUAL_FACE = re.compile("bold|black|medium|light|thin|italic|oblique")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A dollar sign is a dollar sign.
    "svg.fonttype": "none",  # Text stays text, which the viewer draws in any script.
    "svg.hashsalt": "dragoman",  # The same picture is the same file.
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_TEMPLATES = Environment(
    loader=PackageLoader("dragoman.studies"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


def new_figure(width: float, height: float, dpi: float | None = None) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=dpi)


@contextmanager
def figure_style(text: str = "", warn: bool = False) -> Iterator[None]:
    """Make and render figures inside this block. `text` is what they will show beyond Latin letters."""
    import matplotlib

    families, lacking = _fonts_for(text)
    if lacking and warn:
        shown = " ".join(sorted(lacking)[:SHOWN_CHARACTERS])
        log.warning(
            f"No font on this machine has {shown}, so the picture shows boxes in their place. "
            "Install one (Noto has every script), or write SVG or HTML, whose text the viewer draws."
        )
    with matplotlib.rc_context(_STYLE | {"font.family": [*families, "sans-serif"]}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def render_figure(figure: "Figure", format: str) -> bytes:
    """Return a figure as the bytes of a file. An SVG file has no date, so that it changes only with the picture."""
    metadata = None
    if format == "svg":
        metadata = {"Date": None, "Creator": None}
    file = io.BytesIO()
    figure.savefig(file, format=format, metadata=metadata)
    return file.getvalue()


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Return installed fonts that cover the text between them, and the characters that no font has."""
    from matplotlib import font_manager

    families: list[str] = []
    lacking = {character for character in text if character.isprintable()}
    for path in _font_paths():
        try:
            font = font_manager.get_font(path)
            covered = {character for character in lacking if font.get_char_index(ord(character))}
            if families and not covered:  # The first font is taken in any case, for the Latin letters.
                continue
            font_manager.fontManager.addfont(path)
        except (OSError, RuntimeError, NotImplementedError):  # It is damaged, or has only bitmaps.
            continue
        families.append(font.family_name)
        lacking -= covered
        if not lacking:
            break
    return families, lacking


def _font_paths() -> Iterator[str]:
    """Yield the installed fonts, best first. The system is searched only if matplotlib's own font isn't enough."""
    from matplotlib import font_manager

    yield font_manager.findfont("DejaVu Sans")
    # matplotlib's own list is a cache, which misses whatever was installed after its first use.
    yield from sorted(font_manager.findSystemFonts(), key=_preference)


def _preference(path: str) -> tuple[bool, bool, str]:
    """Rank a font by its file's name: plain before bold or slanted, and then sans before serif."""
    name = Path(path).name.lower()
    is_unusual = bool(_UNUSUAL_FACE.search(name))
    is_serif = "sans" not in name
    return is_unusual, is_serif, path


def render_page(template: str, **values: Any) -> str:
    """Render HTML from a template beside this file. Every value is escaped, so users' text stays text."""
    return _TEMPLATES.get_template(template).render(values)
