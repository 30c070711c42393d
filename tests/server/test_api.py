"""The API, against a real server."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from libretranslatepy import LibreTranslateAPI

from dragoman import translate_file
from dragoman.server.detection import Detector
from dragoman.server.registry import ModelRegistry
from dragoman.warnings import WarningKind
from tests.samples import TEMPLATES, sample, source_of
from tests.server.servers import EN_DE, relabelled, serving

DOG, HUND = "The dog sleeps in the garden.", "Der Hund schläft im Garten."
ASKED = {"q": f"{DOG} 🦉"} | EN_DE


def test_the_real_client_works_unchanged_and_its_key_is_ignored(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    client = LibreTranslateAPI(server.url, api_key="anything")
    assert client.translate(DOG, "en", "de") == HUND
    assert client.detect(HUND)[0]["language"] == "de"
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["de", "pt-BR"]},
        {"code": "de", "name": "German", "targets": []},
        {"code": "pt-BR", "name": "Portuguese (BR)", "targets": []},
        {"code": "ko", "name": "Korean", "targets": ["en"]},
    ]


@pytest.mark.parametrize(
    "sent",
    [
        {"json": ASKED},
        {"data": ASKED},
        {"params": ASKED},
        {"params": ASKED, "headers": {"Content-Type": "application/json"}},
        {"params": EN_DE | {"q": "overruled"}, "json": {"q": ASKED["q"]}},
        {"files": {name: (None, value) for name, value in ASKED.items()}},
        {"data": f"q={ASKED['q']}&source=en&target=de".encode()},
        {"data": json.dumps(ASKED, ensure_ascii=False).encode("utf-8-sig")},
        {"data": iter([json.dumps(ASKED).encode()]), "headers": {"Content-Type": "text/plain"}},
        {"json": ASKED | {"source": "EN_gb", "target": "deu", "format": "TEXT", "api_key": 7, "unknown": 1}},
        {"json": ASKED | {"format": None, "alternatives": "", "api_key": None}},
    ],
)
def test_parameters_come_in_any_form(server, sent):
    assert server.post("/translate", **sent).json()["translatedText"] == f"{HUND} 🦉"


def test_a_list_gives_lists(server, translator):
    texts = [DOG, "", "***", "The cat sings.\r\n\r\nA man eats.", "the dog and " * 100]
    reply = server.translate(texts, alternatives=2).json()
    found = translator.n_best(texts, 3)
    assert reply["translatedText"] == [each[0].text for each in found]
    assert reply["alternatives"][:3] == [[each.text for each in found[0][1:]], [], []]
    assert not any(reply["warnings"][:4])
    assert WarningKind.WAS_SPLIT in reply["warnings"][4]
    assert server.translate([]).json()["translatedText"] == []
    assert server.post("/translate", data=EN_DE | {"q": [DOG, "***"]}).json()["translatedText"] == [HUND, "***"]


def test_more_alternatives_than_the_beam_holds_leave_the_best_as_it_is(server):
    reply = server.translate(DOG, alternatives=100).json()
    assert (reply["translatedText"], len(reply["alternatives"])) == (HUND, 3)


def test_the_alignment_is_the_translators(server, translator):
    ((found,),) = translator.n_best([ASKED["q"]], align=True)
    links = server.translate(ASKED["q"], alignment=True).json()["alignment"]
    assert [(tuple(link["source"]), tuple(link["target"])) for link in links] == list(found.alignment)


def test_html_keeps_all_but_its_text(server):
    pages = [f'<p title="The cat sings.">{DOG}</p><code>The cat sings.</code>', f" <b>{DOG}</b> ", "<br>"]
    assert server.translate(pages, format="html", source="auto").json()["translatedText"] == [
        f'<p title="Die Katze singt.">{HUND}</p><code>The cat sings.</code>',
        f" <b>{HUND}</b> ",
        "<br>",
    ]


def test_each_text_is_detected_and_one_with_no_model_comes_back_with_a_warning(server):
    texts = [DOG, HUND, "개가 정원에서 잔다.", "12"]
    reply = server.translate(texts, source="Auto").json()
    assert [each["language"] for each in reply["detectedLanguage"]] == ["en", "de", "ko", "en"]
    assert reply["detectedLanguage"][3]["confidence"] == 0
    assert reply["translatedText"] == [HUND, *texts[1:]]
    assert ["German already" in reply["warnings"][1][0], "in Korean" in reply["warnings"][2][0]] == [True, True]
    assert server.translate("Hand", source="auto").json()["detectedLanguage"]["language"] == "en"
    assert server.translate(HUND, source="de").json()["translatedText"] == HUND


def test_a_text_in_a_language_that_is_not_served_gets_no_confidence_and_a_warning(server):
    spanish = "El perro corre por la nieve y está muy contento."
    reply = server.translate(spanish, source="auto").json()
    assert reply["detectedLanguage"]["confidence"] < 1
    assert reply["warnings"][0] == "The text seems to be in Spanish, but was read as English."
    assert "in Spanish" in server.upload("a.txt", spanish, source="auto").json()["warnings"][0]


def test_a_language_that_the_detector_lacks_is_what_the_others_are_not():
    detector = Detector(["en", "mi"])
    assert detector.rank("Kei te moe te kurī i roto i te māra.")[0].language == "mi"
    assert detector.rank(f"{DOG} https://example.org/kei-te-moe-te-kuri")[0].language == "en"


def test_a_glossary_holds_for_its_own_direction(server):
    assert "Dackel" in server.translate(DOG, target="pt").json()["translatedText"]
    assert "Dackel" not in server.translate(DOG).json()["translatedText"]


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"json": EN_DE}, "q is missing"),
        ({"json": ASKED | {"target": ""}}, "target is missing"),
        ({"json": ASKED | {"q": [DOG, 1]}}, "q[1] should be a valid string"),
        ({"json": ASKED | {"target": "fr"}}, "'fr' is not supported"),
        ({"json": ASKED | {"source": "ko"}}, "ko to de is not supported"),
        ({"json": ASKED | {"source": "auto", "target": "ko"}}, "Nothing is translated to Korean"),
        ({"json": ASKED | {"format": "pdf"}}, "format should be 'text' or 'html'"),
        ({"json": ASKED | {"alternatives": "some"}}, "alternatives should be"),
        ({"json": ASKED | {"q": "\ud800"}}, "isn't valid JSON"),
        ({"json": ASKED | {"q": "a" * 100_001}}, "100,001 characters"),
        ({"json": ASKED | {"q": [""] * 1001}}, "1,001 texts"),
        ({"json": [ASKED]}, "must be a JSON object"),
        ({"data": b'{"q": ' + b"[" * 100_000}, "isn't valid JSON"),
        ({"data": b"q=Gr%FC%DFe&source=en&target=de"}, "aren't UTF-8"),
        ({"files": {"q": (None, "개".encode("cp949"))}, "params": EN_DE}, "aren't UTF-8"),
        ({"json": ASKED | {"q": f"&#{'9' * 5000}; dog", "format": "html"}}, "character reference"),
        ({"data": b"q=a&" * 2000}, "fields"),
        ({"data": DOG, "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, "multipart form can't"),
        ({"json": ASKED, "headers": {"Host": "elsewhere.example"}}, "only as localhost"),
    ],
)
def test_a_bad_request_is_told_its_cause(server, sent, cause):
    reply = server.post("/translate", **sent)
    assert reply.status_code == 400
    assert cause in reply.json()["error"]


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_file_comes_back_as_the_command_would_write_it(server, translator, tmp_path, name):
    (tmp_path / name).write_bytes(content := sample(name, DOG))
    translate_file(translator, tmp_path / name, tmp_path / f"de.{name}")
    download = server.get(server.upload(name, content, source="auto").json()["translatedFileUrl"])
    assert download.content == (tmp_path / f"de.{name}").read_bytes()
    assert HUND in source_of(download.content)


def test_an_upload_can_name_its_encoding_and_be_wrapped(server):
    reply = server.upload("a.txt", DOG.replace(" in", "\nin").encode("utf-16-le"), encoding="UTF-16LE", wrapped="true")
    assert server.get(reply.json()["translatedFileUrl"]).text.split() == HUND.split()


@pytest.mark.slow
def test_weblate_can_add_a_server_of_any_pair_and_detect_takes_a_list(tmp_path):
    with serving(tmp_path, relabelled(tmp_path / "m", ("en", "fr")), "--workers=1") as server:
        probe = server.translate(["test"]).json()
        assert (probe["translatedText"], "en to fr" in probe["warnings"][0][0]) == (["test"], True)
        assert [server.translate(q).status_code for q in (["Test"], ["test", "test"])] == [400, 400]
        assert server.post("/detect", json={"q": ["Le chien dort.", "Il est là."]}).json()[0]["language"] == "fr"


def test_an_uploads_name_is_only_suggested_for_the_download(server):
    addresses = [server.upload("../..\\개; a=%0d.html", DOG).json()["translatedFileUrl"] for _ in range(2)]
    assert addresses[0] != addresses[1]
    assert re.fullmatch(rf"{server.url}/download_file/[\w-]{{32}}\.html", addresses[0])
    headers = server.get(addresses[0]).headers
    assert headers["Content-Disposition"] == (
        "attachment; filename=\"__ a__0d.de.html\"; filename*=UTF-8''%EA%B0%9C%3B%20a%3D%250d.de.html"
    )
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
    assert server.get("/download_file/a.html").status_code == 404


def test_what_is_said_of_a_file_goes_to_its_client_and_not_into_the_log(server):
    assert server.upload("secret.html", f'<html lang="secret">{DOG}').json()["warnings"] == [
        "The file gives secret as its source language, and the model's is en."
    ]
    assert "line 2: byte 0xFC" in server.upload("secret.txt", b"secret\nGr\xfc\xdfe").json()["error"]
    assert "A .pdf file can't be translated" in server.upload("secret.pdf", DOG).json()["error"]
    assert "German already" in server.upload("secret.txt", HUND, source="auto").json()["error"]
    assert "2 files" in server.post("/translate_file", files=[("file", ("a.txt", DOG))] * 2).json()["error"]
    assert "file is missing" in server.post("/translate_file", data=EN_DE).json()["error"]
    assert "secret" not in server.log


def test_health_and_metrics(server):
    counts = 'dragoman_requests_total{route="/translate",status="200"}', "dragoman_sentences_total"
    before = list(map(server.metric, counts))
    server.translate([DOG, "The cat sings."])
    assert list(map(server.metric, counts)) == [before[0] + 1, before[1] + 2]
    assert server.get("/health").json() == {"status": "ok"}
    assert server.request("HEAD", "/health").ok
    assert "/docs" in server.get("/secret").json()["error"]
    assert "secret" not in server.get("/metrics").text


@pytest.mark.slow
def test_schemathesis_finds_nothing(server, tmp_path):
    """Two checks are off: a language that isn't served fits the schema, and a number may come as text."""
    command = sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--seed=1", "-n", "10"
    command += "--exclude-checks=positive_data_acceptance,negative_data_rejection", "--phases=examples,coverage,fuzzing"
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={"no_proxy": "127.0.0.1"})
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_each_text_sentence_page_and_file_says_whether_it_needs_review(server, translator):
    texts = [DOG, f"{DOG} %s eats."]
    reply, expected = server.translate(texts).json(), [found for found, *_ in translator.n_best(texts)]
    assert (reply["confidence"], reply["review"]) == ([each.confidence for each in expected], [False, True])
    assert [(each["source"][0], each["review"]) for each in reply["sentences"][1]] == [(0, False), (len(DOG) + 1, True)]
    assert server.translate([f"<p>{text}</p>" for text in texts], format="html").json()["review"] == [False, True]
    file = server.upload("a.txt", "\n".join(texts)).json()
    assert (file["sentences"], file["review"], [each["line"] for each in file["doubtful"]]) == (3, 1, [2])


@pytest.mark.parametrize(("asked", "served"), [("pb", "pt-br"), ("zt", "zh-hant"), ("nb", "no"), ("no", "nb")])
def test_libretranslates_own_codes_find_their_languages(asked, served):
    registry = SimpleNamespace(languages=["en", "zh-hans", served])
    assert ModelRegistry.resolve_language(registry, asked) == served


def test_a_negative_number_of_alternatives_is_none_and_spec_describes_the_api(server):
    assert "alternatives" not in server.post("/translate", json=ASKED | {"alternatives": -1}).json()
    assert "/translate" in server.get("/spec").json()["paths"]
