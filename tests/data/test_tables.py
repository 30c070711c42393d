import gzip
import re
import zipfile

import openpyxl
import pytest

from dragoman import DragomanError
from dragoman.data.locate import locate
from dragoman.formats import workbook
from tests.toys import toy_pairs

PAIRS = [("Yes, please.", "Ja, bitte."), ('Say "hi".', "Sag „hallo“.")]
CSV = '"Yes, please.","Ja, bitte."\n"Say ""hi"".",Sag „hallo“.\n'
TSV = 'Yes, please.\tJa, bitte.\nSay "hi".\tSag „hallo“.\n'
JSON = '{"en": "Yes, please.", "de": "Ja, bitte."}\n{"de": "Sag \\u201ehallo“.", "en": "Say \\"hi\\"."}\n'


@pytest.fixture
def read(tmp_path):
    def read(name, content=None, source="en", target="de", columns=None, encoding=None):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (part,) = locate(tmp_path / name, source, target, columns, encoding)
        return part.read()

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.tsv", TSV),
        ("credits.txt", TSV.replace("\n", "\tCC-BY\n")),
        ("numbered.tsv", '1\tYes, please.\t7\tJa, bitte.\n2\tSay "hi".\t8\tSag „hallo“.'),
        ("codes.TSV", f"\ufeffEN_gb\tde-DE\n\n{TSV}\t\n".replace("\n", "\r\n")),
        ("excel.txt", 'Yes, please.\tJa, bitte.\n"Say ""hi""."\tSag „hallo“.\n'),
        ("unicode text.txt", '"Yes, please."\t"Ja, bitte."\r\n"Say ""hi""."\tSag „hallo“.\r\n'.encode("utf-16")),
        ("packed.tsv.gz", gzip.compress(TSV.encode())),
        ("plain.csv", CSV),
        ("mac.csv", CSV.replace("\n", "\r")),
        ("titled.csv", f"Our phrases,\nExported:,May\n,\nEnglish (UK), Deutsch\n{CSV}"),
        ("generic.csv", f"Source text,Translation\n{CSV}"),
        ("reversed.csv", 'id;text_de;source;text_en\n1;Ja, bitte.;web;Yes, please.\n2;Sag „hallo“.;web;"Say ""hi""."'),
        ("semicolons.csv", TSV.replace("\t", ";")),
        ("declared.csv", "sep=|\n" + TSV.replace("\t", "|")),
        ("keyed.tsv", re.sub("(.+)", r"menu_open\thttps://example.org/a\t\1", TSV)),
        ("coded.tsv", re.sub("(.+)\t(.+)", r"eng\t\1\tdeu\t\2", TSV)),
        ("langs.csv", "source_lang,target_lang,source,target\n" + re.sub("(.+)", r"en,de,\1", CSV)),
        ("two rows.tsv", "Source\tTarget\nde\ten\n" + re.sub("(.+)\t(.+)", r"\2\t\1", TSV)),
        ("worded.tsv", "German words\tenText\n" + re.sub("(.+)\t(.+)", r"\2\t\1", TSV)),
        ("labels.tsv", f"Source:\tGerman\tTarget:\tEnglish\nEnglish\tGerman\n{TSV}"),
        ("sides.jsonl", JSON.replace('"en"', '"src_lang": "en", "src_sent"').replace('"de"', '"tgt_sent"')),
        ("flat.jsonl", JSON),
        ("hub.json", re.sub("(.+)", r'{"id": 1, "translation": \1}\n', JSON)),
        ("lists.jsonl", '["Yes, please.", "Ja, bitte."]\n["Say \\"hi\\".", "Sag „hallo“."]'),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_table_as_people_save_it_gives_the_same_pairs(read, name, content):
    assert read(name, content) == PAIRS


def test_an_encoding_that_is_named_is_read(read):
    assert read("a.csv", CSV.encode("cp1252"), encoding="windows-1252") == PAIRS


def test_a_cell_of_several_lines_stays_with_its_partner(read):
    content = '"It runs.\nIt is brown."\t"Er rennt.\nEr ist braun."\r\n"Yes, so."\tJa.\r\n'
    assert read("a.txt", content) == [("It runs. It is brown.", "Er rennt. Er ist braun."), ("Yes, so.", "Ja.")]


def test_columns_in_the_other_order_are_told_by_their_languages(read, caplog):
    content = "".join(f"{german}\t{english}\n" for english, german in toy_pairs())
    assert read("a.tsv", content) == toy_pairs()
    assert "seems to have de first" in caplog.text


def test_release_890f2ff_kept_the_columns_order_and_made_each_line_a_row(tmp_path):
    backwards = [(german, english) for english, german in toy_pairs()]
    (tmp_path / "a.tsv").write_text("".join(f"{german}\t{english}\n" for german, english in backwards))
    (tmp_path / "b.jsonl").write_text("".join(f'["{german}", "{english}"]\n' for german, english in backwards))
    (tmp_path / "c.tsv").write_text(f'{TSV}"One\ntwo"\tEins zwei\n')
    pairs = [locate(tmp_path / name, "en", "de")[0].as_legacy().read() for name in ("a.tsv", "b.jsonl", "c.tsv")]
    assert pairs == [backwards, backwards, [*PAIRS, ('"One', ""), ('two"', "Eins zwei")]]


def test_a_quote_mark_in_a_tsv_cell_is_text(read):
    rows = [('"Go', "Geh"), ("on", "weiter"), ('now."', "jetzt"), ('"Stop."', '"Halt."')]
    assert read("a.tsv", "".join(f"{source}\t{target}\n" for source, target in rows)) == rows


