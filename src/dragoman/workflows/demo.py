"""Train a first translator on real text, with or without a network."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dragoman.data.locate import locate, locate_for
from dragoman.data.parts import Part
from dragoman.errors import DragomanError
from dragoman.evaluation.validator import Scores
from dragoman.formats.pairs import Pair
from dragoman.text.languages import parse_direction
from dragoman.text.lines import tidy
from dragoman.training.trainer import StepProgress
from dragoman.translation.translator import Translator
from dragoman.workflows.evaluate import evaluate
from dragoman.workflows.training.train import train

log = logging.getLogger(__name__)

EXAMPLE_COUNT = 5
EXAMPLE_CHARACTERS = range(25, 71)  # A source of this length can be taken in at a glance.
RECALL_SENTENCES = 100


@dataclass(frozen=True)
class DemoSentence:
    pair: Pair
    translation: str


@dataclass(frozen=True)
class Recall:
    """How many of some training sentences are translated exactly as the corpus has them."""

    sentences: int
    by_model: int
    with_memory: int


@dataclass(frozen=True)
class Demonstration:
    folder: Path
    data_set: str
    examples: list[DemoSentence]  # They come from the test set.
    scores: Scores
    memory_scores: Scores  # With the training pairs as a memory.
    recall: Recall


def demo(
    target: str, time: str, out: Path | None, device: str, progress: Callable[[StepProgress], None]
) -> Demonstration:
    """Train a model from English, and try it on the test set, alone and with its training pairs as a memory."""
    source, target = parse_direction("en", target)
    data_set = _choose_data_set(source, target)
    folder = out or Path("runs", f"{data_set}-{source}-{target}")
    test = _read_pairs(locate_for("test", data_set, source, target))
    train(data_set, source=source, target=target, out=folder, time=time, device=device, progress=progress)

    translator = Translator.load(folder, device=device)
    examples = _translate_examples(translator, test)
    scores = evaluate(folder, data_set, device=device)

    log.info("Trying the training pairs as a memory.")
    memory = f"{data_set}:train"
    with _quietly():
        memory_scores = evaluate(folder, data_set, device=device, memory=memory)
        approved = _sample_approved(_read_pairs(locate(memory, source, target)))
        translator_with_memory = translator.with_memory(translator.memory.with_corpora(memory))
    recall = Recall(
        sentences=len(approved),
        by_model=_count_recalled(translator, approved),
        with_memory=_count_recalled(translator_with_memory, approved),
    )
    return Demonstration(folder, data_set, examples, scores=scores, memory_scores=memory_scores, recall=recall)


def _read_pairs(parts: list[Part]) -> list[Pair]:
    pairs = []
    for part in parts:
        pairs += part.contents().pairs
    return pairs


def _translate_examples(translator: Translator, test: list[Pair]) -> list[DemoSentence]:
    """Translate the first test pairs of a handy length, however well they come out."""
    handy = [pair for pair in test if len(pair.source) in EXAMPLE_CHARACTERS]
    pairs = (handy or test)[:EXAMPLE_COUNT]
    translations = translator.translate([pair.source for pair in pairs])
    return [DemoSentence(pair, translation) for pair, translation in zip(pairs, translations, strict=True)]


def _sample_approved(pairs: list[Pair]) -> list[Pair]:
    """Return some evenly spread sources, each with its last translation, which is what a memory returns."""
    latest = {}
    for pair in map(Pair.tidy, pairs):
        if pair.source and pair.target:
            latest[pair.source] = pair
    stride = max(1, len(latest) // RECALL_SENTENCES)
    return list(latest.values())[::stride][:RECALL_SENTENCES]


def _count_recalled(translator: Translator, approved: list[Pair]) -> int:
    results = translator.n_best([pair.source for pair in approved])
    return sum(1 for (best,), pair in zip(results, approved, strict=True) if tidy(best.text) == pair.target)


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the messages about reading a data set, which training and scoring have shown already."""
    logger = logging.getLogger("dragoman")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _choose_data_set(source: str, target: str) -> str:
    """Return multi30k if it has the language and can be read or downloaded, and otherwise gettext."""
    if target == "de":
        try:
            for part in locate("multi30k", source, target):
                part.contents()
        except DragomanError as error:
            log.warning(f"Multi30k can't be had. {error}")
        else:
            log.info("The data set is multi30k: descriptions of photographs, by Elliott, Frank, Sima'an and Specia.")
            return "multi30k"
    log.info("The data set is gettext: the translated messages of this machine's own programs.")
    return "gettext"
