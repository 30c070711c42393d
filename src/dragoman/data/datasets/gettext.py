"""The data set `gettext` holds the translated program messages that this machine already has."""

import os
import struct
import sys
import zlib
from collections import defaultdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import polib

from dragoman.data.parts import Part, Split
from dragoman.errors import DragomanError, suggest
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
HELD_OUT = 500  # Messages for validation and for testing, each; at most a twentieth of all.


def catalogues() -> dict[str, list[Path]]:
    """Find the compiled catalogues of each language but English."""
    found = defaultdict(list)
    for folder in _folders():
        for path in sorted(folder.glob("*/LC_MESSAGES/*.mo")):
            language = language_code(path.parents[1].name)
            # The iso_ catalogues are long lists of the names of places and languages, not messages.
            if base_language(language) != "en" and not path.name.startswith("iso_"):
                found[language].append(path)
    if not found:
        raise DragomanError(
            "This machine has no gettext catalogues. Run `pip install django`, whose wheel has them for about a "
            "hundred languages, or name a locale folder in DRAGOMAN_LOCALES."
        )
    return dict(found)


def parts(source: str, target: str) -> list[Part]:
    if "en" not in (source, target):
        raise DragomanError("The gettext messages are translated from English. Use --from en or --to en.")
    language = target if source == "en" else source
    available = catalogues()
    if language not in available:
        raise DragomanError(
            f"This machine has no gettext messages in {language}. {suggest(language, sorted(available))}"
        )

    messages: dict[str, str] = {}
    warnings = []
    for path in available[language]:
        try:
            messages |= _messages(path)
        except (OSError, ValueError, LookupError, struct.error) as error:
            warnings.append(f"Skipped {path}, which can't be read: {error}")
    # Ordered by a hash, so that the split is the same each time and draws on all the programs.
    ordered = sorted(messages.items(), key=lambda message: zlib.crc32(message[0].encode()))
    pairs = [Pair(*message) if source == "en" else Pair(*reversed(message)) for message in ordered]
    size = min(HELD_OUT, len(pairs) // 20)
    if not size:
        raise DragomanError(f"This machine has only {len(pairs)} gettext messages in {language}. Choose another.")
    split: dict[Split, list[Pair]] = {"train": pairs[2 * size :], "valid": pairs[size : 2 * size], "test": pairs[:size]}

    def read(role: Split, warn: Warn) -> Reading:
        for warning in warnings if role == "train" else ():
            warn(warning)
        return Reading(f"messages from {len(available[language]):,} catalogues", split[role])

    # All three parts come from the same catalogues, so only one speaks of them.
    return [Part(f"gettext:{role}", role, partial(read, role), logs_layout=role == "train") for role in split]


def _folders() -> list[Path]:
    if chosen := os.environ.get("DRAGOMAN_LOCALES"):
        return [Path(folder) for folder in chosen.split(os.pathsep)]
    folders = [Path(folder) for folder in SYSTEM_FOLDERS]
    if (django := find_spec("django")) and django.origin:
        package = Path(django.origin).parent
        folders += [package / "conf" / "locale", *sorted(package.glob("contrib/*/locale"))]
    return folders


def _messages(path: Path) -> dict[str, str]:
    entries = polib.mofile(str(path))
    pairs = ((tidy(entry.msgid), tidy(entry.msgstr or entry.msgstr_plural.get(0, ""))) for entry in entries)
    return {english: translation for english, translation in pairs if english and translation != english}
