"""Multi30k has 31,014 image captions in English and German (Elliott, Frank, Sima'an and Specia, 2016)."""

from functools import partial
from pathlib import Path

from dragoman.data.aligned import read_aligned
from dragoman.data.datasets.downloads import download
from dragoman.data.parts import Part, Split
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Reading, Warn

URL = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
TIMEOUT_SECONDS = 4
PREFIXES: dict[Split, str] = {"train": "train", "valid": "val", "test": "test_2016_flickr"}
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
    return [Part(f"multi30k:{split}", split, partial(_read, split, source, target)) for split in PREFIXES]


def _read(split: Split, source: str, target: str, warn: Warn) -> Reading:
    source_file = _download_side(split, source)
    target_file = _download_side(split, target)
    return read_aligned(source_file, target_file, warn)


def _download_side(split: Split, language: str) -> Path:
    name = f"{PREFIXES[split]}.{language}.gz"
    return download("multi30k", f"{URL}/{name}", SHA256[name], TIMEOUT_SECONDS)
