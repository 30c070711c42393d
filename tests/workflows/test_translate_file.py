import json

import openpyxl
import pytest

import dragoman
from dragoman.text import lines
from tests.samples import TEMPLATES, sample, source_of
from tests.toys import FORMAT_1

PAGE = "<h1>The cat sleeps.</h1>\n<p><b>A man eats.</b> {}</p>"


def test_a_document_is_known_by_its_ending_or_by_format(cli, tmp_path):
    for name in ("a.HTML", "a"):
        (tmp_path / name).write_text(PAGE.format(""))
    expected = "<h1>Die Katze schläft.</h1>\n<p><b>Ein Mann isst.</b> </p>"
    assert cli("translate", FORMAT_1, tmp_path / "a", "--format", "html").out == expected
    done = cli("translate", FORMAT_1, tmp_path / "a.HTML", "-o", tmp_path / "b")
    assert ((tmp_path / "b").read_text(), done.err) == (
        expected,
        "Texts translated: 2. With a warning: 0.\n0 of 2 sentences need review.\n",
    )


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_format_takes_a_memory_a_glossary_and_a_review(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(sample(name, "The cat sleeps. A man eats. The bird sings."))
    (tmp_path / "memory.tsv").write_text("en\tde\nA man eats.\tEr speist.\n")
    (tmp_path / "terms.tsv").write_text("cat\tMieze\n")
    command = "translate", FORMAT_1, name, "-o", f"de.{name}", "--memory=memory.tsv", "--glossary=terms.tsv"
    (line, *_) = cli(*command, "--review=review.xlsx", *["--json"] * (name != "a.TXT")).out.splitlines() or ["{}"]
    first = source_of((tmp_path / f"de.{name}").read_bytes())
    assert ("Mieze" in first, "Er speist." in first, "Er speist." in json.loads(line).get("text", first)) == (True,) * 3

    sheet = (book := openpyxl.load_workbook("review.xlsx")).active
    (cell,) = (cell for row in sheet for cell in row if "Der Vogel singt." in str(cell.value))
    cell.value = cell.value.replace("Der Vogel singt.", "Es piept.")
    book.save("review.xlsx")
    assert cli(*command, "--memory=review.xlsx").status == 0
    assert "Er speist. Es piept." in " ".join(source_of((tmp_path / f"de.{name}").read_bytes()).split())


def test_from_python_it_takes_plain_text_too_and_warnings_name_their_line(tmp_path, caplog):
    (tmp_path / "a.txt").write_text("The cat sleeps.\n\n%s eats.")
    report = dragoman.translate_file(FORMAT_1, tmp_path / "a.txt", tmp_path / "b.gz")
    assert lines.read_lines(tmp_path / "b.gz")[:2] == ["Die Katze schläft.", ""]
    assert (report.format, report.translated, report.warned) == ("text", 2, 1)
    assert "a.txt, line 3: The model lost" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.html", PAGE.format("<!--"), [], "line 2"),
        ("a.html", PAGE.format("x" * 1000), [], "the most for its format"),
        ("a.html", PAGE, ["--align"], "are for plain text"),
        ("a.html", PAGE, ["--no-protect"], "are for plain text"),
        ("a.tmx", PAGE, [], "translating its lines would break it"),
        ("a.xlf", PAGE, [], "isn't XML"),
        ("a.resx", PAGE, [], "Export it as XLIFF"),
        ("a.unknown", "<?xml?><a>b</a>", [], "Name its --format"),
    ],
    ids=["malformed", "large", "aligned", "unprotected", "other format", "not xml", "resx", "unknown"],
)
def test_a_failure_leaves_the_input_and_an_older_output_whole(
    cli, tmp_path, monkeypatch, name, content, options, message
):
    monkeypatch.setattr(lines, "MAX_WHOLE_BYTES", 1000)
    for each in (name, "out"):
        (tmp_path / each).write_text(content)
    done = cli("translate", FORMAT_1, tmp_path / name, "-o", tmp_path / "out", *options)
    assert (done.status, [path.read_text() for path in tmp_path.iterdir()]) == (1, [content] * 2)
    assert message in done.err


@pytest.mark.parametrize(
    ("out", "message"), [("a.html", "would be lost"), ("terms", "would be lost"), ("b.srt", "stays html")]
)
def test_an_output_that_would_destroy_an_input_or_belie_its_format_is_refused(cli, tmp_path, out, message):
    files = {"a.html": PAGE, "terms": "cat\tMieze"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    done = cli("translate", FORMAT_1, tmp_path / "a.html", "--glossary", tmp_path / "terms", "-o", tmp_path / out)
    assert message in done.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_the_command_and_the_function_translate_plain_text_alike(cli, tmp_path):
    (tmp_path / "a.txt").write_text("The cat sleeps.\n\n1,250,000.50\nThe cat sleeps.\n")
    cli("translate", FORMAT_1, tmp_path / "a.txt", "-o", tmp_path / "command.txt")
    report = dragoman.translate_file(FORMAT_1, tmp_path / "a.txt", tmp_path / "function.txt")
    expected = "Die Katze schläft.\n\n1.250.000,50\nDie Katze schläft.\n"
    assert (tmp_path / "command.txt").read_text("utf-8") == expected
    assert (tmp_path / "function.txt").read_text("utf-8") == expected
    assert [segment.line for segment in report.segments] == [1, 4]
