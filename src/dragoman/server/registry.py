"""The registry of the models that a server has, by direction."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from babel import Locale

from dragoman.data.glossaries import read_glossary
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Columns
from dragoman.interop.locate import model_folder, stable_name, warn_of_limits
from dragoman.memory.memory import Memory
from dragoman.options import TranslationOptions
from dragoman.protect.glossary import Glossary
from dragoman.runtime.files import user_path
from dragoman.server.workers import BackendKey
from dragoman.storage.calibration import Calibration, read_calibration
from dragoman.storage.manifest import ANY_LANGUAGE, Direction, Manifest, read_manifest
from dragoman.storage.tokenizers import Vocabularies, read_vocabularies
from dragoman.text.languages import Languages, base_language, closest_codes, language_code, same_language, spell_tag

log = logging.getLogger(__name__)

MAX_DIRECTIONS = 1000  # The most directions that are served from one model.
MAX_FAST_DIRECTIONS = 64  # With --fast, each direction has a copy of the weights.

# LibreTranslate's own codes, and the two codes that clients use for Norwegian.
_OTHER_NAMES = {"pb": "pt-br", "zt": "zh-hant", "nb": "no", "no": "nb"}


@dataclass(frozen=True, eq=False)
class ServedModel:
    """One direction of a model, with all that is needed to translate except the weights, which the workers hold."""

    name: str  # As the user named it.
    manifest: Manifest
    direction: Direction
    vocabularies: Vocabularies
    calibration: Calibration
    backend: BackendKey
    beam: int
    memory: Memory
    glossary: Glossary | None = None

    @property
    def languages(self) -> Languages:
        return self.direction.source, self.direction.target

    @property
    def options(self) -> TranslationOptions:
        return TranslationOptions(beam=self.beam, glossary=self.glossary)


class ModelRegistry:
    """The served models, one for each direction. As a string, it is the list of directions that messages give.

    A direction is never served by chaining two models through a third language.
    """

    def __init__(self, models: Iterable[ServedModel]) -> None:
        self.by_direction: dict[Languages, ServedModel] = {}
        for model in models:
            if model.languages in self.by_direction:
                other = self.by_direction[model.languages]
                source, target = model.languages
                raise DragomanError(
                    f"{other.name} and {model.name} both translate {source} to {target}. Serve one of them."
                )
            self.by_direction[model.languages] = model
        # Both lists are without repeats, and in the order of the models.
        self.languages = list(dict.fromkeys(code for direction in self.by_direction for code in direction))
        self.backends = list(dict.fromkeys(model.backend for model in self.by_direction.values()))

    def __str__(self) -> str:
        return ", ".join(f"{spell_tag(source)} to {spell_tag(target)}" for source, target in self.by_direction)

    @property
    def first_direction(self) -> Languages:
        return next(iter(self.by_direction))

    def memories(self) -> dict[Languages, Memory]:
        return {direction: model.memory for direction, model in self.by_direction.items()}

    def targets_of(self, language: str) -> list[str]:
        """Return the languages that `language` is translated to."""
        return [target for source, target in self.by_direction if source == language]

    def sources_of(self, language: str) -> list[str]:
        """Return the languages that are translated to `language`."""
        return [source for source, target in self.by_direction if target == language]

    def resolve_language(self, name: str) -> str:
        """Return the server's own code for a language that a client names. `EN`, `eng` and `en-US` all find `en`."""
        code = language_code(name)
        codes = closest_codes(code, self.languages) or closest_codes(_OTHER_NAMES.get(code, code), self.languages)
        if not codes:
            raise DragomanError(f"{name!r} is not supported. This server translates {self}.")
        if len(codes) > 1:
            choices = " or ".join(map(spell_tag, codes))
            raise DragomanError(f"{name!r} could mean {choices}. This server translates {self}.")
        return codes[0]

    def serves(self, source: str, target: str) -> bool:
        """Tell whether any variety of one language is translated to any variety of the other."""
        return any(
            same_language(served_source, source) and same_language(served_target, target)
            for served_source, served_target in self.by_direction
        )

    def find(self, source: str, target: str) -> ServedModel:
        """Return the model of a direction, which is given in the server's own codes."""
        if (source, target) not in self.by_direction:
            raise DragomanError(f"{spell_tag(source)} to {spell_tag(target)} is not supported, but {self} is.")
        return self.by_direction[source, target]

    def add_memory(self, argument: str, columns: Columns = None) -> None:
        """Add `FROM:TO=CORPUS`, or add `CORPUS` to each direction whose languages the corpus names.

        Only the server's own process holds a memory. The workers get just the ids of the matches.
        """
        model, corpus = self._parse_argument(argument)
        if model:
            self._update(replace(model, memory=model.memory.with_corpora(corpus, columns)))
        else:
            self._add_memory_where_it_fits(corpus, columns)

    def add_glossary(self, argument: str) -> None:
        """Add the glossary `FILE` or `FROM:TO=FILE`.

        A glossary with no header would fit any direction, so its direction is never guessed.
        """
        model, file = self._parse_argument(argument)
        if not model:
            raise self._direction_needed_error("--glossary", argument)
        source, target = model.languages
        if model.glossary:
            raise DragomanError(f"There are two glossaries for {source} to {target}. Join them into one file.")
        self._update(replace(model, glossary=read_glossary(user_path(file), source, target)))

    def _add_memory_where_it_fits(self, corpus: str, columns: Columns) -> None:
        """Add a corpus to each direction whose languages it names. Raise an error if it fits no direction."""
        errors: dict[Languages, DragomanError] = {}
        for model in list(self.by_direction.values()):
            try:
                memory = model.memory.with_corpora(corpus, columns)
            except DragomanError as error:
                errors[model.languages] = error
                continue
            if not memory.names_languages:
                raise self._direction_needed_error("--memory", corpus)
            self._update(replace(model, memory=memory))

        if len(errors) == len(self.by_direction):
            raise errors[self.first_direction]
        for (source, target), reason in errors.items():
            log.info(f"Not used for {source} to {target}: {reason}")

    def _update(self, model: ServedModel) -> None:
        self.by_direction[model.languages] = model

    def _parse_argument(self, argument: str) -> tuple[ServedModel | None, str]:
        """Split `[FROM:TO=]NAME` into the model that it is for, and the name.

        Without a direction, the model is the only one, or None if there are several.
        """
        direction, equals, name = argument.partition("=")
        source, colon, target = direction.partition(":")
        if equals and colon and not user_path(argument).exists():
            return self.find(self.resolve_language(source), self.resolve_language(target)), name
        if len(self.by_direction) == 1:
            return self.by_direction[self.first_direction], argument
        return None, argument

    def _direction_needed_error(self, flag: str, argument: str) -> DragomanError:
        source, target = self.first_direction
        return DragomanError(f"There are several directions. Name one, as in {flag} {source}:{target}={argument}")


