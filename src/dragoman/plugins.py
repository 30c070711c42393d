"""The classes that a setting can name: the built-in layers, and plugins, which are users' own. See docs/lab.md.

Settings and model folders hold only names. Code is run only if the user imports it, or gives its file to `--plugin`.
"""

import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

from dragoman.config import BUILT_IN_LAYERS, CLASS_NAME_PATTERN, ModelConfig
from dragoman.errors import DragomanError, did_you_mean

LayerClass = TypeVar("LayerClass", bound=type)

_FILE_MODULE_PREFIX = "dragoman_plugin_"


class LayerName(NamedTuple):
    """A setting of `ModelConfig` that names a class, with the name that it gives."""

    setting: str
    name: str

    def __str__(self) -> str:
        return f"model.{self.setting} = {self.name}"


class Shipment(NamedTuple):
    """A process's plugins, for a worker that it starts. A class is unpickled only if the worker uses it."""

    import_path: list[str]
    pickles: dict[LayerName, bytes]
    failures: dict[LayerName, str]  # Why a class couldn't be pickled.


_classes: dict[LayerName, type] = {}
_files: list[Path] = []
_received = Shipment([], {}, {})


def register(name: str) -> Callable[[LayerClass], LayerClass]:
    """Return a decorator that gives a layer's class a name, which a setting or a study's row can then choose.

    The class derives from `SelfAttention`, `CrossAttention`, `FeedForward` or `Positions`, and that decides which
    setting takes the name. Registering a name again replaces its class.
    """
    if not isinstance(name, str) or not re.fullmatch(CLASS_NAME_PATTERN, name.lower()):
        raise DragomanError(
            f"{name!r} can't name a layer. Write @dragoman.register('mine'), with up to 40 letters, digits, _ or -."
        )

    def add(layer_class: LayerClass) -> LayerClass:
        setting = getattr(layer_class, "setting", "")
        if not isinstance(layer_class, type) or setting not in BUILT_IN_LAYERS:
            raise DragomanError(
                f"The plugin {name} must be a subclass of dragoman.SelfAttention, dragoman.CrossAttention, "
                "dragoman.FeedForward or dragoman.Positions."
            )
        key = LayerName(setting, name.lower())
        is_ours = layer_class.__module__.startswith("dragoman.model.")
        if key.name in ("none", *BUILT_IN_LAYERS[setting]) and not is_ours:
            raise DragomanError(f"The name {name} is taken by Dragoman. Register {layer_class.__name__} under another.")
        _classes[key] = layer_class
        return layer_class

    return add


def layer_class(config: ModelConfig, setting: str) -> Any:
    """Return the class that one of the config's settings names, or raise an error that says which plugin is missing."""
    key = LayerName(setting, getattr(config, setting))
    if key not in _classes and key in _received.pickles:
        _classes[key] = _unpickle(_received.pickles[key])
    if key in _classes:
        return _classes[key]
    if key in _received.failures:
        raise DragomanError(
            f"The plugin {key} can't be sent to another process: {_received.failures[key]}. "
            "Have the class use no global of that kind."
        )
    for other in _classes:
        if other.name == key.name and other.name not in BUILT_IN_LAYERS[other.setting]:
            raise DragomanError(f"{key} names no class. By its base class, that plugin is for {other}.")
    known = sorted(other.name for other in _classes if other.setting == setting)
    raise DragomanError(
        f"{key} needs the plugin that registers {key.name!r}. Give its file with --plugin, or in Python define or "
        f"import its class first. Or is it misspelt? {did_you_mean(key.name, known)}"
    )


def plugin_classes(config: ModelConfig) -> dict[str, type]:
    """Return the class of each plugin that the config names, by its setting."""
    return {setting: layer_class(config, setting) for setting in config.plugins}


def settings_that_take(name: str) -> list[str]:
    """Return the settings for which a class is registered under this name."""
    return [setting for setting, names in BUILT_IN_LAYERS.items() if name in names or (setting, name) in _classes]


def describe_plugins(config: ModelConfig) -> str:
    """Return the config's plugins as settings, as in "model.positions = alibi"."""
    return " and ".join(str(LayerName(*plugin)) for plugin in config.plugins.items())


def import_plugin(path: Path) -> None:
    """Run a Python file that registers layers. As for a script, the modules beside it can be imported."""
    if not path.is_file():
        raise DragomanError(f"There is no file {path}. Give --plugin a Python file that calls dragoman.register.")
    if path not in _files:
        _files.append(path)
    path = path.resolve()
    module = ModuleType(f"{_FILE_MODULE_PREFIX}{zlib.crc32(bytes(path)):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))


def imported_files() -> list[Path]:
    """Return the files that `import_plugin` has run, as they were named."""
    return list(_files)


def pack_plugins() -> Shipment:
    """Return this process's plugins. A class of a script, a notebook or a `--plugin` file goes as its code."""
    shipment = Shipment(list(sys.path), dict(_received.pickles), dict(_received.failures))
    plugins = {key: plugin for key, plugin in _classes.items() if key.name not in BUILT_IN_LAYERS[key.setting]}
    if not plugins:
        return shipment
    import cloudpickle

    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith(_FILE_MODULE_PREFIX):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        for key, plugin in plugins.items():
            try:
                shipment.pickles[key] = cloudpickle.dumps(plugin)
            except Exception as error:  # Users' objects can raise anything. It matters only if this class is used.
                shipment.failures[key] = str(error)
    return shipment


def receive_plugins(shipment: Shipment) -> None:
    """Give this worker the plugins of the process that has started it."""
    global _received
    _received = shipment
    if shipment.pickles:
        sys.path += [folder for folder in shipment.import_path if folder not in sys.path]


def _unpickle(content: bytes) -> type:
    """Rebuild a class. If it came as code, its globals lose their module's name, where `torch.compile` would look."""
    plugin: type = pickle.loads(content)
    for parent in plugin.__mro__:
        for method in vars(parent).values():
            if not isinstance(method, FunctionType):
                continue
            module = sys.modules.get(method.__globals__.get("__name__", ""))
            if not module or vars(module) is not method.__globals__:
                method.__globals__.pop("__name__", None)
    return plugin
