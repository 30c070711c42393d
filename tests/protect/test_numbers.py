import pytest

from dragoman.protect.constraints import Constraints
from dragoman.protect.masking import mask, number_placeholders, read_placeholders, write_placeholders
from dragoman.protect.number_audit import audit_numbers
from dragoman.protect.numbers import localize_numbers
from dragoman.text.edits import EditedText


def audited(source, translation, direction="en de"):
    masked, translation = mask(source), read_placeholders(translation)
    audit = audit_numbers(
        translation, Constraints(number_placeholders(masked.text), masked.spans, []), *direction.split()
    )
    return write_placeholders(EditedText(translation, audit.edits).text), audit


@pytest.mark.parametrize(
    ("text", "direction", "expected"),
    [
        ("It costs £47.30, or $1,299.99 with 19.5% tax", "en de", "It costs £47,30, or $1.299,99 with 19,5% tax"),
        ("1,250,000 people and 1,500.5 litres", "en fr", "1\u202f250\u202f000 people and 1\u202f500,5 litres"),
        ("1.250,75 Euro für 2,5 kg", "de en", "1,250.75 Euro für 2.5 kg"),
        ("1\xa0250,75 euros", "fr en", "1,250.75 euros"),
        ("1,250.75 francs", "en de-ch", "1'250.75 francs"),
        ("Add 2.5 cups, at -3.5 or 1.5 to 2.5 metres", "en de", "Add 2,5 cups, at -3,5 or 1,5 to 2,5 metres"),
        ("It rose by 0.3, to 1.5 million", "en de", "It rose by 0,3, to 1,5 million"),
    ],
)
def test_a_quantity_gets_the_target_languages_separators(text, direction, expected):
    assert localize_numbers(text, *direction.split()) == expected


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("Port 8443 and 1000000 bytes in 2024", "en de"),
        ("Version 0.72.x, v1.2 and TLS 1.2 clients", "en de"),
        ("Under section 129.06 and sections 4.1, 4.2 or 4.3 apply", "en fr"),
        ("See 4.2 for more. Python 3.11 adds it", "en de"),
        ("3.2 Results", "en de"),
        ("Install Python 3.9, 3.10 or 3.11 packages", "en de"),
        ("The colour rgb(255,128,100) at 8.15 pm", "en de"),
        ("On 03.05.2024 at 192.168.100.200, Version 1.200", "de en"),
        ("Appelez le +33 123 456 789", "fr en"),
        ("Take 5 100-watt bulbs", "en de"),
        ("1,250.75 dollars", "en und"),
        ("1,250.75 dollars", "xx de"),
    ],
)
def test_a_label_a_date_or_an_unsure_number_stays_as_written(text, direction):
    assert localize_numbers(text, *direction.split()) == text


