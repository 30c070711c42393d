import json
import shlex
from pathlib import Path

import pytest

import dragoman
from dragoman.runtime.cache import cache
from tests.toys import FORMAT_1, SMALL, toy_pairs, write_corpus

SHORT_OUTPUT = {"decoding.length_ratio": 0, "decoding.length_margin": 2}  # An untrained model never ends a sentence.


@pytest.fixture
def table(tmp_path):
    rows = [("Old", "New"), *toy_pairs()[:100], toy_pairs()[0], ("Alone", ""), ("Ok", "Ja " * 40), ("a", "b", "c")]
    rows += [("The cat " * 201, "Die Katze " * 200), ("Same\x1b[2J", "Same\x1b[2J"), (toy_pairs()[0].source, "Anders.")]
    (tmp_path / "a.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    return tmp_path / "a.tsv"


def test_it_foretells_the_counts_of_train_which_add_up_to_the_file(table, train):
    found = dragoman.inspect(table, source="en", target="de", columns="old,new", settings=SMALL)
    assert found.pairs_dropped == dict.fromkeys(["duplicate", "empty", "length_ratio", "extra_cells", "too_long"], 1)
    assert (found.pairs_kept, found.files[0].units, found.copies, found.repeated_sources) == (102, 107, 1, 1)
    assert (found.source_lengths.shortest, found.warnings) == (8, [])
    report = train(SHORT_OUTPUT, corpus=table, columns="old,new", steps=1)
    assert (report.pairs_kept, report.pairs_dropped) == (found.pairs_kept, found.pairs_dropped)


def test_it_agrees_with_train_on_a_dirty_folder_that_is_read_in_blocks(train, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("dragoman.data.blocks.BLOCK_PAIRS", 320)
    folder, pairs, settings = tmp_path / "dirty", toy_pairs(), {"corpus.max_tokens": 9}
    write_corpus(folder / "a", [*pairs[:400], ("", "Leer"), ("Ok", "Ja " * 40), *pairs[:7]])
    rows = [("en", "de"), *((f" {source}", target) for source, target in pairs[390:]), ("a", "b", "c"), ("Alone", "")]
    (folder / "b.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    write_corpus(folder / "test", pairs)

    found = dragoman.inspect(folder, source="en", target="de", settings=SMALL | settings)
    report = train(SHORT_OUTPUT | settings, corpus=folder, steps=1)
    assert (found.pairs_kept, found.pairs_dropped) == (report.pairs_kept, report.pairs_dropped)
    assert 0 < (too_long := found.pairs_dropped.pop("too_long")) < 600
    assert found.pairs_dropped == {"duplicate": 17, "empty": 2, "length_ratio": 1, "extra_cells": 1}
    assert found.pairs_kept == 640 - too_long
    assert [file.in_training for file in found.files if file.role == "test"] == [640 - 32]  # Those held out aren't.
    assert "608 of 640 test sentences are also in the training data" in caplog.text


def test_it_leaves_no_text_in_the_cache(table):
    assert dragoman.inspect(table, source="en", target="de", settings=SMALL).pairs_kept
    assert not list(Path(cache().folder).iterdir())


def test_a_set_that_is_both_in_the_folder_and_named_is_reported_once(tmp_path):
    write_corpus(tmp_path / "train", toy_pairs()[:100])
    test = write_corpus(tmp_path / "test", toy_pairs()[97:107])
    found = dragoman.inspect(tmp_path, source="en", target="de", test=test)
    assert sorted(file.role for file in found.files) == ["test", "train"]
    assert sum("3 of the 10 sentences" in warning for warning in found.warnings) == 1


def test_the_command_shows_how_files_were_read_and_their_overlap(cli, table, tmp_path):
    test = write_corpus(tmp_path / "held", toy_pairs()[97:107])
    done = cli("inspect", table, "--from=en", "--to=de", "--test", test)
    assert "columns 1 and 2, with no header, as in 'Old' and 'New'" in done.out
    assert "1 length ratio\n      en  Ok\n" in done.out
    assert "\x1b" not in done.out
    assert "3 of the 10 sentences" in done.err
    found = json.loads(cli("inspect", table, "--from=en", "--to=de", "--test", test, "--json").out)
    assert found["files"][1]["in_training"] == 3


def test_evaluate_reads_the_same_files_and_counts_what_it_leaves_out(tmp_path, caplog):
    (tmp_path / "a.po").write_text('msgid "The cat sleeps."\nmsgstr "Die Katze schläft."\n\nmsgid "Rain"\nmsgstr ""\n')
    scores = dragoman.evaluate(FORMAT_1, tmp_path / "a.po")
    assert (scores.sentences, scores.chrf) == (1, 100)
    assert "1 untranslated" in caplog.text


def test_the_advice_fits_the_size_and_its_commands_are_real(corpus, tmp_path, cli, monkeypatch):
    def commands():
        return [shlex.split(each.command)[1:] for each in dragoman.inspect(corpus, source="en", target="de").advice]

    assert [each[-2] for each in commands()] == ["--init", "--target-text", "--source-text"]
    assert "google-t5/t5-small" in cli("inspect", corpus, "--from=en", "--to=de").out
    monkeypatch.setattr("dragoman.workflows.advice.FEW", 600)
    assert [each[-1] for each in commands()] == ["10m", "--both-directions", "FILE"]
    assert "Can't read FILE" in cli(*(each.replace("runs", str(tmp_path)) for each in commands()[-1])).err


def test_advice_names_a_corpus_as_it_was_given_even_inside_the_folder_of_a_run(tmp_path):
    corpus = write_corpus(tmp_path / "runs" / "en-de" / "toy", toy_pairs())
    commands = [advice.command for advice in dragoman.inspect(corpus, source="en", target="de").advice]
    assert any("--out runs/student" in command for command in commands)
    assert all(str(corpus) in command for command in commands)
