import numpy as np
import pytest

from dragoman.protect.constraints import Constraints
from dragoman.protect.glossary import Glossary
from dragoman.protect.masking import mask, number_placeholders, read_placeholders, write_placeholders
from dragoman.protect.repair import force_constraints
from dragoman.text.alignment import Alignment
from dragoman.text.words import find_words

TERMS = {"bank": "Ufer", "river bank": "Flussufer", "US": "USA", "c++": "C++", "개": "dog", "雨": "rain"}


@pytest.mark.parametrize(
    ("sentence", "found"),
    [
        ("Bank on the river bank, not banks or an embankment.", ["Ufer", "Flussufer"]),
        ("Tell us of the US and C++.", ["USA", "C++"]),
        ("개가 짖고 개들은 잔다. 개구리와 지우개", ["dog", "dog"]),
        ("下雨了", ["rain"]),
    ],
)
def test_terms_are_whole_words_the_longest_first(sentence, found):
    assert [term.translation for term in Glossary(TERMS).find(sentence)] == found


def forced(source, draft, origins, terms=None):
    """`origins` has the number of the source word behind each word of the draft."""
    masked, draft = mask(source), read_placeholders(draft)
    text = number_placeholders(masked.text)
    alignment = Alignment(find_words(text), find_words(draft), np.eye(len(find_words(text)))[origins])
    constraints = Constraints(text, masked.spans, Glossary(terms or {}).find(text))
    return write_placeholders(force_constraints(draft, constraints, constraints.audit(draft, alignment), alignment))


@pytest.mark.parametrize(
    ("source", "draft", "origins", "expected"),
    [
        ("Open %s now.", "Jetzt Xe öffnen.", [2, 1, 0, 3], "Jetzt X1 öffnen."),
        ("Open %s now.", "Öffne jetzt.", [0, 2, 3], "Öffne X1 jetzt."),
        ("Now open %s.", "Jetzt öffnen.", [0, 1, 3], "Jetzt öffnen X1."),
        ("Open %s now.", "X1 Öffne X1 jetzt X2.", [0, 0, 1, 2, 2, 3], "Öffne X1 jetzt."),
        ("Open %s.", "Öffne es.", [0, 0, 0], "Öffne es X1."),
        ("%s sleeps.", "Das Kind schläft.", [0, 0, 0, 2], "X1 Kind schläft."),
        ("Open %s.", "X1을 X2\\로 연다.", [1, 1, 0, 0, 0, 0, 2], "X1을 연다."),
        ("Open it.", "Öffne %s.", [0, 1, 1, 2], "Öffne."),
        ("See c. %s", "Voir ch.", [0, 1, 2], "Voir ch. X1"),
        ("See c. %s.", "Voir ch.", [0, 1, 2], "Voir ch. X1."),
        ("See c. %s now.", "Voir ch. ici.", [0, 1, 2, 4, 5], "Voir ch. X1 ici."),
        ("Open %s now.", "Öffne Xe jetzt 11.", [0, 1, 2, 1, 3], "Öffne X1 jetzt."),
    ],
)
def test_a_span_goes_where_the_alignment_says(source, draft, origins, expected):
    assert forced(source, draft, origins) == expected


@pytest.mark.parametrize(
    ("source", "draft", "origins", "terms", "expected"),
    [
        ("A bank by a bank.", "Ein Ufer an einer Bank.", [0, 1, 2, 3, 4, 5], TERMS, "Ein Ufer an einer Ufer."),
        ("The river bank.", "Die Bank des Flusses.", [0, 2, 2, 1, 3], TERMS, "Die Flussufer."),
        ("It is by the bank.", "Es ist dort.", [0, 1, 2, 5], TERMS, "Es ist dort."),
        ("Red cars.", "Rote Autos.", [0, 1, 2], {"red": "knallrote"}, "Knallrote Autos."),
        ("Open the file.", "파일을 여세요.", [2, 0, 3], {"file": "문서"}, "문서를 여세요."),
        ("Go to school.", "학교로 가라.", [2, 0, 3], {"school": "학원"}, "학원으로 가라."),
        ("One apple.", "사과 하나.", [1, 0, 2], {"apple": "능금"}, "능금 하나."),
    ],
)
def test_a_term_takes_the_place_of_its_words_and_a_korean_particle_suits_it(source, draft, origins, terms, expected):
    assert forced(source, draft, origins, terms) == expected


def test_a_term_that_its_neighbour_holds_is_not_needed_twice():
    glossary = Glossary({"screening": "contrôle", "checkpoint": "point de contrôle"})

    def count_faults(source):
        return Constraints(source, (), glossary.find(source)).count_faults("un point de contrôle")

    assert count_faults("a screening checkpoint") == 0
    assert count_faults("screening at a checkpoint") == 1


def test_placeholders_that_a_program_fills_in_turn_may_not_change_places():
    def restored(source, draft):
        masked = mask(source)
        constraints = Constraints(number_placeholders(masked.text), masked.spans, [])
        return [span.text for span in constraints.spans_in(read_placeholders(draft))], constraints.count_faults(
            read_placeholders(draft)
        )

    assert restored("%s has %d", "X2 hat X1") == (["%s", "%d"], 1)
    assert restored("%s has %s", "X2 hat X1") == (["%s", "%s"], 1)
    assert restored("%1$s has %2$d", "X2 hat X1") == (["%2$d", "%1$s"], 0)


@pytest.mark.parametrize(
    ("source", "draft", "expected"),
    [
        ("Order 7700055 or %s", "BestellungX12 X2를", "Bestellung X1 2 X2를"),
        ("A https://a.org/b link, a %s link", "Ein X1-Link, ein X2-Link", "Ein X1 Link, ein X2-Link"),
        ("At https://a.org/ or www.b.org", "X1\\나 X2에서", "X1 나 X2 에서"),
        ("Take %s for {user}", "Nimm %X1 für {X2}", "Nimm X1 für X2"),
        ("%dpx wide", "X1px breit", "X1px breit"),
    ],
)
def test_no_word_runs_into_a_span_unless_it_did_in_the_source(source, draft, expected):
    masked = mask(source)
    assert (
        write_placeholders(
            Constraints(number_placeholders(masked.text), masked.spans, []).separate_placeholders(
                read_placeholders(draft)
            )
        )
        == expected
    )
