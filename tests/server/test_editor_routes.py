"""The editor's routes, without a browser."""

import json
import tempfile
from io import BytesIO

import openpyxl
import pytest

from dragoman.documents.document import InputFile
from dragoman.server.editor.finishing import make_review_file, read_rows
from tests.samples import TEMPLATES, sample, source_of
from tests.server.pages import by_command
from tests.server.servers import EN_DE, LONG_TEXT

DOG, HUND = "The dog sleeps in the garden.", "Der Hund schläft im Garten."


def send(server, route, name, content, **fields):
    return server.post(f"/editor/{route}", files={"file": (name, content)}, data=EN_DE | fields)


def lines_of(server, name, content, **fields):
    reply = send(server, "rows", name, content, **fields)
    assert reply.ok, reply.text
    return [json.loads(line) for line in reply.content.splitlines()]


def rows_of(server, name, content, **fields):
    rows = [row for block in lines_of(server, name, content, **fields)[1:-1] for row in block["rows"]]
    return [row | {"number": number} for number, row in enumerate(rows, 1)]


def download(server, name, content, rows, **fields):
    return send(server, "download", name, content, rows=json.dumps(rows), **fields)


def test_the_first_rows_come_in_a_small_block_and_a_later_start_gives_the_rest(server):
    content = "\n".join(LONG_TEXT.splitlines()[:30])
    opening, *blocks, closing = lines_of(server, "a.txt", content, source="auto")
    assert opening == {"source": "en", "target": "de", "placeNoun": "line", "segmentCount": 30}
    assert [block["nextSegment"] for block in blocks] == [4, 12, 28, 30, 30]
    assert closing == {"revisedRows": [], "warnings": [], "looksWrapped": False}
    whole = [(row["place"], row["draft"]["text"]) for row in rows_of(server, "a.txt", content)]
    assert [(row["place"], row["draft"]["text"]) for row in rows_of(server, "a.txt", content, start=12)] == whole[12:]


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_format_comes_back_as_its_rows_show_it_and_as_the_command_makes_it(server, tmp_path, name):
    content = sample(name, f"{DOG} The cat sings.")
    rows = rows_of(server, name, content)
    untouched = download(server, name, content, rows).content
    assert untouched == server.get(server.upload(name, content).json()["translatedFileUrl"]).content

    rows[0]["draft"]["text"] = rows[0]["draft"]["text"].replace("Hund", "Mops")  # As if it had been guided.
    rows[-1]["edit"] = rows[-1]["draft"]["text"].replace("singt", "jodelt")
    translation = download(server, name, content, rows).content
    assert "Mops" in source_of(translation)
    assert "jodelt" in source_of(translation)
    review = download(server, name, content, rows, kind="xlsx").content
    assert by_command(tmp_path, name, content, ("review.xlsx", review)) == translation


def test_each_plural_form_and_each_context_has_a_row_and_an_edit_of_its_own(server):
    content = (
        'msgid ""\nmsgstr "Plural-Forms: nplurals=3; plural=n==1 ? 0 : n<5 ? 1 : 2;\\n"\n\n'
        'msgid "%d dog"\nmsgid_plural "%d dogs"\nmsgstr[0] ""\nmsgstr[1] ""\nmsgstr[2] ""\n\n'
        'msgctxt "verb"\nmsgid "Play"\nmsgstr ""\n\nmsgctxt "noun"\nmsgid "Play"\nmsgstr ""\n'
    )
    rows = rows_of(server, "a.po", content)
    assert len({(row["source"], row["context"]) for row in rows}) == 5  # The page would take equal ones for one.
    edits = ["%d Hund", "%d Hunde", "%d Hunden", "Spielen", "Das Stück"]
    translation = download(
        server, "a.po", content, [row | {"edit": edit} for row, edit in zip(rows, edits, strict=True)]
    )
    assert [line.split('"')[1] for line in translation.text.splitlines() if line.startswith("msgstr")][1:] == edits
    assert "fuzzy" not in translation.text


def test_a_translation_that_the_file_had_can_be_edited_and_a_fuzzy_one_confirmed(server):
    content = 'msgid "Up"\nmsgstr "Auf"\n\n#, fuzzy\nmsgid "Down"\nmsgstr "Ab"\n\nmsgid "Out"\nmsgstr "Aus"\n'
    up, down, _ = rows_of(server, "a.po", content)
    assert (up["isKept"], up["draft"]["text"]) == (True, "Auf")
    translation = download(server, "a.po", content, [up | {"edit": "Hoch"}, down | {"edit": "Ab", "isConfirmed": True}])
    assert translation.text.endswith(content.replace("Auf", "Hoch").replace("#, fuzzy\n", ""))


