"""What becomes of each row of a review file: in its own document, in a changed one, and in the next review file.

The model copies its source while a review file is first written, and later writes "Neu."
"""

import json
import random

import pytest

from dragoman import DragomanError
from dragoman.data.locate import locate
from dragoman.review.inspecting import inspect_review_file
from tests.review.editing import edit, open_sheet, reject, sort_rows
from tests.toys import FORMAT_1

PARK = ["The dog runs. Two men play.", "A cat sleeps.", "The dog runs. A child eats.", "Birds sing."]


def write_xliff(paragraphs):
    unit = '<trans-unit id="{}"><source>{}</source></trans-unit>'
    units = "".join(unit.format(number, text) for number, text in enumerate(paragraphs))
    return f'<xliff version="1.2"><file source-language="en" target-language="de"><body>{units}</body></file></xliff>'


def write_subtitles(paragraphs):
    cue = "{0}\n00:00:{0}0,000 --> 00:00:{0}1,000\n{1}\n\n"
    return "".join(cue.format(number, text) for number, text in enumerate(paragraphs))


WRITERS = {
    "a.txt": lambda paragraphs: "".join(f"{text}\n" for text in paragraphs),
    "a.md": lambda paragraphs: "\n\n".join(paragraphs),
    "a.srt": write_subtitles,
    "a.xlf": write_xliff,
    "a.json": lambda paragraphs: json.dumps({text: text for text in paragraphs}),
}
in_prose = pytest.mark.parametrize("name", ["a.txt", "a.md", "a.srt", "a.xlf"])


@pytest.fixture(params=[".xlsx", ".xlf"])
def review(request, tmp_path):
    return tmp_path / f"first{request.param}"


@pytest.fixture
def translate(run):
    """Return a function that gives each paragraph's translation, after a "?" if the reviewer has rejected it."""

    def translate(paragraphs, name="a.txt", writes="Neu.", **options):
        run(name, WRITERS[name](paragraphs), writes=writes, force=True, **options)
        texts = []
        for segment in run.report.segments:
            is_rejected = any(warning.kind.name == "REJECTED" for warning in segment.warnings)
            texts.append(f"? {segment.text}" if is_rejected else segment.text)
        return texts

    return translate


@in_prose
def test_an_emptied_row_stays_empty_and_its_join_reaches_no_other_place(translate, review, name):
    translate(PARK, name, writes=None, review=review)
    edit(review, {0: "Hund und Männer.", 1: ""})
    assert translate(PARK, name, memory=review) == ["Hund und Männer.", *PARK[1:]]
    assert translate(["Two men play. It rains.", "The dog runs.", "It snows."], name, memory=review) == [
        "Neu. Neu.",
        "Neu.",
        "Neu.",
    ]
    assert locate(review, "en", "de")[0].read() == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({0: ""}, "Two. Three. Four."),
        ({1: ""}, "One. Three. Four."),
        ({2: "", 3: ""}, "One. Two."),
        ({0: "", 1: "Eins, zwei.", 3: "Vier."}, "Eins, zwei. Three. Vier."),
        ({0: "Eins, vier.", 3: ""}, "Eins, vier. Two. Three."),
        ({0: "Eins.", 1: "", 2: "Drei."}, "Eins. Drei. Four."),
    ],
)
def test_any_row_may_be_emptied_and_the_next_round_keeps_it_so(translate, review, changes, expected):
    text = ["One. Two. Three. Four."]
    second = review.with_stem("second")
    translate(text, writes=None, review=review)
    edit(review, changes)
    assert translate(text, memory=review, review=second) == [expected]
    assert translate(text, memory=second) == [expected]
    assert locate(second, "en", "de")[0].read() == locate(review, "en", "de")[0].read()
    assert inspect_review_file(second).other_work == []


