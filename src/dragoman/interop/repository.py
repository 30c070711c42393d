"""Find a model's files in a local folder or on the Hugging Face hub."""

from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any

from dragoman.errors import DragomanError
from dragoman.runtime.files import user_path
from dragoman.storage.manifest import WEIGHTS, damaged_file_error, read_json

Json = dict[str, Any]
# These are in order of preference. An index names the shards of a large model.
WEIGHT_FILES = (WEIGHTS, f"{WEIGHTS}.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")


@dataclass
class Repository:
    """A repository gives a model's files by name. From the hub it fetches only the named files, and never any code."""

    name: str
    on_hub: bool
    _revision: str | None = field(default=None, init=False)  # The hub's commit, once a file has been fetched.

    def find(self, file: str) -> Path | None:
        """Return the local path of a file, or None if the model has no such file."""
        if self.on_hub:
            return self._fetch(file)
        path = user_path(self.name) / file
        return path if path.is_file() else None

    def require(self, *files: str) -> Path:
        """Return the first of these files that the model has, or raise an error if it has none."""
        for file in files:
            path = self.find(file)
            if path:
                return path
        raise DragomanError(f"{self.name} has no {' or '.join(files)}. Give a model that has all of its files.")

    def json(self, file: str, optional: bool = False) -> Json:
        """Return the JSON object in a file. An `optional` file that is missing counts as empty."""
        if optional and not self.find(file):
            return {}
        path = self.require(file)
        content = read_json(path)
        if not isinstance(content, dict):
            raise damaged_file_error(path, "it isn't a JSON object")
        return content

    def _fetch(self, file: str) -> Path | None:
        """Look in the hub's cache first, so that a model that was used once opens offline and never changes unasked."""
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        try:
            location = try_to_load_from_cache(self.name, file, revision=self._revision)
            if location is None:
                location = hf_hub_download(self.name, file, revision=self._revision)
        except errors.RemoteEntryNotFoundError:
            return None
        except (OSError, errors.HfHubHTTPError, errors.HFValidationError) as error:
            if self._means_no_such_file(error):
                return None
            reason = str(error).strip().splitlines()[0].rstrip(".")
            raise DragomanError(
                f"There is no folder {self.name}, and the Hugging Face hub didn't give its {file}: {reason}. "
                "Check the name and the network."
            ) from error
        except Exception as error:  # The client lets through the errors of its HTTP and storage libraries.
            reason = str(error).strip() or type(error).__name__
            raise DragomanError(
                f"The download of {self.name}'s {file} broke off: {reason}. Check the network, and try again."
            ) from error
        if not isinstance(location, str):  # The cache remembers that there is no such file.
            return None
        path = Path(location)
        self._revision = path.parent.name  # All the files must be of one commit.
        return path

    def _means_no_such_file(self, error: Exception) -> bool:
        """Return whether a failed download shows only that the model lacks the file."""
        from huggingface_hub import errors, try_to_load_from_cache

        if not self._revision:  # No file has come yet, so the model itself may not exist.
            return False
        # A mirror's 404 lacks the header by which the hub's client knows a missing file from a failed connection.
        cause = error.__cause__
        if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == HTTPStatus.NOT_FOUND:
            return True
        # Other tools' downloads leave no record of the files that a model lacks. But weights are downloaded last, so
        # if they are in the cache, so are all the model's other files.
        locations = (try_to_load_from_cache(self.name, file, revision=self._revision) for file in WEIGHT_FILES)
        return any(isinstance(location, str) for location in locations)
