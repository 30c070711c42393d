"""What `translate -o` may replace, and what it must keep."""

import json
import shutil
import subprocess

import polib
import pytest
from lxml import etree

from dragoman import DragomanError, Translator, translate_file
from tests.scripted import TOY

HEADER = 'msgid ""\nmsgstr ""\n"Language: {}\\n"\n"Content-Type: text/plain; charset={}\\n"\n\n'
TEMPLATE = HEADER.format("", "UTF-8") + "".join(
    f'#: a.c:{number}\nmsgid "{text}"\nmsgstr ""\n\n'
    for number, text in enumerate(["The dog sleeps.", "The cat sleeps.", "A man eats.", "The bird sings.", "%s eats."])
)
REVIEWED = """# Checked.
msgid "The dog sleeps."
msgstr "Der Köter pennt."

msgid "The cat sleeps."
msgstr ""

msgid "Gone from the template"
msgstr "Bleibt"

#~ msgid "The bird sings."
#~ msgstr "Der Vogel trällert."
"""
ONE = '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><file original="a" source-language="en"{}><body>{}</body></file></xliff>'  # noqa: E501
TWO = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"{}><file id="a">{}</file></xliff>'
VERSIONS = {
    "1.2": (ONE, ' target-language="{}"', '<trans-unit id="{}"><source>{}</source>{}</trans-unit>'),
    "2.0": (TWO, ' trgLang="{}"', '<unit id="{}"><segment state="final"><source>{}</source>{}</segment></unit>'),
}


def xliff(version, units, language=None):
    whole, attribute, unit = VERSIONS[version]
    body = "".join(unit.format(key, source, target and f"<target>{target}</target>") for key, source, target in units)
    return whole.format(attribute.format(language) if language else "", body)


def translated(tmp_path, ending, given, earlier=None, **options):
    (tmp_path / f"in{ending}").write_text(given)
    if earlier is not None:
        (tmp_path / f"out{ending}").write_bytes(earlier)
    translate_file(Translator(TOY), tmp_path / f"in{ending}", tmp_path / f"out{ending}", **options)
    return tmp_path / f"out{ending}"


@pytest.mark.parametrize(("charset", "end"), [("UTF-8", "\n"), ("ISO-8859-1", "\r\n")])
def test_a_reviewed_catalogue_keeps_its_translations_and_the_rest_is_filled(tmp_path, caplog, charset, end):
    earlier = (HEADER.format("de", charset) + REVIEWED).replace("\n", end).encode(charset)
    out = translated(tmp_path, ".po", TEMPLATE, earlier)
    entries = {entry.msgid: entry for entry in polib.pofile(str(out))}
    doubtful = entries.pop("%s eats.")
    assert {key: (entry.msgstr, entry.fuzzy, entry.tcomment[:24]) for key, entry in entries.items()} == {
        "The dog sleeps.": ("Der Köter pennt.", False, "Checked."),
        "The cat sleeps.": ("Die Katze schläft.", True, "dragoman: From the model"),
        "Gone from the template": ("Bleibt", False, ""),
        "The bird sings.": ("Der Vogel trällert.", False, ""),
        "A man eats.": ("Ein Mann isst.", True, "dragoman: From the model"),
    }
    assert doubtful.tcomment.startswith("dragoman: Needs review. Confidence ")
    assert (doubtful.fuzzy, doubtful.occurrences) == (True, [("a.c", "4")])
    assert "in.po, line 23: " in caplog.text
    if shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "--use-fuzzy", "-o", tmp_path / "out.mo", out], check=True)
    once = out.read_bytes()
    assert translated(tmp_path, ".po", TEMPLATE).read_bytes() == once
    assert b"pennt" not in translated(tmp_path, ".po", TEMPLATE, force=True).read_bytes()


@pytest.mark.parametrize("version", VERSIONS)
def test_an_xliff_file_keeps_its_translations_and_doubts_become_notes(tmp_path, version):
    new = [(1, "The dog sleeps.", ""), (2, "The cat sleeps.", ""), (3, "%s eats.", "")]
    old = [(1, "The dog sleeps.", "Der Köter pennt."), (2, "An old source.", "Alt."), (9, "Gone.", "Bleibt.")]
    root = etree.parse(translated(tmp_path, ".xlf", xliff(version, new), xliff(version, old, "de").encode()))
    etree.strip_elements(root, "{*}alt-trans", "{*}matches")
    targets, notes = ([each.text for each in root.iter(f"{{*}}{name}")] for name in ("target", "note"))
    assert [*targets[:2], *targets[3:]] == ["Der Köter pennt.", "Die Katze schläft.", "Bleibt."]
    assert [note[:33] for note in notes] == ["dragoman: Earlier, “An old source", "dragoman: Needs review. Confidenc"]
    assert "“Alt.”" in notes[0]


