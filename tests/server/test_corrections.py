import json
import shutil

import pytest

from dragoman import DragomanError, Translator
from dragoman.data.locate import locate
from dragoman.memory.corrections import Corrections
from dragoman.memory.memory import Memory
from dragoman.server.registry import read_registry
from dragoman.text.lines import tidy
from tests.samples import localized, string_unit, xcstrings
from tests.server.servers import EN_DE, relabelled, serving
from tests.toys import FORMAT_1

DOG, CAT = "The dog sleeps in the garden.", "The cat sings at home."


def suggest(server, q, s, headers=None, **more):
    return server.post("/suggest", json={"q": q, "s": s} | EN_DE | more, headers=headers)


def test_without_a_key_a_match_shows_only_its_similarity(correcting):
    reply = correcting.translate(["The secret plan is here.", "Birds!"])
    assert (reply.json()["origin"], reply.json()["match"]) == (["memory", "model"], [{"similarity": 100}, None])
    assert reply.json()["sentences"][0][0]["match"] == {"similarity": 100}
    assert "secret" not in reply.text
    assert "memory.tsv" not in reply.text


def test_an_uploads_own_translations_serve_that_request_alone(correcting):
    content = 'msgctxt "a"\nmsgid "Quux"\nmsgstr "Privat"\n\nmsgid "Quux"\nmsgstr ""\n'
    reply = correcting.upload("a.po", content).json()
    assert (reply["fromMemory"], correcting.get(reply["translatedFileUrl"]).text.count("Privat")) == (1, 2)
    assert correcting.translate("Quux").json()["origin"] == "model"


def test_a_string_catalogue_comes_back_with_its_translations_and_the_missing_ones(server):
    entries = {"Quux": localized(de="Privat", fr="Privé"), "again": localized(en="Quux")}
    reply = server.upload("a.xcstrings", xcstrings(entries)).json()
    filled = entries | {"again": localized(de=string_unit("Privat", "needs_review"), en="Quux")}
    assert server.get(reply["translatedFileUrl"]).content.decode() == xcstrings(filled)


def test_another_site_cannot_correct_and_a_server_without_the_flag_takes_none(correcting, server):
    assert suggest(correcting, CAT, "Böse", {"Origin": "https://other.example"}).status_code == 403
    assert [suggest(correcting, CAT, " ").status_code, suggest(correcting, CAT, "x", target="fr").status_code] == [
        400
    ] * 2
    assert CAT not in correcting.file.read_text()
    assert suggest(server, CAT, "Miau").status_code == 403
    assert [each.get("/frontend/settings").json()["suggestions"] for each in (correcting, server)] == [True, False]


def test_a_withdrawn_correction_leaves_the_file_and_the_earlier_one_holds_again(correcting):
    source = "A woman sings again."
    fields = {"q": source, "s": "Falsch."} | EN_DE
    suggest(correcting, source, "Richtig.")
    before = correcting.file.read_bytes()
    suggest(correcting, source, "Falsch.")
    assert correcting.post("/withdraw", json=fields, headers={"Origin": "https://other.example"}).status_code == 403
    assert correcting.translate(source).json()["translatedText"] == "Falsch."
    assert correcting.post("/withdraw", json=fields).json() == {"success": True}
    assert correcting.post("/withdraw", json=fields).json() == {"success": False}
    assert correcting.translate(source).json()["translatedText"] == "Richtig."
    assert correcting.file.read_bytes() == before


@pytest.mark.slow
def test_a_correction_survives_a_kill_and_a_key_shows_its_pair(tmp_path, fast_cache):
    flags = "--fast", "--workers=1", "--origin=https://a.example", f"--corrections={tmp_path / 'fixes.tsv'}"
    with serving(tmp_path, FORMAT_1, *flags, key="k", cache=fast_cache) as server:
        assert suggest(server, DOG, "Nein").status_code == 403
        assert suggest(server, DOG, "Nein", {"Origin": "https://a.example"}, api_key="k").status_code == 403
        assert suggest(server, DOG, "Der Hund döst.", api_key="k", source="auto").json() == {"success": True}
    with serving(tmp_path, FORMAT_1, *flags, key="k", cache=fast_cache) as server:
        reply = server.translate(DOG, api_key="k").json()
    assert reply["match"] == {"similarity": 100, "source": DOG, "target": "Der Hund döst."}
    assert (reply["translatedText"], reply["review"]) == ("Der Hund döst.", False)
    assert Translator.load(FORMAT_1, memory=tmp_path / "fixes.tsv").translate(DOG) == "Der Hund döst."


@pytest.mark.parametrize("flag", ["--host=0.0.0.0", "--origin=https://a.example"])
def test_an_open_server_takes_no_corrections_without_a_key(cli, tmp_path, flag, monkeypatch):
    monkeypatch.delenv("DRAGOMAN_API_KEY", raising=False)
    done = cli("serve", FORMAT_1, flag, "--port=0", "--corrections", tmp_path / "fixes.tsv")
    assert (done.status, "DRAGOMAN_API_KEY" in done.err, (tmp_path / "fixes.tsv").exists()) == (1, True, False)


