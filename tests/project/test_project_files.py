"""The settings map sources to targets, and no target is outside the project or in the place of another file."""

import pytest

from dragoman.errors import DragomanError
from dragoman.project.files import check_inside, find_files, find_gone_file
from dragoman.project.settings import read_settings


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project-outside").mkdir()
    return tmp_path / "project"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def configure(folder, source, target, more="", targets="de", top=""):
    """Write and read settings whose entry has its source on line 6, its target on line 7, and then `more`."""
    lines = ['source = "en"', f'targets = "{targets}"', 'model = "a/b"', top, "[[files]]"]
    lines += [f"source = '{source}'", f"target = '{target}'", more]
    (folder / "dragoman.toml").write_text("\n".join(lines))
    return read_settings(folder)


def mapping(settings):
    return {file.source: file.target for file in find_files(settings)}


@pytest.mark.parametrize(
    ("source", "target", "path", "expected"),
    [
        ("docs/en/**/*.md", "docs/{language}/{path}", "docs/en/a.md", "docs/de/a.md"),
        ("docs/en/**", "docs/{language}/{path}", "docs/en/a/b.md", "docs/de/a/b.md"),
        ("docs/v*/en.md", "{language}/{path}", "docs/v2/en.md", "de/v2/en.md"),
        ("docs/a.md", "{language}/{path}", "docs/a.md", "de/a.md"),
        ("content/**/*.md", "content/**/*.{language}.md", "content/a/v1.2.md", "content/a/v1.2.de.md"),
        ("po/*.pot", "locale/{posix}/LC_MESSAGES/*.po", "po/x.pot", "locale/de/LC_MESSAGES/x.po"),
        ("**/values/strings.xml", "**/values-{android}/strings.xml", "a/values/strings.xml", "a/values-de/strings.xml"),
        ("app/[locale]/*.md", "app/[locale]/{language}/{path}", "app/[locale]/{path}.md", "app/[locale]/de/{path}.md"),
        ("../shared/en.json", "{language}.json", "../shared/en.json", "de.json"),
        ("README", "README.{language}", "README", "README.de"),
    ],
)
def test_a_source_has_its_target_on_the_first_run_and_the_second(folder, source, target, path, expected):
    touch(folder, path)
    settings = configure(folder, source, target)
    assert mapping(settings) == {path: expected}
    touch(folder, expected)
    assert mapping(settings) == {path: expected}


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("pt-BR", "pt-BR pt_BR pt-rBR pt-br"),
        ("pt_br", "pt_br pt_BR pt-rBR pt-br"),
        ("zh-Hans", "zh-Hans zh_Hans b+zh+Hans zh-hans"),
        ("es-419", "es-419 es_419 b+es+419 es-419"),
        ("he", "he he iw he"),
        ("fil", "fil fil fil fil"),
        ("sr_RS@latin", "sr_RS@latin sr_RS@latin b+sr+Latn+RS sr-rs@latin"),
        ("ca-valencia", "ca-valencia ca_valencia b+ca+valencia ca-valencia"),
    ],
)
def test_each_placeholder_spells_a_language_as_its_platform_does(folder, code, names):
    touch(folder, "en.json")
    settings = configure(folder, "en.json", "{language} {posix} {android} {lowercase}.json", targets=code)
    assert mapping(settings) == {"en.json": f"{names}.json"}


def test_an_entry_has_its_own_spellings_format_encoding_and_skipped_keys(folder):
    touch(folder, "en.arb")
    more = 'languages = { zh-Hans = "zh_CN" }\nformat = "JSON"\nencoding = "latin-1"\nskip = ["theme.*", "list[0]"]'
    german, chinese = find_files(configure(folder, "en.arb", "{posix}.arb", more, targets="de zh-hans"))
    assert (german.target, chinese.target, chinese.language) == ("de.arb", "zh_CN.arb", "zh-hans")
    assert (german.format, german.encoding) == ("json", "latin-1")
    names = ["theme.dark.name", "Theme.dark", "theme", "my.theme.x", "list[0]"]
    assert list(filter(german.is_skipped, names)) == ["theme.dark.name", "list[0]"]


