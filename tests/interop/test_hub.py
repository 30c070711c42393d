"""Run real commands against a server on this machine that answers as the Hugging Face hub does."""

import hashlib
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import close_session, constants

from tests.toys import FORMAT_1


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serve the folders in `hub.folder` as models of the owner `us`, and list the files asked for in `hub.asked`."""
    hub = SimpleNamespace(folder=tmp_path / "hub", asked=[], is_mirror=False, breaks_off=False)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            _, name, _, _, file = self.path.strip("/").split("/")
            hub.asked.append(file)
            path = hub.folder / name / file
            content = path.read_bytes() if path.exists() else b""
            self.send_response(200 if path.exists() else 404)
            if not path.exists() and not hub.is_mirror:
                self.send_header("X-Error-Code", "EntryNotFound" if path.parent.exists() else "RepoNotFound")
            self.send_header("X-Repo-Commit", "c" * 40)
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD()[: 9 if hub.breaks_off else None])

    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_text("The cat sleeps.\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {"HF_HUB_CACHE": str(tmp_path / "downloads"), "HF_HUB_OFFLINE": False}
        settings |= {"HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
        # A new process reads the variables. In this one, the hub's client has already made constants of them.
        for name, value in (settings | {"HF_ENDPOINT": url, "no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(name, str(value))
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        for name, value in (settings | {"ENDPOINT": url, "HUGGINGFACE_CO_URL_TEMPLATE": template}).items():
            monkeypatch.setattr(constants, name, value)
        close_session()  # A session keeps the proxy settings that it began with.
        yield hub
        close_session()
        server.shutdown()


def test_a_hub_name_fetches_no_code_and_then_needs_neither_the_network_nor_torch(hub, published, cli):
    (shutil.copytree(published("marian"), hub.folder / "marian") / "modeling.py").write_text("raise SystemExit")
    arguments = ["translate", "us/marian", "in", "--fast"]
    first = cli(*arguments)
    assert first.out.strip()
    assert {"model.safetensors", "source.spm"} <= set(hub.asked)
    assert not {"modeling.py", "pytorch_model.bin"} & set(hub.asked)

    hub.asked.clear()
    command = [sys.executable, "-X", "importtime", "-m", "dragoman", *arguments]
    second = subprocess.run(command, text=True, capture_output=True, check=True)
    assert (second.stdout, hub.asked) == (first.out, [])
    imported = {line.rpartition("|")[2].strip() for line in second.stderr.splitlines()}
    assert imported & {"dragoman.interop.locate", "torch"} == {"dragoman.interop.locate"}


def test_a_download_by_another_tool_is_converted_offline(hub, published, cli, tmp_path, monkeypatch):
    (shutil.copytree(published("marian"), hub.folder / "marian") / "generation_config.json").unlink()
    first = cli("translate", "us/marian", "in")
    shutil.rmtree(next(tmp_path.rglob(".no_exist")))  # Other tools leave no record of the files that a model lacks.
    monkeypatch.setenv("DRAGOMAN_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    second = cli("translate", "us/marian", "in")
    assert (second.status, second.out) == (0, first.out)


def test_a_mirror_may_answer_a_bare_404_for_a_file_that_isnt_needed(hub, published, cli):
    shutil.copytree(published("t5-no-spiece"), hub.folder / "t5")
    hub.is_mirror = True
    assert cli("translate", "us/t5", "in", "--to", "de").status == 0
    assert "spiece.model" in hub.asked
    assert "source.spm" not in hub.asked


@pytest.mark.parametrize(("variant", "file"), [("marian", "vocab.json"), ("t5-no-spiece", "tokenizer.json")])
def test_a_model_that_lacks_its_tokenizer_is_refused_before_its_weights_are_fetched(hub, published, cli, variant, file):
    (shutil.copytree(published(variant), hub.folder / "model") / file).unlink()
    assert "us/model has no" in cli("translate", "us/model", "in").err
    assert "model.safetensors" not in hub.asked


def test_our_own_models_load_from_the_hub(hub, cli):
    shutil.copytree(FORMAT_1, hub.folder / "toy")
    assert cli("translate", "us/toy", "in").out == "Die Katze schläft.\n"


def test_a_wrong_name_is_refused_and_a_local_one_never_reaches_the_hub(hub, cli, tmp_path):
    assert "There is no folder us/none, and the Hugging Face hub didn't give" in cli("translate", "us/none", "in").err
    (tmp_path / "us").mkdir()
    hub.asked.clear()
    assert ("there is no such folder" in cli("translate", "us/none", "in").err, hub.asked) == (True, [])


def test_a_download_that_breaks_off_gets_a_message(hub, published, cli, monkeypatch):
    shutil.copytree(published("marian"), hub.folder / "marian")
    monkeypatch.setattr("time.sleep", lambda _: None)  # The hub's client tries again.
    hub.breaks_off = True
    result = cli("translate", "us/marian", "in")
    assert (result.status, "broke off" in result.err) == (1, True)
