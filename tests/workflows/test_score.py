import json

import pytest
import torch

from dragoman import DragomanError, score
from dragoman.storage.folder import load_model
from dragoman.text.vocabulary import END
from tests.toys import FORMAT_1, toy_pairs, write_corpus


def test_each_pair_gets_a_line_with_the_models_own_log_probability(tmp_path, cli):
    pairs = [
        ("The cat sleeps.", "Die Katze schläft."),
        ("The cat sleeps.", ""),
        ("A man eats.", "Der\u2028Hund singt."),
    ]
    corpus, model = write_corpus(tmp_path / "pairs", pairs), load_model(FORMAT_1, torch.device("cpu"))
    right, blank, wrong = map(json.loads, cli("score", FORMAT_1, corpus, "--json").out.splitlines())
    source, target = (torch.tensor([[*model.vocabularies.source.encode(side), END]]) for side in pairs[0])
    each = model.network(source, target)[0].log_softmax(-1).gather(1, target.T)
    assert (right["log_probability"], right["score"]) == pytest.approx(
        (each.sum().item(), each.mean().item()), abs=1e-4
    )
    assert (blank["score"], wrong["target"]) == (None, pairs[2][1])
    assert cli("score", FORMAT_1, corpus).out == f"{right['score']:.4f}\n-inf\n{wrong['score']:.4f}\n"


def test_keeping_the_likeliest_takes_out_misaligned_pairs_and_keeps_the_order(tmp_path):
    good = toy_pairs()[:70]
    mixed = [*good[:30], *[(source, "Regen fällt.") for source, _ in good[:30]], *good[30:]]
    corpus = write_corpus(tmp_path / "mixed", mixed)
    assert len(score(FORMAT_1, corpus, keep=0.7, out=tmp_path / "kept")) == 100
    kept = [(tmp_path / f"kept.{language}").read_text("utf-8").splitlines() for language in ("en", "de")]
    assert list(zip(*kept, strict=True)) == good
    for options, message in (({"out": corpus, "keep": 0.5}, "exists already"), ({"keep": 0.5}, "go together")):
        with pytest.raises(DragomanError, match=message):
            score(FORMAT_1, corpus, **options)
