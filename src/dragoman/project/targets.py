"""A project's target languages, and the settings that have a value for each."""

import re
from dataclasses import dataclass

from dragoman.errors import did_you_mean
from dragoman.project.spellings import is_code, read_spelling, spell_usual
from dragoman.project.toml_values import Setting
from dragoman.text.languages import language_code, standard_code


@dataclass(frozen=True)
class Targets:
    """These are a project's target languages."""

    spellings: dict[str, str]  # Each language's code, and how the user wrote it.

    def by_language(self, setting: Setting | None) -> dict[str, Setting]:
        """Return each language's value of a setting that is either one value for all, or a table by language."""
        if setting is None:
            return {}
        if not isinstance(setting.value, dict):
            return dict.fromkeys(self.spellings, setting)
        return self.read_table(setting)

    def read_table(self, setting: Setting) -> dict[str, Setting]:
        """Return the values of a table whose keys are some of the target languages."""
        values: dict[str, Setting] = {}
        for name, value in setting.table().items():
            code = language_code(name)
            if code not in self.spellings:
                raise value.error(f"is for a language that isn't in targets. {did_you_mean(name, self.spellings)}")
            if code in values:
                raise value.error(f"is for the same language as {values[code].name}. Remove one of them.")
            values[code] = value
        return values


def read_source(setting: Setting) -> str:
    """Return the code of the source language."""
    _check_code(setting, setting.text())
    return language_code(setting.text())


def read_targets(setting: Setting, source: str) -> Targets:
    """Read a list of languages. One text may hold several, as in "de, fr"."""
    spellings: dict[str, str] = {}
    for item in setting.items():
        for spelling in re.findall(r"[^\s,;]+", item.text()):
            _check_code(item, spelling)
            code = language_code(spelling)
            if code in spellings:
                raise item.error(f"repeats {spellings[code]}. Name each language once.")
            if standard_code(code) == standard_code(source):
                raise item.error(f"has {spelling}, which is the source language. Remove it.")
            spellings[code] = spelling
    if not spellings:
        raise setting.error('names no language. Give at least one, as in ["de"].')
    return Targets(spellings)


def _check_code(setting: Setting, text: str) -> None:
    if is_code(text):
        return
    code = read_spelling(text)
    if code:
        raise setting.error(f"has Android's spelling {text}. Write {spell_usual(code)}, and {{android}} in a target.")
    raise setting.error(f"has {text!r}, which isn't a language code. Give one such as de, pt-BR or zh-Hans.")