@pytest.mark.parametrize(
    ("edit", "message"), [(" ", "There is no translation in row 1."), ("Der <m7>Hund.", "what is written in row 1.")]
)
def test_an_edit_that_cannot_go_into_the_file_is_refused_by_its_row(server, edit, message):
    content = "The **dog** sleeps.\n"
    (row,) = rows_of(server, "a.md", content)
    assert message in download(server, "a.md", content, [row | {"edit": edit}]).json()["error"]
    assert "rows isn't a list" in download(server, "a.md", content, {"a": 1}).json()["error"]


def test_a_colleagues_later_correction_does_not_change_what_was_read(correcting):
    source = "The child waits at home."
    rows = rows_of(correcting, "a.txt", source)
    correcting.post("/suggest", json={"q": source, "s": "Ganz anders."} | EN_DE)
    assert download(correcting, "a.txt", source, rows).text == "Das Kind wartet zu Hause.\n"


def test_guides_serve_their_request_alone_and_the_servers_own_pairs_stay_hidden(correcting):
    guide = {"source": "A man sings in the garden.", "target": "Ein Mann wartet im Garten."}
    request = {"rows": [{"source": "A man sings in the garden today."}, {"source": "The secret plan is not here."}]}
    before = correcting.post("/editor/drafts", json=request | EN_DE).json()
    guided = correcting.post("/editor/drafts", json=request | EN_DE | {"guides": [guide]})
    assert guided.json()[0]["drafts"][0]["match"]["target"] == guide["target"]
    assert guided.json()[1]["drafts"][0]["match"]["source"] is None
    assert correcting.post("/editor/drafts", json=request | EN_DE).json() == before


@pytest.mark.parametrize(
    ("source", "typed", "rest"),
    [
        (DOG, "Der Hund ", "schläft im Garten."),
        (DOG, "Der Hund", " schläft im Garten."),
        (DOG, "Der Hund schl", "äft im Garten."),
        (DOG, HUND, ""),
        ("The <m0>dog</m0> sleeps.", "Der <m0>Hu", "nd</m0> schläft."),
        (f"{DOG} The cat sings.", "Ganz frei übersetzt. Die ", "Katze singt."),
    ],
)
def test_a_completion_follows_what_was_typed(server, source, typed, rest):
    reply = server.post("/editor/completion", json={"row": {"source": source}, "typed": typed} | EN_DE)
    assert reply.json() == {"rest": rest}


@pytest.mark.parametrize(
    ("target", "kinds"),
    [
        ("<m0>Ein <m1>Hund</m1></m0> für 5 Euro.", []),
        ("<m0>Ein <m1>Hund</m1></m0> für Euro.", ["number_missing"]),
        ("<m0>Ein <m1>Hund</m0></m1> für 5 Euro.", ["match_spans"]),
        ("<m0>Ein Hund<m1></m1></m0> für 5 Euro.", ["empty_tags"]),
    ],
)
def test_an_edit_is_checked(server, target, kinds):
    row = {"source": "<m0>A <m1>dog</m1></m0> for 5 euros.", "target": target}
    assert [
        reason["kind"] for reason in server.post("/editor/check", json={"row": row} | EN_DE).json()["reasons"]
    ] == kinds


@pytest.mark.parametrize("route", ["rows", "download", "drafts", "completion", "check"])
def test_each_route_needs_the_key_and_refuses_another_site(server, guarded, route):
    assert guarded.post(f"/editor/{route}", json=EN_DE).status_code == 403
    assert server.post(f"/editor/{route}", json=EN_DE, headers={"Origin": "https://other.example"}).status_code == 403


def test_the_limits_hold(server, guarded):
    rows = [{"source": DOG}] * 6
    assert guarded.post("/editor/drafts", json={"rows": rows, "api_key": "sésame"} | EN_DE).status_code == 400
    too_many_rows = send(server, "rows", "a.txt", "Hi\n" * 110_000)
    assert (too_many_rows.status_code, "limit of 32 MiB" in too_many_rows.text) == (413, True)


def test_a_workbook_is_made_without_a_temporary_file(server, monkeypatch, tmp_path):
    rows = read_rows(json.dumps([row | {"edit": "=1+1"} for row in rows_of(server, "a.txt", DOG)]))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    workbook = make_review_file(InputFile(b"", "a.txt", "text", "en", "de"), rows, as_workbook=True)
    (cell,) = [cell for cell in openpyxl.load_workbook(BytesIO(workbook)).active[2] if cell.value == "=1+1"]
    assert cell.data_type == "s"
