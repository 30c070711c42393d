import pytest
from playwright.sync_api import expect

from dragoman import Translator
from tests.server.servers import relabelled, serving
from tests.toys import FORMAT_1


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server with the toy model, and a copy that claims two more directions, of which one has a glossary."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "terms.tsv").write_text("dog\tDackel\n")
    other = relabelled(folder / "other", ("en", "pt-br"), ("ko", "en"))
    with serving(folder, FORMAT_1, other, "--workers=2", f"--glossary=en:pt-BR={folder / 'terms.tsv'}") as server:
        yield server
        assert server.log.splitlines()[-1].startswith("Serving at")  # No request has added to the log.


@pytest.fixture(scope="session")
def fast_cache(tmp_path_factory):
    """A cache with the toy model converted for --fast. A worker that finds it there needn't import torch."""
    folder = tmp_path_factory.mktemp("fast-cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRAGOMAN_CACHE", str(folder))
        Translator.load(FORMAT_1, fast=True)
    return folder


@pytest.fixture(scope="session")
def guarded(tmp_path_factory, fast_cache):
    """A server with a key, low limits, and the fast backend."""
    limits = "requests=3 long_requests=1 texts=5 characters=30000 file_mib=2 results_mib=1 result_seconds=2"
    flags = "--fast", "--workers=1", "--origin=https://Editor.example/", *(f"--limit={each}" for each in limits.split())
    folder = tmp_path_factory.mktemp("guarded")
    with serving(folder, FORMAT_1, *flags, "--limit=upload_seconds=1", key="sésame", cache=fast_cache) as server:
        yield server


@pytest.fixture(scope="session")
def correcting(tmp_path_factory, fast_cache):
    folder = tmp_path_factory.mktemp("correcting")
    (folder / "memory.tsv").write_text("en\tde\nThe secret plan is here.\tDer geheime Plan ist hier.\n")
    flags = "--fast", "--workers=2", f"--memory={folder / 'memory.tsv'}", f"--corrections={folder / 'fixes.tsv'}"
    with serving(folder, FORMAT_1, *flags, cache=fast_cache) as server:
        server.file = folder / "fixes.tsv"
        yield server


@pytest.fixture(scope="session")
def translator():
    return Translator.load(FORMAT_1)


@pytest.fixture
def visit(browser):
    """A script's error, a dialog, a breach of the page's policy or a request to another host fails the test."""
    expect.set_options(timeout=20_000)
    context = browser.new_context()
    troubles = []

    def check_request(request):
        if not request.url.removeprefix("blob:").startswith(("http://127.0.0.1:", "data:")):
            troubles.append(request.url)

    def on_dialog(dialog):
        if dialog.type != "confirm":  # Only the page itself asks such a question.
            troubles.append(dialog)
        dialog.accept()

    def visit(server, path="/"):
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", on_dialog)
        page.on("console", lambda message: "Content Security" in message.text and troubles.append(message.text))
        page.on("request", check_request)
        page.goto(server.url + path)
        if path == "/":
            expect(page.locator("#output")).to_have_attribute("aria-busy", "false")
        return page

    yield visit
    context.close()
    assert not troubles
