"""Real commands against a stand-in for the hub, on this machine."""

import hashlib
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.published import write_marian, write_t5
from tests.toys import COMMAND, FORMAT_1


@pytest.fixture
def hub(tmp_path):
    """Runs a command whose hub has the folders in `hub.folder` under the owner `us`. `hub.asked` lists the files."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            _, name, _, _, file = self.path.strip("/").split("/")
            run.asked.append(file)
            path = run.folder / name / file
            content = path.read_bytes() if path.exists() else b""
            self.send_response(200 if path.exists() else 404)
            if not path.exists() and not run.mirror:
                self.send_header("X-Error-Code", "EntryNotFound" if path.parent.exists() else "RepoNotFound")
            self.send_header("X-Repo-Commit", "c" * 40)
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    def run(*arguments, **variables):
        environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        environment |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_TELEMETRY": "1"} | variables
        run.asked = []
        options = {"input": "The cat sleeps.\n", "text": True, "capture_output": True, "check": False}
        return subprocess.run([*COMMAND, "translate", *arguments], env=environment, cwd=tmp_path, **options)

    run.folder, run.mirror = tmp_path / "hub", False
    run.folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield run
        server.shutdown()


def test_a_hub_name_fetches_no_code_and_then_needs_no_network(hub, tmp_path):
    (write_marian(hub.folder / "marian") / "modeling.py").write_text("raise SystemExit")
    first = hub("us/marian", "--fast")
    assert first.stdout.strip()
    assert {"model.safetensors", "source.spm"} <= set(hub.asked)
    assert not {"modeling.py", "pytorch_model.bin"} & set(hub.asked)
    assert (hub("us/marian", "--fast").stdout, hub.asked) == (first.stdout, [])
    shutil.rmtree(next(tmp_path.rglob(".no_exist")))  # As after a download by another tool.
    assert hub("us/marian", "--fast", HF_HUB_OFFLINE="1").stdout == first.stdout


def test_a_mirror_may_answer_a_bare_404_for_a_file_that_isnt_needed(hub):
    write_t5(hub.folder / "t5", spiece=False)
    hub.mirror = True
    assert hub("us/t5", "--to", "de").returncode == 0
    assert "spiece.model" in hub.asked
    assert "source.spm" not in hub.asked


def test_our_own_models_load_from_the_hub(hub):
    shutil.copytree(FORMAT_1, hub.folder / "toy")
    assert hub("us/toy").stdout == "Die Katze schläft.\n"


def test_a_wrong_name_is_refused_and_a_local_one_never_reaches_the_hub(hub, tmp_path):
    assert "There is no folder us/none, and the Hugging Face hub didn't give" in hub("us/none").stderr
    (tmp_path / "us").mkdir()
    assert ("there is no such folder" in hub("us/none").stderr, hub.asked) == (True, [])
