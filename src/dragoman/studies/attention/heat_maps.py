"""Draw a grid of heat maps, with a row for each layer, and a column for each head."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.errors import DragomanError
from dragoman.studies import drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# These sizes are in inches.
TOKEN_SIZE = 0.2
MIN_MAP_SIZE = 1.3
COLUMN_GAP = 0.15
ROW_GAP = 0.35  # It holds a map's title.
LABEL_MARGIN = 0.3
LABEL_CHARACTER_WIDTH = 0.1
COLOUR_BAR_WIDTH = 0.9
MAX_COLOUR_BAR_HEIGHT = 3
TITLE_HEIGHT = 0.4

FONT_POINTS = 9
MAX_PIXELS = 25e6
MIN_DPI = 50
MAX_DPI = 130

WeightArray = NDArray[np.float32]
"""Attention weights, as `[layer, head, query, key]`."""


class AttentionMap(NamedTuple):
    """One kind of attention, with the labels of its queries and keys."""

    title: str
    about: str
    queries: list[str]
    keys: list[str]
    weights: WeightArray

    @property
    def layer_count(self) -> int:
        return len(self.weights)

    @property
    def head_count(self) -> int:
        return len(self.weights[0])


def draw_heat_maps(attention: AttentionMap, layer: int | None, head: int | None, format: str) -> bytes:
    """Return a picture of one layer or of all, and of one head or of all. `layer` and `head` count from 1."""
    layers = _indexes_to_draw(layer, attention.layer_count)
    heads = _indexes_to_draw(head, attention.head_count)
    with drawing.figure_style("".join(attention.queries + attention.keys), warn=format == "png"):
        figure = _new_figure(attention, rows=len(layers), columns=len(heads))
        _draw_grid(figure, attention, layers, heads)
        return drawing.render_figure(figure, format)


def _indexes_to_draw(number: int | None, count: int) -> Sequence[int]:
    if number is None:
        return range(count)
    return [number - 1]


def _new_figure(attention: AttentionMap, rows: int, columns: int) -> "Figure":
    """Return an empty figure that has room for the maps, at the highest resolution that its size allows."""
    longest_label = max(map(len, attention.queries + attention.keys))
    label_size = LABEL_MARGIN + LABEL_CHARACTER_WIDTH * longest_label
    map_width = max(MIN_MAP_SIZE, TOKEN_SIZE * len(attention.keys))
    map_height = max(MIN_MAP_SIZE, TOKEN_SIZE * len(attention.queries))
    width = columns * (map_width + COLUMN_GAP) + label_size + COLOUR_BAR_WIDTH
    height = rows * (map_height + ROW_GAP) + label_size + TITLE_HEIGHT

    dpi = min(MAX_DPI, (MAX_PIXELS / width / height) ** 0.5)
    if dpi < MIN_DPI:
        raise DragomanError(
            "So many heat maps of this size can't be read. Choose a --layer or a --head, or write HTML."
        )
    return drawing.new_figure(width, height, dpi)


def _draw_grid(figure: "Figure", attention: AttentionMap, layers: Sequence[int], heads: Sequence[int]) -> None:
    """Draw the maps on one scale of colours, with the tokens along the grid's left and bottom edges."""
    max_weight = float(attention.weights[np.ix_(layers, heads)].max())
    grid = figure.subplots(len(layers), len(heads), squeeze=False)
    for row, layer in enumerate(layers):
        for column, head in enumerate(heads):
            axes = grid[row, column]
            weights = attention.weights[layer, head]
            image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=max_weight, aspect="auto", interpolation="none")
            axes.set_title(f"Layer {layer + 1}, head {head + 1}", fontsize=FONT_POINTS)
            axes.spines[:].set(visible=True, color="lightgrey")
            axes.set(xticks=[], yticks=[])
            if row == len(layers) - 1:
                axes.set_xticks(range(len(attention.keys)), attention.keys, rotation=90)
            if column == 0:
                axes.set_yticks(range(len(attention.queries)), attention.queries)
            axes.tick_params(length=0, labelsize=FONT_POINTS)

    bar_share = min(1, MAX_COLOUR_BAR_HEIGHT / figure.get_figheight())
    figure.colorbar(image, ax=grid, shrink=bar_share, aspect=25, pad=COLUMN_GAP / figure.get_figwidth())
    figure.suptitle(attention.title)
    figure.supxlabel("Looked at (keys)", fontsize=FONT_POINTS, color="dimgrey")
    figure.supylabel("Looking (queries)", fontsize=FONT_POINTS, color="dimgrey")