def read_registry(
    models: Sequence[str], source: str | None, target: str | None, beam: int | None, fast: bool
) -> ModelRegistry:
    """Register every direction of these models, or only the directions from `source` and to `target`.

    No weights are read.
    """
    served: list[ServedModel] = []
    for name in models:
        served += _read_model(name, source, target, beam, fast)
    return ModelRegistry(served)


def _read_model(
    name: str, source: str | None, target: str | None, beam: int | None, fast: bool
) -> Iterator[ServedModel]:
    """Yield an entry for each direction of a model that is to be served."""
    folder = model_folder(name)
    manifest = read_manifest(folder)
    calibration = read_calibration(folder)
    vocabularies = read_vocabularies(folder, manifest)
    decoding = manifest.decoding.with_beam(beam)
    directions = manifest.matching_directions(source, target)
    _check_direction_count(name, manifest, len(directions), fast)
    warn_of_limits(name, manifest)

    for direction in directions:
        if ANY_LANGUAGE in (direction.source, direction.target):
            raise DragomanError(f"{name} doesn't name its languages. Give them with --from and --to.")
        # The directions share one backend, except with --fast, where a backend has a shortlist for one target language.
        loaded_as = direction if fast else directions[0]
        yield ServedModel(
            name=name,
            manifest=manifest,
            direction=direction,
            vocabularies=vocabularies,
            calibration=calibration.for_direction(manifest, direction),
            backend=BackendKey(stable_name(name), loaded_as.source, loaded_as.target, vocabularies.fingerprint),
            beam=decoding.beam,
            memory=Memory((direction.source, direction.target)),
        )


def _check_direction_count(name: str, manifest: Manifest, count: int, fast: bool) -> None:
    if count == 0:
        raise DragomanError(f"{name} translates {manifest.describe_directions()}, which --from and --to leave out.")
    if fast and count > MAX_FAST_DIRECTIONS:
        limit = f"{MAX_FAST_DIRECTIONS:,} can be served with --fast"
    elif count > MAX_DIRECTIONS:
        limit = f"{MAX_DIRECTIONS:,} can be served"
    else:
        return
    raise DragomanError(f"{name} has {count:,} directions, and {limit}. Narrow them with --from or --to.")


def language_name(code: str) -> str:
    """Return a language's English name, such as `Portuguese (BR)` for `pt-br`, or else its code."""
    tag = spell_tag(code)
    name = Locale("en").languages.get(base_language(code))
    if not name:
        return tag
    _, _, variety = tag.partition("-")
    if variety:
        return f"{name} ({variety})"
    return str(name)
