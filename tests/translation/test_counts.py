"""The model reads a number in place of a count, and the count's placeholder goes back where that number lands."""

import re

import pytest

from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.inference.requests import Hypothesis
from dragoman.protect.counts import find_counts, read_variables
from dragoman.protect.masking import mask
from dragoman.translation.documents import translate_documents
from tests.samples import localized, string_unit, varied, xcstrings
from tests.scripted import best, kinds, scripted

RUSSIAN_RULE = "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<12 || n%100>14) ? 1 : 2;"


def answering(beam_for, **direction):
    """Return a translator whose whole beam for a source is what `beam_for` makes of it."""
    translator = scripted(**direction)
    backend = translator.backend
    copy = backend.translate
    vocabulary = backend.model.vocabularies.target

    def translate(requests, config):
        beams = [beam_for(vocabulary.decode(copied.ids)) for (copied,) in copy(requests, config)]
        return [[Hypothesis(vocabulary.encode(text), -0.1, False) for text in beam[: config.n_best]] for beam in beams]

    backend.translate = translate
    return translator


def inflecting(target="ru"):
    """Return a translator that words a number's noun by that number, as Russian does."""

    def inflect(match):
        endings = {"1": "", "21": "", "2": "a", "2,5": "y", "2.5": "y"}
        return f"{match[1]} fajl{endings.get(match[1], 'ov')}"

    return answering(lambda text: [re.sub(r"\b([\d.,]+) files?", inflect, text)], target=target)


def through(translator, format, content):
    file = InputFile(content.encode(), f"a.{format}", format, "en", translator.target)
    (result,) = translate_documents(translator, [extract(file)])
    return render(result.document).decode()


@pytest.mark.parametrize(
    "variable",
    [
        *["%d", "%1$d", "%lu", "%'d", "%5zu", "%(n)d", "%.1f", "%<PRIuMAX>", "%n", "{:d}", "{0:N0}", "{n}"],
        *["{count}", "{{count}}", "{{ count }}", "%{count}", "${fileCount}", "%(num_files)s", "{x, number}", "{files}"],
    ],
)
def test_a_count_is_read_as_a_number_and_comes_back_as_it_was(variable):
    translator = scripted()
    found = best(translator, f"We deleted {variable} files.")
    assert translator.backend.read == ["We deleted 17 files."]
    assert found.text == f"We deleted {variable} files."


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("%d file was deleted", "1 file was deleted"),
        ("%d skipped", "17 skipped"),
        ("Read %d of %d bytes in %s", "Read 17 of 28 bytes in X3"),
        ("Keep 17 of %d files", "Keep 17 of 28 files"),
        ("{0} days ago", "17 days ago"),
        ("You have %s new letters", "You have 17 new letters"),
        ("Use at most {limit} tags", "Use at most 17 tags"),
        ("Block size %d bytes", "Block size 17 bytes"),
        ("Line %d is long", "Line X1 is long"),
        ("Block %u needs repair", "Block X1 needs repair"),
        ("Child %d died", "Child X1 died"),
        ("Page %d of %d", "Page X1 of X2"),
        ("Only %d%% done", "Only X1 done"),
        ("Base%d text", "BaseX1 text"),
        ("%s opens files", "X1 opens files"),
        ("{user} comments on it", "X1 comments on it"),
    ],
)
def test_only_counts_get_numbers_and_each_agrees_with_its_words(text, read):
    translator = scripted()
    assert best(translator, text).text == text
    assert translator.backend.read == [read]


@pytest.mark.parametrize(
    ("text", "is_english", "wordings"),
    [
        ("%d file(s) copied", True, ["other"]),
        ("Copied %d/%d files", True, ["other"]),
        ("At %d:%d sharp", True, []),
        ("%d fichiers copiés", False, [""]),
        ("已删除%d个文件", False, [""]),
        ("ligne %d", False, []),
    ],
)
def test_counts_are_found_among_marks_and_in_other_languages(text, is_english, wordings):
    masked = mask(text)
    variables = read_variables(masked.text, masked.spans, {}, is_english)
    assert [variables[index].wording for index in find_counts(variables)] == wordings


def test_each_placeholder_follows_its_own_number():
    assert (
        scripted("In 28 Ordnern 17 Dateien").translate("%1$d files in %2$d folders") == "In %2$d Ordnern %1$d Dateien"
    )


@pytest.mark.parametrize(
    "wrong",
    ["Viele da", "Siebzehn da", "17 da 17", "170 da", "17,5 da", "17 da 18", "siebzehn (17) da", "17e da", "d'17 da"],
)
@pytest.mark.parametrize("options", [{}, {"beam": 1}, {"sample": True}])
def test_a_number_that_does_not_come_through_leaves_the_work_to_a_placeholder(wrong, options):
    translator = answering(lambda text: ["Dateien X1 da"] if "X1" in text else [wrong])
    found = best(translator, "%d files here", **options)
    assert (found.text, kinds(found)) == ("Dateien %d da", [])


def test_the_rest_of_the_beam_is_tried_and_no_candidate_shows_the_number():
    translator = answering(lambda text: ["Eine Datei", "1 Datei", "1 Datei 1", "1 Akte"])
    assert translator.translate("%d file") == "%d Datei"
    assert [found.text for found in translator.n_best(["%d file"], 3)[0]] == ["%d Datei", "%d Akte"]


def test_a_number_that_the_whole_beam_spells_out_is_sought_in_a_wide_beam():
    translator = answering(lambda text: ["Eine Datei"] * 20 + ["1 Datei"])
    assert translator.translate("%d file") == "%d Datei"


