"""Propose a `dragoman.toml` from the files that a project has."""

import json
import textwrap
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from langcodes import Language

from dragoman.errors import DragomanError
from dragoman.project.globs import Glob
from dragoman.project.layouts import ADVICE_BY_ENDING
from dragoman.project.settings import SETTINGS_FILE
from dragoman.project.sightings import UNMARKED, Sighting, find_sightings
from dragoman.project.source_language import guess_source_language
from dragoman.project.spellings import SPELLINGS, spell_usual
from dragoman.project.tree import list_own_files
from dragoman.storage.manifest import WEIGHTS, Manifest, read_manifest
from dragoman.text.languages import base_language

T5 = "google-t5/t5-small"
T5_TARGETS = ("de", "fr", "ro")  # It translates from English only.
OPUS_MT = "Helsinki-NLP/opus-mt"
MODEL_FOLDERS = ("*", "*/*", "*/*/*")  # Where a model is looked for. Git usually ignores it.
LINE_WIDTH = 100

_EXAMPLE = f"""\
source = "en"
targets = ["de"]
model = "{T5}"

[[files]]
source = "locales/en.json"
target = "locales/{{language}}.json\""""


def propose_settings(folder: Path) -> str:
    """Return the text of settings that take in the sources and the translations that the project has."""
    if not folder.is_dir():
        raise DragomanError(f"{folder} isn't a folder. Give the folder of your project.")
    paths = list_own_files(folder)
    sightings = find_sightings(folder, paths)
    source = guess_source_language(folder, paths, sightings)
    sightings = _choose_sightings(sightings, source)
    notes = _note_files_left_out(paths, sightings)
    if not sightings:
        problem = " ".join([f"Found nothing to translate in {folder}, in any layout that is known.", *notes])
        raise DragomanError(f"{problem} Write {SETTINGS_FILE} yourself, like this:\n\n{_EXAMPLE}")

    targets = _merge_targets(sighting.foreign_translations(source) for sighting in sightings)
    lines = _comment("Proposed by `dragoman sync --init`. Check it, and then run `dragoman sync`.")
    lines.append(f"source = {_quote(spell_usual(source))}")
    if not targets:
        targets = ["en" if base_language(source) == "de" else "de"]
        lines += _comment("No translation was found. Name the languages that you want.")
    lines += _write_list("targets", map(spell_usual, targets))
    lines += _write_models(_choose_models(folder, source, targets))
    for sighting in sightings:
        lines += ["", *_write_entry(sighting, source, targets)]
    for note in notes:
        lines += ["", *_comment(note)]
    return "\n".join(lines) + "\n"


def _choose_sightings(sightings: list[Sighting], source: str) -> list[Sighting]:
    """Return the sightings that deserve an entry. No two of them share a file."""
    sightings = [sighting for sighting in sightings if sighting.source_spelling(source) is not None]
    translated = [sighting for sighting in sightings if sighting.foreign_translations(source)]
    vouched_for = [sighting for sighting in sightings if sighting.is_vouched_for]
    likely = translated + [sighting for sighting in vouched_for if not sighting.layout.is_last_resort]
    likely += [sighting for sighting in sightings if any(sighting.is_twin_of(other) for other in translated)]

    chosen = []
    taken_paths: set[str] = set()
    for sighting in likely or vouched_for:
        paths = _paths_taken_by(sighting, source)
        if taken_paths.isdisjoint(paths):
            chosen.append(sighting)
            taken_paths |= paths
    return chosen


def _paths_taken_by(sighting: Sighting, source: str) -> set[str]:
    """Return a sighting's sources, and its targets with the language left open."""
    sources = sighting.sources[sighting.source_spelling(source) or UNMARKED]
    target = Glob(sighting.place.fill(sighting.layout.target))
    return {*sources.values(), *map(target.fill, sources)}


def _note_files_left_out(paths: list[str], sightings: list[Sighting]) -> list[str]:
    """Say what to do with each kind of file that has text to translate, and that no entry takes in."""
    notes = []
    for ending, advice in ADVICE_BY_ENDING.items():
        example = next((path for path in paths if path.endswith(ending)), None)
        if example and not any(sighting.layout.target.endswith(ending) for sighting in sightings):
            notes.append(f"Files such as {example} are left out. {advice}")
    return notes


def _merge_targets(codes_by_entry: Iterable[Collection[str]]) -> list[str]:
    """Return all the entries' languages. Android's zh-CN and Apple's zh-Hans are one, unless an entry has both."""
    targets: list[str] = []
    for codes in codes_by_entry:
        matched_codes = _match_codes(targets, codes).values()
        targets += [code for code in codes if code not in matched_codes]
    return sorted(targets)


