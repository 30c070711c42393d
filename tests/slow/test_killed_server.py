"""A server that is killed while clients send it corrections loses none that it acknowledged."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests

from tests.server.servers import EN_DE, serving
from tests.toys import FORMAT_1, until

pytestmark = pytest.mark.slow

KILLS = 5
CLIENTS = 4
CORRECTIONS_BEFORE_A_KILL = 30
TEXTS_IN_A_REQUEST = 500
DIGITS_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


def source_of(number):
    """Return a text without digits, which the memory would take for another's with its number replaced."""
    return f"Case {number}".translate(DIGITS_AS_LETTERS)


def correction_of(number):
    return f"Fall {number}"


def send_corrections(server, numbers, acknowledged):
    """Send one correction after another, until the server is gone."""
    with suppress(requests.RequestException):
        for number in numbers:
            reply = server.post("/suggest", json={"q": source_of(number), "s": correction_of(number)} | EN_DE)
            assert reply.status_code == 200
            acknowledged.append(number)


def kill_during_corrections(server, numbers, acknowledged):
    goal = len(acknowledged) + CORRECTIONS_BEFORE_A_KILL
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(send_corrections, server, numbers, acknowledged) for _ in range(CLIENTS)]
        try:
            until(lambda: len(acknowledged) >= goal)
        finally:
            server.process.kill()
    for client in clients:
        client.result()


def check_corrections(server, acknowledged):
    for start in range(0, len(acknowledged), TEXTS_IN_A_REQUEST):
        block = acknowledged[start : start + TEXTS_IN_A_REQUEST]
        reply = server.translate(list(map(source_of, block)))
        assert reply.json()["translatedText"] == list(map(correction_of, block))


def test_no_acknowledged_correction_is_lost(tmp_path):
    flags = ["--fast", "--workers=1", f"--corrections={tmp_path / 'corrections.tsv'}"]
    numbers = itertools.count()
    acknowledged = []
    for _ in range(KILLS):
        with serving(tmp_path, FORMAT_1, *flags) as server:
            check_corrections(server, acknowledged)
            kill_during_corrections(server, numbers, acknowledged)
    with serving(tmp_path, FORMAT_1, *flags) as server:
        check_corrections(server, acknowledged)
