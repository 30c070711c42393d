"""Download the files of the named data sets."""

import hashlib
import logging
import os
import shutil
from pathlib import Path
from typing import BinaryIO

from dragoman.errors import DragomanError
from dragoman.runtime.cache import cache_section
from dragoman.runtime.files import atomic_writer

log = logging.getLogger(__name__)

_CHUNK_BYTES = 1 << 20


def download(data_set: str, url: str, sha256: str, timeout: float) -> Path:
    """Return a verified file: from `DRAGOMAN_DATA`, else the cache, else a mirror or its own address.

    `timeout` is the longest that the server may stay silent, in seconds.
    """
    name = url.rpartition("/")[2]
    local = _find_local_copy(data_set, name, sha256)
    if local:
        return local
    cached = cache_section(data_set, create=True) / name
    if _has_checksum(cached, sha256):
        return cached

    mirror = os.environ.get(f"DRAGOMAN_{data_set.upper()}_URL")
    if mirror:
        url = f"{mirror.rstrip('/')}/{name}"
    log.info(f"Downloading {url}")
    with atomic_writer(cached) as file:
        fault = _fetch(url, file, sha256, timeout)
        if fault:
            remedy = f"Connect to the internet, or put the files in $DRAGOMAN_DATA/{data_set}."
            raise DragomanError(f"Can't download {url} ({fault}). {remedy}")
    return cached


def _find_local_copy(data_set: str, name: str, sha256: str) -> Path | None:
    folder = os.environ.get("DRAGOMAN_DATA")
    if not folder:
        return None
    path = Path(folder, data_set, name)
    if not path.exists():
        return None
    if not _has_checksum(path, sha256):
        raise DragomanError(f"{path} isn't the published file: its checksum differs. Replace or remove it.")
    return path


def _fetch(url: str, file: BinaryIO, sha256: str, timeout: float) -> str | None:
    """Download into a file, and return what went wrong, if anything did."""
    # Most commands never need an HTTP client.
    from http.client import HTTPException
    from urllib.error import URLError
    from urllib.request import Request, urlopen

    try:
        # Some hosts refuse urllib's default user agent.
        request = Request(url, headers={"User-Agent": "dragoman"})
        with urlopen(request, timeout=timeout) as response:
            shutil.copyfileobj(response, file, _CHUNK_BYTES)
        file.flush()
    except URLError as error:
        if isinstance(error.reason, OSError):  # It is why the connection failed.
            return _describe(error.reason)
        return _describe(error)
    except (OSError, HTTPException, ValueError) as error:  # A ValueError is for a mirror that is no URL.
        return _describe(error)
    if not _has_checksum(Path(file.name), sha256):
        return "its checksum differs"
    return None


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return type(error).__name__


def _has_checksum(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256
