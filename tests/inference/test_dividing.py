"""A job that is divided among processes gives what one process gives."""

import os
import signal
from dataclasses import replace

import psutil
import pytest
import torch

from dragoman import DragomanError, Translator
from dragoman.inference.backends.cuda import CudaBackend
from dragoman.storage.folder import load_model
from dragoman.translation import stages
from tests.scripted import TOY
from tests.toys import FORMAT_1, toy_pairs, write_corpus

TEXTS = [*(source for source, _ in toy_pairs()[:30]), "", "The <b>cat</b> eats 7 %s.", "A man eats. The dog sings."]

pytestmark = pytest.mark.usefixtures("three_cores")


@pytest.fixture(params=["side by side", "around one device"])
def translator(request, monkeypatch):
    monkeypatch.setattr("dragoman.inference.backends.torch.MIN_PROCESS_CHARACTERS", 100)
    monkeypatch.setattr("dragoman.inference.backends.cuda.MIN_DIVIDED_TEXTS", 10)
    monkeypatch.setattr("dragoman.inference.backends.dividing.CHUNK_TEXTS", 7)
    if request.param == "side by side":
        return Translator(TOY)
    stored = load_model(FORMAT_1, torch.device("cpu"))
    return Translator(replace(TOY, backend=CudaBackend([stored.network], stored.vocabularies.target, half=False)))


@pytest.fixture
def in_forks(monkeypatch):
    """Have each fork do something before its stage `decode`."""

    def in_forks(act):
        parent, decode = os.getpid(), stages.decode

        def acting(*arguments):
            if os.getpid() != parent:
                act()
            return decode(*arguments)

        monkeypatch.setattr(stages, "decode", acting)

    return in_forks


def outline(results):
    return [
        [replace(found, score=round(found.score, 2), confidence=0, sentences=()) for found in best] for best in results
    ]


def test_every_result_comes_back_whole_and_in_order(translator, in_forks, tmp_path):
    in_forks(lambda: (tmp_path / f"fork {os.getpid()}").touch())
    memory = write_corpus(tmp_path / "memory", toy_pairs()[25:60])
    translator = translator.with_memory(translator.memory.with_corpora(memory))
    options = {"glossary": {"dog": "Dackel"}, "align": True}
    children = psutil.Process().children()
    together = translator.n_best(TEXTS, 2, **options)
    assert len(list(tmp_path.glob("fork *"))) == 2
    assert psutil.Process().children() == children
    assert outline(together) == outline(translator.n_best([text], 2, **options)[0] for text in TEXTS)
    assert {best.origin for best, *_ in together} == {"model", "guided", "memory"}


def test_an_error_in_a_fork_is_raised_to_the_caller(translator, in_forks):
    in_forks(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        translator.translate(TEXTS)


def test_the_death_of_a_fork_is_an_error_and_the_translator_still_works(translator, in_forks):
    in_forks(lambda: os.kill(os.getpid(), signal.SIGKILL))
    with pytest.raises(DragomanError, match="A process died"):
        translator.translate(TEXTS)
    assert translator.translate("The cat sleeps.") == "Die Katze schläft."
