import logging
import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

# Most tests hold results to a CPU's. Those that are marked `gpu` run under `make gpu`, which sets this variable.
if not os.environ.get("DRAGOMAN_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

import polib
import pytest
import torch
from hypothesis import settings

import dragoman
from dragoman.cli import main
from tests.scripted import scripted
from tests.toys import FORMAT_1, SMALL, toy_pairs, write_corpus

BROWSER_PROGRAMS = {
    "chromium": ("chromium", "google-chrome", "chromium-browser"),
    "firefox": ("firefox-esr", "firefox"),
}

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.register_profile("fuzz", max_examples=20_000, deadline=None, database=None)  # For `make fuzz`.
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(tmp_path_factory, monkeypatch, caplog):
    """No test sees the user's cache or data, or another test's random numbers."""
    monkeypatch.setenv("DRAGOMAN_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("DRAGOMAN_STATE", str(tmp_path_factory.mktemp("state")))
    monkeypatch.delenv("DRAGOMAN_DATA", raising=False)
    monkeypatch.setattr(logging.getLogger("dragoman"), "handlers", [])
    caplog.set_level(logging.INFO, "dragoman")
    torch.manual_seed(0)
    monkeypatch.setattr("dragoman.training.trainer.can_draw", lambda: False)  # It takes longer than most runs do.


@pytest.fixture
def three_cores(monkeypatch):
    """Whatever the machine, and whatever idle threads other tests have left, work is divided among three forks."""
    if sys.platform != "linux":
        pytest.skip("Only Linux has forks.")
    earlier, threads = set(threading.enumerate()) - {threading.main_thread()}, torch.get_num_threads()
    listed = threading.enumerate
    monkeypatch.setattr(threading, "enumerate", lambda: [thread for thread in listed() if thread not in earlier])
    monkeypatch.setattr("dragoman.runtime.threads.usable_cores", lambda: 3)
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def without_plots(tmp_path_factory, monkeypatch):
    """New processes find no matplotlib, as after a plain install. Importing it takes longer than a toy run."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text("import sys\nsys.modules['matplotlib'] = None\n")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "data" / "toy", toy_pairs())


@pytest.fixture
def model(tmp_path):
    """A copy of the saved model, which translates the toy language."""
    return shutil.copytree(FORMAT_1, tmp_path / "model")


@pytest.fixture
def train(corpus, tmp_path):
    """`dragoman.train` with a small shape, by default on the toy corpus and into `tmp_path / "out"`."""

    def train(settings=None, corpus=corpus, out="out", **options):
        options = {"source": "en", "target": "de", "device": "cpu"} | options
        return dragoman.train(corpus, out=tmp_path / out, settings=SMALL | (settings or {}), **options)

    return train


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Translate a file with a scripted model, and return the output."""
    monkeypatch.chdir(tmp_path)

    def run(name, content=None, writes="MODEL", pairs=(), target="de", **options):
        if content is not None:
            (tmp_path / name).write_text(content)
        if pairs:
            (tmp_path / "memory.tsv").write_text(f"en\t{target}\n" + "".join(f"{en}\t{de}\n" for en, de in pairs))
            options["memory"] = "memory.tsv"
        run.report = dragoman.translate_file(scripted(writes, target=target), name, f"out-{name}", **options)
        return (tmp_path / f"out-{name}").read_text()

    return run


@pytest.fixture
def cli(monkeypatch, capfd):
    """Run the command line in this process, which saves importing torch each time."""

    def cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["dragoman", *map(str, arguments)])
        logging.getLogger("dragoman").handlers.clear()
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return cli


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder, served over HTTP on this machine in place of the data sets' homes. It starts empty."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in ("MULTI30K", "WMT14"):
            monkeypatch.setenv(f"DRAGOMAN_{name}_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


@pytest.fixture
def locales(tmp_path, monkeypatch):
    """The toy corpus as the machine's only gettext catalogue."""
    folder = tmp_path / "locale" / "de" / "LC_MESSAGES"
    folder.mkdir(parents=True)
    catalogue = polib.POFile()
    catalogue.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    catalogue.extend(polib.POEntry(msgid=source, msgstr=target) for source, target in toy_pairs())
    catalogue.save_as_mofile(str(folder / "toy.mo"))
    monkeypatch.setenv("DRAGOMAN_LOCALES", str(tmp_path / "locale"))
    return folder


def pytest_addoption(parser):
    parser.addoption("--browser", choices=BROWSER_PROGRAMS, default="chromium", help="For the tests of pages.")


@pytest.hookimpl(tryfirst=True)  # The tests are chosen by their marks after this.
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames and not item.get_closest_marker("slow"):
            item.add_marker("browser")


@pytest.fixture(scope="session")
def browser(pytestconfig, tmp_path_factory):
    """The machine's own Chromium or Firefox. Its downloads go to `browser.downloads`."""
    name = pytestconfig.getoption("browser")
    program = next(filter(None, map(shutil.which, BROWSER_PROGRAMS[name])), None)
    if not program:
        pytest.skip(f"{name} isn't on the PATH.")
    from playwright.sync_api import sync_playwright

    options = {"executable_path": program, "downloads_path": tmp_path_factory.mktemp("downloads")}
    if name == "firefox":
        options["channel"] = "moz-firefox"  # This drives an unpatched Firefox, by WebDriver BiDi.
    with sync_playwright() as playwright:
        browser = playwright[name].launch(**options)
        browser.downloads = options["downloads_path"]
        yield browser
