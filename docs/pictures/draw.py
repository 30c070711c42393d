"""Draw the tour's pictures from the product's own code: `python docs/pictures/draw.py MODEL`.

MODEL translates English to German. docs/tour.md says how the one in the pictures was trained.
"""

import sys
from pathlib import Path

import torch
from matplotlib.figure import Figure

import dragoman
from dragoman.config import resolve
from dragoman.model.positions import Sinusoids
from dragoman.presets import preset_layer
from dragoman.studies.drawing import COLOURS, rendered, styled
from dragoman.training.schedule import Budget, Clock, learning_rate, peak_rate

HERE = Path(__file__).parent
SENTENCE = "A man is holding a dog that is wearing a red hat."


def positions() -> Figure:
    table = Sinusoids(d_model=64)(torch.arange(50))
    figure = Figure(figsize=(10, 3.2), dpi=110)
    whole, some = figure.subplots(1, 2)
    figure.colorbar(whole.imshow(table.T, cmap="RdBu", vmin=-1, vmax=1, aspect="auto"), ticks=(-1, 0, 1))
    whole.set(title="A column is one position's encoding", xlabel="Position", ylabel="Dimension")
    for dimension, colour in zip((6, 14, 24), COLOURS, strict=False):
        some.plot(table[:, dimension], ".-", color=colour, label=f"Dimension {dimension}")
    some.set(title="A row is a wave", xlabel="Position", ylim=(-1.5, 1.1), yticks=(-1, 0, 1))
    some.legend(ncols=3, loc="lower center", fontsize=9, columnspacing=1, handlelength=1.2)
    return figure


def schedules() -> Figure:
    figure = Figure(figsize=(10, 2.8))
    for axes, preset, steps in zip(figure.subplots(1, 2), ("base", "auto"), (100_000, 1500), strict=True):
        settings, budget = resolve(preset_layer(preset)), Budget(steps, "steps")
        at = range(0, steps, steps // 500)
        axes.plot(at, [learning_rate(settings, budget, Clock(), Clock(step)) for step in at], color=COLOURS[0])
        axes.set(title=f"The preset {preset}", xlabel="Step", ylabel="Learning rate")
        axes.set(xlim=(0, steps), ylim=(0, 1.1 * peak_rate(settings)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid()
    return figure


if __name__ == "__main__":
    with styled():
        (HERE / "sinusoids.png").write_bytes(rendered(positions(), "png"))
        (HERE / "schedules.svg").write_bytes(rendered(schedules(), "svg"))
    view = dragoman.attention(sys.argv[1], SENTENCE)
    view.save(HERE / "attention-encoder.png", kind="encoder", layer=1)
    view.save(HERE / "attention-decoder.png", kind="decoder", layer=1)
    view.save(HERE / "attention-cross.png", kind="cross", layer=len(view.cross))
    print(view)
