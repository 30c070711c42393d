"""Release 778c690 trained this model in both directions, and made the translations that are stored beside it."""

import json

import pytest
import torch
from safetensors.torch import load_file

from dragoman import Translator
from dragoman.storage.calibration import read_calibration
from dragoman.storage.folder import load_model
from tests.released import assert_keeps
from tests.toys import FORMAT_1

RELEASED = FORMAT_1.with_name("model-778c690")


def test_a_model_of_release_778c690_opens_whole():
    model = load_model(RELEASED, torch.device("cpu"))
    assert_keeps(model.manifest, RELEASED / "config.json")
    assert_keeps(read_calibration(RELEASED), RELEASED / "confidence.json")
    assert model.vocabularies.source.serialized == (RELEASED / "tokenizer.model").read_bytes()
    torch.testing.assert_close(model.network.state_dict(), load_file(RELEASED / "model.safetensors"), atol=0, rtol=0)


@pytest.mark.parametrize("target", ["de", "en"])
def test_a_model_of_release_778c690_translates_as_it_did(target):
    translator = Translator.load(RELEASED, target=target, device="cpu")
    for expected in json.loads(RELEASED.with_suffix(".json").read_text("utf-8"))[target]:
        ((best,),) = translator.n_best([expected["source"]])
        assert best.text == expected["text"]
        assert best.score == pytest.approx(expected["score"], abs=1e-3)
        assert best.confidence == pytest.approx(expected["confidence"], abs=1)
