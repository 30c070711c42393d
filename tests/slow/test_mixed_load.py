"""Many clients send a random mix of requests, bad ones included. Each gets its own answer, and none a 5xx."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from dragoman import Translator
from tests.server.servers import EN_DE, LONG_TEXT, serving
from tests.toys import FORMAT_1, toy_pairs

pytestmark = pytest.mark.slow

CLIENTS = 16
REQUESTS_OF_EACH_KIND = 40
BAD_BODIES = [
    b'{"q": "A dog',
    b'{"q": "A dog", "source": "en", "target": "xx"}',
    b"q=\xff&source=en&target=de",
    b'{"q": ' + b"[" * 10_000,
    json.dumps({"q": ["a"] * 2000} | EN_DE).encode(),
    b" " * (2 << 20),
]


def translated_text(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["translatedText"]


def as_json(server, texts):
    return [translated_text(server.translate(text)) for text in texts]


def as_form(server, texts):
    return [translated_text(server.post("/translate", data={"q": text} | EN_DE)) for text in texts]


def as_query(server, texts):
    return [translated_text(server.post("/translate", params={"q": text} | EN_DE)) for text in texts]


def as_list(server, texts):
    return translated_text(server.translate(texts))


def as_html(server, texts):
    page = "".join(f"<p>{text}" for text in texts)
    return translated_text(server.translate(page, format="html")).removeprefix("<p>").split("<p>")


def with_detection(server, texts):
    return translated_text(server.translate(texts, source="auto"))


def with_alignment(server, texts):
    return translated_text(server.translate(texts, alignment=True))


def as_file(server, texts):
    reply = server.upload("a.txt", "\n".join(texts))
    assert reply.status_code == 200, reply.text
    return server.get(reply.json()["translatedFileUrl"]).content.decode().splitlines()


WAYS_TO_ASK = [as_json, as_form, as_query, as_list, as_html, with_detection, with_alignment, as_file]


def check_translation(server, ask, texts, expected):
    assert ask(server, texts) == [expected[text] for text in texts]


def check_refusal(server, body):
    reply = server.post("/translate", data=body, headers={"Content-Type": "application/json"})
    assert reply.status_code in (400, 413)
    assert reply.json()["error"]


def leave_early(server):
    server.begin(LONG_TEXT[:1000]).close()


@pytest.fixture(scope="module")
def expected():
    """The offline translation of each text."""
    texts = [pair.source for pair in toy_pairs()[:200]]
    return dict(zip(texts, Translator.load(FORMAT_1).translate(texts), strict=True))


def test_each_of_many_mixed_requests_gets_its_own_answer(tmp_path, expected):
    rng = random.Random(0)
    with serving(tmp_path, FORMAT_1, "--workers=2", f"--limit=long_requests={CLIENTS}") as server:
        requests = []
        for _ in range(REQUESTS_OF_EACH_KIND):
            for ask in WAYS_TO_ASK:
                requests.append(partial(check_translation, server, ask, rng.sample(list(expected), 2), expected))
            requests += [partial(check_refusal, server, body) for body in BAD_BODIES]
            requests.append(partial(leave_early, server))
        rng.shuffle(requests)

        with ThreadPoolExecutor(CLIENTS) as pool:
            for future in [pool.submit(request) for request in requests]:
                future.result()
        server.wait_for_requests(0)
        assert "Traceback" not in server.log


def test_an_overloaded_server_refuses_the_excess_and_then_recovers(tmp_path, expected):
    limit = 8
    texts = list(expected)
    with serving(tmp_path, FORMAT_1, "--workers=1", f"--limit=requests={limit}") as server:
        with ThreadPoolExecutor(limit + CLIENTS) as pool:
            with server.paused():
                accepted = pool.map(server.translate, texts[:limit])
                server.wait_for_requests(limit)
                assert {reply.status_code for reply in pool.map(server.translate, texts)} == {429}
            assert list(map(translated_text, accepted)) == [expected[text] for text in texts[:limit]]
        server.wait_for_requests(0)
        check_translation(server, as_list, texts, expected)
        assert "Traceback" not in server.log
