"""Multi30k: 31,014 image captions in English and German, by Elliott, Frank, Sima'an and Specia (2016)."""

import logging
import os
from functools import partial
from pathlib import Path

from dragoman.corpus.pairs import Part, Reading, Role, aligned_files
from dragoman.errors import DragomanError
from dragoman.files import cache_folder

log = logging.getLogger(__name__)

URL = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
TIMEOUT_SECONDS = 4
PREFIXES: dict[Role, str] = {"train": "train", "valid": "val", "test": "test_2016_flickr"}
SHA256 = {
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
}


def parts(source: str, target: str) -> list[Part]:
    if {source, target} != {"en", "de"}:
        raise DragomanError(f"multi30k has no {source} to {target}. Use --from en --to de, or the reverse.")
    return [Part(f"multi30k:{role}", role, partial(_read, role, source, target)) for role in PREFIXES]


def _read(role: Role, source: str, target: str) -> Reading:
    return aligned_files(fetch(f"{PREFIXES[role]}.{source}.gz"), fetch(f"{PREFIXES[role]}.{target}.gz")).open()


def fetch(name: str) -> Path:
    """One of the files, its checksum verified: from `DRAGOMAN_DATA`, else the cache, else a download."""
    import pooch  # It brings an HTTP client, which most commands never need.

    def is_genuine(path: Path) -> bool:
        return path.is_file() and pooch.file_hash(str(path)) == SHA256[name]

    if (data := os.environ.get("DRAGOMAN_DATA")) and (local := Path(data, "multi30k", name)).exists():
        if not is_genuine(local):
            raise DragomanError(f"{local} isn't the published file: its checksum differs. Replace or remove it.")
        return local
    cached = cache_folder() / "multi30k" / name
    if is_genuine(cached):
        return cached

    url = f"{os.environ.get('DRAGOMAN_MULTI30K_URL', URL).rstrip('/')}/{name}"
    log.info(f"Downloading {url}")
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, SHA256[name], name, cached.parent, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS))
    except (OSError, ValueError) as error:
        reason = type(error).__name__ if isinstance(error, OSError) else "its checksum differs"
        raise DragomanError(
            f"Can't download {url} ({reason}). Connect to the internet, or put the files in $DRAGOMAN_DATA/multi30k."
        ) from error
    return cached
