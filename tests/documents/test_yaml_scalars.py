"""Writing a string as a YAML scalar."""

import random

import pytest
import yaml

from dragoman.documents.resources.yaml_scalars import write_scalar

STYLES = ["a", "a, b", "'a'", '"a"', "|\n  a", "|+ # Why\n  a\n\n", ">-\n  a\n  b\n", "|2\n    a", ">\r\n  a\r\n"]
PIECES = [*"ab1 \n\t:#-,[]{}'\"\\%&*!|>?@`~.=<é\x85\u2028\x07\r\xa0", ": ", " #", "no", "---", "word " * 15, "end"]


@pytest.mark.parametrize(
    ("text", "like", "expected"),
    [
        ("Guten Tag", "Hello", "Guten Tag"),
        ("1 Tag", "1 day", "1 Tag"),
        ("Ja, gern", "Yes, please", "Ja, gern"),
        ("Ja, gern", "Gladly", '"Ja, gern"'),
        ("l'eau", "'water'", "'l''eau'"),
        ("a\nb", "'water'", r'"a\nb"'),
        ("eins\nzwei\n", "| # Why\n   one\n   two", "| # Why\n   eins\n   zwei"),
        ("eins\nzwei", ">\r\n  one\r\n", ">-\r\n  eins\r\n\r\n  zwei\r\n"),
        (" eins", "|- # Why\n  one", '" eins" # Why'),
    ],
)
def test_a_scalar_keeps_its_style_where_that_is_safe(text, like, expected):
    assert write_scalar(text, like) == expected


@pytest.mark.parametrize("text", ["no", "On", "y", "~", "1_000", "1,000", "1:30", ":sym", "2024-01-02", ".5", "<<", ""])
def test_what_some_parser_takes_for_another_type_is_quoted(text):
    assert write_scalar(text, "a, b") == f'"{text}"'


def test_any_string_is_read_back_in_any_style():
    generator = random.Random(0)
    texts = ["".join(generator.choices(PIECES, k=generator.randrange(5))) for _ in range(400)]
    lines = [f"- {write_scalar(text, generator.choice(STYLES))}\n" for text in texts]
    in_flow = ", ".join(write_scalar(text, "a") for text in texts)
    document = "%YAML 1.1\n---\n" + "".join(lines) + f"- [{in_flow}]\n"
    assert yaml.safe_load(document) == [*texts, texts]
