"""Tell the model's own modules from those that a user has put into a live network, or has patched there."""

from torch import nn

from dragoman.model.transformer import Transformer

_OWN_PACKAGES = ("dragoman.", "torch.nn.")
_METHODS = ("forward", "attend", "attention", "project")


def is_stock(module: nn.Module) -> bool:
    """Tell whether a module's methods are all ours or PyTorch's, with none replaced in its class or in itself."""
    methods = [getattr(module, name) for name in _METHODS if hasattr(module, name)]
    homes = [getattr(method, "__module__", None) or "" for method in methods]
    return all(home.startswith(_OWN_PACKAGES) for home in (type(module).__module__, *homes))


def has_unchecked_decoder(network: Transformer) -> bool:
    """Tell whether a search would step through a user's code, other than the plugins that the settings name."""
    checked_classes: set[type] = set()
    for setting in network.config.plugins:
        owner = network if setting == "positions" else network.decoder[0]
        checked_classes.update(map(type, getattr(owner, setting).modules()))
    encoder_modules = set(network.encoder.modules()) - set(network.decoder.modules())
    return any(
        not is_stock(module) and type(module) not in checked_classes
        for module in network.modules()
        if module not in encoder_modules
    )