def _match_codes(targets: Collection[str], codes: Collection[str]) -> dict[str, str]:
    """Return the code that an entry has for each target: the same one, or else another for the same locale."""
    matches = {code: code for code in codes if code in targets}
    unmatched_codes = {_full_locale(code): code for code in codes if code not in targets}
    for target in targets:
        if target not in matches and _full_locale(target) in unmatched_codes:
            matches[target] = unmatched_codes.pop(_full_locale(target))
    return matches


def _full_locale(code: str) -> str:
    """Return a code with its likeliest script and region: `zh`, `zh-cn` and `zh-hans` all give `zh-Hans-CN`."""
    tag, at_sign, modifier = code.partition("@")
    return f"{Language.get(tag).maximize()}{at_sign}{modifier}"


def _choose_models(folder: Path, source: str, targets: list[str]) -> dict[str, str]:
    manifests = _find_local_models(folder)
    models = {}
    for target in targets:
        local_models = [name for name, manifest in manifests.items() if manifest.matching_directions(source, target)]
        if local_models:
            models[target] = local_models[0]
        elif base_language(source) == "en" and base_language(target) in T5_TARGETS:
            models[target] = T5
        else:
            models[target] = f"{OPUS_MT}-{base_language(source)}-{base_language(target)}"
    return models


def _find_local_models(folder: Path) -> dict[str, Manifest]:
    """Return the manifests of Dragoman's own models in the project, by their paths, the shallowest first."""
    manifests = {}
    for pattern in MODEL_FOLDERS:
        with suppress(DragomanError):
            for path in Glob(f"{pattern}/{WEIGHTS}").find(folder):
                name = path.removesuffix(f"/{WEIGHTS}")
                with suppress(DragomanError):  # It is another toolkit's, or damaged.
                    manifests[f"./{name}"] = read_manifest(folder / name)
    return manifests


def _write_models(models: dict[str, str]) -> list[str]:
    lines = []
    if any(model.startswith(OPUS_MT) for model in models.values()):
        lines = _comment("Check on huggingface.co that each OPUS-MT model exists. Not every direction has one.")
    distinct_models = set(models.values())
    if len(distinct_models) == 1:
        return [*lines, f"model = {_quote(distinct_models.pop())}"]
    return ["", *lines, "[model]", *(f"{_write_key(code)} = {_quote(model)}" for code, model in models.items())]


def _write_entry(sighting: Sighting, source: str, targets: list[str]) -> list[str]:
    layout = sighting.layout
    source_spelling = sighting.source_spelling(source) or UNMARKED
    source_glob = Glob(sighting.place.fill(layout.source).replace("{language}", source_spelling))
    translations = sighting.foreign_translations(source)
    spellings = {target: translations[code] for target, code in _match_codes(targets, translations).items()}
    placeholder = min([layout.placeholder, *SPELLINGS], key=lambda name: len(_respellings(spellings, name)))
    if layout.is_in_place:
        placeholder = layout.placeholder
    target = sighting.place.fill(layout.target).replace("{language}", f"{{{placeholder}}}")
    if source_glob.wildcards and target.endswith(f"/{source_glob.tail}"):
        target = target.removesuffix(source_glob.tail) + "{path}"

    lines = [f"[[files]]  # {layout.title}", f"source = {_quote(source_glob.text)}"]
    if not layout.is_in_place:
        lines.append(f"target = {_quote(target)}")
    if layout.skip:
        lines += _write_list("skip", layout.skip)
    for code, spelling in _respellings(spellings, placeholder).items():
        lines.append(f"languages.{_write_key(code)} = {_quote(spelling)}")
    return lines


def _respellings(spellings: dict[str, str], placeholder: str) -> dict[str, str]:
    """Return the spellings that a placeholder doesn't give."""
    spell = SPELLINGS[placeholder]
    return {code: spelling for code, spelling in sorted(spellings.items()) if spell(spell_usual(code)) != spelling}


def _write_list(key: str, values: Iterable[str]) -> list[str]:
    items = ", ".join(map(_quote, values))
    line = f"{key} = [{items}]"
    if len(line) <= LINE_WIDTH:
        return [line]
    rows = textwrap.wrap(f"{items},", LINE_WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
    return [f"{key} = [", *rows, "]"]


def _write_key(code: str) -> str:
    if "@" in code:
        return _quote(spell_usual(code))
    return spell_usual(code)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, LINE_WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def _quote(text: str) -> str:
    """Write a TOML string, which JSON's way of quoting gives for any text without control characters."""
    return json.dumps(text, ensure_ascii=False)