def test_a_translation_whose_source_is_gone_does_not_become_a_source(folder, caplog):
    touch(folder, "docs/de/gone.md")
    settings = configure(folder, "docs/**/*.md", "docs/{language}/{path}")
    assert find_files(settings) == []
    assert "line 6: files[1].source matches no file" in caplog.text
    assert find_gone_file(settings, "docs/gone.md", "docs/de/gone.md", "de")


@pytest.mark.parametrize(
    ("source", "target", "language"),
    [
        ("docs/a.md", "docs/de/b.md", "de"),
        ("docs/a.md", "docs/fr/a.md", "fr"),
        ("other/a.md", "docs/de/a.md", "de"),
        ("docs/de/a.md", "docs/de/de/a.md", "de"),
        ("docs/drafts/a.md", "docs/de/drafts/a.md", "de"),
        ("docs/../../a.md", "docs/de/../../a.md", "de"),
    ],
)
def test_settings_explain_no_other_files(folder, source, target, language):
    settings = configure(folder, "docs/**/*.md", "docs/{language}/{path}", 'exclude = "drafts"')
    assert not find_gone_file(settings, source, target, language)


def test_wildcards_pass_over_hidden_and_installed_files_unless_they_are_named(folder):
    touch(folder, "a.md", ".a.md", ".github/b.md", "x/node_modules/c/d.md")
    (folder / "x/circle").symlink_to(folder)
    assert list(mapping(configure(folder, "**/*.md", "out/{path}"))) == ["a.md"]
    assert list(mapping(configure(folder, "**/.github/*.md", "out/{path}"))) == [".github/b.md"]
    assert list(mapping(configure(folder, "x/node_modules/**/*.md", "out/{path}"))) == ["x/node_modules/c/d.md"]


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("docs/api/**", ["docs/a.md"]),
        ("api/", ["docs/a.md"]),
        ("api/*.md", ["docs/a.md"]),
        ("./a.md", ["docs/api/a.md"]),
        ("a.md", []),
    ],
)
def test_files_and_folders_can_be_excluded(folder, pattern, left):
    touch(folder, "docs/a.md", "docs/api/a.md")
    assert list(mapping(configure(folder, "docs/**/*.md", "out/{path}", f'exclude = ["{pattern}"]'))) == left


SECOND_ENTRY = "[[files]]\nsource = 'b.json'\ntarget = '{}'"


