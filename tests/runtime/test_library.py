import json
import signal
import subprocess
import sys
from pathlib import Path

from dragoman.runtime.interrupts import deferred_interrupts, temporary_handler
from tests.toys import SMALL


def test_import_training_and_translation_leave_the_callers_process_as_it_was(corpus, tmp_path):
    program = Path(__file__).with_name("calling_program.py")
    settings = SMALL | {"decoding.length_ratio": 0, "decoding.length_margin": 2, "corpus.valid_pairs": 2}
    command = sys.executable, program, corpus, tmp_path / "out", json.dumps(settings)
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    start = found["states"]["start"]
    assert found["states"] == dict.fromkeys(found["states"], start)
    assert (start["allocator"], found["tuned allocator"]) in [(False, True), (None, None)]  # The probe can tell.


def test_a_handler_that_python_could_not_put_back_is_never_replaced(monkeypatch):
    """Python reports a handler that an embedding program installed from C as None."""
    get_handler = signal.getsignal
    before = get_handler(signal.SIGINT), get_handler(signal.SIGTERM)
    monkeypatch.setattr(signal, "getsignal", lambda _: None)
    with deferred_interrupts(), temporary_handler(signal.SIGINT, signal.SIG_IGN):
        assert (get_handler(signal.SIGINT), get_handler(signal.SIGTERM)) == before
