"""Run the calls of many callers side by side, so that calls with the same method and arguments share batches."""

from collections.abc import Callable, Hashable, Set
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from dragoman.inference.requests import Backend, SearchConfig

if TYPE_CHECKING:
    from dragoman.inference.engine import Engine

Method = Literal["translate", "log_probabilities", "align"]


class Call(NamedTuple):
    """A backend's method, with all its arguments except the items."""

    backend: Backend
    method: Method
    arguments: tuple[SearchConfig | int, ...]


class Multiplexer:
    """A multiplexer has an engine for each kind of call that is under way.

    The caller gives each item a ticket: any hashable key, under which the item's result is returned.
    """

    def __init__(self) -> None:
        self._engines: dict[Call, Engine | _WholeBatches] = {}

    def __bool__(self) -> bool:
        """Return whether any item still waits for its result."""
        return bool(self._engines)

    def add(self, ticket: Hashable, call: Call, item: Any) -> None:
        """Queue one item of a call. A later `step` returns its result under `ticket`."""
        if call not in self._engines:
            self._engines[call] = _new_engine(call)
        self._engines[call].add_request(ticket, item)

    def abort(self, tickets: Set[Hashable]) -> None:
        for engine in self._engines.values():
            engine.abort(tickets)

    def clear(self) -> None:
        self._engines.clear()

    def step(self) -> dict[Any, Any]:
        """Step each engine once, and return the results of the items that have finished, by ticket."""
        results: dict[Hashable, Any] = {}
        for call, engine in list(self._engines.items()):
            results |= engine.step()
            if not engine:
                del self._engines[call]
        return results


class _WholeBatches:
    """A substitute for an engine, used where a backend's method can't take more items while it runs."""

    def __init__(self, method: Callable[..., list[Any]], arguments: tuple[object, ...]) -> None:
        self._method = method
        self._arguments = arguments
        self._items: dict[Hashable, Any] = {}

    def __bool__(self) -> bool:
        return bool(self._items)

    def add_request(self, key: Hashable, item: Any) -> None:
        self._items[key] = item

    def abort(self, keys: Set[Hashable]) -> None:
        self._items = {key: item for key, item in self._items.items() if key not in keys}

    def step(self) -> dict[Hashable, Any]:
        items = self._items
        self._items = {}
        results = self._method(list(items.values()), *self._arguments)
        return dict(zip(items, results, strict=True))


def _new_engine(call: Call) -> "Engine | _WholeBatches":
    """Return the backend's own engine where it has one for this call, and otherwise a `_WholeBatches`."""
    if call.method == "translate" and hasattr(call.backend, "engine"):
        return cast("Engine", call.backend.engine(*call.arguments))
    return _WholeBatches(getattr(call.backend, call.method), call.arguments)