@pytest.mark.parametrize(
    ("source", "target", "more", "message"),
    [
        ("a.json", "/tmp/de.json", "", "line 7: files[1].target: /tmp/de.json may lead outside"),
        ("a.json", "x/../../de.json", "", "may lead outside"),
        ("a.json", "..\\de.json", "", "may lead outside"),
        ("a.json", "~/de.json", "", "may lead outside"),
        ("a.json", "C:\\de.json", "", "may lead outside"),
        ("up*.md", "*/de.md", "", "line 7: files[1].target: ../de.md may lead outside"),
        ("*/a.md", "*/de.md", "", "~/de.md may lead outside"),
        ("a.json", "x/.GIT/de.json", "", "is under .git"),
        ("a.json", "b.json/de.json", "", "can't be a file: Not a directory"),
        ("a.json", "~", "", "may lead outside"),
        ("a.json", "a.json", "", "line 7: files[1].target would write over a.json"),
        ("a.json", "A.json", "", "it is also the source a.json"),
        ("*.json", "{path}", "", "would write over *.json"),
        ("a.json", "de.json", SECOND_ENTRY.format("DE.json"), "line 10: files[2].target: DE.json would be the de"),
        ("a.json", "b.json", SECOND_ENTRY.format("c.json"), "would write over b.json, which is files[2].source"),
        ("a.pot", "memory.po", "", "it is also a memory"),
        ("a.pot", "memories/de.po", "", "it is also part of a memory"),
        ("a.txt", "terms.tsv", "", "it is also a glossary"),
        ("a.txt", "dragoman.lock", "", "it is also Dragoman's own dragoman.lock"),
        ("a.json", "de.xml", "", "line 7: files[1].target gives de.xml for a.json"),
        ("a.pot", "de/{path}", "", "the name of a template"),
        ("a.ini", "de.ini", "", 'give format = "text"'),
        ("*.png", "de/{path}", "", "line 6: files[1].source takes in a.png"),
        ("a.txt", "de.txt", "skip = ['a']", "line 8: files[1].skip names keys, but a.txt is text"),
        ("c.json", "de.json", "", "line 6: files[1].source: There is no file c.json"),
        ("memories", "de/{path}", "", "memories is a folder"),
    ],
)
def test_a_wrong_place_or_format_is_refused(folder, source, target, more, message):
    touch(folder, "a.json", "b.json", "a.pot", "a.txt", "a.ini", "a.png", "up...md", "~/a.md")
    touch(folder, "memory.po", "memories/fr.po", "terms.tsv")
    top = 'memory = ["memory.po", "memories"]'
    if target == "terms.tsv":
        top = 'glossary = "terms.tsv"'
    with pytest.raises(DragomanError) as raised:
        find_files(configure(folder, source, target, more, top=top))
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("link", "destination", "message"),
    [
        ("out", "../project-outside", "leads outside the project"),
        ("out", "../missing", "leads outside the project"),
        ("out/de.json", "../../project-outside/old.json", "leads outside the project"),
        ("out/de.json", "../../project-outside/missing.json", "leads outside the project"),
        ("out", ".git", "leads into .git"),
        ("out", "out", "can't be a file"),
        ("out/de.json", "de.json", "can't be a file"),
    ],
)
def test_no_link_leads_a_target_outside(folder, link, destination, message):
    touch(folder, "en.json", "../project-outside/old.json")
    (folder / link).parent.mkdir(exist_ok=True)
    (folder / link).symlink_to(destination)
    with pytest.raises(DragomanError, match=f"line 7: .*out/de.json {message}"):
        find_files(configure(folder, "en.json", "out/{language}.json"))
    with pytest.raises(DragomanError, match=message):
        check_inside(folder, "out/de.json")


def test_links_within_the_project_are_followed(folder):
    touch(folder, "real/en.json")
    (folder / "out").symlink_to("real")
    (folder.parent / "alias").symlink_to(folder)
    assert mapping(configure(folder.parent / "alias", "real/en.json", "out/de.json")) == {"real/en.json": "out/de.json"}
    with pytest.raises(DragomanError, match=r"it is also the source real/en.json"):
        find_files(configure(folder, "real/en.json", "out/en.json"))


def test_translations_into_a_language_that_is_no_target_are_no_sources(folder, caplog):
    touch(folder, "docs/index.md", "docs/fr/index.md", "docs/api/index.md", "docs/it/index.md", "docs/it/printers.md")
    settings = configure(folder, "docs/**/*.md", "docs/{language}/{path}")
    assert list(mapping(settings)) == ["docs/api/index.md", "docs/index.md", "docs/it/index.md", "docs/it/printers.md"]
    assert "leaves out docs/fr/**/*.md" in caplog.text


@pytest.mark.parametrize(("code", "placeholder", "spelling"), [("pt-BR", "language", "pt_BR"), ("he", "android", "he")])
def test_a_language_is_not_begun_afresh_under_another_spelling(folder, code, placeholder, spelling):
    touch(folder, "en.json", f"{spelling}.json")
    target = f"{{{placeholder}}}.json"
    with pytest.raises(DragomanError, match=f"line 7: .* but {spelling}.json has that language") as raised:
        find_files(configure(folder, "en.json", target, targets=code))
    _, _, advised_line = str(raised.value).rpartition("entry: ")
    assert mapping(configure(folder, "en.json", target, advised_line, targets=code)) == {"en.json": f"{spelling}.json"}


def test_a_project_has_a_limit_of_size(folder, monkeypatch):
    monkeypatch.setattr("dragoman.project.files.MAX_FILES", 3)
    touch(folder, "a.md", "b.md")
    with pytest.raises(DragomanError, match=r"line 6: .* over 3 translations"):
        find_files(configure(folder, "*.md", "{language}/{path}", targets="de fr"))
