"""A `[[files]]` entry of the settings, which maps source files to their translations."""

import posixpath
import re
from dataclasses import dataclass

from dragoman.documents.registry import FORMAT_OF_ENDING, FORMATS, format_of
from dragoman.errors import did_you_mean
from dragoman.project.globs import ANY_FOLDERS, Glob
from dragoman.project.paths import check_spelled_inside, drop_empty_names, is_rooted, read_path
from dragoman.project.spellings import SPELLINGS
from dragoman.project.targets import Targets
from dragoman.project.toml_values import Setting
from dragoman.text.encodings import find_encoding

ENTRY_KEYS = ("source", "target", "skip", "exclude", "format", "encoding", "languages")
LANGUAGE_PLACEHOLDER = re.compile(r"\{(" + "|".join(SPELLINGS) + r")\}")

_REQUIRED_KEYS = {
    "source": 'a line such as source = "locales/en.json"',
    "target": 'a line such as target = "locales/{language}.json"',
}
_PLACEHOLDERS = [f"{{{name}}}" for name in (*SPELLINGS, "path")]
_BRACES = re.compile(r"[$%]?\{+[^{}]*\}*|\}+|%\w+%")  # This also finds other tools' placeholders, so as to refuse them.
_RESPELLING = re.compile(r"[\w@+.-]+")


@dataclass(frozen=True)
class FileEntry:
    """An entry's source and targets are globs with the same wildcards, so each can be made from the other."""

    fields: dict[str, Setting]  # For errors to name.
    source: Glob
    template: str  # The target, with the source's wildcards in place of `{path}`.
    targets: dict[str, Glob]  # The template filled in for each language.
    respelled: dict[str, str]  # The languages that the entry spells in its own way, with their spellings.
    excluded: tuple[Glob, ...]
    skip: tuple[str, ...]
    format: str | None
    encoding: str | None

    @property
    def is_in_place(self) -> bool:
        """Tell whether each source holds its own translations."""
        return "target" not in self.fields

    def excludes(self, source: str) -> bool:
        return any(glob.match(source) is not None for glob in self.excluded)

    def is_target(self, path: str) -> bool:
        """Tell whether a path is where a translation would go, whether or not its source exists."""
        return not self.is_in_place and any(glob.match(path) is not None for glob in self.targets.values())

    def target_of(self, source: str, language: str) -> str | None:
        """Return the path of a source's translation, or None if the entry isn't about that source and language."""
        values = self.source.match(source)
        if values is None or language not in self.targets:
            return None
        return self.targets[language].fill(values)

    def target_spelled(self, spelling: str) -> Glob:
        """Return the target with this text in the place of the language."""
        return Glob(LANGUAGE_PLACEHOLDER.sub(spelling, self.template))


def read_entry(setting: Setting, targets: Targets) -> FileEntry:
    """Read an entry, and refuse whatever can be seen to be wrong without looking at the files."""
    fields = setting.fields(ENTRY_KEYS, {"source": _REQUIRED_KEYS["source"]})
    source = _read_source(fields["source"])
    format = _read_format(fields.get("format"))
    if _is_in_place(fields.get("target"), source, format):
        fields.pop("target", None)
        template = source.text
    else:
        fields = setting.fields(ENTRY_KEYS, _REQUIRED_KEYS)
        template = _read_template(fields["target"], source)
        if len(targets.spellings) > 1 and not LANGUAGE_PLACEHOLDER.search(template):
            raise fields["target"].error("is the same for all the languages. Put {language} in it.")

    respellings = _read_respellings(fields.get("languages"), targets)
    target_globs = {}
    for code, spelling in targets.spellings.items():
        target_globs[code] = Glob(_fill_language(template, spelling, respellings.get(code)))
        with fields.get("target", fields["source"]).blamed():
            check_spelled_inside(target_globs[code].text)

    return FileEntry(
        fields,
        source,
        template,
        target_globs,
        respelled=respellings,
        excluded=_read_excluded(fields.get("exclude"), source),
        skip=tuple(item.text() for item in _list_items(fields.get("skip"))),
        format=format,
        encoding=_read_encoding(fields.get("encoding")),
    )


