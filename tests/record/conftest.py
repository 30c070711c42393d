import pytest

from tests.projects import ToyModels


@pytest.fixture
def models(monkeypatch):
    return ToyModels(monkeypatch)
