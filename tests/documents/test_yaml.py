import json
import re
import shutil
import subprocess
from dataclasses import replace
from textwrap import dedent

import pytest
import yaml

from dragoman.documents import extract, render
from dragoman.documents.document import InputFile, MergeError
from dragoman.documents.reading import find_documents, read_passages
from dragoman.errors import DragomanError
from tests.documents.fake_translations import capitals, translate

RAILS = """\
# The header
---
en:  # English
  # Shared words
  shared: &shared
    save: Save    # A verb
    "open": 'Don''t open'
  form:
    <<: *shared
    title: &title !!str "a\\ttab"
    again: *title

  help: |  # Two lines
    first line
    second line
  long: >-
    folded
    text
  short: {a: one, b: [two, 3, true]}
  nothing:
"""
HUGO = """\
- id: home  # The link
  translation: "Home"

- id: posts
  description: For the list
  translation:
    one: "one post"
    other: "{{ .Count }} posts"
"""


def extracted(source, earlier=None, target="de", name="a.yml", **fields):
    file = InputFile(source.encode(), name, "yaml", "en", target, **fields)
    if earlier is not None:
        file = file._replace(earlier=file._replace(content=earlier.encode(), name="b.yml"))
    return extract(file)


def merged(source, earlier, removes_orphans=False):
    document = extracted(dedent(source), dedent(earlier), name="en.yml")
    new_ids = {segment.id for segment in document.segments if not segment.earlier}
    translated = translate(document, capitals).segments
    document = document.with_segments(segment for segment in translated if segment.id in new_ids)
    if removes_orphans:
        document = replace(document, removed_orphans={orphan.id for orphan in document.orphans})
    assert not document.warnings
    return render(document).decode()