def test_counts_that_a_program_fills_in_turn_are_not_swapped():
    translator = answering(lambda text: ["In 28 Ordnern 17 Dateien", "17 Dateien in 28 Ordnern"])
    assert translator.translate("%d files in %d folders") == "%d Dateien in %d Ordnern"


def test_a_near_match_guides_with_the_same_number():
    translator = scripted()
    translator.remember("We have deleted %d old files.", "Wir haben %d alte Dateien gelöscht.")
    assert best(translator, "We have deleted %d old pictures.").origin == "guided"
    assert translator.backend.examples[0] == "Wir haben 17 alte Dateien gelöscht."


def test_each_category_of_an_icu_plural_gets_its_own_wording():
    found = best(inflecting(), "{n, plural, =5 {All # files} one {a file} other {# files}}")
    assert found.text == "{n, plural, =5 {All # fajlov} one {# fajl} few {# fajla} many {# fajlov} other {# fajly}}"


def test_an_ordinal_agrees_with_its_suffix():
    translator = scripted(target="fr")
    best(translator, "{n, selectordinal, one {The #st day} two {The #nd day} other {The #th day}}")
    assert translator.backend.read == ["The 1st day", "The 17th day"]


def test_each_form_of_a_po_entry_gets_its_own_wording():
    header = f'msgid ""\nmsgstr "Plural-Forms: {RUSSIAN_RULE}\\n"\n\n'
    entry = '#, c-format\nmsgid "%s has %d file"\nmsgid_plural "%s has %d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    forms = re.findall(r'msgstr\[\d\] "(.*)"', through(inflecting(), "po", header + entry))
    assert forms == ["%s has %d fajl", "%s has %d fajla", "%s has %d fajlov"]


def test_each_form_of_a_substitution_gets_its_own_wording():
    files = {"argNum": 1, "formatSpecifier": "lld"} | varied("plural", one="%arg file", other="%arg files")
    catalogue = xcstrings({"key": localized(en=string_unit("%#@files@") | {"substitutions": {"files": files}})})
    forms = re.findall(r'"%arg (faj\w*)"', through(inflecting(), "xcstrings", catalogue))
    assert forms[:3] == ["fajla", "fajlov", "fajl"]  # For few, many and one.


def test_a_singular_that_hides_its_count_gives_no_other_variable_a_number():
    translator = scripted()
    through(translator, "po", 'msgid "%s sends a file"\nmsgid_plural "%s sends %s files"\nmsgstr[0] ""\nmsgstr[1] ""\n')
    assert translator.backend.read == ["X1 sends a file", "X1 sends 17 files"]


@pytest.mark.parametrize("count", ["%d", "%s", '<xliff:g id="count">%1$s</xliff:g>'])
def test_each_quantity_of_an_android_plural_gets_its_own_wording(count):
    items = f'<item quantity="one">{count} file</item><item quantity="other">{count} files</item>'
    content = f'<resources xmlns:xliff="x"><plurals name="a">{items}</plurals></resources>'
    forms = re.findall(r'<item quantity="(\w+)">(.*?)</item>', through(inflecting("pl"), "android", content))
    endings = {"one": "", "few": "a", "many": "ov", "other": "y"}
    assert forms == [(category, f"{count} fajl{ending}") for category, ending in endings.items()]


def test_the_id_of_an_android_placeholder_can_say_that_it_is_a_count():
    string = '<string name="a">Copy <xliff:g id="file_count">%s</xliff:g> files</string>'
    assert "</xliff:g> fajlov" in through(inflecting(), "android", f'<resources xmlns:xliff="x">{string}</resources>')


def test_the_form_of_an_i18next_key_goes_by_the_variable_count():
    content = '{"a_one": "{{n}} files, {{count}} file", "a_other": "{{n}} files, {{count}} files"}'
    assert '"a_few": "{{n}} fajlov, {{count}} fajla"' in through(inflecting(), "json", content)


def test_equal_coded_texts_are_told_apart_by_their_variables():
    translator = scripted()
    entries = [f'#, c-format\nmsgid "{variable} files"\nmsgstr ""\n' for variable in ("%d", "%s")]
    through(translator, "po", "\n".join(entries))
    assert translator.backend.read == ["17 files", "X1 files"]


@pytest.mark.parametrize("code", ['<ph id="1">%d</ph>', '<x id="INTERPOLATION" equiv-text="{{ count }}"/>'])
def test_an_inline_code_of_xliff_can_be_a_count(code):
    unit = f'<trans-unit id="a"><source>Copy {code} files</source></trans-unit>'
    content = f'<xliff version="1.2"><file source-language="en"><body>{unit}</body></file></xliff>'
    assert f">Copy {code} fajlov</target>" in through(inflecting(), "xliff", content)


def test_a_prefix_begins_each_branch_of_an_icu_message():
    translator = scripted()
    backend = translator.backend
    vocabulary = backend.model.vocabularies.target
    backend.translate = lambda requests, config: [
        [Hypothesis([*request.prefix, *vocabulary.encode("da")], -0.1, False)] for request in requests
    ]
    message = "{who, select, cat {The cat} other {The dog}}"
    translator.remember(message, "{who, select, cat {Die Katze} other {Der Hund}}")
    assert translator.translate(message, prefix="Also") == "{who, select, cat {Also da} other {Also da}}"


@pytest.mark.parametrize(
    ("text", "expected"), [("%s", "Also %s"), ("{n, plural, one {a", "Also {n, plural, one {a"), (" ", " ")]
)
def test_a_prefix_goes_before_a_text_that_the_model_does_not_read(text, expected):
    assert scripted().translate(text, prefix="Also") == expected
