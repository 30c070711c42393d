import pytest
import torch

from tests.studies import workers


@pytest.fixture(autouse=True)
def _small_studies(monkeypatch):
    """Give a study one worker with one thread, as starting a worker costs more than a toy run."""
    monkeypatch.setattr("dragoman.studies.workers._initialize", workers.initialize)
    monkeypatch.setattr("dragoman.studies.positions.COPY_PAIRS", workers.COPY_PAIRS)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def page(browser):
    """A page that is offline. A script's error, a dialog or a request for another file fails the test."""
    context, troubles = browser.new_context(offline=True), []
    page = context.new_page()
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: (troubles.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))
    yield page
    context.close()
    assert not troubles
