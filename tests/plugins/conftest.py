import pytest

from dragoman import plugins
from tests.plugins import layers  # noqa: F401


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    """What a test registers is forgotten after it."""
    monkeypatch.setattr(plugins, "_classes", dict(plugins._classes))
    monkeypatch.setattr(plugins, "_files", [])
