"""The prose of front matter is found, and whatever is written in its place is read back by YAML and TOML."""

import random
import tomllib

import pytest
import yaml

from dragoman.documents.markdown.front_matter import (
    MAX_CHARACTERS,
    find_front_matter,
    find_kept_prose,
    front_matter_fields,
)

ODD_WORDS = ["Wort", "a:", "#b", "'", '"', "\\", "-", "[c]", "{d}", "*e", "&f", "yes", "1.5", "„ü“", "---", "+++", "%"]


def texts(page):
    return {field.key: field.text for field in front_matter_fields(find_front_matter(page))}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "page",
    [
        "---\n# A note\ntitle: One # Why\nslug: two\ntags: [a]\nparams:\n  subtitle: 'It''s'\n---\ntitle: Body\n",
        "+++\ntitle = 'One' # Why\nslug = '''\ntitle = 'x'\n'''\n[params]\nsubtitle = \"It's\"\n+++\n",
    ],
)
def test_only_the_keys_of_prose_are_fields(page, line_end):
    assert texts(page.replace("\n", line_end)) == {"title": "One", "params.subtitle": "It's"}


@pytest.mark.parametrize(
    "content",
    [
        "title: [unclosed",
        'title: "\\U9999999f"',
        "title:\n%YAML 1.3",
        "title: false",
        "title: 2024",
        "title: &name One\nslug: *name",
        "title: One\na: " + "[" * 30 + "]" * 30,
        "title: One\na:\n" + "- " * 40_000,
        "params: &shared\n  title: One",
        "title: !name One",
        "menu:\n- title: One",
        "title: One\ndata: " + "x" * MAX_CHARACTERS,
    ],
    ids=[
        "invalid",
        "escape",
        "directive",
        "boolean",
        "number",
        "anchor",
        "deep",
        "dashes",
        "shared",
        "tag",
        "list",
        "long",
    ],
)
def test_what_is_not_plainly_prose_is_no_field(content):
    assert texts(f"---\n{content}\n---\n") == {}


def test_text_between_two_rules_is_no_front_matter():
    assert find_front_matter("---\nSome words.\n---\n") == ""


def test_a_title_that_other_pages_name_as_their_parent_is_kept():
    page = "---\ntitle: Guide\ndescription: All of it\nhas_children: true\n---\n"
    assert texts(page) == {"description": "All of it"}
    assert [field.text for field in find_kept_prose(page)] == ["Guide"]


@pytest.mark.parametrize(
    "page",
    [
        "---\ntitle: One\nweight: 1\n---\n",
        "---\ntitle: 'One' # Why\nweight: 1\n---\n",
        '---\ntitle: "One\n  two"\nweight: 1\n---\n',
        "---\ntitle: >-\n  One\n  two\n\nweight: 1\n---\n",
        "---\ntitle: |\n  One\nweight: 1\n---\n",
        "---\nicon: é🌱\r\n? a\r\n: b\r\ntitle: 🌱 One\r\nweight: 1\n---\n",
        "+++\ntitle = 'One'\nweight = 1\n+++\n",
        '+++\ntitle = """\nOne"""\nweight = 1\n+++\n',
    ],
)
def test_any_translation_is_read_back(page):
    generator = random.Random(0)
    (field,) = front_matter_fields(page)
    parse = tomllib.loads if field.is_toml else yaml.safe_load
    for _ in range(30):
        translation = " ".join(generator.choices(ODD_WORDS, k=generator.randint(1, 3)))
        written = page[: field.start] + field.write(translation) + page[field.end :]
        assert find_front_matter(written) == written
        values = parse(written[4:-4])
        assert (values["title"].rstrip("\n"), values["weight"]) == (translation, 1)