def test_a_join_keeps_the_tags_and_fields_of_the_emptied_row(run, tmp_path):
    run("a.md", "Go on. Read the [red book](u) now.\n\nGo on. Press `q` now.\n", writes=None, review="r.xlsx")
    edit(tmp_path / "r.xlsx", {0: "Lies <m0>es</m0> nun.", 1: "", 2: "Drück {m0} nun.", 3: ""})
    assert run("a.md", memory="r.xlsx") == "Lies [es](u) nun.\n\nDrück `q` nun.\n"
    edit(tmp_path / "r.xlsx", {0: "Lies es nun.", 2: "Drück nun."})
    text = run("a.md", writes=None, memory="r.xlsx", force=True)
    assert ("](u)" in text, "`q`" in text) == (True, True)
    tagged, with_field = ([warning.kind.name for warning in segment.warnings] for segment in run.report.segments)
    assert ("MATCH_TAGS" in tagged, "MATCH_UNUSED" in with_field) == (True, True)


def test_a_join_whose_sentence_has_changed_is_set_aside(translate, review, caplog):
    translate(PARK, writes=None, review=review)
    edit(review, {0: "Hund und Männer.", 1: ""})
    assert translate(["The fox runs. Two men play.", *PARK[1:]], memory=review) == ["Neu. Neu.", *PARK[1:]]
    assert "joined with 'The dog runs.' aren't used" in caplog.text


@pytest.mark.parametrize("name", WRITERS)
def test_a_wholly_emptied_paragraph_is_rejected_and_its_neighbour_is_no_pair(translate, review, name):
    text = ["A cat sleeps.", "Birds sing.", "It rains."]
    translate(text, name, writes=None, review=review)
    edit(review, {0: "Katzen ruhen, Vögel singen.", 1: "", 2: "Es gießt."})
    assert translate(text, name, memory=review) == ["Katzen ruhen, Vögel singen.", "? Neu.", "Es gießt."]
    assert locate(review, "en", "de")[0].read() == [("It rains.", "Es gießt.")]


@in_prose
def test_each_row_finds_its_sentence_in_a_changed_document_and_in_the_next_round(translate, review, name):
    second = review.with_stem("second")
    translate(PARK, name, writes=None, review=review)
    edit(review, {0: "Er rennt.", 3: "Er läuft."})
    reject(review, 2)
    changed = ["It rains.", PARK[2], PARK[1], "It snows. The dog runs. Two men play.", PARK[3]]
    expected = ["Neu.", "Er läuft. A child eats.", "? A cat sleeps.", "Neu. Er rennt. Two men play.", "Birds sing."]
    assert translate(changed, name, memory=review, review=second) == expected
    assert translate(["It is dark.", *changed], name, writes="Mehr.", memory=second) == ["Mehr.", *expected]
    assert len(locate(second, "en", "de")[0].read()) == 2


def test_a_message_finds_its_row_after_a_key_is_added(translate, review):
    translate(PARK, "a.json", writes=None, review=review)
    reject(review, 1)
    assert translate(["It rains.", *PARK], "a.json", memory=review) == ["Neu.", PARK[0], "? A cat sleeps.", *PARK[2:]]


def test_a_later_round_may_correct_a_rejection_and_reject_a_correction(translate, run, review):
    second = review.with_stem("second")
    translate(PARK, writes=None, review=review)
    edit(review, {5: "Vögel singen."})
    reject(review, 2)
    for _ in range(2):
        run("a.txt", memory=review, review=second)
    with pytest.raises(DragomanError, match="holds corrections"):
        run("a.txt", review=second)

    edit(second, {2: "Sie ruht."})
    reject(second, 5)
    for memory in (second, [review, second]):
        assert translate(PARK, memory=memory) == [PARK[0], "Sie ruht.", PARK[2], "? Vögel singen."]


