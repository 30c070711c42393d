"""The data set `gettext` holds the translated program messages that this machine already has."""

import os
import sys
import zlib
from collections import defaultdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from dragoman.data.parts import Part, Split
from dragoman.errors import DragomanError, did_you_mean
from dragoman.formats.mo import read_messages
from dragoman.formats.pairs import Pair, Reading, Warn
from dragoman.text.languages import base_language, language_code
from dragoman.text.lines import tidy

SYSTEM_FOLDERS = (
    "/usr/share/locale",
    "/usr/share/locale-langpack",
    "/usr/local/share/locale",
    "/opt/homebrew/share/locale",
    f"{sys.prefix}/share/locale",
)

# Validation and testing each get one message in every `HELD_OUT_ONE_IN`, up to `MAX_HELD_OUT` messages.
HELD_OUT_ONE_IN = 20
MAX_HELD_OUT = 500


def parts(source: str, target: str) -> list[Part]:
    if "en" not in (source, target):
        raise DragomanError("The gettext messages are translated from English. Use --from en or --to en.")
    language = target if source == "en" else source
    paths = _catalogues_in(language)
    pairs, warnings = _read_catalogues(paths)
    if source != "en":
        pairs = [pair.in_order("reversed") for pair in pairs]

    held_out = min(MAX_HELD_OUT, len(pairs) // HELD_OUT_ONE_IN)
    if not held_out:
        raise DragomanError(f"This machine has only {len(pairs)} gettext messages in {language}. Choose another.")
    layout = f"messages from {len(paths):,} catalogues"
    return [
        _make_part("train", Reading(layout, pairs[2 * held_out :]), warnings),
        _make_part("valid", Reading(layout, pairs[held_out : 2 * held_out]), warnings=[]),
        _make_part("test", Reading(layout, pairs[:held_out]), warnings=[]),
    ]


def _make_part(split: Split, reading: Reading, warnings: list[str]) -> Part:
    # All three parts come from the same catalogues, so only the training part logs the layout and the warnings.
    return Part(f"gettext:{split}", split, partial(_open, reading, warnings), logs_layout=split == "train")


def _open(reading: Reading, warnings: list[str], warn: Warn) -> Reading:
    for warning in warnings:
        warn(warning)
    return reading


def _catalogues_in(language: str) -> list[Path]:
    catalogues = _find_catalogues()
    if not catalogues:
        raise DragomanError(
            "This machine has no gettext catalogues. Run `pip install django`, whose wheel has them for about a "
            "hundred languages, or name a locale folder in DRAGOMAN_LOCALES."
        )
    if language not in catalogues:
        raise DragomanError(
            f"This machine has no gettext messages in {language}. {did_you_mean(language, sorted(catalogues))}"
        )
    return catalogues[language]


def _find_catalogues() -> dict[str, list[Path]]:
    """Find the compiled catalogues of each language except English."""
    catalogues = defaultdict(list)
    for folder in _locale_folders():
        for path in sorted(folder.glob("*/LC_MESSAGES/*.mo")):
            language = language_code(path.parents[1].name)
            # The iso_ catalogues are long lists of the names of places and languages, not messages.
            if base_language(language) != "en" and not path.name.startswith("iso_"):
                catalogues[language].append(path)
    return dict(catalogues)


def _locale_folders() -> list[Path]:
    chosen_folders = os.environ.get("DRAGOMAN_LOCALES")
    if chosen_folders:
        return [Path(folder) for folder in chosen_folders.split(os.pathsep)]
    folders = [Path(folder) for folder in SYSTEM_FOLDERS]
    django = find_spec("django")
    if django and django.origin:
        package = Path(django.origin).parent
        folders.append(package / "conf" / "locale")
        folders += sorted(package.glob("contrib/*/locale"))
    return folders


def _read_catalogues(paths: list[Path]) -> tuple[list[Pair], list[str]]:
    """Return each English message with its last translation, and a warning for each file that can't be read."""
    translations: dict[str, str] = {}
    warnings = []
    for path in paths:
        try:
            messages = read_messages(path.read_bytes())
        except (OSError, ValueError, LookupError) as error:
            warnings.append(f"Skipped {path}, which can't be read: {error}")
            continue
        for message in messages:
            english = tidy(message.source)
            translation = tidy(message.target)
            if english and translation != english:
                translations[english] = translation

    pairs = [Pair(english, translation) for english, translation in translations.items()]
    # In the order of a hash, the split is the same each time and draws on all the programs.
    pairs.sort(key=lambda pair: zlib.crc32(pair.source.encode()))
    return pairs, warnings
