"""`dragoman.toml` is read as people save it, or refused by key and line."""

import codecs

import pytest

from dragoman.errors import DragomanError
from dragoman.project.files import ProjectFile, find_files
from dragoman.project.settings import read_settings

SETTINGS = """\
source = "en"
targets = ["de", "pt-BR"]
model = "google-t5/t5-small"

[[files]]
source = "locales/en.json"
target = "locales/{language}.json"

[[files]]
source = "docs/en/**/*.md"
target = "docs/{language}/{path}"
"""
FILES = [
    ProjectFile("docs/en/a/b.md", "docs/de/a/b.md", "de", "markdown"),
    ProjectFile("docs/en/a/b.md", "docs/pt-BR/a/b.md", "pt-br", "markdown"),
    ProjectFile("locales/en.json", "locales/de.json", "de", "json"),
    ProjectFile("locales/en.json", "locales/pt-BR.json", "pt-br", "json"),
]
MODEL = 'model = "google-t5/t5-small"'
TARGET = 'target = "locales/{language}.json"'


@pytest.fixture
def folder(tmp_path):
    for name in ("locales/en.json", "docs/en/a/b.md", "terms.tsv", "old.tmx", "new.tmx"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def read(folder, content):
    if isinstance(content, str):
        content = content.encode()
    (folder / "dragoman.toml").write_bytes(content)
    return read_settings(folder)


@pytest.mark.parametrize(
    "content",
    [
        SETTINGS,
        codecs.BOM_UTF8 + SETTINGS.replace("\n", "\r\n").encode(),
        SETTINGS.encode("utf-16"),
        SETTINGS.replace("\n", "\r"),
        SETTINGS.replace('"locales/', '"./locales//').replace('"docs/', '"./docs/'),
        SETTINGS.replace('"', "'").replace("/", "\\"),
        SETTINGS.replace('["de", "pt-BR"]', '"de, pt-BR"'),
        SETTINGS.replace('["de", "pt-BR"]', '["de,pt-BR "]'),
        SETTINGS.replace("{path}", "**/*.md"),
    ],
    ids=["plain", "windows", "utf-16", "cr", "dot", "backslashes", "text", "text-in-list", "wildcards"],
)
def test_settings_are_read_however_they_were_saved(folder, content):
    settings = read(folder, content)
    assert (settings.source, settings.targets) == ("en", ("de", "pt-br"))
    assert (settings.fast, settings.beam) == (False, None)
    assert settings.model_for("de") == "google-t5/t5-small"
    assert find_files(settings) == FILES


def test_one_table_of_files_needs_no_double_brackets(folder):
    first_entry, _, _ = SETTINGS.rpartition("[[files]]")
    assert find_files(read(folder, first_entry.replace("[[files]]", "[files]"))) == FILES[2:]


def test_models_memories_and_glossaries_may_differ_by_language(folder):
    lines = """fast = true
        beam = 2
        glossary.de = "terms.tsv"
        memory = { pt_br = ["old.tmx", "new.tmx"] }
        [model]
        de = "docs/model"
        PT-BR = "./models/pt"
    """
    settings = read(folder, SETTINGS.replace(MODEL, lines))
    assert (settings.fast, settings.beam) == (True, 2)
    assert settings.model_for("de") == str(folder / "docs/model")
    assert settings.model_for("pt-br") == str(folder / "models/pt")
    assert settings.memories_for("de") == []
    assert settings.memories_for("pt-br") == [folder / "old.tmx", folder / "new.tmx"]
    assert settings.glossary_for("de") == folder / "terms.tsv"
    assert settings.glossary_for("pt-br") is None


def test_a_model_is_blamed_by_key_and_line_only_when_it_is_needed(folder):
    settings = read(folder, SETTINGS.replace(MODEL, '[model]\nde = "owner/name"\npt-BR = "missing"'))
    settings.check_model("de")
    with pytest.raises(DragomanError, match=r"line 5: model.pt-BR names .*missing, and there is no such folder"):
        settings.check_model("pt-br")
    with pytest.raises(DragomanError, match=r"line 4: model.de: It is damaged"), settings.blame_model("de"):
        raise DragomanError("It is damaged.")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("targets", "Targets", "line 2: Targets isn't a setting. Did you mean targets?"),
        (TARGET, f"{TARGET}\nskipp = []", "line 8: files[1].skipp isn't a setting. Did you mean skip?"),
        (MODEL, "", "dragoman.toml has no model"),
        (TARGET, "", "line 5: files[1] has no target"),
        (TARGET, f"{TARGET}\nfast = true", "line 8: files[1].fast is below a table's header"),
        ('source = "en"', '[glossary]\nsource = "en"', "line 2: glossary.source is below a table's header"),
        (SETTINGS.partition("\n\n")[2], 'files = ["en.json"]', "line 5: files must be tables"),
        ('"en"', "1", "line 1: source must be one text"),
        (MODEL, f'{MODEL}\nfast = "no"', "line 4: fast must be true or false"),
        (MODEL, f"{MODEL}\nbeam = true", "line 4: beam must be a whole number"),
        (MODEL, f"{MODEL}\nbeam = 0", "line 4: beam must be a whole number"),
        ('"de"', '"German"', "line 2: targets[1] has 'German', which isn't a language code"),
        ('"de"', '"../de"', "line 2: targets[1] has '../de', which isn't a language code"),
        ('"pt-BR"', '"pt-rBR"', "line 2: targets[2] has Android's spelling pt-rBR. Write pt-BR"),
        ('"de"', '"pt_br"', "line 2: targets[2] repeats pt_br"),
        ('"de"', '"EN"', "line 2: targets[1] has EN, which is the source language"),
        ('["de", "pt-BR"]', "[]", "line 2: targets names no language"),
        (MODEL, 'model = { de = "a/b" }', "line 3: model has no entry for pt-BR"),
        (MODEL, 'model = "a/en-{language}"', "line 3: model has braces"),
        (MODEL, f'{MODEL}\nmemory.fr = "old.tmx"', "line 4: memory.fr is for a language that isn't in targets"),
        (MODEL, f'{MODEL}\nmemory = ["old.tmx", "x.tmx"]', "line 4: memory[2] names x.tmx, which isn't there"),
        (MODEL, f'{MODEL}\nglossary = "x.tsv"', "line 4: glossary names x.tsv, which isn't there"),
        ("{language}.json", "{lang}.json", "line 7: files[1].target has the unknown placeholder {lang}. Did you"),
        ("{language}.json", "{{language}}.json", "unknown placeholder {{language}}"),
        ("{language}.json", "${language}.json", "unknown placeholder ${language}"),
        ("{language}.json", "de.json", "line 7: files[1].target is the same for all the languages"),
        ("{path}", "page.md", "line 11: files[2].target must give each file of docs/en/**/*.md its own name"),
        ("{path}", "*.md", "line 11: files[2].target must give each file"),
        ("**/*.md", "**.md", "line 10: files[2].source has ** within a name"),
        (TARGET, f'{TARGET}\nformat = "jsn"', "line 8: files[1].format: There is no format 'jsn'. Did you mean json?"),
        (TARGET, f'{TARGET}\nencoding = "x"', "line 8: files[1].encoding: There is no encoding 'x'"),
        (TARGET, f'{TARGET}\nskip = "a, b"', "line 8: files[1].skip has a comma"),
        ('{path}"', '{path}"\n[files.languages]\nde = ".."', "line 13: files[2].languages.de is '..'"),
        (TARGET, f'{TARGET}\nlanguages.de = "../../de"', "line 8: files[1].languages.de is '../../de'"),
        ("locales/en.json", "locales\\no.json", "line 6: files[1].source has a control character"),
        ("locales/en.json", "locales\\de.json", "Write / in place of \\"),
        ('"en"', "“en”", "line 1 isn't TOML: Invalid value. Replace the curly quotes"),
        ('"en"', "en", "line 1 isn't TOML: Invalid value. Put text in quotes"),
        ("model =", "model\u00a0=", "no-break"),
        ("[[files]]", "[files]", "double brackets"),
        ('json"\n\n[[files]]', 'json"', "Each entry needs its own [[files]]"),
        (MODEL, f"<<<<<<< HEAD\n{MODEL}", "Resolve the merge conflict"),
        pytest.param(MODEL, MODEL + "\n#" * 200_000, "has over 256 KiB", id="large"),
    ],
)
def test_bad_settings_are_refused_by_key_and_line(folder, old, new, message):
    with pytest.raises(DragomanError) as raised:
        read(folder, SETTINGS.replace(old, new))
    assert message in str(raised.value)


def test_missing_settings_are_explained(folder):
    with pytest.raises(DragomanError, match="run: dragoman sync --init"):
        read_settings(folder)
    read(folder, SETTINGS)
    with pytest.raises(DragomanError, match=f"but {folder} has one"):
        read_settings(folder / "docs/en")
    (folder / "dragoman.toml").rename(folder / "dragoman.toml.txt")
    with pytest.raises(DragomanError, match=r"dragoman.toml.txt isn't read"):
        read_settings(folder)
