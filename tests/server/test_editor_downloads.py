"""A download has what each row shows, and is what the command makes of the page's review file."""

import html
import json
import random
import re
from io import BytesIO

import openpyxl
import pytest

from dragoman.documents import extract
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import InputFile
from dragoman.protect.markers import MARKER
from tests.samples import docx, localized, paragraph, run, string_unit, xcstrings
from tests.server.pages import by_command
from tests.server.test_editor_routes import download, rows_of

DOG, CAT, CHILD = "The dog sleeps.", "The cat sings.", "The child waits at home."
PLAIN = [DOG, CAT, f"{DOG} {CAT}", DOG, f"{CAT} {CHILD}", f"- {DOG}", DOG.upper(), CHILD, f"{CHILD} {DOG} {CAT}"]
TAGGED = [
    *PLAIN[:5],
    "The <b>dog</b> sleeps.",
    "<i>The <b>dog</b> sleeps.</i>",
    f"<i>{DOG}</i>",
    f"<i>The <b>dog</b> sleeps. {CAT}</i>",
    f"{CAT} <i>The <b>child</b> waits at home.</i>",
]
WORDS = ["Mops", "jodelt", "nie", "oben", "Köter", "flitzt", "gern", "24/7"]


def po(entries):
    return "".join(
        f'{flags}msgctxt "{context}"\nmsgid "{source}"\nmsgstr "{target}"\n\n'.replace('msgctxt ""\n', "")
        for flags, context, source, target in entries
    )


def xliff(units):
    return f'<xliff version="1.2"><file source-language="en"><body>{"".join(units)}</body></file></xliff>'


def as_xliff_source(text):
    return re.sub(r"</[bi]>", "</g>", text.replace("<b>", '<g id="1">').replace("<i>", '<g id="2">'))


def as_word_paragraph(text):
    parts = re.split("</?b>", re.sub("</?i>", "", text))
    runs = [run(part, "<w:b/>" * (index % 2)) for index, part in enumerate(parts)]
    return paragraph(*runs, run('<w:footnoteReference w:id="1"/>') * ("<i>" in text))


DOCUMENTS = {
    "a.txt": "\n".join(PLAIN),
    "a.md": "\n\n".join(re.sub("</?i>", "*", re.sub("</?b>", "**", text)) for text in TAGGED)
    + "\n\nThe **cat** sings.[^1]\n\n[^1]: The cat sings.\n",
    "a.html": "".join(f"<p>{text}</p>\n" for text in [*TAGGED, "<img src=a> The <b>cat</b> sings."]),
    "a.docx": docx(document="".join(map(as_word_paragraph, TAGGED))),
    "a.srt": "".join(
        f"{index}\n00:{index}:01,000 --> 00:{index}:09,000\n{text}\n\n" for index, text in enumerate(TAGGED, 10)
    ),
    "a.json": json.dumps({f"k{index}": text for index, text in enumerate(TAGGED + PLAIN[5:])}),
    "a.strings": "".join(f'"k{index}" = "{text}";\n' for index, text in enumerate(PLAIN)),
    "a.po": po(
        [
            ("", "", DOG, "Alt."),
            ("", "x", DOG, ""),
            ("", "", f"{DOG} {CAT}", ""),
            ("#, fuzzy\n", "", CAT, "Vage."),
            ("", "", f"{CAT} {CHILD}", "Die Mieze singt. Das Kind harrt daheim aus."),
            ("", "", CHILD, ""),
            ("", "y", CHILD, ""),
        ]
    ),
    "a.xlf": xliff(
        [
            *(
                f'<trans-unit id="{index}"><source>{as_xliff_source(text)}</source></trans-unit>\n'
                for index, text in enumerate(TAGGED)
            ),
            f"<trans-unit><source>{CHILD}</source><target>Eins.</target></trans-unit>\n",
            f"<trans-unit><source>{CHILD}</source><target>Zwei.</target></trans-unit>\n",
            f"<trans-unit><source>{CHILD}</source><target>Zwei.</target></trans-unit>\n",
            f'<trans-unit id="mt"><source>{CAT}</source><target state="needs-review-translation" '
            'state-qualifier="mt-suggestion">Drei.</target></trans-unit>\n',
        ]
    ),
    "a.xcstrings": xcstrings(
        {
            DOG: localized(de="Alt."),
            CAT: localized(de=string_unit("Vage.", "needs_review")),
            f"{DOG} {CAT}": {},
            f"{CAT} {CHILD}": {},
            CHILD: {},
        }
    ),
}


