"""TMX, XLIFF and PO as corpora."""

import pytest

from dragoman import DragomanError
from dragoman.data.locate import locate

TMX = """<?xml version="1.0" encoding="{}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-US"/><body>
<tu><tuv xml:lang="DE-de"><seg>Das <hi>grüne</hi> Tor</seg></tuv><!-- The source may come second. -->
    <tuv xml:lang="EN_us"><seg>The <bpt i="1">&lt;b></bpt>green<ept i="1">&lt;/b></ept>
    gate</seg></tuv></tu>
<tu><tuv lang="en"><note>A count</note><seg><ph>{{0}}</ph> keys<ph>&lt;br/></ph>left</seg></tuv>
    <tuv lang="de-CH"><seg>Nei</seg></tuv><tuv lang="de"><seg>Noch <ph>{{0}}</ph></seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>Rain</seg></tuv><tuv xml:lang="fr"><seg>Pluie</seg></tuv></tu>
</body></tmx>"""
XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en-GB" target-language="de"><body><group>
<trans-unit id="1"><source>A <g id="1">gate</g></source><target state="final">Ein <g id="1">Tor</g></target>
  <alt-trans><source>No</source><target>Nein</target></alt-trans></trans-unit></group>
<trans-unit id="2"><source>Rain</source><target state="needs-review-translation">Sonne</target></trans-unit>
<trans-unit id="3"><source>Snow</source><target state="new">Snow</target></trans-unit>
<trans-unit id="4"><source>Wind</source><alt-trans><target>Wind</target></alt-trans></trans-unit>
</body></file><file source-language="en" target-language="fr"><body>
<trans-unit id="1"><source>Rain</source><target>Pluie</target></trans-unit></body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="de" trgLang="en"><file id="f">
<unit id="1"><segment><source>Ein <pc id="1">Tor</pc></source><target>A <pc id="1">gate</pc></target></segment>
<ignorable><source> </source></ignorable><segment state="initial"><source>Regen</source><target>Sun</target></segment>
</unit><unit id="2"><segment><source>Schnee</source></segment></unit></file></xliff>"""
PO = """msgid ""
msgstr "Language: de_AT\\nContent-Type: text/plain; charset={}\\n"

#, fuzzy
msgid "Rain"
msgstr "Sonne"

#, fuzzy
#~ msgid "Old"
#~ msgstr "Alt"

msgid "Snow"
msgstr ""

