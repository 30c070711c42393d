"""Many clients, limits and shutdown. The workers are paused where a test needs a queue, so nothing here is timed."""

import os
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.server.servers import LONG_TEXT, answer, relabelled, serving
from tests.toys import FORMAT_1, toy_pairs, until

pytestmark = pytest.mark.slow

KEY = {"api_key": "sésame"}
DOG, HUND = "The dog sleeps.", "Der Hund schläft."


def test_concurrent_requests_share_batches_and_each_gets_its_own_text(server, translator):
    texts, batches = [pair.source for pair in toy_pairs()[:60]], server.metric("dragoman_batches_total")
    with server.paused():
        connections = list(map(server.begin, texts))
        server.wait_for_requests(len(texts))
    assert [answer(each)[1]["translatedText"] for each in connections] == translator.translate(texts)
    assert server.metric("dragoman_batches_total") - batches < 15


def test_a_short_request_overtakes_long_ones(server, translator):
    with server.paused():
        long = [server.begin(LONG_TEXT) for _ in range(3)]
        server.wait_for_requests(3)
        short = server.begin(DOG)
        server.wait_for_requests(4)
    assert select.select([*long, short], [], [], 60)[0][-1] is short
    assert answer(short)[1]["translatedText"] == HUND
    assert {answer(each)[1]["translatedText"] for each in long} == {translator.translate(LONG_TEXT)}


def test_a_client_that_leaves_stops_costing_work(server):
    sentences = server.metric("dragoman_sentences_total")
    with server.paused():
        with server.begin(LONG_TEXT), server.begin(DOG, missing=5):
            server.wait_for_requests(1)
        server.wait_for_requests(0)
    assert server.translate(DOG).ok
    assert server.metric("dragoman_sentences_total") - sentences < len(toy_pairs()) / 4


def test_a_key_is_needed_for_all_that_reads_text(guarded):
    assert guarded.translate(DOG, **KEY).json()["translatedText"] == HUND
    refused = [guarded.translate(DOG, api_key=key) for key in (None, "sesame", ["sésame"])]
    refused += [guarded.post("/detect", json={"q": DOG}), guarded.upload("a.txt", DOG)]
    assert {reply.status_code for reply in refused} == {403}
    assert guarded.get("/frontend/settings").json()["keyRequired"]
    assert "sésame" not in guarded.log


def test_only_the_named_origins_may_read_replies(server, guarded):
    def allowed(server, origin):
        return server.get("/languages", headers={"Origin": origin}).headers.get("Access-Control-Allow-Origin")

    assert allowed(guarded, "https://editor.example") == "https://editor.example"
    assert allowed(guarded, "https://other.example") is allowed(server, "https://editor.example") is None


def test_a_body_that_is_too_large_or_too_slow_is_refused(guarded):
    assert answer(guarded.begin("a" * (8 << 20)))[0] == 413
    assert guarded.post("/translate", data=iter([b"a" * (1 << 20), b"a"])).status_code == 413
    assert "2 MiB" in guarded.upload("a.txt", "a" * (2 << 20), **KEY).json()["error"]
    assert answer(guarded.begin(DOG, missing=1))[0] == 408


def test_a_full_queue_gives_429_and_long_requests_cannot_fill_it(guarded):
    with ThreadPoolExecutor() as pool:
        with guarded.paused():
            accepted = [pool.submit(guarded.translate, LONG_TEXT, **KEY)]
            guarded.wait_for_requests(1)
            refused = [guarded.translate(LONG_TEXT, **KEY), guarded.upload("a.txt", DOG, **KEY)]
            accepted += [pool.submit(guarded.translate, DOG, **KEY) for _ in range(2)]
            guarded.wait_for_requests(3)
            refused.append(guarded.translate(DOG, **KEY))
            assert guarded.get("/health").ok
        assert [each.result().status_code for each in accepted] == [200] * 3
    assert [(each.status_code, each.headers["Retry-After"]) for each in refused] == [(429, "1")] * 3
    assert guarded.translate(DOG, **KEY).ok


def test_results_take_bounded_room_and_expire(guarded):
    address = guarded.upload("a.html", f"<!--{'a' * (1 << 20)}-->", **KEY).json()["translatedFileUrl"]
    assert guarded.upload("a.txt", DOG, **KEY).status_code == 429
    until(lambda: guarded.get(address).status_code == 404)
    assert guarded.upload("a.txt", DOG, **KEY).ok


def test_a_worker_that_dies_is_replaced(guarded):
    (worker,) = guarded.workers
    worker.kill()
    assert guarded.translate(DOG, **KEY).json()["translatedText"] == HUND
    assert "A worker has died" in guarded.log


def test_health_fails_while_no_worker_can_start_and_a_second_ctrl_c_stops_at_once(tmp_path, model, fast_cache):
    with serving(tmp_path, model, "--fast", "--workers=1", cache=fast_cache) as server:
        model.rename(tmp_path / "away")
        server.workers[0].kill()
        assert [server.translate(DOG).status_code, server.get("/health").status_code] == [503, 503]
        (tmp_path / "away").rename(model)
        assert [server.translate(DOG).status_code, server.get("/health").status_code] == [200, 200]

        server.workers[0].suspend()
        waiting = server.begin(DOG)
        server.wait_for_requests(1)
        server.process.send_signal(signal.SIGINT)
        until(lambda: "Finishing" in server.log)
        server.process.send_signal(signal.SIGINT)
        assert (answer(waiting)[0], server.process.wait(60)) == (503, 130)
        assert "Traceback" not in server.log


def test_sigterm_finishes_what_was_accepted_and_leaves_no_process(tmp_path, fast_cache):
    with serving(tmp_path, FORMAT_1, "--fast", "--workers=1", cache=fast_cache) as server, ThreadPoolExecutor() as pool:
        workers = server.workers
        with server.paused():
            text, file = server.begin(DOG), pool.submit(server.upload, "a.txt", DOG)
            server.wait_for_requests(2)
            os.killpg(server.process.pid, signal.SIGTERM)
            until(lambda: server.get("/health").status_code == 503)
            assert server.translate(DOG).status_code == 503
        assert answer(text)[1]["translatedText"] == HUND
        assert server.get(file.result().json()["translatedFileUrl"]).content.decode() == f"{HUND}\n"
        assert server.process.wait(60) == 0
        assert not psutil.wait_procs(workers, 0)[1]
        assert "Traceback" not in server.log


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([FORMAT_1], "both translate en to de"),
        (["--to=fr"], "which --from and --to leave out"),
        (["{unnamed}"], "doesn't name its languages"),
        (["{other}", "--glossary=terms.tsv"], "--glossary en:de=terms.tsv"),
        (["--limit=character=5"], "Did you mean characters?"),
        (["--limit=texts=0"], "texts is '0'"),
        (["--origin=example.org"], "isn't an origin"),
        (["--port={port}"], "Change --host or --port"),
    ],
)
def test_a_server_that_cannot_start_says_why_and_restores_the_signal_handlers(cli, tmp_path, arguments, cause):
    folders = {"unnamed": relabelled(tmp_path / "a", ("und", "und")), "other": relabelled(tmp_path / "b", ("de", "en"))}
    handlers = list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        finished = cli("serve", FORMAT_1, *(str(each).format(port=port, **folders) for each in arguments))
    assert list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))) == handlers
    assert finished.status == 1
    assert cause in finished.err


def test_damage_that_only_a_worker_finds_is_reported(cli, model):
    (model / "model.safetensors").write_bytes(b"")
    finished = cli("serve", model, "--port=0", "--workers=1")
    assert finished.status == 1
    assert "The model is damaged" in finished.err
