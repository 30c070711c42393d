"""Load each of a project's models once, and only for a language that has something to translate."""

from dragoman.inference.loading import LoadedModel, in_direction, load
from dragoman.interop.locate import model_folder, warn_of_limits
from dragoman.memory.memory import Memory
from dragoman.project.settings import ProjectSettings
from dragoman.storage.manifest import read_manifest
from dragoman.translation.translator import Translator


class ProjectModels:
    """This holds one model at a time, so the languages that share a model should come together."""

    def __init__(self, settings: ProjectSettings, device: str) -> None:
        self._settings = settings
        self._device = device
        self._name = ""
        self._model: LoadedModel | None = None

    def check(self, language: str) -> None:
        """Refuse a language's model if it is missing or lacks the direction. Its weights aren't read."""
        settings = self._settings
        settings.check_model(language)
        with settings.blame_model(language):
            read_manifest(model_folder(settings.model_for(language))).direction(settings.source, language)

    def translator(self, language: str, memory: Memory) -> Translator:
        settings = self._settings
        name = settings.model_for(language)
        with settings.blame_model(language):
            if self._model and name == self._name and not settings.fast:  # An int8 model has a direction's shortlist.
                self._model = in_direction(self._model, name, settings.source, language)
            else:
                self._model = None
                self._model = load(name, settings.source, language, self._device, settings.fast)
                self._name = name
                warn_of_limits(name, self._model.manifest)
        return Translator(self._model, memory)