msgctxt "count"
msgid "One "
"key\\n"
msgid_plural "%d keys\\n"
msgstr[0] "Ein Schlüssel\\n"
msgstr[1] "%d Schlüssel\\n"
# The end.
"""


def contents(tmp_path, name, content, source="en", target="de"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (part,) = locate(tmp_path / name, source, target)
    found = part.contents()
    return found.pairs, found.skipped


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_tmx(tmp_path, encoding):
    pairs = [("The green gate", "Das grüne Tor"), ("{0} keys left", "Noch {0}")]
    assert contents(tmp_path, "a.tmx", TMX.format(encoding).encode(encoding)) == (pairs, {"untranslated": 1})


def test_xliff(tmp_path):
    pairs = [("A gate", "Ein Tor")]
    assert contents(tmp_path, "a.xlf", XLIFF_1) == (pairs, {"fuzzy": 1, "untranslated": 2, "other_language": 1})
    assert contents(tmp_path, "a.xliff", XLIFF_2) == (pairs, {"fuzzy": 1, "untranslated": 1})


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1"])
def test_po(tmp_path, encoding):
    skipped, content = {"fuzzy": 1, "untranslated": 1, "obsolete": 1}, PO.format(encoding).encode(encoding)
    assert contents(tmp_path, "a.po", content) == ([("One key", "Ein Schlüssel")], skipped)
    assert contents(tmp_path, "a.po", content, "de", "en") == ([("Ein Schlüssel", "One key")], skipped)


def unit(doctype, text):
    variants = f'<tuv lang="en"><seg>{text}</seg></tuv><tuv lang="de"><seg>b</seg></tuv>'
    return f"<!DOCTYPE tmx [{doctype}]>\n<tmx><tu>{variants}</tu></tmx>"


def test_xml_reads_no_other_file(tmp_path):
    (tmp_path / "other").write_text("private")
    (tmp_path / "other.dtd").write_text('<!ENTITY x "private">')
    for doctype in (f'<!ENTITY x SYSTEM "{tmp_path}/other">', f'<!ENTITY % y SYSTEM "{tmp_path}/other.dtd">%y;'):
        with pytest.raises(DragomanError, match=r"a\.tmx, line \d isn't XML"):
            contents(tmp_path, "a.tmx", unit(doctype, "&x;"))
    assert contents(tmp_path, "a.tmx", unit('<!ENTITY x "own">', "&x;"))[0] == [("own", "b")]


MULTIPLYING = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tmx", TMX.format("UTF-8").replace("Rain", "R & D"), "a.tmx, line 8 isn't XML"),
        ("a.tmx", TMX.format("UTF-8")[:-20], "a.tmx, line 8 isn't XML"),
        ("a.tmx", unit("", "<hi>" * 300 + "</hi>" * 300), "line 2 .*depth"),
        ("a.tmx", unit(MULTIPLYING, "&e9;"), "amplification"),
        ("a.tmx", unit("", "a").replace('"de"', '"ko"'), "no unit in both en and de. Its languages are en, ko"),
        ("a.tmx", XLIFF_1, "its root is <xliff>, not <tmx>"),
        ("a.xlf", XLIFF_2.replace('"de"', '"fr"'), "is from fr to en"),
        ("a.po", PO.replace("de_AT", "fr"), "is from en to fr"),
        ("pt_BR.po", PO.replace("de_AT", ""), "is from en to pt-br"),
        ("a.po", PO.replace('"Sonne"', '"Sonne'), "a.po, line 6 isn't PO"),
        ("a.po", PO.replace('msgstr "Sonne"', ""), "a.po, line 12 isn't PO"),
        ("a.po", PO + 'msgid "Cut"', "a.po, line 22 isn't PO: its entry has no msgstr"),
        ("a.po", 'msgstr "Alone"', "a.po, line 1 isn't PO"),
    ],
    ids=lambda value: value[:24],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, name, content, message):
    with pytest.raises(DragomanError, match=message):
        contents(tmp_path, name, content)


def test_a_placeholder_of_xliff_2_is_looked_up_in_every_segment(tmp_path):
    segment = (
        '<segment><source>Hi<cp hex="9"/><ph dataRef="d"/></source><target>Tag <ph dataRef="d"/></target></segment>'
    )
    unit = f'<unit><originalData><data id="d">%s</data></originalData>{segment * 3}</unit>'
    found = contents(tmp_path, "a.xlf", f'<xliff srcLang="en" trgLang="de"><file>{unit}</file></xliff>')
    assert found[0] == [("Hi %s", "Tag %s")] * 3


def test_a_half_filled_target_and_one_in_another_language_are_no_pairs(tmp_path):
    targets = ['<target><mrk mtype="seg">Eins.</mrk><mrk mtype="seg"/></target>', '<target xml:lang="fr">Un.</target>']
    units = "".join(f"<trans-unit><source>One. Two.</source>{target}</trans-unit>" for target in targets)
    found = contents(tmp_path, "a.xlf", f'<xliff><file source-language="en">{units}</file></xliff>')
    assert found[1] == {"untranslated": 1, "other_language": 1}


def test_bytes_that_a_po_file_escapes_are_its_characters(tmp_path):
    assert contents(tmp_path, "de.po", r'msgid "\x41 \\101"' + "\n" + r'msgstr "\303\226l"')[0] == [("A \\101", "Öl")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("app-fr.po", 'msgid "a"\nmsgstr "b"', "from en to fr"),
        ("fr/app.po", 'msgid "a"\nmsgstr "b"', "from en to fr"),
        ("en_GB.po", 'msgid "The color"\nmsgstr "The colour"', "from en to en-gb"),
        ("a.po", 'msgid "a"\nmsgid_plural "b"\nmsgstr ""', "line 3 isn't PO"),
        ("a.po", '# A comment.\rmsgid "a"\rmsgstr "b"', "end in CR"),
        ("a.po", 'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset=hex\\n"', "no encoding 'hex'"),
    ],
    ids=["name", "folder", "english", "plural", "mac", "charset"],
)
def test_a_po_file_that_would_be_misread_is_refused(tmp_path, name, text, message):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    with pytest.raises(DragomanError, match=message):
        contents(tmp_path, name, text)


@pytest.mark.parametrize("control", ["&#xB;", "&#11;", "\v"], ids=ascii)
def test_a_control_character_costs_a_memory_none_of_its_pairs(tmp_path, control):
    (tmp_path / "a.tmx").write_text(TMX.format("UTF-8").replace(" Tor", f"{control}Tor"))
    (tmp_path / "b.tmx").write_text(TMX.format("UTF-8"))
    assert locate(tmp_path / "a.tmx", "en", "de")[0].read() == locate(tmp_path / "b.tmx", "en", "de")[0].read()
