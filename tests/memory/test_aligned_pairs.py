import json

import pytest

from dragoman import Translator
from dragoman.data.locate import locate
from dragoman.data.sentence_alignment.writing import AlignedPair, writer_for
from dragoman.warnings import WarningKind
from tests.toys import FORMAT_1

PAIRS = [
    AlignedPair("The dog sleeps.", "Die Katze singt.", 0.55, [1], [1]),
    AlignedPair("A man waits.", "Ein Mann wartet.", 0.995, [2], [2]),
]


def write_pairs(path):
    with path.open("wb") as file:
        writer_for(path)(file, PAIRS, ("en", "de"))
    return path


def translate_sources(memory):
    n_best_lists = Translator.load(FORMAT_1, memory=memory).n_best([pair.source for pair in PAIRS])
    return [best for (best,) in n_best_lists]


@pytest.mark.parametrize("name", ["pairs.tsv", "pairs.tmx", "pairs.jsonl"])
def test_a_pair_with_a_low_score_is_marked_for_review_and_still_trained_on(tmp_path, name):
    path = tmp_path / name
    if name == "pairs.jsonl":
        path.write_text(
            "\n".join(json.dumps({"source": p.source, "target": p.target, "score": p.score}) for p in PAIRS)
        )
    else:
        write_pairs(path)
    unsure, sure = translate_sources(path)
    assert (unsure.text, unsure.confidence, unsure.review) == ("Die Katze singt.", 90, True)
    assert [warning.kind for warning in unsure.warnings] == [WarningKind.MATCH_UNSURE]
    assert (sure.confidence, sure.review) == (100, False)
    assert len(locate(path, "en", "de")[0].read()) == 2


@pytest.mark.parametrize(
    ("name", "old", "new", "needs_review"),
    [
        ("pairs.tsv", "0.55", "0,55", True),
        ("pairs.tsv", "0.55", "55 %", True),
        ("pairs.tsv", "0.55", "", False),
        ("pairs.tsv", "0.55", "1", False),
        ("pairs.tsv", "0.55", "ok", False),
        ("pairs.tmx", "0.55", "", False),
        ("pairs.tmx", "<tu>", '<tu changeid="ana">', False),
    ],
)
def test_a_person_confirms_a_pair_by_its_score(tmp_path, name, old, new, needs_review):
    path = write_pairs(tmp_path / name)
    path.write_text(path.read_text().replace(old, new))
    assert translate_sources(path)[0].review == needs_review