@pytest.mark.parametrize(
    ("ending", "given", "earlier", "message"),
    [
        (".po", TEMPLATE, HEADER.format("fr", "UTF-8") + REVIEWED, "into fr, not de"),
        (".po", HEADER.format("fr", "UTF-8") + REVIEWED, TEMPLATE, "in.po holds translations into fr"),
        (".po", TEMPLATE, "msgid cut off", "out.po, line 1 isn't PO"),
        (".xlf", xliff("1.2", [(1, "A", "")]), xliff("1.2", [(1, "A", "B")], "fr"), "into fr, not de"),
        (".xlf", xliff("1.2", [(1, "A", "")]), xliff("2.0", [(1, "A", "B")], "de"), "another version"),
    ],
    ids=[
        "po of another language",
        "input of another language",
        "malformed",
        "xliff of another language",
        "another version",
    ],
)
def test_a_file_that_cannot_be_merged_into_is_refused_and_stays(tmp_path, ending, given, earlier, message):
    with pytest.raises(DragomanError, match=message):
        translated(tmp_path, ending, given, earlier.encode())
    assert (tmp_path / f"out{ending}").read_text() == earlier


def test_entries_that_are_not_text_are_left_and_named(tmp_path, caplog):
    left = ["translator-credits", "%m/%d/%Y", "MMM d, yyyy", "default:LTR", "%s: %s"]
    given = HEADER.format("de", "UTF-8") + "".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in left)
    assert translated(tmp_path, ".po", given).read_text() == given
    assert "left blank: 'translator-credits', '%m/%d/%Y'" in caplog.text


@pytest.mark.parametrize(
    "out", ["in.txt", "link", "terms.tsv", "de.po", "model/model.safetensors", "model/config.json"]
)
def test_an_input_a_catalogue_or_a_model_is_replaced_only_by_force(cli, model, tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    for name, content in {"in.txt": "The dog sleeps.\n", "terms.tsv": "cat\tMieze\n", "de.po": REVIEWED}.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "link").symlink_to("in.txt")
    before, command = (tmp_path / out).read_bytes(), ["translate", model, "in.txt", "--glossary=terms.tsv", "-o", out]
    assert ("add --force" in cli(*command).err, (tmp_path / out).read_bytes()) == (True, before)
    assert (cli(*command, "--force").status, (tmp_path / out).read_text()) == (0, "Der Hund schläft.\n")


def test_an_earlier_output_is_replaced_even_beside_a_model(cli, model, tmp_path):
    (tmp_path / "in").write_text("The dog sleeps.\n")
    (model / "test.de").write_text("Old.\n")
    cli("translate", model, tmp_path / "in", "-o", model / "test.de")
    assert (model / "test.de").read_text() == "Der Hund schläft.\n"


def test_an_open_stream_is_written_through(tmp_path):
    (tmp_path / "in").write_text("The dog sleeps.\n")
    (tmp_path / "log").write_text("Earlier.\n")
    with (tmp_path / "log").open("a") as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")  # As /dev/stdout is.
        translate_file(Translator(TOY), tmp_path / "in", tmp_path / "stdout")
    assert (tmp_path / "log").read_text() == "Earlier.\nDer Hund schläft.\n"


def test_json_gives_an_object_for_each_segment_of_a_document(cli, model, tmp_path):
    (tmp_path / "a.html").write_text("<h1>The <b>cat</b> sleeps.</h1>\n<p>{{ user }} eats.</p>")
    done = cli("translate", model, tmp_path / "a.html", "-o", tmp_path / "b.html", "--json")
    first, second = map(json.loads, done.out.splitlines())
    assert first.pop("confidence") > second["confidence"]
    assert first == {
        "line": 1,
        "source": "The cat sleeps.",
        "text": "Die Katze schläft.",
        "review": False,
        "reasons": [],
        "warnings": [],
        "origin": "model",
        "match": None,
    }
    assert (second["line"], second["source"], second["review"]) == (2, "{{ user }} eats.", True)
    assert (tmp_path / "b.html").read_text().count("Katze") == 1


def test_an_entry_that_is_outdated_or_only_a_draft_gives_way_and_stays_as_a_comment(tmp_path):
    header = HEADER.format("de", "UTF-8")
    old = '# Ask.\nmsgid "A dog"\nmsgstr "Ein Köter"\n\n#, fuzzy\nmsgid "A cat"\nmsgstr "Entwurf"\n'
    new = 'msgid "A dog"\nmsgid_plural "Dogs"\nmsgstr[0] ""\nmsgstr[1] ""\n\nmsgid "A cat"\nmsgstr "Eine Katze"\n'
    dog, cat = polib.pofile(str(translated(tmp_path, ".po", header + new, (header + old).encode())))
    assert (dog.fuzzy, all(dog.msgstr_plural.values()), cat.fuzzy, cat.msgstr) == (True, True, False, "Eine Katze")
    assert "Ask.\ndragoman: Earlier, “A dog” was translated as “Ein Köter”." in dog.tcomment
    assert "“Entwurf”" in cat.tcomment


def test_no_note_of_an_xliff_file_is_lost_however_often_its_source_changes(tmp_path):
    asked = xliff("1.2", [(1, "Size", "Größe"), (2, "A man eats.", "")], "de")
    (tmp_path / "out.xlf").write_text(asked.replace("eats.</source>", 'eats.</source><note from="A">Ask.</note>'))
    for source in ("The dog sleeps.", "The cat sleeps."):
        out = translated(tmp_path, ".xlf", xliff("1.2", [(1, source, ""), (2, "A man eats.", "")])).read_text()
        assert (out.count("“Größe”"), out.count('<note from="A">Ask.</note>')) == (1, 1)
