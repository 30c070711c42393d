"""A model in memory, to look into and to change."""

import os
from collections.abc import Sequence
from typing import Literal, Unpack

import torch
from torch import Tensor

from dragoman.errors import DragomanError
from dragoman.inference.backends.live import evaluating
from dragoman.inference.padding import pad_ids
from dragoman.interop.locate import model_folder
from dragoman.options import LoadOptions, with_defaults
from dragoman.runtime.devices import choose_device
from dragoman.runtime.files import PathLike, new_folder, user_path
from dragoman.storage.calibration import Calibration, read_calibration, write_calibration
from dragoman.storage.edited import weights_to_save
from dragoman.storage.folder import StoredModel, load_model, save_model
from dragoman.storage.manifest import Direction, Manifest
from dragoman.text.lines import tidy, tidy_source
from dragoman.text.vocabulary import END, PAD, Vocabulary

Side = Literal["source", "target"]


class Model:
    """A live network with its vocabulary. Whatever is done to `network` counts in the next translation.

    `Translator`, `evaluate`, `compare`, `score` and `attention` take it in place of a path.
    """

    def __init__(
        self, name: str, stored: StoredModel, calibration: Calibration, source: str | None, target: str | None
    ) -> None:
        self.name = name
        self.network = stored.network
        self.vocabularies = stored.vocabularies
        self.calibration = calibration
        self._manifest = stored.manifest
        self._source = source
        self._target = target

    def __repr__(self) -> str:
        parameters = f"{self.stored.parameter_count:,} parameters on {self.device}"
        return f"<Model {self.name!r}: {self.manifest.describe_directions()}, {parameters}>"

    @property
    def manifest(self) -> Manifest:
        """The content of `config.json`, with the architecture of the present network."""
        return self._manifest.model_copy(update={"model": self.network.config})

    @property
    def stored(self) -> StoredModel:
        return StoredModel(self.manifest, self.network, self.vocabularies)

    @property
    def device(self) -> torch.device:
        return self.network.embedding.weight.device

    def direction(self, source: str | None = None, target: str | None = None) -> Direction:
        """Return the direction between these languages. Those that `load` was given are the defaults."""
        return self._manifest.direction(source or self._source, target or self._target)

    def check_device(self, name: str) -> None:
        """Refuse an option that asks for another device than the network is on."""
        if name.lower() == "auto":
            return
        device = torch.empty(0, device=choose_device(name)).device  # This gives `cuda` its index.
        if device != self.device:
            raise DragomanError(
                f"{self.name} is on {self.device}. Leave out `device`, or move it first: model.network.to({name!r})."
            )

    def encode(self, text: str, side: Side = "source") -> list[int]:
        """Return the ids of a text's tokens, and then the end token's. The side matters where each has a vocabulary."""
        vocabulary = self._vocabulary(side)
        tidy_text = tidy_source(text) if side == "source" else tidy(text)
        return [*vocabulary.encode(tidy_text), END]

    def decode(self, ids: Sequence[int] | Tensor, side: Side = "target") -> str:
        """Return the text of one sentence's ids, without padding and end tokens."""
        text_ids = [token for token in self._checked_ids(ids, side) if token not in (PAD, END)]
        return self._vocabulary(side).decode(text_ids)

    def tokens(self, ids: Sequence[int] | Tensor, side: Side = "target") -> list[str]:
        """Return the text of each id, with any space before it."""
        return self._vocabulary(side).spell(self._checked_ids(ids, side))

    def batch(self, texts: Sequence[str], side: Side = "source") -> Tensor:
        """Return `[texts, longest]` padded ids for the network, on its device.

        Each source begins with any prefix by which the model is told its direction.
        """
        if isinstance(texts, str) or not texts:
            raise TypeError("batch takes a list of one or more texts")
        prefix = self.direction().prefix if side == "source" else ()
        return pad_ids([[*prefix, *self.encode(text, side)] for text in texts], self.device)

    def save(self, path: PathLike) -> None:
        """Write a new model folder, with the weights as they are now. Changes that it can't hold are refused."""
        folder = user_path(path).resolve()
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise DragomanError(f"{path} isn't empty. Save the model to a new folder.")
        with evaluating(self.network):
            weights = weights_to_save(self.stored)
        with new_folder(folder) as draft:
            write_calibration(draft, self.calibration)
            save_model(draft, self.stored, weights)

    def _vocabulary(self, side: Side) -> Vocabulary:
        if side == "source":
            return self.vocabularies.source
        if side == "target":
            return self.vocabularies.target
        raise DragomanError(f"There is no side {side!r}. Give 'source' or 'target'.")

    def _checked_ids(self, ids: Sequence[int] | Tensor, side: Side) -> list[int]:
        tensor = torch.as_tensor(ids)
        if tensor.ndim != 1 or (len(tensor) and tensor.is_floating_point()):
            raise DragomanError(f"Give the ids of one sentence, and not a {tensor.dtype} of {list(tensor.shape)}.")
        size = len(self._vocabulary(side))
        for token in tensor.tolist():
            if not 0 <= token < size:
                raise DragomanError(f"There is no id {token}. The {side} vocabulary has 0 to {size - 1}.")
        return tensor.tolist()


def load(model: PathLike, **options: Unpack[LoadOptions]) -> Model:
    """Open a model folder or a Hugging Face hub name, as a live network with its vocabulary.

    `source` and `target` set the default direction of a model that has several.
    """
    options = with_defaults(LoadOptions, options)
    folder = model_folder(model)
    stored = load_model(folder, choose_device(options["device"]))
    source = options["source"]
    target = options["target"]
    if not stored.manifest.matching_directions(source, target):
        stored.manifest.direction(source, target)  # This raises the error that lists the model's directions.
    return Model(os.fspath(model), stored, read_calibration(folder), source, target)