@pytest.mark.parametrize("first", [("No", "Nein"), ("Hi", "Hallo"), ("English", "Englisch"), ("Text", "Text")])
def test_a_first_pair_is_not_mistaken_for_a_header(read, first):
    assert read("a.tsv", "\t".join(first) + f"\n{TSV}") == [first, *PAIRS]


@pytest.mark.parametrize("middle", [("French, English, German, Thai", "Sprachen"), ("it", "es")])
def test_a_later_pair_is_not_mistaken_for_one(read, middle):
    content = TSV + "\t".join(middle) + f"\n{TSV}"
    assert read("a.tsv", content) == read("a.tsv", columns="1,2") == [*PAIRS, middle, *PAIRS]


def test_rows_above_a_header_that_could_be_pairs_are_counted(read, caplog):
    assert read("a.tsv", f"A title\n{TSV}English\tDeutsch\n{TSV}") == PAIRS
    assert "a.tsv: 2 above header." in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "options", "warning"),
    [
        ("de-en.tsv", TSV, {}, "is named for de first"),
        ("a.tsv", "a\tb\tc\nd\te\tf\n", {}, "3 columns of text"),
        ("a.tsv", f"de\ten\n{TSV}", {"columns": "1,2"}, "the other way round than its header"),
        ("a.csv", "en,ko\n안녕,Hello\n", {"target": "ko"}, "the other way round than their scripts"),
    ],
    ids=["name", "three", "numbers", "script"],
)
def test_a_doubtful_choice_of_columns_gets_a_warning(read, caplog, name, content, options, warning):
    assert read(name, content, **options)
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("target", "header"),
    [("pt-br", "Portuguese (Portugal),Portuguese (Brazil)"), ("zh-hans", "zh_TW,zh_CN"), ("zh-tw", "zh-Hans,zh-Hant")],
)
def test_a_variant_is_known_by_its_region_or_its_script(read, target, header):
    assert read("a.csv", f"en,{header}\nx,wrong,right\n", target=target) == [("x", "right")]


def test_without_a_header_the_script_tells_the_direction(read):
    assert read("kor.txt", "Go.\t가.\tCC-BY #1\nHi.\t안녕.\tCC-BY #2\n", "ko", "en") == [
        ("가.", "Go."),
        ("안녕.", "Hi."),
    ]


@pytest.mark.parametrize("columns", ["british, DE", "2,3", (2, "de")])
def test_columns_settles_doubt(read, columns):
    assert read("a.csv", "en,British,de\ncolor,colour,Farbe\n", columns=columns) == [("colour", "Farbe")]


def test_a_row_that_a_stray_separator_has_shifted_is_counted_and_not_misread(read, caplog):
    assert read("a.csv", f"en,de\n{CSV}Alone\n" + "No, thanks.,Nein\n" * 5) == [*PAIRS, ("Alone", "")]
    assert "a.csv: 5 extra cells." in caplog.text


def test_a_workbook_is_read_from_each_sheet_that_has_the_header(read, tmp_path, caplog):
    book = openpyxl.Workbook()
    sheets = {"Notes": [["Author", "Date"]], "A": [["Phrases"], [], [None, "German", "English"], [1, *PAIRS[0][::-1]]]}
    for title, rows in (sheets | {"B": [["en", "de"], PAIRS[1], ["two\nlines_x000D_", "#N/A"], [5, 5]]}).items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    sheet.append(["None", "#N/A"])
    sheet["B5"].data_type = "s"  # It is text here, and a formula's error above.
    book.save(tmp_path / "a.xlsx")
    assert read("a.xlsx") == [*PAIRS, ("two lines", ""), ("5", "5"), ("None", "#N/A")]
    assert "aren't read, for lack of the two columns: 'Notes'" in caplog.text


def test_a_workbook_that_unpacks_to_too_much_is_refused_unopened(read, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 1001)
    with pytest.raises(DragomanError, match="unpacks to 1,001 bytes"):
        read("a.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", f'en,de\n{CSV}"Open,Offen\nShut,Zu\n', r"a.csv, line 4: a quoted cell isn't closed"),
        ("a.csv", f"en,fr\n{CSV}", "no columns for en and de: row 1 has 'en', 'fr'"),
        ("a.csv", "en-US,en-GB,de\na,b,c\n", "'en-US' and 'en-GB' could each be the en side"),
        ("a.csv", "English,French,Reference\na,b,c\n", "no columns for en and de"),
        ("en-fr.tsv", TSV, "is named for fr, not en and de"),
        ("a.tsv", TSV.replace("\t", "    "), "has no tabs"),
        ("a.json", '[\n{"en": "a"}\n]', "a value of several lines"),
        ("a.xls", "", "Save it as xlsx"),
        ("a.csv", "One\nTwo\n", "doesn't have two columns"),
        ("a.csv", "German\nEins\nJa, bitte.\n", "doesn't have two columns"),
        ("a.tsv", "de\nEins\nEs regnet; wir warten.\n", "doesn't have two columns"),
        ("a.tsv", TSV.encode("cp1252"), "a.tsv, line 2: byte 0x84 isn't UTF-8.*--encoding"),
        ("a.jsonl", JSON + '{"en": "cut', "a.jsonl, line 3 isn't JSON"),
        ("a.jsonl", JSON + "[" * 100_000, "line 3 isn't JSON: it is nested too deeply"),
        ("a.jsonl", JSON + '{"en": ["a"], "de": "b"}', "line 3 has a list"),
        ("a.jsonl", JSON + '{"en": "\\ud800", "de": "b"}', "line 3 has half of a surrogate pair"),
        ("a.jsonl", '{"q": "a", "a": "b"}', "no keys for en and de: line 1 has 'q', 'a'"),
        ("a.xlsx", CSV, "a.xlsx is damaged, or isn't an xlsx file"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_table_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(DragomanError, match=message):
        read(name, content)
