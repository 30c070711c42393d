"""Translate pages drawn from docs sites, and let each site's own builder judge the translations.

Name each site by its folder of pages, below its settings file. Put `hugo`, `jekyll` and `mkdocs` (with Material) on
the PATH, and let NODE_PATH name a node_modules with @docusaurus/mdx-loader. A site without its builder is passed over.
"""

import argparse
import difflib
import random
import re
import sys
from pathlib import Path
from urllib.parse import unquote

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, absolute
from benchmarks.common.built_pages import BuiltPage
from benchmarks.common.reporting import Row, percentage, print_table
from benchmarks.common.site_builders import BuildError, Pages, build, is_installed
from dragoman import Translator
from dragoman.documents import extract, render
from dragoman.documents.document import InputFile
from dragoman.documents.registry import format_of
from dragoman.documents.segments import State
from dragoman.documents.sites import find_settings, find_site
from dragoman.translation.documents import translate_documents

MIN_SENTENCE_WORDS = 4  # A shorter text, such as a product's name, is often the same in both languages.


class Sample:
    """A sample is the pages that were drawn from one site."""

    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        paths = sorted(path for path in folder.rglob("*") if path.suffix in (".md", ".mdx", ".markdown"))
        self.site = find_site(paths[0])
        if not self.site:
            sys.exit(f"No site's settings were found above {folder}.")
        self.first_path = paths[0]
        settings = find_settings(paths[0], self.site)
        self.root = settings.parent if settings else None
        self.linked_ids = set()
        for path in paths:
            self.linked_ids.update(re.findall(r"#([\w%-]+)", path.read_text(encoding="utf-8")))

        paths = [path for path in paths if arguments.min_bytes <= path.stat().st_size <= arguments.max_bytes]
        random.Random(arguments.seed).shuffle(paths)
        self.pages: Pages = {}
        for path in paths[arguments.skip :][: arguments.pages]:
            name = "-".join(["page", *path.relative_to(folder).parts]).lower()
            self.pages[name] = path.read_text(encoding="utf-8")

    def build(self, pages: Pages) -> dict[str, BuiltPage]:
        """Return those of the pages that the builder accepts."""
        try:
            return {name: BuiltPage(html) for name, html in build(self.site, pages, self.root).items()}
        except BuildError as error:
            names = list(pages)
            if len(names) == 1:
                print(f"{names[0]} is rejected: {str(error)[:500]}", file=sys.stderr)
                return {}
        built = {}
        for half in (names[::2], names[1::2]):
            built |= self.build({name: pages[name] for name in half})
        return built


def translate(translator: Translator, sample: Sample, beam: int) -> tuple[Pages, list[State]]:
    """Return the translated pages, and the state of each unit that was attempted."""
    documents = []
    for name, text in sample.pages.items():
        file = InputFile(text.encode(), name, format_of(Path(name)), "en", translator.target)
        documents.append(extract(file.with_site_of(sample.first_path)))

    pages = {}
    states = []
    for result in translate_documents(translator, documents, beam=beam):
        document = result.document
        pages[document.file.name] = render(document).decode()
        for segment in document.segments:
            if segment.was_attempted:
                states.append(segment.state)
            if segment.state is State.FAILED:
                print(f"{document.file.name}, line {segment.line} keeps its source.", file=sys.stderr)
    return pages, states


def has_same_tree(name: str, source: BuiltPage, translation: BuiltPage) -> bool:
    differences = list(difflib.unified_diff(source.outline(), translation.outline(), name, name, n=1, lineterm=""))
    for line in differences:
        print(line[:200], file=sys.stderr)
    return not differences


def count_dead_links(name: str, source: BuiltPage, translation: BuiltPage, linked_ids: set[str]) -> int:
    """Count the ids that a translation has lost, and that its own links or any page of the site name."""
    named_ids = {unquote(fragment) for fragment in translation.fragments | linked_ids}
    dead_ids = named_ids & (source.ids - translation.ids)
    if dead_ids:
        print(f"{name} has lost {sorted(dead_ids)}.", file=sys.stderr)
    return len(dead_ids)


def count_words(texts: list[str]) -> int:
    lengths = [len(re.findall(r"[^\W\d_]{2,}", text)) for text in texts]
    return sum(length for length in lengths if length >= MIN_SENTENCE_WORDS)


def measure(translator: Translator, sample: Sample, arguments: argparse.Namespace) -> Row:
    translated_pages, states = translate(translator, sample, arguments.beam)
    if arguments.out:
        (arguments.out / sample.site).mkdir(parents=True, exist_ok=True)
        for name, text in translated_pages.items():
            (arguments.out / sample.site / name).write_text(text, encoding="utf-8")
    failed_count = states.count(State.FAILED)
    row: Row = {"Site": sample.site, "Pages": len(sample.pages), "Units": len(states)}
    row["Fell back"] = f"{failed_count} ({percentage(failed_count, len(states))})"
    if not is_installed(sample.site):
        return row | {"Accepted": "no builder"}

    sources = sample.build(sample.pages)
    translations = sample.build(translated_pages)
    same_count = 0
    dead_count = 0
    prose = []
    unchanged_prose = []
    for name in sorted(sources.keys() & translations.keys()):
        same_count += has_same_tree(name, sources[name], translations[name])
        dead_count += count_dead_links(name, sources[name], translations[name], sample.linked_ids)
        translated_prose = set(translations[name].prose())
        prose += sources[name].prose()
        unchanged_prose += [text for text in sources[name].prose() if text in translated_prose]
    return row | {
        "Sources accepted": len(sources),
        "Accepted": len(translations),
        "Same tree": same_count,
        "New dead links": dead_count,
        "Words in unchanged paragraphs": percentage(count_words(unchanged_prose), count_words(prose)),
    }


def toy_sites() -> list[str]:
    root = toys.empty_folder()
    (root / "hugo.toml").touch()
    (root / "content").mkdir()
    page = "---\ntitle: The dog\n---\n\n## The cat sleeps\n\n[The bird](#the-cat-sleeps) sings here today.\n"
    (root / "content" / "a.md").write_text(page, encoding="utf-8")
    return [str(root / "content")]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toy=toys.model, help="A model that translates from English.")
    parser.add_input("sites", toy=toy_sites, nargs="*", help="The folder of each site's pages.")
    parser.add_target()
    parser.add_size("--pages", full=30, toy=1, help="How many pages to draw from each site.")
    parser.add_size("--min-bytes", full=1000, toy=0, help="Shorter pages aren't drawn.")
    parser.add_size("--max-bytes", full=8000, toy=8000, help="Longer pages aren't drawn.")
    parser.add_argument("--seed", type=int, default=0, help="It decides the draw.")
    parser.add_argument("--skip", type=int, default=0, help="Pass over the first pages of the draw, to get others.")
    parser.add_argument("--beam", type=int, default=1)
    parser.add_argument("--fast", action="store_true", help="Run the model in int8.")
    parser.add_argument("--out", type=absolute, help="A folder for the translated pages.")
    arguments = parser.parse()

    translator = Translator.load(arguments.model, source="en", target=arguments.to, fast=arguments.fast)
    print_table([measure(translator, Sample(Path(folder), arguments), arguments) for folder in arguments.sites])


if __name__ == "__main__":
    main()
