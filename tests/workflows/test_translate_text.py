"""Plain text, which is translated a block of lines at a time."""

from dragoman import translate_file
from dragoman.translation import translator as translator_module
from dragoman.workflows import translate_text
from tests.scripted import scripted


def test_equal_lines_reach_the_model_once(tmp_path):
    text = "The dog sleeps.\nThe cat sings.\nThe dog sleeps.\n"
    (tmp_path / "a.txt").write_text(text)
    translator = scripted()
    report = translate_file(translator, tmp_path / "a.txt", tmp_path / "b.txt", review=tmp_path / "r.xlf")
    assert translator.backend.read == ["The dog sleeps.", "The cat sings."]
    assert ((tmp_path / "b.txt").read_text(), report.sentences) == (text, 3)


def test_a_long_file_logs_its_progress(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(translator_module, "BLOCK_TEXTS", 2)
    monkeypatch.setattr(translate_text, "PROGRESS_SECONDS", 0)
    caplog.set_level("INFO", "dragoman")
    (tmp_path / "a.txt").write_text("The dog sleeps.\n" * 3)
    translate_file(scripted(), tmp_path / "a.txt", tmp_path / "b.txt", review=tmp_path / "r.xlf")
    assert [message for message in caplog.messages if "lines." in message] == [f"{tmp_path / 'a.txt'}: 2 of 3 lines."]
