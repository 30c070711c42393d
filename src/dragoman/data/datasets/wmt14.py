"""The paper's data (section 5.1) is WMT 2014's English-German and English-French (Bojar and others, 2014).

The addresses, checksums and layouts are those that TensorFlow Datasets 4.9.10 lists for `wmt14_translate`.
"""

import gzip
import logging
import re
import tarfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dragoman.data.aligned import ALIGNED, read_aligned
from dragoman.data.datasets.downloads import download
from dragoman.data.parts import Part, Split
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Pair, Reading, Warn
from dragoman.runtime.cache import cached_folder
from dragoman.text.lines import BLOCK_BYTES, read_lines

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60
DEVELOPMENT = "http://data.statmt.org/wmt19/translation-task/dev.tgz"
EUROPARL = "http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz"
COMMON_CRAWL = "http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz"
NEWS_COMMENTARY = "http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz"
UNITED_NATIONS = "http://www.statmt.org/wmt13/training-parallel-un.tgz"
GIGA = "http://www.statmt.org/wmt10/training-giga-fren.tar"
SHA256 = {
    DEVELOPMENT: "7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7",
    EUROPARL: "0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
    COMMON_CRAWL: "c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
    NEWS_COMMENTARY: "cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485",
    UNITED_NATIONS: "29141b5c1eba149a94f7a59d3b1a834b2e47fe0f8758d68dcd77a3d3f497ee47",
    GIGA: "3ff8319f6919393520559bfbc7ad6a747ec81b3abc7be9993b338d4b017b4d9a",
}


class Subcorpus(NamedTuple):
    name: str
    role: Split
    url: str
    member: str  # In the archive. `other` is the language that isn't English, and `side` the file's own.
    others: tuple[str, ...] = ("de", "fr")


SUBCORPORA = (
    Subcorpus("europarl", "train", EUROPARL, "training/europarl-v7.{other}-en.{side}"),
    Subcorpus("commoncrawl", "train", COMMON_CRAWL, "commoncrawl.{other}-en.{side}"),
    Subcorpus("news-commentary", "train", NEWS_COMMENTARY, "training/news-commentary-v9.{other}-en.{side}"),
    Subcorpus("un", "train", UNITED_NATIONS, "un/undoc.2000.{other}-en.{side}", ("fr",)),
    Subcorpus("giga", "train", GIGA, "giga-fren.release2.fixed.{side}.gz", ("fr",)),
    Subcorpus("newstest2013", "valid", DEVELOPMENT, "dev/newstest2013.{side}"),
    Subcorpus("newstest2014", "test", DEVELOPMENT, "dev/newstest2014-{other}en-{part}.{side}.sgm"),
)
_SEGMENT = re.compile(r'<seg id="\d+">(.*)</seg>')  # The files aren't well-formed, and their text isn't escaped.


def parts(source: str, target: str) -> list[Part]:
    if {source, target} not in ({"en", "de"}, {"en", "fr"}):
        raise DragomanError(f"wmt14 has no {source} to {target}. Use English with de or fr, either way round.")
    (other,) = {source, target} - {"en"}
    found = []
    for each in (each for each in SUBCORPORA if other in each.others):
        members = [
            each.member.format(other=other, side=side, part="ref" if side == "en" else "src")
            for side in (source, target)
        ]
        stamp = partial(repr, (SHA256[each.url], members))
        found.append(Part(f"wmt14's {each.name}", each.role, partial(_read, each.url, members), stamp=stamp))
    return found


def _read(url: str, members: list[str], warn: Warn) -> Reading:
    folder = cached_folder("wmt14", [], f"{SHA256[url]} {sorted(members)}", partial(_unpack, url, members))
    source, target = (folder / _unpacked_name(member) for member in members)
    if source.suffix != ".sgm":
        return read_aligned(source, target, warn)
    sides = (_SEGMENT.findall("\n".join(read_lines(path))) for path in (source, target))
    return Reading(ALIGNED, [Pair(*pair) for pair in zip(*sides, strict=True)])


def _unpack(url: str, members: list[str], folder: Path) -> None:
    """Unpack the members in one pass, under names of our own. A NUL, which readers refuse, becomes a space."""
    path, wanted = download("wmt14", url, SHA256[url], TIMEOUT_SECONDS), set(members)
    log.info(f"Unpacking {path.name}.")
    with tarfile.open(path, "r|*") as archive:
        for entry in archive:
            if (name := entry.name.removeprefix("./")) in wanted and (packed := archive.extractfile(entry)):
                wanted.remove(name)
                text = gzip.GzipFile(fileobj=packed) if name.endswith(".gz") else packed
                with (folder / _unpacked_name(name)).open("wb") as file:
                    while chunk := text.read(BLOCK_BYTES):
                        file.write(chunk.replace(b"\0", b" "))
            if not wanted:
                return
    raise DragomanError(f"{path} lacks {min(wanted)}. Unpack it yourself, and give its files as the corpus.")


def _unpacked_name(member: str) -> str:
    return member.rpartition("/")[2].removesuffix(".gz")
