"""Replay the history of a repository's Markdown through `dragoman sync`, with corrections between the commits.

After each commit, a word is put into some translated paragraphs of each language. A correction must be in its page for
as long as its source is, and in the memory after that. Only texts that the commit before lacked may reach the model.
"""

import json
import logging
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import dragoman
from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute
from benchmarks.common.files import write_lines
from benchmarks.common.reporting import print_table
from dragoman.documents import blocks, extract
from dragoman.documents.coded_text import CodedText
from dragoman.documents.document import Block, InputFile

CORRECTIONS_PER_COMMIT = 3


class Correction(NamedTuple):
    language: str
    source: str  # The content of its block in the source.
    word: str


def git(repository: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=repository, check=True, capture_output=True).stdout


def read_versions(repository: Path, paths: list[str], last: str, count: int) -> list[dict[str, bytes]]:
    """Return the pages as they were at each of the last commits that changed them, the oldest first."""
    commits = git(repository, "log", "--format=%H", f"--max-count={count + 1}", last, "--", *paths).decode().split()
    versions = []
    for commit in reversed(commits):
        names = git(repository, "ls-tree", "-r", "--name-only", commit, "--", *paths).decode().splitlines()
        versions.append({name: git(repository, "show", f"{commit}:{name}") for name in names if name.endswith(".md")})
    return versions


def toy_versions() -> list[dict[str, bytes]]:
    sentences = [pair.source for pair in toys.pairs()]
    return [{"a.md": "\n\n".join(sentences[start : start + 4]).encode()} for start in range(3)]


def read_blocks(content: bytes) -> list[Block]:
    return blocks(extract(InputFile(content, "page", "markdown", "en", "de")))


def texts_by_block(pages: dict[str, bytes]) -> list[tuple[str, list[str]]]:
    """Return the content of each block, with the texts that a translator would be given for it."""
    texts = []
    for content in pages.values():
        document = extract(InputFile(content, "page", "markdown", "en", "de"))
        coded = {segment.id: CodedText(segment).text for segment in document.segments}
        texts += [(block.kind + block.content, [coded[id] for id in block.segment_ids]) for block in blocks(document)]
    return texts


class Replay:
    def __init__(self, folder: Path, model: str, languages: list[str]) -> None:
        self.folder = folder
        self.languages = languages
        self.counts = Counter[str]()
        self._pages: dict[str, bytes] = {}
        self._corrections: list[Correction] = []
        self._random = random.Random(0)
        settings = ['source = "en"', f"targets = {json.dumps(languages)}", f"model = {json.dumps(model)}"]
        entry = ["[[files]]", 'source = "en/**/*.md"', 'target = "{language}/{path}"']
        write_lines(folder / "dragoman.toml", settings + entry)

    def commit(self, pages: dict[str, bytes]) -> None:
        is_first = not self._pages
        changed_texts = self._changed_texts(pages)
        self._write_sources(pages)
        translated = self._sync()
        if not is_first:
            self.counts["Texts given to the translator"] += len(translated)
            self.counts["Of those, from unchanged paragraphs"] += len([t for t in translated if t not in changed_texts])
            self._check_corrections()
        self._correct()
        self.counts["Texts that a correction reached elsewhere"] += len(self._sync())

    def _changed_texts(self, pages: dict[str, bytes]) -> set[str]:
        old = Counter(content for content, _ in texts_by_block(self._pages))
        new_blocks = texts_by_block(pages)
        added = Counter(content for content, _ in new_blocks) - old
        return {text for content, texts in new_blocks if content in added for text in texts}

    def _write_sources(self, pages: dict[str, bytes]) -> None:
        for name in self._pages:
            (self.folder / "en" / name).unlink()
        for name, content in pages.items():
            (self.folder / "en" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "en" / name).write_bytes(content)
        self._pages = pages

    def _sync(self) -> list[str]:
        """Run `sync`, and return the texts that its translators were given."""
        with patch.object(dragoman.Translator, "n_best", autospec=True, side_effect=dragoman.Translator.n_best) as spy:
            report = dragoman.sync(self.folder)
        self.counts["Problems"] += len(report.problems)
        return [source.text for call in spy.call_args_list for source in call.args[1]]

    def _correct(self) -> None:
        for language in self.languages:
            for _ in range(CORRECTIONS_PER_COMMIT):
                self._correct_page(language, self._random.choice(sorted(self._pages)))

    def _correct_page(self, language: str, name: str) -> None:
        path = self.folder / language / name
        text = path.read_text(encoding="utf-8")
        candidates = []
        for source, translation in zip(read_blocks(self._pages[name]), read_blocks(text.encode()), strict=True):
            is_corrected = any(correction.source == source.content for correction in self._corrections)
            if source.kind == "paragraph" and not is_corrected and text.count(translation.typed) == 1:
                candidates.append((source, translation))
        if candidates:
            source, translation = self._random.choice(candidates)
            word = f"Korrektur{len(self._corrections):04}"
            path.write_text(text.replace(translation.typed, f"{translation.typed} {word}"), encoding="utf-8")
            self._corrections.append(Correction(language, source.content, word))
            self.counts["Corrections"] += 1

    def _check_corrections(self) -> None:
        sources = {block.content for content in self._pages.values() for block in read_blocks(content)}
        memory = (self.folder / "dragoman.memory.tsv").read_text(encoding="utf-8")
        pages = {}
        for language in self.languages:
            pages[language] = "".join(
                path.read_text(encoding="utf-8") for path in (self.folder / language).rglob("*.md")
            )
        for correction in self._corrections:
            must_be_in = pages[correction.language] if correction.source in sources else memory
            self.counts["Times that a correction was missing"] += int(correction.word not in must_be_in)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.t5, help="A model from English into the languages.")
    parser.add_size(
        "--languages", full=["de", "fr", "ro"], toy=["de"], type=str, help="The languages to translate into."
    )
    parser.add_argument("--repository", type=absolute, default=Path.cwd(), help="By default, this one.")
    parser.add_argument("--paths", nargs="+", default=["docs", "README.md"], help="Its pages, or their folders.")
    parser.add_argument("--last", default="HEAD", help="The last commit.")
    parser.add_size("--commits", full=20, toy=2, help="How many commits to replay.")
    arguments = parser.parse()
    versions = toy_versions()
    if not arguments.toy:
        versions = read_versions(arguments.repository, arguments.paths, arguments.last, arguments.commits)

    logging.disable(logging.WARNING)  # There is a warning for each doubtful sentence.
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as name, patch.dict("os.environ", DRAGOMAN_STATE=f"{name}/state"):
        replay = Replay(Path(name), arguments.model, arguments.languages)
        for pages in versions:
            replay.commit(pages)
    row = {"Commits": len(versions) - 1, **replay.counts, "Minutes": f"{(time.perf_counter() - began) / 60:.1f}"}
    print_table([row])


if __name__ == "__main__":
    main()