def opened(path, *directions):
    memories = {direction: Memory(direction) for direction in directions}
    return Corrections(path, memories), memories


def test_the_file_is_a_plain_corpus_that_keeps_any_text_and_each_direction_apart(tmp_path):
    path, directions = tmp_path / "fixes.tsv", [("en", "de"), ("de", "en"), ("en", "pt-br")]
    texts = ['"Quoted"', '"a" and "b"', '"open', "=1+1 now", '"=A1"', "-", "de", "a\\tb", "de > en"]
    corrections, _ = opened(path, *directions)
    for text in texts:
        corrections.add(("en", "de"), f"Say {text}", text)
    corrections.add(("en", "de"), "One\r\n\nTwo\tthree", "Eins\nZwei drei")
    corrections.add(("en", "de"), "He opened\nthe door.", "Er hat die Tür\ngeöffnet.")
    corrections.add(("de", "en"), "Tipfeler", "One")
    memories = opened(path, *directions)[1]
    pairs = [*((f"Say {text}", text) for text in texts), ("One\n\nTwo three", "Eins\nZwei drei")]
    pairs.append(("He opened the door.", "Er hat die Tür geöffnet."))
    assert [(source, memories["en", "de"].exact(source).translation.text) for source, _ in pairs] == pairs
    assert (memories["en", "pt-br"].exact("Say de"), memories["de", "en"].exact("de")) == (None, None)
    assert locate(path, "en", "de")[0].read()[:-1] == [(tidy(source), tidy(target)) for source, target in pairs]
    assert not any(
        cell.lstrip('"').startswith("=") for line in path.read_text().split("\n") for cell in line.split("\t")
    )


def test_a_file_that_the_released_server_wrote_opens_whole(tmp_path, caplog):
    fixture = FORMAT_1.with_name("corrections-778c690.tsv")
    expected = {
        ("en", "de"): {
            '"Stop," she said.': "„Halt“, sagte sie.",
            '"Quoted"': '"Zitiert"',
            "=1+1 is the formula.": "=1+1 ist die Formel.",
            "Open C:\\temp\\new, then wait.": "C:\\temp\\new öffnen; dann warten.",
            "The <b>owl</b> 🦉 & %s sleep.": "Die <b>Eule</b> 🦉 & %s schlafen.",
            "First line": "Erste Zeile",
            "Second line": "Zweite Zeile",
            "The cat sings.": "Die Katze singt 노래.",  # It was corrected twice, and the later row wins.
        },
        ("de", "en"): {
            'Ein "offenes Zitat': '"An open quotation',
            "Er hat die Tür geöffnet.": "He opened the door.",
            "Tipfeler": "Typo",
            "de > en": "- en > de",
        },
    }
    path = shutil.copyfile(fixture, tmp_path / "fixes.tsv")
    _, memories = opened(path, *expected)
    for (source, target), pairs in expected.items():
        assert {text: memories[source, target].exact(text).translation.text for text in pairs} == pairs
        assert not any(memories[target, source].exact(translation) for translation in pairs.values())
    assert not caplog.messages  # No row was left out.
    assert path.read_bytes() == fixture.read_bytes()


def test_a_file_that_a_person_made_is_added_to_in_its_own_layout(tmp_path):
    (path := tmp_path / "fixes.tsv").write_text("Note\tGerman\tEnglish\nold\tEins\tOne")
    opened(path, ("en", "de"))[0].add(("en", "de"), "Two", "Zwei")
    assert path.read_text() == "Note\tGerman\tEnglish\nold\tEins\tOne\n\tZwei\tTwo\n"
    with pytest.raises(DragomanError, match="Add their columns"):
        opened(path, ("en", "fr"))
    with pytest.raises(DragomanError, match="End its name in"):
        opened(tmp_path / "fixes.tmx", ("en", "de"))


def test_a_memory_serves_only_the_directions_that_it_names(tmp_path):
    registry = read_registry([str(relabelled(tmp_path / "m", ("en", "de"), ("en", "fr")))], None, None, None, False)
    (tmp_path / "named.jsonl").write_text(json.dumps({"en": "One", "de": "Eins"}))
    (tmp_path / "bare.tsv").write_text("Two things\tDeux choses\n")
    registry.add_memory(str(tmp_path / "named.jsonl"))
    with pytest.raises(DragomanError, match="--memory en:de="):
        registry.add_memory(str(tmp_path / "bare.tsv"))
    registry.add_memory(f"en:fr={tmp_path / 'bare.tsv'}")
    found = [
        bool(registry.find("en", code).memory.exact(text)) for code in ("de", "fr") for text in ("One", "Two things")
    ]
    assert found == [True, False, False, True]