def _is_in_place(target: Setting | None, source: Glob, format: str | None) -> bool:
    """Tell whether an entry is of multilingual files, and names no other place for their translations."""
    format = format or FORMAT_OF_ENDING.get(posixpath.splitext(source.text)[1].lower())
    if not format or not FORMATS[format].is_multilingual:
        return False
    return target is None or _read_template(target, source) == source.text


def _read_source(setting: Setting) -> Glob:
    path = read_path(setting)
    if is_rooted(path):
        raise setting.error("must be relative to the project's folder, so that it holds on any machine.")
    return Glob(_spell_out_wildcards(setting, posixpath.normpath(path)))


def _spell_out_wildcards(setting: Setting, path: str) -> str:
    """Return a pattern in which a final `**` has become `**/*`. Refuse a `**` that is only part of a name."""
    names = path.split("/")
    if any("**" in name and name != "**" for name in names):
        raise setting.error("has ** within a name. It stands for whole folders, as in docs/**/*.md.")
    if names[-1] == "**":
        return f"{path}/*"
    return path


def _read_template(setting: Setting, source: Glob) -> str:
    path = read_path(setting, may_have_placeholders=True)
    for placeholder in _BRACES.findall(path):
        if placeholder not in _PLACEHOLDERS:
            raise setting.error(
                f"has the unknown placeholder {placeholder}. {did_you_mean(placeholder, _PLACEHOLDERS)}"
            )
    if path.endswith("/"):
        raise setting.error(f"is a folder. Name the files too, as in {path}{{path}}.")

    template = _spell_out_wildcards(setting, drop_empty_names(path)).replace("{path}", source.tail)
    if Glob(template).wildcards == source.wildcards:
        return template
    if not source.wildcards:
        raise setting.error("has a wildcard, and its source has none. Name one file.")
    raise setting.error(
        f"must give each file of {source.text} its own name. Put {{path}} in it once, or else the source's wildcards "
        "in the same order."
    )


def _read_respellings(setting: Setting | None, targets: Targets) -> dict[str, str]:
    if setting is None:
        return {}
    respellings = {}
    for code, value in targets.read_table(setting).items():
        spelling = value.text()
        if not _RESPELLING.fullmatch(spelling) or not spelling.strip("."):
            raise value.error(f"is {spelling!r}, but must be a name such as pt_BR, which can't lead to another folder.")
        respellings[code] = spelling
    return respellings


def _fill_language(template: str, code: str, respelling: str | None) -> str:
    """Put a language in a template. A respelling stands for every placeholder of the language."""
    return LANGUAGE_PLACEHOLDER.sub(lambda match: respelling or SPELLINGS[match[1]](code), template)


def _read_excluded(setting: Setting | None, source: Glob) -> tuple[Glob, ...]:
    """Return the globs of the files to leave out.

    A pattern names files or folders. A bare name counts at any depth, and a path counts from the project's folder or
    from the source's fixed folder.
    """
    globs = []
    for item in _list_items(setting):
        path = read_path(item)
        if is_rooted(path) or path.startswith("!"):
            raise item.error(f"can't begin with {path[0]}. Give a name, or a path relative to the project's folder.")
        pattern = _spell_out_wildcards(item, drop_empty_names(path))
        starts = ["", source.base]
        if "/" not in path.rstrip("/"):
            starts = ["", source.base + ANY_FOLDERS]
        for start in starts:
            globs.append(Glob(start + pattern))
            globs.append(Glob(f"{start}{pattern}/{ANY_FOLDERS}*"))
    return tuple(globs)


def _list_items(setting: Setting | None) -> list[Setting]:
    """Return the items of an optional list of patterns. One text with a comma might be meant as one or as several."""
    if setting is None:
        return []
    if isinstance(setting.value, str) and "," in setting.value:
        raise setting.error('has a comma. Write a list, as in ["first", "second"].')
    return setting.items()


def _read_format(setting: Setting | None) -> str | None:
    if setting is None:
        return None
    name = setting.text()
    with setting.blamed():
        return format_of(None, name)


def _read_encoding(setting: Setting | None) -> str | None:
    if setting is None:
        return None
    name = setting.text()
    with setting.blamed():
        find_encoding(name)
    return name
