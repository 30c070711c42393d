"""What `sync --init` proposes can be read back, and maps onto the files that the project has."""

import shutil
import subprocess

import pytest

from dragoman.errors import DragomanError
from dragoman.project.files import find_files
from dragoman.project.proposal import propose_settings
from dragoman.project.settings import read_settings

DOCUSAURUS = "site/i18n/fr/docusaurus-plugin-content-docs/current"
FRENCH = "Cette page explique comment installer le programme, puis comment traduire vos premiers documents."


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def propose(folder, names, contents=None):
    write(folder, dict.fromkeys(names.split(), "") | (contents or {}))
    (folder / "dragoman.toml").write_text(propose_settings(folder))
    return read_settings(folder)


def targets_of(settings):
    return {file.target for file in find_files(settings)}


# Each case has the sources, their translations, other files, and the target languages.
TRANSLATED = {
    "json": (
        "locales/en.json",
        "locales/de.json locales/pt_BR.json",
        "locales/index.json locales/en-GB.json",
        "de pt-br",
    ),
    "namespaces": (
        "public/locales/en-US/a/b.json",
        "public/locales/zh-cn/a/b.json",
        "public/locales/ui/a/b.json",
        "zh-cn",
    ),
    "unusual folder": ("my-app/text/en.json", "my-app/text/fr.json", "data/it.json", "fr"),
    "rails": (
        "config/locales/en.yml config/locales/devise.en.yml config/locales/views/books/en.yml",
        "config/locales/pt-BR.yml config/locales/devise.pt-BR.yml config/locales/views/books/pt-BR.yml",
        "config/database.yml .github/workflows/it.yml",
        "pt-br",
    ),
    "rails by folder": ("config/locales/en/a/b.yml", "config/locales/fr/a/b.yml", "", "fr"),
    "hugo's strings": ("i18n/en.yaml", "i18n/zh-cn.yaml", "hugo.yaml data/it.yaml", "zh-cn"),
    "extension": ("_locales/en/messages.json", "_locales/es_419/messages.json", "", "es-419"),
    "android": (
        "app/res/values/strings.xml",
        "app/res/values-pt-rBR/strings.xml app/res/values-b+zh+Hans/strings.xml app/res/values-iw/strings.xml "
        "app/res/values-id/strings.xml",
        "app/res/values-night/strings.xml app/res/values-v21/strings.xml app/res/values-land/strings.xml "
        "app/res/values-car/strings.xml app/res/values-de-land/strings.xml app/res/values/colors.xml",
        "he id pt-br zh-hans",
    ),
    "apple": (
        "App/en.lproj/InfoPlist.strings App/Base.lproj/Localizable.strings",
        "App/zh-Hans.lproj/InfoPlist.strings App/zh-Hans.lproj/Localizable.strings",
        "App/Base.lproj/InfoPlist.strings Pods/Kit/en.lproj/Kit.strings",
        "zh-hans",
    ),
    "android and apple": (
        "res/values/strings.xml en.lproj/A.strings",
        "res/values-zh-rCN/strings.xml zh-Hans.lproj/A.strings",
        "",
        "zh-cn",
    ),
    "gettext": ("po/x.pot", "po/pt_BR.po po/sr.po po/sr@latin.po", "po/en@quot.po", "pt-br sr sr@latin"),
    "domains": ("locale/x.pot locale/y.pot", "locale/de/LC_MESSAGES/x.po locale/de/LC_MESSAGES/y.po", "", "de"),
    "django": ("a/locale/en/LC_MESSAGES/django.po", "a/locale/zh_Hans/LC_MESSAGES/django.po", "", "zh-hans"),
    "angular": ("src/locale/messages.xlf", "src/locale/messages.de.xlf", "", "de"),
    "docs by language": ("docs/en/a/b.md", "docs/ja/a/b.md", "docs/README.md docs/api/a/b.md", "ja"),
    "hugo": ("content/a.md content/v1.2.md", "content/a.fr.md content/v1.2.fr.md", "hugo.toml", "fr"),
    "suffixes": ("docs/a.en.md", "docs/a.fr.md", "", "fr"),
    "docusaurus": ("site/docs/a.md", f"{DOCUSAURUS}/a.md", "site/docusaurus.config.js", "fr"),
    "mdx": ("site/docs/a.mdx", f"{DOCUSAURUS}/a.mdx", "site/docusaurus.config.ts", "fr"),
    "docs beside website": ("docs/a.md", f"web{DOCUSAURUS}/a.md", "website/docusaurus.config.js", "fr"),
    "starlight": ("src/content/docs/a.mdx", "src/content/docs/fr/a.mdx", "", "fr"),
    "jekyll": ("_i18n/en/_posts/a.md", "_i18n/fr/_posts/a.md", "_config.yml", "fr"),
    "jekyll's collection": ("_docs/a.md", "_docs/fr/a.md", "_config.yml", "fr"),
    "vitepress": (
        "docs/a.md docs/io/a.md docs/ui/a.md docs/src/a.md",
        "docs/ko/a.md docs/ko/io/a.md docs/ko/ui/a.md docs/ko/src/a.md",
        "docs/.vitepress/a.md",
        "ko",
    ),
    "app with docs": ("locales/en.json", "locales/fr.json", "docs/a.md node_modules/x/locales/en.json", "fr"),
}


