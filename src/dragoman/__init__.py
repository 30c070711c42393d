"""Dragoman turns parallel text into a translator, with the Transformer of "Attention Is All You Need".

As a library it leaves the caller's allocator, thread count, logging and signal handlers as it found them, and no fork
outlives its call. Only the command line and our own worker processes change the whole process.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dragoman.config import ModelConfig as ModelConfig
    from dragoman.errors import DragomanError as DragomanError
    from dragoman.inference.live import Model as Model
    from dragoman.inference.live import load as load
    from dragoman.model.attention import CrossAttention as CrossAttention
    from dragoman.model.attention import SelfAttention as SelfAttention
    from dragoman.model.layers import FeedForward as FeedForward
    from dragoman.model.positions import Positions as Positions
    from dragoman.model.transformer import Transformer as Transformer
    from dragoman.plugins import register as register
    from dragoman.runtime.cache import cache as cache
    from dragoman.studies.attention.recording import attention as attention
    from dragoman.studies.study import study as study
    from dragoman.translation.translator import Translator as Translator
    from dragoman.workflows.align import align as align
    from dragoman.workflows.compare import compare as compare
    from dragoman.workflows.evaluate import evaluate as evaluate
    from dragoman.workflows.export import export as export
    from dragoman.workflows.inspect import inspect as inspect
    from dragoman.workflows.score import score as score
    from dragoman.workflows.sync.sync import sync as sync
    from dragoman.workflows.training.train import train as train
    from dragoman.workflows.translate_file import translate_file as translate_file

# Importing torch takes seconds, so each name is fetched on first use.
_HOMES = {
    "CrossAttention": "model.attention",
    "DragomanError": "errors",
    "FeedForward": "model.layers",
    "Model": "inference.live",
    "ModelConfig": "config",
    "Positions": "model.positions",
    "SelfAttention": "model.attention",
    "Transformer": "model.transformer",
    "Translator": "translation.translator",
    "align": "workflows.align",
    "attention": "studies.attention.recording",
    "cache": "runtime.cache",
    "compare": "workflows.compare",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "inspect": "workflows.inspect",
    "load": "inference.live",
    "register": "plugins",
    "score": "workflows.score",
    "study": "studies.study",
    "sync": "workflows.sync.sync",
    "train": "workflows.training.train",
    "translate_file": "workflows.translate_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dragoman' has no attribute {name!r}")
    return getattr(import_module(f"dragoman.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
