"""i18next's plurals, judged by i18next itself where Node finds that package, as through NODE_PATH."""

import json
import shutil
import subprocess

import pytest

# It prints each call's text in each language. No language falls back on another, so a missing form shows as its key.
PROGRAM = """
const i18next = require("i18next");
const { files, calls } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const texts = {};
for (const [lng, translation] of Object.entries(files)) {
  const instance = i18next.createInstance();
  instance.init({ lng, fallbackLng: false, resources: { [lng]: { translation } } });
  texts[lng] = calls.map(([key, options]) => instance.t(key, options));
}
console.log(JSON.stringify(texts));
"""
SOURCE = {
    "car": "{{count}} car",
    "car_other": "{{count}} cars",
    "dog_zero": "{{name}} has no dogs",
    "dog_one": "{{name}} has a dog",
    "dog_other": "{{name}} has {{count}} dogs",
    "friend_male_one": "{{count}} boy",
    "friend_male_other": "{{count}} boys",
    "friend_other_one": "{{count}} person",
    "friend_other_other": "{{count}} people",
    "place_ordinal_one": "{{count}}st place",
    "place_ordinal_two": "{{count}}nd place",
    "place_ordinal_few": "{{count}}rd place",
    "place_ordinal_other": "{{count}}th place",
    "lap_one": "{{count}}st lap",
    "lap_two": "{{count}}nd lap",
    "lap_few": "{{count}}rd lap",
    "lap_other": "{{count}}th lap",
    "music": {"album_one": "album", "album_other": "albums", "add": "add $t(music.album_one)"},
    "gender": "gender",
    "gender_other": "other ({{count}})",
}
LANGUAGES = ["de", "fr", "ro", "ru", "pl", "cs", "sl", "lv", "lt", "ar", "he", "cy", "ga", "it", "sv", "ja", "ko"]
COUNTS = [*range(25), 80, 100, 101, 102, 103, 111, 1_000_000]


def in_i18next(files, calls):
    if not shutil.which("node") or subprocess.run(["node", "-e", "require('i18next')"], check=False).returncode:
        pytest.skip("needs Node and its package i18next")
    request = json.dumps({"files": files, "calls": calls})
    return json.loads(subprocess.check_output(["node", "-e", PROGRAM], input=request, text=True).splitlines()[-1])


def translated(through, source, language):
    return json.loads(through("json", json.dumps(source), str, language))


def test_i18next_finds_a_form_that_is_meant_for_each_count(through):
    cases = [
        ("music.add", {}, ["add album"]),
        ("gender", {"context": "other", "count": 5}, ["other (5)"]),
        ("dog", {"name": "Al", "count": 0}, ["Al has no dogs", "Al has 0 dogs"]),
        ("dog", {"name": "Al", "count": 1}, ["Al has a dog", "Al has 1 dogs"]),
    ]
    for count in COUNTS:
        ordinals = [f"{count}{ending}" for ending in ("st", "nd", "rd", "th")]
        cases += [
            ("car", {"count": count}, [f"{count} car", f"{count} cars"]),
            ("friend", {"context": "male", "count": count}, [f"{count} boy", f"{count} boys"]),
            ("friend", {"context": "other", "count": count}, [f"{count} person", f"{count} people"]),
            ("place", {"ordinal": True, "count": count}, [f"{ordinal} place" for ordinal in ordinals]),
            ("lap", {"ordinal": True, "count": count}, [f"{ordinal} lap" for ordinal in ordinals]),
            ("dog", {"name": "Al", "count": count + 2}, [f"Al has {count + 2} dogs"]),
        ]
    files = {language: translated(through, SOURCE, language) for language in LANGUAGES}
    texts = in_i18next(files, [(key, options) for key, options, _ in cases])
    for language in LANGUAGES:
        for (_, _, expected), text in zip(cases, texts[language], strict=True):
            assert text in expected, language

    cars = in_i18next(files, [("car", {"count": count}) for count in (1, 2, 5, 21)])
    assert cars["de"] == ["1 car", "2 cars", "5 cars", "21 cars"]
    assert cars["ru"] == ["1 car", "2 cars", "5 cars", "21 car"]


@pytest.mark.parametrize(
    ("source", "added"),
    [
        ({"a": "{{count}} car", "a_other": "{{count}} cars"}, {"a_one": "{{count}} car", "a_few": "{{count}} cars"}),
        ({"a": "Delete file", "a_other": "Delete files"}, {"a_one": "Delete file", "a_few": "Delete files"}),
        ({"a_other": "{{- count}} cars"}, {"a_one": "{{- count}} cars", "a_few": "{{- count}} cars"}),
        ({"gender_other": "Other ({{count}})"}, {}),
        ({"gender": "Gender", "gender_other": "Other"}, {}),
        ({"type": "Type ({{count}})", "type_other": "Other type ({{count}})"}, {}),
    ],
    ids=range(6),
)
def test_a_bare_key_is_the_singular_and_a_choice_named_other_is_no_plural(through, source, added):
    assert translated(through, source, "ro") == source | added


def test_a_form_that_hides_its_number_serves_only_that_number(through):
    source = {key: text for key, text in SOURCE.items() if key.startswith("dog")}
    assert translated(through, source, "de") == source
    assert translated(through, source, "lv") == dict.fromkeys(source, source["dog_other"])
