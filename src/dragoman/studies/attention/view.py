"""One sentence's attention, and the files that it can be written as."""

import html
import json
import re
from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import DragomanError, did_you_mean, need_extra
from dragoman.runtime.files import PathLike, user_path
from dragoman.studies.attention.heat_maps import AttentionMap, WeightArray, draw_heat_maps
from dragoman.studies.drawing import render_page
from dragoman.workflows.destinations import Destination

ENDINGS = (".html", ".png", ".svg", ".json")
START = "<start>"
JSON_DECIMALS = 8
PAGE_FULL_WEIGHT = 1000  # A page has its weights as whole thousandths, which keeps it small.
PAGE_MEAN_HEAD = -1  # As a head's index on a page, this stands for the mean of all the heads.
FRAME_BASE_PIXELS = 300  # A notebook's frame is this high, plus the height of the tokens or of the grid of heads.
FRAME_ROW_PIXELS = 24
GRID_WIDTH_PIXELS = 500  # The heads of a layer, and their mean, share this width.
GRID_CELL_PIXELS = (36, 110)  # The least and the most that each gets.
GRID_GAP_PIXELS = 16

# A token that holds part of a character's bytes is spelt with its position among those bytes, as in `온(3/3)`.
_ENDS_IN_WORD = re.compile(r"\w(?:\(\d/\d\))?$")


@dataclass(frozen=True, eq=False, repr=False)
class Attention:
    """The attention weights of one sentence and its translation, which a notebook shows as a page.

    Each array is `[layer, head, query, key]`, and each query's weights add up to 1. The decoder's query i predicts
    `target_tokens[i]`. Its keys are the tokens that it has been given, which are one behind: `decoder_inputs`.
    """

    source: str
    translation: str
    source_tokens: list[str]
    target_tokens: list[str]
    encoder_self: WeightArray
    decoder_self: WeightArray
    cross: WeightArray

    @property
    def decoder_inputs(self) -> list[str]:
        return [START, *self.target_tokens[:-1]]

    def save(
        self, path: PathLike, *, kind: str | None = None, layer: int | None = None, head: int | None = None
    ) -> None:
        """Write HTML, PNG, SVG or JSON, by the file's ending.

        `kind`, `layer` and `head` (counted from 1) choose what a picture shows, and what a page opens with. By default
        a picture has every head of encoder-decoder attention.
        """
        file = user_path(path)
        format = choose_format(file)
        destination = Destination(file, "attention", endings={".html", ".htm", ".png", ".svg"})
        destination.check()
        if format == "json":
            if kind is not None or layer is not None or head is not None:
                raise DragomanError("JSON holds every kind, layer and head. Leave out --kind, --layer and --head.")
            destination.write(self._to_json().encode())
            return

        name = self._find_kind(kind)
        attention = self._maps()[name]
        _check_number(attention, "layer", layer, attention.layer_count)
        _check_number(attention, "head", head, attention.head_count)
        if format == "html":
            destination.write(self._to_page(name, layer, head).encode())
        else:
            destination.write(draw_heat_maps(attention, layer, head, format))

    def __repr__(self) -> str:
        return f"<Attention from {self.source!r} to {self.translation!r}>"

    def _repr_html_(self) -> str:
        """Return the page in a frame, so that its style and script can't touch the notebook's."""
        page = html.escape(self._to_page("cross"))
        style = f"width:100%;height:{self._frame_height()}px;border:0"
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="{style}"></iframe>'

    def _frame_height(self) -> int:
        token_rows = max(len(self.source_tokens), len(self.target_tokens))
        layers = max(len(self.encoder_self), len(self.cross))
        smallest_cell, largest_cell = GRID_CELL_PIXELS
        cell = GRID_WIDTH_PIXELS // (self.cross.shape[1] + 1)
        cell = max(smallest_cell, min(largest_cell, cell))
        return FRAME_BASE_PIXELS + max(FRAME_ROW_PIXELS * token_rows, (cell + GRID_GAP_PIXELS) * layers)

    def _maps(self) -> dict[str, AttentionMap]:
        """Return each kind of attention with its captions and labels, by the name of its field."""
        source_labels = _label_tokens(self.source_tokens)
        target_labels = _label_tokens(self.target_tokens)
        return {
            "encoder_self": AttentionMap(
                title="Encoder self-attention",
                about="Each source token looks at the whole source.",
                queries=source_labels,
                keys=source_labels,
                weights=self.encoder_self,
            ),
            "decoder_self": AttentionMap(
                title="Decoder self-attention",
                about="To predict a target token, the decoder looks at those before it. Later ones are masked.",
                queries=target_labels,
                keys=_label_tokens(self.decoder_inputs),
                weights=self.decoder_self,
            ),
            "cross": AttentionMap(
                title="Encoder-decoder attention",
                about="To predict a target token, the decoder looks at the source.",
                queries=target_labels,
                keys=source_labels,
                weights=self.cross,
            ),
        }

    def _find_kind(self, kind: str | None) -> str:
        """Return the name of the field that `kind` asks for. `encoder` and `decoder` are short for self-attention."""
        name = (kind or "cross").lower().replace("-", "_")
        if name in ("encoder", "decoder"):
            name += "_self"
        if name not in self._maps():
            raise DragomanError(
                f"There is no attention {kind!r}. {did_you_mean(name, ('encoder', 'decoder', 'cross'))}"
            )
        return name

    def _to_json(self) -> str:
        fields = vars(self) | {"decoder_inputs": self.decoder_inputs}
        return json.dumps(fields, ensure_ascii=False, default=_weights_as_lists) + "\n"

    def _to_page(self, kind: str, layer: int | None = None, head: int | None = None) -> str:
        """Return the HTML page. By default it opens at the last layer, with the mean of its heads."""
        maps = self._maps()
        kinds = {}
        for name, attention in maps.items():
            whole_weights = (PAGE_FULL_WEIGHT * attention.weights).round().astype(int)
            kinds[name] = attention._asdict() | {"weights": whole_weights.tolist()}

        layer_index = (layer or maps[kind].layer_count) - 1
        head_index = PAGE_MEAN_HEAD if head is None else head - 1
        start = {"kind": kind, "layer": layer_index, "head": head_index}
        return render_page("attention.html", view=self, kinds=kinds, start=start)


def choose_format(path: Path) -> str:
    """Return the format that a file's ending asks for, such as `png`, or raise if it can't be written."""
    ending = path.suffix.lower()
    if ending not in ENDINGS:
        raise DragomanError(f"Can't tell what to write to {path}. End its name with one of {', '.join(ENDINGS)}.")
    if ending in (".png", ".svg"):
        need_extra("A heat map", "plots", "matplotlib")
    return ending.removeprefix(".")


def _check_number(attention: AttentionMap, noun: str, number: int | None, count: int) -> None:
    if number is not None and not 1 <= number <= count:
        raise DragomanError(f"{attention.title} has no {noun} {number}. Choose one from 1 to {count}.")


def _weights_as_lists(weights: WeightArray) -> object:
    return weights.astype(float).round(JSON_DECIMALS).tolist()


def _label_tokens(tokens: list[str]) -> list[str]:
    """Return a label for each token. A dot marks a word's continuation, and invisible characters are named."""
    labels = []
    previous = " "
    for token in tokens:
        label = "".join(map(_make_visible, token.strip(" "))) or "␣"
        continues_word = _ENDS_IN_WORD.search(previous) and token[:1].isalnum()
        if continues_word:
            label = f"·{label}"
        labels.append(label)
        previous = token
    return labels


def _make_visible(character: str) -> str:
    if character.isprintable():
        return character
    return f"U+{ord(character):04X}"