def test_equal_sentences_keep_their_corrections_through_sorting_and_insertions(translate, tmp_path):
    generator = random.Random(0)
    text = [line for letter in "fbdaec" for line in (f"Item {letter} here.", "Open it.")]
    translate(text, writes=None, review="r.xlsx")
    expected = [f"Zeile {letter}." for letter in "abcdefghijkl"]
    edit(tmp_path / "r.xlsx", dict(enumerate(expected)))
    with open_sheet(tmp_path / "r.xlsx") as sheet:
        sort_rows(sheet, range(1, 13))
    for _ in range(5):
        index = generator.randrange(len(text))
        text.insert(index, "It rains.")
        expected.insert(index, "Neu.")
        assert translate(text, memory="r.xlsx") == expected


@pytest.mark.parametrize("name", ["review.xlsx", "review.xlf"])
def test_a_file_of_release_778c690_follows_a_changed_document(run, name):
    folder = FORMAT_1.parent / "review-778c690"
    page = run("a.html", "<p>It rains.</p>\n" + (folder / "page.html").read_text(), memory=folder / name)
    assert page.splitlines()[-1] == "<p>Ein Mann singt.</p>"
    assert [warning.kind.name for warning in run.report.segments[-1].warnings] == ["REJECTED"]


def test_a_draft_does_not_reach_a_document_that_shares_a_few_sentences(translate, review, caplog):
    translate(PARK, writes=None, review=review)
    assert translate(["A cat sleeps.", "Birds sing.", "It rains."], memory=review) == ["Neu."] * 3
    assert "of another document" in caplog.text


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.json"])
def test_an_approved_memory_wins_over_a_draft_in_any_order(translate, review, tmp_path, name):
    text = ["Two men play. It rains.", "A cat sleeps.", "Birds sing."]
    translate(text, name, writes=None, review=review)
    reject(review, len(inspect_review_file(review).entries["en", "de"]) - 1)
    pairs = "en\tde\nTwo men play.\tSie spielen.\nA cat sleeps.\tSie ruht.\nBirds sing.\tBirds sing.\n"
    (tmp_path / "m.tsv").write_text(pairs)
    for memory in (["m.tsv", review], [review, "m.tsv"]):
        first, *others = translate(text, name, memory=memory)
        assert (first.startswith("Sie spielen."), others) == (True, ["Sie ruht.", "? Birds sing."])


@pytest.mark.parametrize("name", WRITERS)
def test_a_glossary_wins_over_a_draft_that_lacks_its_term(translate, review, name):
    text = ["A cat sleeps.", "Birds sing.", "The dog runs."]
    translate(text, name, writes=None, review=review)
    edit(review, {2: "Er rennt."})
    glossary = {"cat": "Mieze", "sing": "sing", "dog": "Köter"}
    translated = translate(text, name, writes="Die Mieze.", memory=review, glossary=glossary)
    assert translated == ["Die Mieze.", "Birds sing.", "Er rennt."]


@in_prose
def test_a_correction_reaches_the_equal_rows_that_nobody_touched(translate, review, name):
    translate(["Open it."] * 4, name, writes="Auf.", review=review)
    edit(review, {1: "Mach auf."})
    reject(review, 2)
    assert translate(["Open it."] * 4, name, memory=review) == ["Mach auf.", "Mach auf.", "? Auf.", "Mach auf."]


def test_a_correction_does_not_reach_a_row_of_another_context(run, review):
    entries = ['msgctxt "verb"\nmsgid "Open"', 'msgctxt "state"\nmsgid "Open"', 'msgid "Open"']
    run("a.po", "".join(f'{entry}\nmsgstr ""\n\n' for entry in entries), writes="Offen", review=review)
    edit(review, {0: "Auf"})
    run("a.po", memory=review, force=True)
    assert [segment.text for segment in run.report.segments] == ["Auf", "Offen", "Offen"]


def test_a_join_that_was_not_used_is_not_carried_on(translate, review):
    second = review.with_stem("second")
    translate(["One. Two."], writes=None, review=review)
    edit(review, {0: "Eins, zwei.", 1: ""})
    assert translate(["One. Two."], memory=review, review=second, split=False) == ["Neu."]
    assert not inspect_review_file(second).has_carried_work