@pytest.mark.parametrize(
    ("source", "translation", "direction"),
    [
        ("2 dogs and a 10-year plan", "Zwei Hunde und ein Zehnjahresplan", "en de"),
        ("the 3rd of 12 days", "der dritte von zwölf Tagen", "en de"),
        ("two dogs", "2 Hunde", "en de"),
        ("at 3 pm", "um 15 Uhr", "en de"),
        ("from 3:30 p.m. to 10:00 p.m.", "von 15.30 bis 22 Uhr", "en de"),
        ("at 8.15 pm", "um 20.15 Uhr", "en de"),
        ("the 19th century", "le XIXe siècle", "en fr"),
        ("2% of 300 feet, or 3 million", "zwei Prozent von 300 Fuß, oder drei Millionen", "en de"),
        ("675 new seats for 46 cents", "675 neue Sitze für 46 Cent pro Euro", "en de"),
        ("on 9/11", "am 11. September", "en de"),
        ("just 1 dog, the 1st", "nur ein Hund, der erste", "en de"),
        ("at 10.30am", "um 10:30 Uhr", "en de"),
        ("um 15 Uhr", "at 3 pm", "de en"),
        ("1.5 million people", "150만 명", "en ko"),
        ("150 million people on March 5", "3월 5일에 1억 5000만 명", "en ko"),
        ("150만 명", "1.5 million people", "ko en"),
        ("제5조", "Article 5", "ko en"),
        ("$1.5bn or 1,500 million", "1,5 Mrd. US-Dollar oder 1,5 Milliarden", "en de"),
        ("5 million to 10 million", "5 bis 10 Millionen", "en de"),
        ("£5 and €6 and $7 million", "5 livres et 6 euros et 7 millions de dollars", "en fr"),
        ("in the 1990s and 2013-14", "in den 90er Jahren und 2013/2014", "en de"),
        ("10 000 kg", "10.000 kg", "en de"),
        ("1,250 kg", "1\xa0250 kg", "en fr"),
        ("at -5 degrees", "bei minus 5 Grad", "en de"),
        ("at -5 degrees", "マイナス5度で", "en ja"),
        ("at -5 degrees", "在负5度", "en zh"),
        ("25 days", "२५ दिन", "en hi"),
        ("$1,250,000 in all", "X1 Dollar insgesamt", "en de"),
    ],
)
def test_what_is_right_is_not_forced(source, translation, direction):
    text, audit = audited(source, translation, direction)
    assert (text, audit.forced, audit.missing, audit.added, audit.doubted) == (translation, [], [], [], [])


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("It is £47.30", "Es sind £47.30", "Es sind £47,30"),
        ("It is £47.30", "Es sind 47,3 Pfund", "Es sind 47,30 Pfund"),
        ("1,250 staff", "1,250 Leute", "1.250 Leute"),
        ("Port 8443", "Port 8.443", "Port 8443"),
        ("It needs TLS 1.2", "Es braucht TLS 1,2", "Es braucht TLS 1.2"),
    ],
)
def test_separators_are_put_right_without_a_warning(source, translation, expected):
    text, audit = audited(source, translation)
    assert (text, audit.forced) == (expected, [])


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("1,500.5 litres in 2021", "2012 waren es 1.050,5 Liter", "2021 waren es 1.500,5 Liter"),
        ("The fine is ¥500.", "Die Strafe beträgt 500 Euro.", "Die Strafe beträgt 500 ¥."),
        ("The fine is £500.", "Die Strafe beträgt $500.", "Die Strafe beträgt £500."),
        ("The fine is £500.", "Die Strafe beträgt 500.", "Die Strafe beträgt 500 £."),
        ("The fine is 500 yen.", "Die Strafe beträgt 500 Euro.", "Die Strafe beträgt 500 JPY."),
        ("It is £1,250,000.", "Es sind X1 Euro.", "Es sind X1 £."),
        ("at -5 degrees", "bei 5 Grad", "bei -5 Grad"),
        ("2.5 billion stars", "2,5 Billionen Sterne", "2,5 Milliarden Sterne"),
        ("3 million stars", "3 Sterne", "3 Millionen Sterne"),
        ("It is $5m", "Es sind 5 Dollar", "Es sind 5 Millionen Dollar"),
        ("It is $1.2tn now", "Es sind $1,2tn jetzt", "Es sind $1,2 Billionen jetzt"),
        ("at 3 am", "um 15 Uhr", "um 3 Uhr"),
        ("3 stars", "3 Millionen Sterne", "3 Sterne"),
    ],
)
def test_a_wrong_value_sign_or_currency_is_forced_right(source, translation, expected):
    text, audit = audited(source, translation)
    assert text == expected
    assert audit.forced


@pytest.mark.parametrize(
    ("translation", "direction", "expected"),
    [("负责人说是5度", "en zh", "负责人说是-5度"), ("kwa nyuzi 5", "en sw", "kwa nyuzi -5")],
)
def test_part_of_another_word_is_not_taken_for_minus(translation, direction, expected):
    assert audited("at -5 degrees", translation, direction)[0] == expected


def test_a_lost_number_is_to_be_put_in_whole_and_an_invented_one_is_named():
    _, audit = audited("The G8 paid -$1,250.50, 19% or 3 million", "Sie zahlten")
    assert [term.translation for term in audit.missing] == ["G8", "-$1.250,50", "19%", "3 Millionen"]
    assert audited("Some men", "Etwa 40 Männer")[1].added == ["40"]


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("3 million men", "Drei Männer"),
        ("2% of men", "Zwei Männer"),
        ("It is $2", "Es sind zwei"),
        ("3 men", "dreizehn"),
        ("On December 1, a law", "Ein Gesetz"),
    ],
)
def test_a_number_in_words_must_have_its_scale_percent_and_currency(source, translation):
    assert audited(source, translation)[1].missing


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("It is 300 feet high", "Er ist 300 Meter hoch"),
        ("on 200 acres", "auf 200 Hektar"),
        ("up 5% now", "jetzt 5 mehr"),
        ("at 5 degrees", "bei -5 Grad"),
        ("just 50 cents", "nur 50 Euro"),
        ("at 12 am", "um 12 Uhr"),
        ("It rose to 1.375 against the euro", "Er stieg auf 1.375"),
        ("a ratio of 1,000:1", "ein Verhältnis von 1,000:1"),
    ],
)
def test_a_number_whose_unit_or_sense_may_have_changed_is_doubted(source, translation):
    assert audited(source, translation)[1].doubted