@pytest.mark.parametrize(("sources", "translations", "others", "languages"), TRANSLATED.values(), ids=TRANSLATED)
def test_the_proposal_maps_onto_the_translations_that_exist(tmp_path, caplog, sources, translations, others, languages):
    settings = propose(tmp_path, f"{sources} {translations} {others}")
    assert (settings.source, settings.targets) == ("en", tuple(languages.split()))
    assert {file.source for file in find_files(settings)} == set(sources.split())
    assert targets_of(settings) == set(translations.split())
    assert not caplog.text


@pytest.mark.parametrize(
    ("names", "targets"),
    [
        ("messages/en.json", "messages/de.json"),
        (
            "a/res/values/strings.xml b/res/values/strings.xml",
            "a/res/values-de/strings.xml b/res/values-de/strings.xml",
        ),
        ("config/locales/en.yml", "config/locales/de.yml"),
        ("i18n/en.yaml", "i18n/de.yaml"),
        ("po/x.pot", "po/de.po"),
        ("locale/x.pot", "locale/de/LC_MESSAGES/x.po"),
        ("messages.xlf", "messages.de.xlf"),
        ("content/en/a.md", "content/de/a.md"),
        ("content/a.md hugo.toml", "content/a.de.md"),
        ("docs/a.md mkdocs.yml", "docs/a.de.md"),
        ("docs/a.mdx website/docusaurus.config.ts", "website/i18n/de/docusaurus-plugin-content-docs/current/a.mdx"),
        ("docs/a.md README.md", "docs/de/a.md"),
    ],
)
def test_german_is_proposed_where_nothing_is_translated_yet(tmp_path, names, targets):
    settings = propose(tmp_path, names)
    assert targets_of(settings) == set(targets.split())
    assert settings.model_for("de") == "google-t5/t5-small"
    assert "# No translation was found" in (tmp_path / "dragoman.toml").read_text()


def test_linguas_names_more_languages(tmp_path):
    settings = propose(tmp_path, "po/x.pot po/fr.po", {"po/LINGUAS": "# Keep it sorted\nfr\nnl pt_BR\n"})
    assert targets_of(settings) == {"po/fr.po", "po/nl.po", "po/pt_BR.po"}
    assert settings.model_for("fr") == "google-t5/t5-small"
    assert settings.model_for("pt-br") == "Helsinki-NLP/opus-mt-en-pt"


@pytest.mark.parametrize(
    ("names", "contents", "target"),
    [
        ("locales/de.json", {"locales/fr.json": '{"a": "b"}'}, "locales/de.json"),
        ("content/en/a.md content/fr/a.md", {"hugo.toml": "defaultContentLanguage = 'fr'"}, "content/en/a.md"),
        ("docs/en/a.md", {"docs/a.md": FRENCH}, "docs/en/a.md"),
    ],
    ids=["largest", "declared", "identified"],
)
def test_the_source_need_not_be_english(tmp_path, names, contents, target):
    settings = propose(tmp_path, names, contents)
    assert settings.source == "fr"
    assert targets_of(settings) == {target}


def test_a_model_in_the_tree_serves_its_direction(tmp_path, model):
    write(tmp_path, {"other/config.json": "{}", "other/model.safetensors": ""})
    settings = propose(tmp_path, "locales/en.json locales/de.json locales/fr.json")
    assert settings.model_for("de") == str(model)
    assert settings.model_for("fr") == "google-t5/t5-small"


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git")
def test_what_git_ignores_is_left_out_except_a_template(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    names = "locales/en.json generated/locales/en.json generated/x.pot po/x.pot"
    settings = propose(tmp_path, names, {".gitignore": "generated\n*.pot"})
    assert targets_of(settings) == {"locales/de.json", "po/de.po"}


def test_with_nothing_found_the_error_says_what_to_write(tmp_path):
    write(tmp_path, dict.fromkeys(["package.json", "src/io/a.json", "po/de.po", "po/en_GB.po"], ""))
    with pytest.raises(DragomanError, match=r"po/de.po are left out. Their source is a template") as raised:
        propose_settings(tmp_path)
    _, _, example = str(raised.value).partition("\n\n")
    write(tmp_path, {"dragoman.toml": example})
    assert read_settings(tmp_path).targets == ("de",)


@pytest.mark.parametrize("ending", ["md", "mdx"])
def test_a_site_with_one_kind_of_page_translated_gets_entries_for_both(tmp_path, ending):
    settings = propose(tmp_path, f"site/docusaurus.config.js site/docs/a.md site/docs/a.mdx {DOCUSAURUS}/a.{ending}")
    assert targets_of(settings) == {f"{DOCUSAURUS}/a.md", f"{DOCUSAURUS}/a.mdx"}
