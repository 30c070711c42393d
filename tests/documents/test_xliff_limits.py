"""What an XLIFF file demands of its translations: a size, an order of codes, and its schema."""

import pytest

import dragoman
from dragoman.documents.sizes import SizeLimit
from dragoman.inference.requests import Hypothesis
from dragoman.translation.documents import translate_documents
from tests.documents.xliff_files import marked, read, write, xliff
from tests.documents.xliff_schemas import HAS_SCHEMAS, schema_errors
from tests.scripted import TOY, scripted

SIZES = 'xmlns:slr="urn:oasis:names:tc:xliff:sizerestriction:2.0"'
PROFILES = f'<slr:profiles {SIZES} generalProfile="xliff:codepoints" storageProfile="xliff:utf16"/>'
LONG = "Der große Hund läuft."
SHORT = "Der Hund läuft."


def limited(attributes, source="The dog runs."):
    return f'<trans-unit id="1" {attributes}><source>{source}</source></trans-unit>'


def limited_in_version_2(attributes, *sources, profiles=PROFILES):
    segments = "".join(f"<segment><source>{source}</source></segment>" for source in sources)
    return xliff(f'{profiles}<unit id="1" {SIZES} {attributes}>{segments}</unit>', version=2)


def with_beam(*texts):
    """Return a translator whose search finds these translations, best first."""
    translator = scripted()
    beam = [Hypothesis(TOY.vocabularies.target.encode(text), -0.01, False) for text in texts]
    translator.backend.translate = lambda requests, config: [beam[: config.n_best] for _ in requests]
    return translator


def reports_of(translator, content):
    (result,) = translate_documents(translator, [read(content)])
    return [(report.text, [reason.kind for reason in report.reasons]) for report in result.reports]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (xliff(limited('maxwidth="12" size-unit="char"')), [(SizeLimit(12),)]),
        (xliff(limited('maxwidth="12" size-unit="byte"')), [(SizeLimit(12, "utf-8"),)]),
        (xliff(limited('maxbytes="9"')), [(SizeLimit(9, "utf-8"),)]),
        (xliff(f'<group maxwidth="7" size-unit="char">{limited("")}</group>'), [(SizeLimit(7),)]),
        (xliff(limited('maxwidth="wide" size-unit="char"')), [()]),
        (limited_in_version_2('slr:sizeRestriction="5,20"', "Save"), [(SizeLimit(20),)]),
        (limited_in_version_2('slr:storageRestriction="20"', "Save"), [(SizeLimit(20, "utf-16-le"),)]),
        (limited_in_version_2('slr:sizeRestriction="5,*"', "Save"), [()]),
        (limited_in_version_2('slr:sizeRestriction="20"', "Save", profiles=""), [()]),
        (limited_in_version_2('slr:sizeRestriction="25"', "Go.", "Save all."), [(SizeLimit(6),), (SizeLimit(18),)]),
    ],
)
def test_limits_are_read_in_both_versions(content, expected):
    assert [segment.limits for segment in read(content).segments] == expected


def test_a_limit_in_pixels_is_said_to_be_unchecked():
    (warning,) = read(xliff(limited('maxwidth="120"'))).warnings
    assert "aren't checked: 'pixel'" in warning.warning


@pytest.mark.parametrize(
    ("attributes", "text", "kinds"),
    [
        ('maxwidth="21" size-unit="char"', LONG, []),
        ('maxbytes="21"', SHORT, ["shortened"]),
        ('maxwidth="15" size-unit="char"', SHORT, ["shortened"]),
        ('maxwidth="14" size-unit="char"', LONG, ["too_wide"]),
    ],
)
def test_a_long_translation_gives_way_to_one_that_fits_or_is_marked(attributes, text, kinds):
    translator = with_beam(LONG, "The dog runs.", SHORT)
    assert reports_of(translator, xliff(limited(attributes))) == [(text, kinds)]


def test_the_same_source_without_a_limit_keeps_the_best_translation():
    content = xliff(limited('maxwidth="15" size-unit="char"'), limited("").replace('"1"', '"2"'))
    assert [text for text, _ in reports_of(with_beam(LONG, SHORT), content)] == [SHORT, LONG]


def test_an_approved_translation_that_is_too_long_stands_and_is_marked():
    translator = with_beam(SHORT)
    translator.remember("The dog runs.", LONG)
    assert reports_of(translator, xliff(limited('maxwidth="15" size-unit="char"'))) == [(LONG, ["too_wide"])]


def test_a_correction_that_is_too_long_stands_and_is_marked(tmp_path, caplog):
    source = tmp_path / "en.xlf"
    target = tmp_path / "de.xlf"
    source.write_text(xliff(limited('maxwidth="15" size-unit="char"')))
    dragoman.translate_file(with_beam(SHORT), source, target)
    target.write_text(target.read_text().replace(SHORT, LONG))
    dragoman.translate_file(with_beam(SHORT), source, target)
    assert LONG in target.read_text()
    assert "21 characters, where 15 fit" in caplog.text


@pytest.mark.parametrize("approved", ["", "Der <m1>Hund</m1> ist <m0>rot</m0>."])
def test_codes_that_may_not_be_reordered_keep_their_order(approved):
    source = 'The <pc id="1" canReorder="firstNo">red</pc> <pc id="2" canReorder="no">dog</pc> runs.'
    translator = scripted("Der Hund ist rot.")
    diagonal = translator.backend.align
    translator.backend.align = lambda *arguments, **named: [rows[::-1] for rows in diagonal(*arguments, **named)]
    if approved:
        translator.remember("The <m0>red</m0> <m1>dog</m1> runs.", approved)
    (result,) = translate_documents(translator, [read(limited_in_version_2("", source))])
    (segment,) = result.document.segments
    assert [part.payload.element.get("id") for part in segment.target[1::2]] == ["1", "1", "2", "2"]
    assert result.reports[0].review


@pytest.mark.skipif(not HAS_SCHEMAS, reason="Debian's php-symfony-translation has the schemas")
def test_a_unit_of_which_only_some_sentences_were_blank_stays_valid():
    content = xliff(
        f'<trans-unit id="1"><source>One. Two.</source><seg-source>{marked("One.", "Two.")}</seg-source>'
        f"<target>{marked('Eins.', '')}</target></trans-unit>"
    )
    written = write(read(content), doubt="Look.")
    assert schema_errors(content.encode()) == schema_errors(written.encode()) == []
    assert len(read(written).segments) == 2
    assert schema_errors(written.replace("<trans-unit ", '<trans-unit xmlns:d="urn:d" d:slots="a" ').encode())
