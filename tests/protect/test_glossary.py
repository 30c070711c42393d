"""The statuses of a glossary's translations, from files and from dictionaries."""

import pytest

from dragoman import DragomanError
from dragoman.data.glossaries import read_glossary
from dragoman.protect.glossary import Glossary
from dragoman.protect.term_finder import find_occurrences

CAR = {"car": {"Wagen": "preferred", "Auto": "admitted", "Karre": "forbidden"}}
CAR_RULES = ["Wagen", "Auto\tadmitted", "Karre\tforbidden"]


def read(tmp_path, content):
    path = tmp_path / "terms.csv"
    path.write_text(content, encoding="utf-8")
    return read_glossary(path, "en", "de")


def findings(entries, source, translation, language="de"):
    warnings = Glossary(entries, "en").check(source, translation, language)
    return {warning.kind.name: warning.words for warning in warnings}


@pytest.mark.parametrize(
    "content",
    [
        "en,de,Status\ncar,Wagen,\ncar,Auto,check\ncar,Karre,Forbidden\n",
        "en,de,administrativeStatus\ncar,Wagen,preferredTerm-admn-sts\ncar,Auto,admittedTerm-admn-sts\n"
        "car,Karre,deprecatedTerm-admn-sts\n",
        "Term [en],Status [en],Term [de],Status [de]\ncar,OBSOLETE,Wagen,PREFERRED\ncar,,Auto,ADMITTED\n"
        "car,,Karre,NOT_RECOMMENDED\n",
        "en,Status,de,Status,fr,Status\ncar,obsolete,Wagen,,char,forbidden\ncar,,Auto,admitted,,\n"
        "car,,Karre,superseded,,\n",
        "en,de,Verwendung\ncar,Wagen,\ncar,Auto,admitted\ncar,Karre,do not use\n",
        "car,Wagen,\ncar,Auto,admitted\ncar,Karre,forbidden\nbus,Bus,\n",
        "en,de,Status,Forbidden\ncar,Wagen,,no\ncar,Auto,allowed,\ncar,Karre,approved,TRUE\n",
        "en,de,Status,Forbidden terms\ncar,Wagen,,Karre\ncar,Auto,allowed,\n",
        'source,target,status,flags\ncar,Wagen,,terminology\ncar,Auto,admitted,\ncar,Karre,,"terminology, forbidden"\n',
        "English,Term_Info,German,Term_Info,Status\ncar,NonTerm,Wagen,HalfPrefix,\ncar,,Auto,,admitted\n"
        "car,,Karre,HalfPrefix;NonTerm,\n",
    ],
)
def test_statuses_are_read_as_term_bases_write_them(tmp_path, content):
    assert read(tmp_path, content).rules_for("A car.") == CAR_RULES


@pytest.mark.parametrize(
    "content",
    [
        "en,de,Notes\ncar,Wagen,deprecated\n",
        "en,de,Hinweis\ncar,Wagen,deprecated\nbus,Bus,ask Ann\n",
        "car\tWagen\tnot forbidden\nbus\tBus\tcheck with Ann\n",
    ],
)
def test_notes_are_no_statuses(tmp_path, caplog, content):
    assert read(tmp_path, content).rules_for("A car.") == ["Wagen"]
    assert ("among notes" in caplog.text) == ("deprecated" in content)


def test_a_forbidden_word_needs_no_term(tmp_path):
    glossary = read(tmp_path, "en,de,Status\ncar,Wagen,\n,Handy,forbidden\n")
    (warning,) = glossary.check("Take the phone.", "Nimm die Handys.", "de")
    assert warning == "The translation has 'Handys', which the glossary forbids."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("en,de,Status\ncar,Wagen,\nbus,Bus,forbiden\n", "row 3 has the unknown status 'forbiden'. Use preferred"),
        ("en,de,Status\ncar,Wagen,\ncar,Wagen,forbidden\n", "as preferred in row 2, and as forbidden in row 3"),
        ("en,de,Status\ncar,Wagen,\ncar,Auto,preferred\n", "two translations, in rows 2 and 3"),
        ("Handy,forbidden\nKarre,forbidden\n", "has statuses where its translations should be"),
    ],
)
def test_a_status_in_doubt_is_refused(tmp_path, content, message):
    with pytest.raises(DragomanError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"car": {"Karre": "never"}}, "unknown status 'never'"),
        ({"car": {"Auto": "preferred", "Wagen": "preferred"}}, "two preferred translations"),
        ({"car": ["Auto", "Wagen"]}, "a dictionary of translations"),
        ({"": "Auto"}, "Give each side 1 to 200 characters"),
    ],
)
def test_a_faulty_dictionary_is_refused(entries, message):
    with pytest.raises(DragomanError, match=message):
        Glossary(entries)


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("Two cars.", "Zwei Autos.", {}),
        ("A CAR.", "EIN WAGEN.", {}),
        ("Two cars.", "Zwei Karren.", {"TERM_MISSING": ("Wagen",), "TERM_FORBIDDEN": ("Karren",)}),
        ("A cart.", "Eine Karre.", {}),
        ("Open `car`.", "Öffne `car`.", {}),
    ],
)
def test_a_finished_translation_is_checked(source, translation, expected):
    assert findings(CAR, source, translation) == expected


def test_a_forbidden_word_may_be_part_of_a_preferred_term():
    entries = {"": {"personne": "forbidden"}, "corporation": "personne morale"}
    assert findings(entries, "A corporation.", "Une personne morale.", "fr") == {}
    assert findings(entries, "A person.", "Une personne.", "fr") == {"TERM_FORBIDDEN": ("personne",)}


def test_a_term_with_only_a_forbidden_word_hides_no_other():
    glossary = Glossary({"river bank": {"Sparkasse": "forbidden"}, "bank": "Ufer"}, "en")
    assert [term.translation for term in glossary.find("The river bank.")] == ["Ufer"]


def test_the_rules_of_a_source_change_with_a_status_and_with_nothing_else():
    def rules(entries):
        return tuple(Glossary(entries, "en").rules_for("A car."))

    changed = [{"car": {"Wagen": status}} for status in ("preferred", "admitted", "forbidden")]
    changed += [{"": {word: "forbidden"}} for word in ("Wagen", "Karre")]
    assert len(set(map(rules, changed))) == len(changed)
    assert rules({"car": "Wagen", "bus": {"Bus": "forbidden"}}) == ("Wagen",)


@pytest.mark.parametrize(
    ("term", "text", "is_found"),
    [
        ("masse d'équilibrage", "les masses d’équilibrage", True),
        ("travail", "les travaux", True),
        ("exploitant", "une exploitante", True),
        ("honoraires", "un honoraire", False),
        ("exploitant", "son exploitation", False),
        ("incitatif", "une incitation", False),
        ("législation", "les dispositions législatives", False),
    ],
)
def test_a_term_is_found_inflected_but_a_derived_word_is_another(term, text, is_found):
    assert any(find_occurrences(term, text, "fr")) == is_found
