import math
import re

import pytest
import sacrebleu
import torch
import torch.nn.functional as F

from dragoman import DragomanError, Translator, compare, evaluate
from dragoman.evaluation import metrics
from dragoman.evaluation.metrics import multi30k_tokenizer
from dragoman.storage.folder import load_model
from dragoman.text.vocabulary import END
from tests.toys import FORMAT_1, toy_pairs, write_corpus


def test_evaluate_agrees_with_sacrebleu_and_plain_cross_entropy(tmp_path):
    pairs = [(source, target.replace("Der", "Ein großer")) for source, target in toy_pairs()[:150]]
    scores = evaluate(FORMAT_1, write_corpus(tmp_path / "test", pairs), device="cpu")

    sources, references = zip(*pairs, strict=True)
    translations, bleu = Translator.load(FORMAT_1).translate(sources), sacrebleu.BLEU()
    assert 50 < scores.bleu == bleu.corpus_score(translations, [references]).score < 100
    assert scores.chrf == sacrebleu.corpus_chrf(translations, [references]).score
    assert (scores.signature, scores.sentences) == (str(bleu.get_signature()), 150)

    model, losses = load_model(FORMAT_1, torch.device("cpu")), []
    for pair in pairs:
        source, target = (torch.tensor([[*model.vocabularies.source.encode(side), END]]) for side in pair)
        losses += F.cross_entropy(model.network(source, target)[0], target[0], reduction="none").tolist()
    assert scores.perplexity == pytest.approx(math.exp(sum(losses) / len(losses)), rel=1e-4)


def test_evaluate_reports_sentences_that_were_trained_on(train, tmp_path, caplog):
    train(steps=1, valid=write_corpus(tmp_path / "other", [("Hello.", "Hallo.")]))
    evaluate(tmp_path / "out", write_corpus(tmp_path / "test", [*toy_pairs()[:3], ("New.", "Neu.")]))
    assert "3 of these 4 sentences were in the training data" in caplog.text


def test_compare_tells_a_real_difference_from_chance(tmp_path):
    references = [pair.target for pair in toy_pairs()[:200]]

    def system(name, wrong):
        lines = ["Es regnet heute nicht." if index in wrong else line for index, line in enumerate(references)]
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    systems = {"base": range(0, 200, 4), "same": range(0, 200, 4), "alike": range(1, 200, 4), "better": [0]}
    base, same, alike, better = compare(system("ref", []), *map(system, systems, systems.values())).systems
    assert base.bleu.low < base.bleu.score < base.bleu.high < better.bleu.low
    assert (base.bleu.p_value, same.bleu.p_value) == (None, 1.0)
    assert alike.bleu.p_value > 0.05 > better.bleu.p_value
    assert alike.chrf.p_value > 0.05 > better.chrf.p_value


@pytest.mark.parametrize(
    ("language", "reference", "near"),
    [
        ("ko", "비가 오면 학교에 갑니다.", "비가 오면 학교로 갑니다."),
        ("ja", "雨なら学校に行きます。", "雨なら学校へ行きます。"),
    ],
)
def test_korean_and_japanese_are_cut_by_mecab_or_else_into_characters(monkeypatch, caplog, language, reference, near):
    scores = metrics.Metrics([reference], language).score([near])
    assert f"tok:{language}-mecab" in scores.signature
    assert scores.bleu > metrics.Metrics([reference], "en").score([near]).bleu
    monkeypatch.setattr(metrics, "find_spec", lambda _: None)
    assert "tok:char" in metrics.Metrics([reference], language).score([near]).signature
    assert f"sacrebleu[{language}]" in caplog.text


def test_compare_finds_the_words_of_chinese_and_refuses_uneven_files(tmp_path, caplog):
    (tmp_path / "ref.zh").write_text("今天下雨了，我们走吗？\n", encoding="utf-8")
    (tmp_path / "one").write_text("今天下雨了，你们走吗？\n", encoding="utf-8")
    (tmp_path / "two").write_text("a\nb\n")
    assert compare(tmp_path / "ref.zh", tmp_path / "one").systems[0].bleu.score > 50
    assert "tok:zh" in compare(tmp_path / "ref.zh", tmp_path / "one", target="zho_Hans").signature
    assert "few spaces" not in caplog.text
    (tmp_path / "unnamed").write_text("今天下雨了，我们走吗？" * 2, encoding="utf-8")
    compare(tmp_path / "unnamed", tmp_path / "one")
    assert "few spaces" in caplog.text
    with pytest.raises(DragomanError, match="two has 2"):
        compare(tmp_path / "ref.zh", tmp_path / "two")


def test_multi30ks_bleu_has_the_tokens_of_its_published_references_and_ignores_case(tmp_path, cli):
    tokens = multi30k_tokenizer("de")("Er sagt „Hallo“ am 3. Mai, mit T-Shirt & Hut.")
    assert tokens == "er sagt &quot; hallo &quot; am 3. mai , mit t-shirt &amp; hut ."
    sources = [source for source, _ in toy_pairs()[:20]]
    titled = zip(sources, map(str.title, Translator.load(FORMAT_1).translate(sources)), strict=True)
    done = cli("evaluate", FORMAT_1, write_corpus(tmp_path / "test", list(titled)), "--multi30k-bleu")
    assert re.search(r"Multi30k's BLEU +100.00", done.out)
    assert float(done.out.split()[1]) < 50


def test_compare_takes_models_and_a_corpus_and_writes_a_page_of_changes(cli, tmp_path, browser):
    rows = [
        ("The dog sleeps.", "Der Hund schläft."),
        ("The cat sings.", "Die <b>Mieze</b> singt."),
        ("A man eats.", "Ein Mann isst."),
    ]
    (tmp_path / "test.tsv").write_text("en\tde\n" + "".join(f"{en}\t{de}\n" for en, de in rows))
    (tmp_path / "other.txt").write_text("Der Hund <script>x</script>\nDie <b>Mieze</b> singt.\nEin Mann isst.\n")
    done = cli("compare", tmp_path / "test.tsv", FORMAT_1, tmp_path / "other.txt", "--page", tmp_path / "a.html")
    assert done.status == 0
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    assert "1 came nearer to the reference by chrF, and 1 went further" in page.inner_text("body")
    assert page.locator("del").all_inner_texts() == ["schläft.", "Katze"]
    assert page.locator("ins").all_inner_texts() == ["<script>x</script>", "<b>Mieze</b>"]
    page.close()
    files = compare(tmp_path / "test.tsv", tmp_path / "other.txt", source="en", target="de")
    assert files.systems[0] == compare(tmp_path / "test.tsv", tmp_path / "other.txt", FORMAT_1).systems[0]
    (tmp_path / "other.txt").write_text("One line\n")
    with pytest.raises(DragomanError, match=r"has 1 lines, and .* has 3 pairs"):
        compare(tmp_path / "test.tsv", FORMAT_1, tmp_path / "other.txt")
