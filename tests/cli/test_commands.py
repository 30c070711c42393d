import json

import pytest

from dragoman.text.lines import read_lines
from tests.toys import FORMAT_1, SMALL, as_flags, toy_pairs, write_corpus


def test_translate_gives_one_line_for_each_line(cli, tmp_path):
    text = "The cat\rsleeps.\r\n\n***\nA man\u2028eats.\nA man\x85sings.\nThe dog\fwaits."
    (tmp_path / "in").write_bytes(text.encode())
    done = cli("translate", FORMAT_1, tmp_path / "in", "--no-split", "-o", tmp_path / "in", "--force")
    assert (done.status, done.out) == (0, "")
    expected = "Die Katze schläft.\n\n***\nEin Mann isst.\nEin Mann singt.\nDer Hund wartet.\n"
    assert (tmp_path / "in").read_bytes().decode() == expected


@pytest.mark.parametrize("name", ["out.gz", "out.bz2", "out.xz"])
def test_output_is_compressed_as_its_name_says(cli, tmp_path, name):
    (tmp_path / "in").write_text("The cat sleeps.\n")
    cli("translate", FORMAT_1, tmp_path / "in", "-o", tmp_path / name)
    assert read_lines(tmp_path / name) == ["Die Katze schläft."]


def test_a_stray_line_separator_does_not_cut_a_sentence_in_two(cli, tmp_path):
    (tmp_path / "in").write_bytes("".join(f"The cat{inside}sleeps.\n" for inside in "\r\u2028\x85\f").encode())
    assert cli("translate", FORMAT_1, tmp_path / "in").out == "Die Katze schläft.\n" * 4


def test_translate_gives_n_best_lists_scores_and_warnings(cli, tmp_path):
    (tmp_path / "in").write_text(f"The cat sleeps.\n{'The dog sings ' * 99}\n")
    done = cli("translate", FORMAT_1, tmp_path / "in", "--json", "--n-best", 3)
    short, long = map(json.loads, done.out.splitlines())
    assert (short["text"], short["warnings"], len(short["alternatives"])) == ("Die Katze schläft.", [], 2)
    assert 0 > short["score"] > short["alternatives"][0]["score"]
    assert f"Warning: Line 2: {long['warnings'][0]}" in done.err
    plain = cli("translate", FORMAT_1, tmp_path / "in", "--n-best", 3).out.splitlines()[0]
    assert plain.split("\t") == [found["text"] for found in (short, *short["alternatives"])]


def test_evaluate_compare_and_info_print_for_people_and_for_programs(cli, tmp_path):
    test = write_corpus(tmp_path / "[bold]test", toy_pairs()[:20])
    scores = json.loads(cli("evaluate", FORMAT_1, test, "--json").out)
    assert scores.keys() >= {"bleu", "chrf", "perplexity", "signature", "sentences"}
    assert f"{scores['bleu']:.2f}  {scores['signature']}" in cli("evaluate", FORMAT_1, test).out

    files = f"{test}.de", f"{test}.de", f"{test}.en"
    assert json.loads(cli("compare", *files, "--json").out)["systems"][1]["bleu"]["p_value"] < 0.05
    assert "[bold]test.de  100.00" in cli("compare", *files).out

    assert "63,082,496" in cli("info", "--preset", "base").out
    row_b = json.loads(cli("info", "--preset", "base", "--set", "model.d_k=16", "--json").out)
    assert (row_b["parameters"], row_b["config"]["model"]["d_v"]) == (63_082_496 - 18 * 2 * 513 * 8 * 48, 64)
    sinusoids = json.loads(cli("info", "--preset", "auto", "--set", "model.positions=sinusoidal", "--json").out)
    assert sinusoids["config"]["model"]["norm_kind"] == "layer"
    assert json.loads(cli("info", FORMAT_1, "--json").out)["config"]["format_version"] == 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing --from en --to de --out new", "missing.en"),
        ("train latin,latin --from en --to de --out new", "latin, line 2"),
        ("train data/toy --from en --to EN --out new", "both en"),
        ("train data/toy --from en --to de --out new --device tpu", "no device 'tpu'"),
        ("train data/toy --from en --to de --out new --preset bass", "Did you mean base"),
        ("train data/toy --from en --to de --out new --config latin", "latin isn't TOML"),
        ("train data/toy --from en --to de --out new --steps 0", "training.steps is 0"),
        ("translate data", "data isn't a model"),
        ("translate model missing", "Can't read missing"),
        pytest.param(f"translate model {'x' * 300}", "too long", id="text in place of a file"),
        ("translate model latin -o new", "latin, line 2"),
        ("translate model data/toy.en -o data", "data is a folder"),
        ("evaluate model missing", "missing.en"),
        ("info", "Give either"),
    ],
)
def test_a_mistake_gets_one_message_and_makes_nothing(cli, corpus, model, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "latin").write_bytes("fine\nschön\n".encode("latin-1"))
    done = cli(*command.split())
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert message in done.err
    assert not (tmp_path / "new").exists()


def test_train_tells_people_what_it_chose_and_what_to_run_next(cli, corpus, tmp_path):
    done = cli("train", corpus, "--from=en", "--to=de", "--out", tmp_path / "my model", "--steps=2", *as_flags(SMALL))
    assert "Preset auto: 1+1 layers, d_model 32" in done.err
    assert f"translate '{tmp_path / 'my model'}'" in done.out