def as_sent(rows):
    """Return the rows that the page sends, which leaves out a person's translations unless touched or marked."""
    return [
        row
        for row in rows
        if not row["isKept"] or "edit" in row or row["draft"]["reasons"] or row["draft"]["origin"] != "memory"
    ]


def random_edit(row, generator):
    """Return new words, with the row's tags among them in their order."""
    parts = []
    for chip in row["draft"]["chips"]:
        parts += [" ".join(generator.sample(WORDS, 2)), chip]
    edit = " ".join([*parts, *generator.sample(WORDS, 2)])
    edit = re.sub(r"(<\w+>) ", r"\1", edit).replace(" </", "</")
    return f"{edit[0].upper()}{edit[1:]}."


def words_of(text):
    return re.findall(r"\w+", re.sub("<[^>]*>", " ", MARKER.sub(" ", html.unescape(text))))


def read_back(name, content):
    """Return a finished file's translations, in order, as the format's own reader finds them."""
    format = {"a.txt": "text", "a.md": "markdown", "a.xlf": "xliff"}.get(name, name[2:])
    document = extract(InputFile(content, name, format, "en", "de"))
    segments = sorted(document.segments, key=lambda segment: segment.line)
    return [segment.earlier.text if segment.earlier else CodedText(segment).text for segment in segments]


def finish(server, folder, name, content, rows, kind="xlsx"):
    """Return a download, once it is known to be what the command makes."""
    reply = download(server, name, content, as_sent(rows))
    assert reply.ok, reply.text
    review = download(server, name, content, as_sent(rows), kind=kind).content
    assert by_command(folder, name, as_bytes(content), (f"review.{kind}", review)) == reply.content
    return reply.content


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", DOCUMENTS)
def test_random_edits_reach_their_own_rows_alone(server, tmp_path, name, seed):
    generator = random.Random(f"{name}{seed}")
    rows = rows_of(server, name, DOCUMENTS[name])
    for row in generator.sample(rows, len(rows) // 2):
        row["edit"] = generator.choice([row["draft"]["text"], *(random_edit(row, generator) for _ in range(4))])
        row["isConfirmed"] = generator.random() < 0.5

    texts = read_back(name, finish(server, tmp_path, name, DOCUMENTS[name], rows, kind=("xlsx", "xlf")[seed]))
    shown = [row.get("edit", row["draft"]["text"]) for row in rows]
    assert words_of(" ".join(texts)) == words_of(" ".join(shown))
    for row, text in zip(rows, shown, strict=True):
        for tagged in re.findall(r"<(?:m\d+|b)>([^<]+)</", text):
            assert f">{tagged}<" in " ".join(texts), row


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("The **dog** sleeps.[^1]\n\n[^1]: 1\n", "Ein Köter mit **rotem Fell** flitzt.[^1]\n"),
        ("*The **dog** sleeps.*\n", "*Ein Köter mit **rotem Fell** flitzt.*\n"),
    ],
)
def test_tags_stay_where_they_were_put_if_the_paragraph_has_others(server, tmp_path, content, expected):
    (row,) = rows_of(server, "a.md", content)
    opening, closing = row["sourceChips"]
    row["edit"] = f"Ein Köter mit {opening}rotem Fell{closing} flitzt."
    assert finish(server, tmp_path, "a.md", content, [row]).decode().startswith(expected)


@pytest.mark.parametrize("is_confirmed", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "mark"),
    [
        ("a.po", po([("", "", DOG, "")]), "fuzzy"),
        ("a.po", po([("#, fuzzy\n", "", DOG, "Vage.")]), "fuzzy"),
        ("a.xlf", xliff([f'<trans-unit id="1"><source>{DOG}</source></trans-unit>']), "needs-review"),
        ("a.xcstrings", xcstrings({DOG: {}}), "needs_review"),
    ],
    ids=["po", "fuzzy", "xliff", "xcstrings"],
)
def test_a_doubted_correction_is_marked_until_it_is_confirmed(server, tmp_path, name, content, mark, is_confirmed):
    (row,) = rows_of(server, name, content)
    row |= {"edit": "2 Hunde schlafen, 24/7.", "isConfirmed": is_confirmed}
    is_marked = mark in finish(server, tmp_path, name, content, [row]).decode()
    assert is_marked == (not is_confirmed and not row["isKept"])


