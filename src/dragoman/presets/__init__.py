"""Named sets of settings: three published models, and `auto`, which is fitted to each run."""

from pathlib import Path

from dragoman.config import Layer, read_toml
from dragoman.errors import DragomanError, did_you_mean
from dragoman.presets.auto import base_recipe

PRESETS = ("auto", "base", "big", "tiny")


def preset_name(name: str) -> str:
    """Return a preset's name in lower case, or refuse it if there is no such preset."""
    if name.lower() not in PRESETS:
        raise DragomanError(f"There is no preset {name!r}. {did_you_mean(name, PRESETS)}")
    return name.lower()


def preset_layer(name: str, *changes: Layer) -> Layer:
    """Return a preset's settings.

    For `auto`, they are the settings that suit a small corpus and the user's `changes`.
    """
    name = preset_name(name)
    if name == "auto":
        return base_recipe(*changes)
    return read_toml(Path(__file__).with_name(f"{name}.toml"))
