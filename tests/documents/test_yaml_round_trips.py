"""Random YAML in all of its styles is written back as it was, and is merged as PyYAML reads it."""

import re
from dataclasses import replace
from random import Random

import pytest
import yaml

from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from tests.documents.fake_translations import capitals, translate

WORDS = ["a", "bé", "😀", "c: d", "# e", "f, g", "'", '"', "[h]", "- i", "\\", "j\nk", "l\n\nm", "n\n  o", "p?"]
KEYS = ["a", "b", "c d", "e,f", "g" * 130]


def random_text(random):
    return random.choice(["", "", "", " "]) + "x " + " ".join(random.choices(WORDS, k=3)) + random.choice(["", "\n"])


def random_data(random, shapes, path=()):
    """Return data in which the same path always has the same shape. Some of it is shared, and so gets anchors."""
    kind = shapes.setdefault(path, random.choice([dict, list, str, str]) if len(path) < 4 else str)
    if kind is str and path:
        return random_text(random)
    if kind is list and path:
        return [random_data(random, shapes, (*path, index)) for index in range(2)]
    data = {key: random_data(random, shapes, (*path, key)) for key in random.sample(KEYS, random.randint(1, 3))}
    if "a" in data and random.random() < 0.4:
        data["same"] = data["a"]
    return data


def random_yaml(random, data):
    """Write data with a random style for each value, and with comments between its lines."""
    events = list(yaml.parse(yaml.dump(data, sort_keys=False)))
    for event in events:
        if isinstance(event, yaml.ScalarEvent) and "x " in event.value:
            event.style = random.choice([None, "'", '"', "|", ">"])
        elif isinstance(event, yaml.CollectionStartEvent):
            event.flow_style = random.random() < 0.15
    text = yaml.emit(events, indent=random.choice([2, 3, 4]), width=random.choice([20, 80]), allow_unicode=True)
    for line_end in reversed(list(re.finditer("\n", text))):
        if random.random() < 0.15:
            comment = random.choice([" # z", "\n", "\n# z", "\n          # z", "\n\n  # z\n", "  "])
            commented = text[: line_end.start()] + comment + text[line_end.start() :]
            if load(commented) == data:
                text = commented
    return text.replace("\n", random.choice(["\n", "\r\n"]))


def load(text):
    try:
        return yaml.load(text, yaml.CBaseLoader)
    except yaml.YAMLError:
        return None


def words_by_path(data, path=()):
    if isinstance(data, str):
        return {path: data.split()}
    items = data.items() if isinstance(data, dict) else enumerate(data)
    return {inner: words for key, value in items for inner, words in words_by_path(value, (*path, key)).items()}


def check(seed):
    random = Random(seed)
    shapes = {}
    source = random_yaml(random, {"en": random_data(random, shapes)})
    earlier = random_yaml(random, {"de": random_data(random, shapes)})
    file = InputFile(source.encode(), "en.yml", "yaml", "en", "de")
    assert render(extract(file)).decode() == source.replace("en:", "de:", 1)

    document = extract(file._replace(earlier=file._replace(content=earlier.encode())))
    new_ids = {segment.id for segment in document.segments if not segment.earlier}
    segments = translate(document, capitals).segments
    document = document.with_segments(segment for segment in segments if segment.id in new_ids)
    if seed % 2:
        document = replace(document, removed_orphans={orphan.id for orphan in document.orphans})
    written = words_by_path(yaml.load(render(document), yaml.CBaseLoader)["de"])
    earlier_words = words_by_path(load(earlier)["de"])
    for path, words in words_by_path(load(source)["en"]).items():
        if path in earlier_words:
            assert written[path] == earlier_words[path]
        elif "same" not in path:
            assert written[path] == [word.upper() for word in words]
    if not document.removed_orphans:
        assert earlier_words.items() <= written.items()


@pytest.mark.parametrize("first_seed", [0, 30])
def test_random_files_are_copied_and_merged_faithfully(first_seed):
    for seed in range(first_seed, first_seed + 30):
        check(seed)
