"""Draw the pictures of the tour and of attention: `python docs/pictures/draw.py MODEL`.

MODEL translates English to German. docs/tour.md says how the one in the pictures was trained.
"""

import sys
from pathlib import Path

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import dragoman
from dragoman.config import resolve
from dragoman.model.positions import sinusoids
from dragoman.presets import preset_layer
from dragoman.studies.drawing import COLOURS, figure_style, render_figure
from dragoman.training.schedule import Budget, Clock, learning_rate, peak_rate

HERE = Path(__file__).parent
SENTENCE = "A man is holding a dog that is wearing a red hat."
WAVE_DIMENSIONS = (6, 14, 24)
SCHEDULE_POINTS = 500


def draw_positions() -> Figure:
    encodings = sinusoids(torch.arange(50), d_model=64)
    figure = Figure(figsize=(10, 3.2), dpi=110)
    heat_map, waves = figure.subplots(1, 2)

    image = heat_map.imshow(encodings.T, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    figure.colorbar(image, ticks=(-1, 0, 1))
    heat_map.set(title="A column is one position's encoding", xlabel="Position", ylabel="Dimension")

    for dimension, colour in zip(WAVE_DIMENSIONS, COLOURS, strict=False):
        waves.plot(encodings[:, dimension], ".-", color=colour, label=f"Dimension {dimension}")
    waves.set(title="A row is a wave", xlabel="Position", ylim=(-1.5, 1.1), yticks=(-1, 0, 1))
    waves.legend(ncols=3, loc="lower center", fontsize=9, columnspacing=1, handlelength=1.2)
    return figure


def draw_schedules() -> Figure:
    figure = Figure(figsize=(10, 2.8))
    left, right = figure.subplots(1, 2)
    plot_schedule(left, "base", total_steps=100_000)
    plot_schedule(right, "auto", total_steps=1500)
    return figure


def plot_schedule(axes: Axes, preset: str, total_steps: int) -> None:
    settings = resolve(preset_layer(preset))
    budget = Budget(total_steps, "steps")
    steps = range(0, total_steps, total_steps // SCHEDULE_POINTS)
    rates = [learning_rate(settings, budget, Clock(), Clock(step)) for step in steps]
    axes.plot(steps, rates, color=COLOURS[0])
    axes.set(title=f"The preset {preset}", xlabel="Step", ylabel="Learning rate")
    axes.set(xlim=(0, total_steps), ylim=(0, 1.1 * peak_rate(settings)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid()


def main() -> None:
    with figure_style():
        (HERE / "sinusoids.png").write_bytes(render_figure(draw_positions(), "png"))
        (HERE / "schedules.svg").write_bytes(render_figure(draw_schedules(), "svg"))
    view = dragoman.attention(sys.argv[1], SENTENCE)
    view.save(HERE / "attention-encoder.png", kind="encoder", layer=1)
    view.save(HERE / "attention-decoder.png", kind="decoder", layer=1)
    view.save(HERE / "attention-cross.png", kind="cross", layer=len(view.cross))
    print(view)


if __name__ == "__main__":
    main()
