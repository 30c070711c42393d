"""The paper's data (section 5.1) is WMT 2014's English-German and English-French (Bojar and others, 2014).

The addresses, checksums and layouts are those that TensorFlow Datasets 4.9.10 lists for `wmt14_translate`.
"""

import gzip
import logging
import re
import tarfile
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from dragoman.data.aligned import ALIGNED_LAYOUT, read_aligned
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
    split: Split
    url: str
    member_pattern: str  # The name of each side's file in the archive. See `member`.
    foreign_languages: tuple[str, ...] = ("de", "fr")

    def member(self, language: str, foreign: str) -> str:
        """Return the name of one language's file in the archive. `foreign` is the language beside English."""
        kind = "ref" if language == "en" else "src"
        return self.member_pattern.format(language=language, foreign=foreign, kind=kind)


SUBCORPORA = (
    Subcorpus("europarl", "train", EUROPARL, "training/europarl-v7.{foreign}-en.{language}"),
    Subcorpus("commoncrawl", "train", COMMON_CRAWL, "commoncrawl.{foreign}-en.{language}"),
    Subcorpus("news-commentary", "train", NEWS_COMMENTARY, "training/news-commentary-v9.{foreign}-en.{language}"),
    Subcorpus("un", "train", UNITED_NATIONS, "un/undoc.2000.{foreign}-en.{language}", foreign_languages=("fr",)),
    Subcorpus("giga", "train", GIGA, "giga-fren.release2.fixed.{language}.gz", foreign_languages=("fr",)),
    Subcorpus("newstest2013", "valid", DEVELOPMENT, "dev/newstest2013.{language}"),
    Subcorpus("newstest2014", "test", DEVELOPMENT, "dev/newstest2014-{foreign}en-{kind}.{language}.sgm"),
)

# The SGML files aren't well-formed, and their text isn't escaped.
_SEGMENT = re.compile(r'<seg id="\d+">(?P<text>.*)</seg>')


def parts(source: str, target: str) -> list[Part]:
    if {source, target} not in ({"en", "de"}, {"en", "fr"}):
        raise DragomanError(f"wmt14 has no {source} to {target}. Use English with de or fr, either way round.")
    foreign = target if source == "en" else source
    subcorpora = [subcorpus for subcorpus in SUBCORPORA if foreign in subcorpus.foreign_languages]
    return [_make_part(subcorpus, source, target, foreign) for subcorpus in subcorpora]


def _make_part(subcorpus: Subcorpus, source: str, target: str, foreign: str) -> Part:
    members = [subcorpus.member(source, foreign), subcorpus.member(target, foreign)]
    return Part(
        name=f"wmt14's {subcorpus.name}",
        split=subcorpus.split,
        open=partial(_read, subcorpus.url, members),
        stamp=partial(repr, (SHA256[subcorpus.url], members)),
    )


def _read(url: str, members: list[str], warn: Warn) -> Reading:
    """Read two members of an archive, the source's and the target's."""
    recipe = f"{SHA256[url]} {sorted(members)}"
    folder = cached_folder("wmt14", [], recipe, partial(_unpack, url, members))
    source_file, target_file = (folder / _unpacked_name(member) for member in members)
    if source_file.suffix != ".sgm":
        return read_aligned(source_file, target_file, warn)
    sources = _read_sgml(source_file)
    targets = _read_sgml(target_file)
    return Reading(ALIGNED_LAYOUT, [Pair(source, target) for source, target in zip(sources, targets, strict=True)])


def _read_sgml(path: Path) -> list[str]:
    return _SEGMENT.findall("\n".join(read_lines(path)))


def _unpack(url: str, members: list[str], folder: Path) -> None:
    """Unpack some members of an archive in one pass, under names of our own."""
    path = download("wmt14", url, SHA256[url], TIMEOUT_SECONDS)
    log.info(f"Unpacking {path.name}.")
    missing = set(members)
    with tarfile.open(path, "r|*") as archive:
        for entry in archive:
            member = entry.name.removeprefix("./")
            if member not in missing:
                continue
            stream = archive.extractfile(entry)
            if stream:
                _unpack_member(member, stream, folder)
                missing.remove(member)
            if not missing:
                return
    raise DragomanError(f"{path} lacks {min(missing)}. Unpack it yourself, and give its files as the corpus.")


def _unpack_member(member: str, stream: IO[bytes], folder: Path) -> None:
    """Write out a member's text. A NUL, which our readers refuse, becomes a space."""
    text = gzip.GzipFile(fileobj=stream) if member.endswith(".gz") else stream
    with (folder / _unpacked_name(member)).open("wb") as file:
        for block in iter(partial(text.read, BLOCK_BYTES), b""):
            file.write(block.replace(b"\0", b" "))


def _unpacked_name(member: str) -> str:
    return member.rpartition("/")[2].removesuffix(".gz")
