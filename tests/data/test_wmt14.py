"""On small archives, laid out as the real ones are."""

import gzip
import hashlib
import io
import tarfile

import pytest

from dragoman import DragomanError, evaluate
from dragoman.data.datasets import wmt14
from dragoman.data.locate import locate
from dragoman.evaluation.metrics import paper_bleu

LAYOUTS = {
    "training-parallel-europarl-v7.tgz": "training/europarl-v7.{de-en.de,de-en.en,fr-en.fr,fr-en.en,cs-en.en}",
    "training-parallel-commoncrawl.tgz": "commoncrawl.{de-en.de,de-en.en,fr-en.en,fr-en.fr,de-en.annotation}",
    "training-parallel-nc-v9.tgz": "training/news-commentary-v9.{de-en.de,de-en.en,fr-en.fr,fr-en.en}",
    "training-parallel-un.tgz": "un/undoc.2000.{fr-en.en,fr-en.fr}",
    "training-giga-fren.tar": "giga-fren.release2.fixed.{en.gz,fr.gz}",
    "dev.tgz": "dev/newstest{2013.en,2013.de,2013.fr,2014-deen-src.de.sgm,2014-deen-ref.en.sgm,2014-fren-src.fr.sgm,"
    "2014-fren-ref.en.sgm}",
}


@pytest.fixture(autouse=True)
def _published(mirror, monkeypatch):
    """Each file has two lines, which name it."""
    for url in wmt14.SHA256:
        path = mirror / url.rpartition("/")[2]
        start, endings = LAYOUTS[path.name].rstrip("}").split("{")
        with tarfile.open(path, "w:gz" if path.suffix == ".tgz" else "w") as archive:
            for name in (start + ending for ending in endings.split(",")):
                lines = [f"{name} A & B", f"{name}\rtwo\0"]
                if name.endswith(".sgm"):
                    lines = ["<doc>", *(f'<seg id="{n}">{line}</seg>' for n, line in enumerate(lines)), "</doc>"]
                content = "".join(f"{line}\n" for line in lines).encode()
                content, entry = gzip.compress(content) if name.endswith(".gz") else content, tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        monkeypatch.setitem(wmt14.SHA256, url, hashlib.sha256(path.read_bytes()).hexdigest())


def test_french_has_five_corpora_and_two_news_sets():
    parts = locate("wmt14", "fr", "en")
    assert [(part.split, len(part.read())) for part in parts] == [*[("train", 2)] * 5, ("valid", 2), ("test", 2)]
    assert parts[4].read()[0] == ("giga-fren.release2.fixed.fr.gz A & B", "giga-fren.release2.fixed.en.gz A & B")
    assert parts[6].read()[0] == ("dev/newstest2014-fren-src.fr.sgm A & B", "dev/newstest2014-fren-ref.en.sgm A & B")
    with pytest.raises(DragomanError, match="no de to fr"):
        locate("wmt14", "de", "fr")


def test_the_papers_commands_run(train_one_step, tmp_path):
    assert train_one_step(corpus="wmt14", preset="base").pairs_kept == 6
    scores = evaluate(tmp_path / "out", "wmt14", beam=1, paper_bleu=True)
    assert (scores.sentences, scores.paper_bleu) == (2, 0)


def test_the_papers_bleu_splits_german_compounds():
    """`Der Rich @-@ Text @-@ Editor ist gut .` differs in its eighth token of nine: 8/9, 6/8, 5/7 and 4/6 match."""
    ours, reference = ["Der Rich-Text-Editor ist gut."], ["Der Rich-Text-Editor ist neu."]
    assert paper_bleu(ours, reference, "de") == pytest.approx(100 * (8 / 9 * 6 / 8 * 5 / 7 * 4 / 6) ** 0.25)
    assert paper_bleu(ours, reference, "fr") == 0