def test_a_later_correction_of_the_pages_review_file_reaches_equal_rows(server, tmp_path):
    content = json.dumps({"a": DOG, "b": CAT, "c": CAT, "d": f"{DOG} {CHILD}"})
    rows = rows_of(server, "a.json", content)
    rows[0]["edit"] = "Eins."
    workbook = openpyxl.load_workbook(BytesIO(download(server, "a.json", content, rows, kind="xlsx").content))
    (cell, _) = [cell for cells in workbook.active for cell in cells if cell.value == rows[1]["draft"]["text"]]
    cell.value = "Zwei."
    workbook.save(review := BytesIO())
    translation = by_command(tmp_path, "a.json", content.encode(), ("review.xlsx", review.getvalue()))
    assert list(json.loads(translation).values()) == ["Eins.", "Zwei.", "Zwei.", rows[3]["draft"]["text"]]


def test_equal_units_without_ids_have_rows_of_their_own(server, tmp_path):
    content = xliff(f"<trans-unit><source>{DOG}</source><target>{text}</target></trans-unit>" for text in "ABBC")
    rows = rows_of(server, "a.xlf", content)
    rows[0]["edit"] = "Eins."
    rows[1]["edit"] = "Zwei."
    assert read_back("a.xlf", finish(server, tmp_path, "a.xlf", content, rows)) == ["Eins.", "Zwei.", "B", "C"]


def test_equal_units_are_told_apart_if_their_rows_share_a_place(server, tmp_path):
    content = xliff(f"<trans-unit><source>{DOG}</source><target>{text}</target></trans-unit>" for text in "AB")
    first, second = rows_of(server, "a.xlf", content)
    rows = [first, second | {"place": first["place"], "edit": "Zwei."}]
    review = download(server, "a.xlf", content, rows, kind="xlsx").content
    assert read_back("a.xlf", by_command(tmp_path, "a.xlf", content.encode(), ("r.xlsx", review))) == ["A", "Zwei."]


def test_a_releases_machine_translations_are_as_their_rows_show_them(server, tmp_path):
    signed = "# dragoman: From the model ({}).\n#, fuzzy\n".format
    content = po(
        [
            (signed("33eac36f"), "", DOG, "A."),
            (signed("ccfdc1f7"), "", f"{DOG} {CAT}", "B. C."),
            (signed("1fe3e94e"), "", CHILD, "D."),
        ]
    )
    rows = rows_of(server, "a.po", content)
    assert {(row["isKept"], row["draft"]["origin"]) for row in rows} == {(True, "model")}
    rows[0]["edit"] = "Eins."
    rows[2]["draft"]["text"] = "Drei."  # As if the server's memory had given it.
    assert read_back("a.po", finish(server, tmp_path, "a.po", content, rows)) == ["Eins.", "B. C.", "Drei."]


def test_attributes_come_in_their_place_within_a_line(server):
    content = f'<title>{DOG}</title><img alt="{CAT}"><p>{CHILD}</p>'
    assert [row["source"] for row in rows_of(server, "a.html", content)] == [DOG, CAT, CHILD]


def test_rows_may_exchange_their_translations(server, tmp_path):
    content = f"{DOG}\n{CAT}\n"
    first, second = rows_of(server, "a.txt", content)
    rows = [first | {"edit": second["draft"]["text"]}, second | {"edit": first["draft"]["text"]}]
    assert finish(server, tmp_path, "a.txt", content, rows) == "Die Katze singt.\nDer Hund schläft.\n".encode()


def test_a_draft_that_would_be_replaced_is_named(server):
    languages = {"target": "pt-BR"}  # Its glossary has another word for the dog.
    (row,) = rows_of(server, "a.txt", DOG, **languages)
    row["draft"] |= {"text": "Der Mops schläft.", "reasons": []}
    assert "row 1 can't be used until you confirm" in download(server, "a.txt", DOG, [row], **languages).text
    row |= {"edit": row["draft"]["text"], "isConfirmed": True}
    assert download(server, "a.txt", DOG, [row], **languages).text == "Der Mops schläft.\n"