def shout(text):
    """Write the words in capitals, but not the variables and tags."""
    return re.sub(r"(\{.*?\}|%?<.*?>\w*\d\w|<.*?>)|\w", lambda match: match[1] or match[0].upper(), text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_strings_and_the_language_change(through, newline):
    expected = (
        RAILS.replace("en:  #", "de:  #").replace("folded\n    text", "FOLDED TEXT").replace("a\\ttab", "A\\tTAB")
    )
    for text in ("Save", "Don''t open", "first line", "second line", "one", "two"):
        expected = expected.replace(text, text.upper())
    assert through("yaml", RAILS.replace("\n", newline)) == expected.replace("\n", newline)
    assert not through.warnings


@pytest.mark.parametrize(
    ("key", "target", "expected"),
    [
        ("en", "pt-br", "pt-BR"),
        ("en", "no", '"no"'),
        ("'en'", "zh-hans", "'zh-Hans'"),
        (":en", "de", ":de"),
        ("en_US", "pt-br", "pt_BR"),
        ("en", "und", "en"),
    ],
)
def test_the_language_key_is_the_targets(key, target, expected):
    document = extracted(f"{key}:\n  a: b\n", target=target)
    assert render(document).decode() == f"{expected}:\n  a: b\n"
    assert [segment.name for segment in document.segments] == ["a"]


@pytest.mark.parametrize("source", ["nav:\n  home: Home\n", "to:\n  other: To\n", "no: Not now\n"])
def test_another_single_key_is_no_language(source):
    assert render(extracted(source)).decode() == source


@pytest.mark.parametrize("translation", ["a: b", "No", "12", "*a", "it's # c", "[a], b", "- a", ":a"])
@pytest.mark.parametrize("value", ["a", "'a'", '"a"', "|-\n    a", "[a]"])
def test_any_translation_is_read_back_as_a_string(through, value, translation):
    written = yaml.safe_load(through("yaml", f"en:\n  k: {value}\n", lambda _: translation))["de"]["k"]
    assert written in (translation, [translation])


def test_formats_and_symbols_are_copied_and_named(through):
    source = dedent("""\
        en:
          date:
            formats: {long: "%e of the month"}
            order: [year, month]
          number:
            currency: {format: {unit: USD, format: "%u %n", precision: 2}}
            human: {decimal_units: {units: {million: Million}}}
          stamp: "%B %d, %Y"
          layout: January 2, 2006
          fallback: :other_key
          visible: no
          answer: No
          left: "%d of %d"
        """)
    through("yaml", source)
    assert through.seen == ["Million", "No", "%d of %d"]
    names = tuple(name for warning in through.result.warnings for name in warning.warning.words)
    numbers = ("number.currency.format.unit", "number.currency.format.format")
    assert names == ("date.formats.long", "date.order", *numbers, "stamp", "layout")


@pytest.mark.parametrize(
    ("forms", "target", "expected"),
    [
        ("one: a cat, other: '%{count} cats'", "ru", dict.fromkeys(["one", "few", "many", "other"], "%{count} cats")),
        ("zero: none, one: a cat, other: cats", "ja", {"zero": "none", "other": "cats"}),
        ("other: '%<count>d cats'", "de", dict.fromkeys(["one", "other"], "%<count>d cats")),
        ("other: Cats", "ru", {"other": "Cats"}),
        ("one: First, spam: Spam, other: Other", "ru", {"one": "First", "spam": "Spam", "other": "Other"}),
    ],
)
def test_plurals_get_the_targets_categories(forms, target, expected):
    assert yaml.safe_load(render(extracted(f"en:\n  cats: {{{forms}}}\n", target=target))) == {
        target: {"cats": expected}
    }


def test_days_and_months_are_the_cldrs_unless_the_translation_has_its_own(through):
    days = "[Sun, Mon, Tue, Wed, Thu, Fri, Sat]"
    months = "[~, Jan, Feb, Mar, Apr, May, Jun, Jul, Aug, Sep, Oct, Nov, Dec]"
    source = f"en:\n  date:\n    abbr_day_names: {days}\n    month_names: {months}\n  time: {{pm: pm}}\n"
    written = yaml.safe_load(through("yaml", source, earlier="de:\n  time: {pm: nachmittags}\n"))["de"]
    assert written["date"]["abbr_day_names"] == ["So.", "Mo.", "Di.", "Mi.", "Do.", "Fr.", "Sa."]
    assert written["date"]["month_names"][:4] == [None, "Januar", "Februar", "März"]
    assert written["time"] == {"pm": "nachmittags"}
    assert not through.seen


def test_hugos_ids_and_descriptions_stay(through):
    forms = "".join(f'    {category}: "{{{{ .Count }}}} POSTS"\n' for category in ("few", "many", "other"))
    expected = HUGO.replace("Home", "HOME").replace("one post", "ONE POST").rpartition("    other")[0] + forms
    assert through("yaml", HUGO, shout, target="pl") == expected
    assert through("yaml", "a:\n  description: Note\n  other: Text\n") == "a:\n  description: Note\n  other: TEXT\n"


def test_the_branches_of_a_template_are_translated_apart(through):
    source = "a: Go {{ if .Far }}far{{ else }}near{{ end }}\n"
    assert through("yaml", source) == "a: GO {{ if .Far }}FAR{{ else }}NEAR{{ end }}\n"
    assert through.seen == ["Go <hr m0/>far<hr m1/>near<hr m2/>"]


@pytest.mark.parametrize(
    ("source", "translation", "breaks"),
    [
        ("Hi %{name} there", "Hallo %{Name}", True),
        ("Showing %{n} now", "%{n} %{model}", False),
        ("Showing %{n} now", "%{n} %{things}", True),
        ("You have %<n>d cats", "Katzen", True),
        ("You have %<n>d cats", "%{n} Katzen", False),
        ("By {{ .Name }} now", "Von {{- .Name -}}", False),
        ("By {{ .Name }} now", "Von {{ .Nom }}", True),
    ],
)
def test_a_translation_with_other_variables_is_known(source, translation, breaks):
    (segment,) = extracted(f"en:\n  a: {source}\n").segments
    assert segment.message.breaks_program(translation) is breaks


# Each case has a source, an existing translation, and what that becomes.
MERGES = {
    "indents": (
        "en:\n  a: a\n  # About b\n  b:\n    c: |\n      c\n",
        "de:\n    a: Mine  # Sure\n",
        "de:\n    a: Mine  # Sure\n    # About b\n    b:\n        c: |\n          C\n",
    ),
    "blanks": ("en:\n  a: a\n  b:\n    c: c\n", "de:\n  a:\n  b:\n", "de:\n  a: A\n  b:\n    c: C\n"),
    "block above a comment": ("a: |\n  a\nb: b\n", "a: # Soon\n    # b\nb: B\n", "a: |\n  A\n# Soon\n    # b\nb: B\n"),
    "into brackets": ("a:\n  b: b\n  c: c, d\n", "a: {b: Mine}\n", 'a: {b: Mine, "c": "C, D"}\n'),
    "out of brackets": ("a: {b: b, c: [c]}\n", "a:\n  b: Mine\n", "a:\n  b: Mine\n  c: [C]\n"),
    "an unindented line": ("a: {b: b, c:\nc}\n", "a:\n  b: Mine\n", "a:\n  b: Mine\n  c:\n   C\n"),
    "empty braces": ("en:\n  a: a\n", "---\nde: {}\n", "---\nde:\n  a: A\n"),
    "only the language": ("en:\n  a: a\n", "de_DE:\n", "de_DE:\n  a: A\n"),
    "only comments": ("en:\n  a: a\n", "# Mine\n", "# Mine\nde:\n  a: A\n"),
    "an empty document": ("en:\n  a: a\n", "---\n...\n", "---\nde:\n  a: A\n"),
    "no lines": ("en:\n  a: a\n", "\n", "de:\n  a: A\n"),
    "a string for a plural": ("a: {one: a, other: b}\nb: b\n", "a: Mine\n", "a: Mine\nb: B\n"),
    "its own format": (
        "en:\n  date:\n    order: [year, day]\n  n: 2\n  a: a\n",
        "de:\n  date:\n    order:\n    - :day\n",
        "de:\n  date:\n    order:\n    - :day\n  n: 2\n  a: A\n",
    ),
    "blanks that are meant": (
        "en:\n  number: {format: {delimiter: ','}}\n  comma: ', '\n  a: a\n",
        "de:\n  number: {format: {delimiter: ''}}\n  comma: ' '\n  a: ''\n",
        "de:\n  number: {format: {delimiter: ''}}\n  comma: ' '\n  a: A\n",
    ),
    "by id": (
        "- id: a\n  translation: a\n- id: b\n  translation: b\n",
        "- id: b\n  translation: Mine\n- id: gone\n  translation: Gone\n",
        "- id: a\n  translation: A\n- id: b\n  translation: Mine\n",
    ),
    "a missing anchor": ("a: &x a\nb: *x\n", "a: Mine\n", "a: &x Mine\nb: *x\n"),
    "another anchor": ("a: &x a\nb: *x\n", "a: &y Mine\n", "a: &y Mine\nb: *y\n"),
    "a taken name": ("a: &x a\nb: *x\nc: c\n", "c: &x Mine\n", "a: &x_ A\nb: *x_\nc: &x Mine\n"),
    "a later anchor": ("a: &x a\nb: b\nc: *x\n", "b: B\na: &x Mine\n", "b: B\nc: Mine\na: &x Mine\n"),
    "an anchor that goes": ("b: b\nc: c\n", "a: &x Mine\nb: *x\nc: *x\n", "b: &x Mine\nc: *x\n"),
    "aliases written out": (
        "a: &x {k: k}\nb: *x\nc:\n  <<: *x\n  d: d\n",
        "a: {k: K}\nb: {k: Mine}\nc:\n  k: Mine\n",
        "a: {k: K}\nb: {k: Mine}\nc:\n  d: D\n  k: Mine\n",
    ),
    "a merge key goes first": (
        "a: &x {k: k, l: l}\nc:\n  d: d\n  <<: *x\n",
        "a: &x {k: K, l: L}\nc:\n  k: Mine\n  d: D\n",
        "a: &x {k: K, l: L}\nc:\n  <<: *x\n  k: Mine\n  d: D\n",
    ),
    "an inherited translation": (
        "a: {k: k}\nb: {k: k, l: l}\n",
        "a: &x {k: Mine}\nb:\n  <<: *x\n",
        "a: &x {k: Mine}\nb:\n  l: L\n  <<: *x\n",
    ),
}


@pytest.mark.parametrize(("source", "earlier", "expected"), MERGES.values(), ids=MERGES)
def test_an_existing_translation_is_filled_in_its_own_layout(source, earlier, expected):
    assert merged(source, earlier, removes_orphans=True) == expected
    assert merged(source, expected, removes_orphans=True) == expected


def test_an_orphan_has_its_comment():
    (orphan,) = extracted("en:\n  a: a\n", "de:\n  a: A\n  b: B  # See http://x\n").orphans
    assert (orphan.name, orphan.translation.text, orphan.comment) == ("b", "B", "See http://x")


@pytest.mark.parametrize(
    ("source", "earlier", "message"),
    [
        ("en:\n  a: a\n", "fr:\n  a: A\n", "b.yml holds translations into fr, not de"),
        ("en:\n  a: a\n", "a: A\n", "another shape"),
        ("a: An a\n", "de:\n  a: A\n", "another shape"),
        (HUGO, "home: Start\n", "another shape"),
    ],
)
def test_a_file_of_another_language_or_shape_is_not_merged(source, earlier, message):
    with pytest.raises(MergeError, match=message):
        extracted(source, earlier)


def repeated_aliases(levels):
    lines = [f"  k{level + 1}: &k{level + 1} [{', '.join([f'*k{level}'] * 9)}]\n" for level in range(levels)]
    return "en:\n  k0: &k0 a\n" + "".join(lines)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("name: Run the tests\non: push\njobs:\n  test:\n    steps:\n    - run: make all\n", "looks like settings"),
        ("services:\n  web:\n    image: nginx\n", "looks like settings"),
        ("title: My site\npaginate: 5\n", "looks like settings"),
        ("en:\n  a: a\nde:\n  a: b\n", "a file of its own"),
        ("en:\n  a: a\n---\nen:\n  b: b\n", "line 3 begins a second document"),
        ("en:\n  a: a\n b: b\n", "line 3 isn't YAML"),
        ("en:\n  é: a\n  b: \x07\n", "line 3 isn't YAML"),
        ("en:\n  [a]: a\n", "line 2 has a key that isn't simple text"),
        ("en:\n  a: [b: c]\n", "line 2 is in a form of YAML that isn't read"),
        ("en:\n  a: a\u2028  b: b\n", "line 2 has U.2028"),
        ("*a\n", "holds one value"),
        ("Just text\n", "holds one value"),
        ("en: &a\n  b: *a\n", r"line 2 has the alias \*a"),
        ("a: " + "[" * 100 + "]" * 100, "nested over 100 deep"),
        ("k" * 1000 + ": [" + "a," * 1000 + "]", "full names over 20 times the file"),
        (repeated_aliases(20), "line 8 brings the values that aliases repeat to over 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_a_file_of_strings_is_refused(source, message):
    with pytest.raises(DragomanError, match=message):
        extracted(source)


@pytest.mark.parametrize("name", ["i18n/en.yaml", "messages.en_US.yml", "locales/en/main.yml"])
def test_a_file_named_for_its_language_holds_strings(name):
    assert len(extracted("a: [b, c]\nd: 1\n", name=name).segments) == 2


def test_aligning_a_folder_reads_only_the_text_of_its_files_of_strings(tmp_path):
    folder = tmp_path / "docs" / "en"
    folder.mkdir(parents=True)
    (folder / "mkdocs.yml").write_text("site_name: My docs\nnav:\n- index.md\n")
    (folder / "strings.yml").write_text("en:\n  a: Save it\n  time: {pm: pm}\n")
    (path,) = find_documents(folder, ("en", "de"))
    assert [passage.text for passage in read_passages(path, "en", "de", None)] == ["Save it"]


@pytest.mark.skipif(not shutil.which("ruby"), reason="Ruby isn't installed")
def test_rubys_i18n_reads_the_translation(through, tmp_path):
    if subprocess.run(["ruby", "-ri18n", "-e", ""], capture_output=True, check=False).returncode:
        pytest.skip("Ruby's i18n isn't installed")
    plural = "  cats:\n    zero: no cats\n    one: one cat\n    other: '%<count>03d cats'\n"
    (tmp_path / "no.yml").write_text(through("yaml", RAILS + plural, shout, target="no"))
    program = """
        I18n.load_path = ["no.yml"]
        I18n.locale = :no
        puts JSON.dump(I18n.t(%w[form.save form.again help]) + [0, 1, 2].map { |n| I18n.t(:cats, count: n) })
    """
    output = subprocess.check_output(["ruby", "-ri18n", "-rjson", "-e", program], cwd=tmp_path)
    assert json.loads(output) == ["SAVE", "A\tTAB", "FIRST LINE\nSECOND LINE\n", "NO CATS", "ONE CAT", "002 CATS"]


@pytest.mark.skipif(not shutil.which("hugo"), reason="Hugo isn't installed")
def test_hugo_reads_the_translation(through, tmp_path):
    files = {
        "hugo.toml": 'defaultContentLanguage = "pl"',
        "i18n/pl.yaml": through("yaml", HUGO, shout, target="pl"),
        "layouts/index.html": '{{ T "home" }}|{{ T "posts" 1 }}|{{ T "posts" 3 }}|{{ T "posts" 5 }}',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    subprocess.run(["hugo", "--quiet"], cwd=tmp_path, check=True)
    assert (tmp_path / "public/index.html").read_text() == "HOME|ONE POST|3 POSTS|5 POSTS"
