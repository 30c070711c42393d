"""The registry of the models that a server has, by direction."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from babel import Locale

from dragoman.data.glossaries import read_glossary
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Columns
from dragoman.interop.locate import lasting_name, model_folder, warn_of_limits
from dragoman.memory.memory import Memory
from dragoman.protect.glossary import Glossary
from dragoman.runtime.files import user_path
from dragoman.server.workers import BackendKey
from dragoman.storage.calibration import Calibration, read_calibration
from dragoman.storage.manifest import ANY_LANGUAGE, Direction, Manifest, read_manifest
from dragoman.storage.tokenizers import Vocabularies, read_vocabularies
from dragoman.text.languages import base_language, closest, language_code, same_language, spelled_tag

log = logging.getLogger(__name__)

MAX_DIRECTIONS, MAX_FAST_DIRECTIONS = 1000, 64  # Of one model. With --fast, each has a copy of the weights.


@dataclass(frozen=True, eq=False)
class ServedModel:
    name: str  # As the user named it.
    manifest: Manifest
    direction: Direction
    vocabularies: Vocabularies
    calibration: Calibration
    backend: BackendKey
    beam: int
    memory: Memory
    glossary: Glossary | None = None


class ModelRegistry:
    def __init__(self, models: Iterable[ServedModel]) -> None:
        self.by_direction: dict[tuple[str, str], ServedModel] = {}
        for served in models:
            source, target = served.direction.source, served.direction.target
            if (other := self.by_direction.setdefault((source, target), served)) is not served:
                raise DragomanError(
                    f"{other.name} and {served.name} both translate {source} to {target}. Serve one of them."
                )
        self.languages = list(dict.fromkeys(code for direction in self.by_direction for code in direction))
        self.backends = list(dict.fromkeys(served.backend for served in self.by_direction.values()))

    def __str__(self) -> str:
        return ", ".join(f"{spelled_tag(source)} to {spelled_tag(target)}" for source, target in self.by_direction)

    def targets(self, source: str) -> list[str]:
        return [target for own, target in self.by_direction if own == source]

    def sources(self, target: str) -> list[str]:
        return [source for source, own in self.by_direction if own == target]

    def language(self, asked: str) -> str:
        """Return the server's own code for a language that a client names. `EN`, `eng` and `en-US` all find `en`."""
        if len(found := closest(language_code(asked), self.languages)) != 1:
            problem = f"could mean {' or '.join(map(spelled_tag, found))}" if found else "is not supported"
            raise DragomanError(f"{asked!r} {problem}. This server translates {self}.")
        return found[0]

    def serves(self, source: str, target: str) -> bool:
        return any(same_language(own[0], source) and same_language(own[1], target) for own in self.by_direction)

    def find(self, source: str, target: str) -> ServedModel:
        if (source, target) not in self.by_direction:
            raise DragomanError(f"{spelled_tag(source)} to {spelled_tag(target)} is not supported, but {self} is.")
        return self.by_direction[source, target]

    def add_memory(self, argument: str, columns: Columns = None) -> None:
        """Add `FROM:TO=CORPUS`, or add `CORPUS` to each direction whose languages it says that it has."""
        named, corpus = self._named(argument)
        refusals = {}
        for direction, served in ((key, each) for key, each in self.by_direction.items() if named in (None, each)):
            try:
                memory = served.memory.with_corpora(corpus, columns)
            except DragomanError as error:
                refusals[direction] = error
                continue
            if not (named or memory.names_languages):
                raise self._unnamed("--memory", argument)
            self.by_direction[direction] = replace(served, memory=memory)
        if len(refusals) == (1 if named else len(self.by_direction)):
            raise next(iter(refusals.values()))
        for (source, target), refusal in refusals.items():
            log.info(f"Not used for {source} to {target}: {refusal}")

    def add_glossary(self, argument: str) -> None:
        """Add `FILE` or `FROM:TO=FILE`. A glossary with no header would fit any direction, so none is guessed."""
        served, file = self._named(argument)
        if not served:
            raise self._unnamed("--glossary", argument)
        source, target = served.direction.source, served.direction.target
        if served.glossary:
            raise DragomanError(f"There are two glossaries for {source} to {target}. Join them into one file.")
        self.by_direction[source, target] = replace(served, glossary=read_glossary(user_path(file), source, target))

    def _named(self, argument: str) -> tuple[ServedModel | None, str]:
        """Return the model that `FROM:TO=NAME` is for, or else the only one, and the name."""
        named, equals, name = argument.partition("=")
        if equals and ":" in named and not user_path(argument).exists():
            return self.find(*map(self.language, named.split(":", 1))), name
        return next(iter(self.by_direction.values())) if len(self.by_direction) == 1 else None, argument

    def _unnamed(self, flag: str, argument: str) -> DragomanError:
        example = ":".join(next(iter(self.by_direction)))
        return DragomanError(f"There are several directions. Name one, as in {flag} {example}={argument}")


def read_registry(
    models: Sequence[str], source: str | None, target: str | None, beam: int | None, fast: bool
) -> ModelRegistry:
    """Register every direction of these models, or those from `source` and to `target`. No weights are read."""
    served = []
    for model in models:
        folder = model_folder(model)
        manifest, calibration = read_manifest(folder), read_calibration(folder)
        vocabularies, width = read_vocabularies(folder, manifest), manifest.decoding.with_beam(beam).beam
        if not (directions := manifest.matching(source, target)):
            raise DragomanError(
                f"{model} translates {manifest.describe_directions()}, which --from and --to leave out."
            )
        if len(directions) > (most := MAX_FAST_DIRECTIONS if fast else MAX_DIRECTIONS):
            raise DragomanError(
                f"{model} has {len(directions):,} directions, and {most:,} can be served"
                f"{' with --fast' * fast}. Narrow them with --from or --to."
            )
        warn_of_limits(model, manifest)
        for direction in directions:
            if ANY_LANGUAGE in (direction.source, direction.target):
                raise DragomanError(f"{model} doesn't name its languages. Give them with --from and --to.")
            own = direction if fast else directions[0]  # A fast backend has a shortlist for one target language.
            backend = BackendKey(lasting_name(model), own.source, own.target, vocabularies.fingerprint)
            served.append(
                ServedModel(
                    model,
                    manifest,
                    direction,
                    vocabularies,
                    calibration.of(manifest, direction),
                    backend,
                    width,
                    Memory((direction.source, direction.target)),
                )
            )
    return ModelRegistry(served)


def language_name(code: str) -> str:
    """Return a language's English name, such as `Portuguese (BR)` for `pt-br`, or else its code."""
    name, variety = Locale("en").languages.get(base_language(code)), spelled_tag(code).partition("-")[2]
    return f"{name} ({variety})" if name and variety else str(name or spelled_tag(code))
