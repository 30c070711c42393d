"""Train a first translator on real text, with or without a network."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dragoman.data.locate import locate, locate_for
from dragoman.errors import DragomanError
from dragoman.evaluation.validator import Scores
from dragoman.formats.pairs import Pair
from dragoman.text.languages import checked_direction
from dragoman.text.lines import tidy
from dragoman.training.trainer import Progress
from dragoman.translation.translator import Translator
from dragoman.workflows.evaluate import evaluate
from dragoman.workflows.training.train import train

log = logging.getLogger(__name__)

EXAMPLES, ASKED = 5, 100


@dataclass(frozen=True)
class Demonstration:
    folder: Path
    data_set: str
    examples: list[tuple[Pair, str]]  # Test pairs, each with the model's translation.
    scores: Scores
    memory_scores: Scores  # With the training pairs as a memory.
    asked: int  # Training sentences that were translated, to see how many come back as approved:
    came_back: tuple[int, int]  # without the memory, and with it.


def demo(target: str, time: str, out: Path | None, device: str, progress: Callable[[Progress], None]) -> Demonstration:
    source, target = checked_direction("en", target)
    data_set = _choose_data_set(source, target)
    folder = out or Path("runs", f"{data_set}-{source}-{target}")
    test = [pair for part in locate_for("test", data_set, source, target) for pair in part.contents().pairs]
    train(data_set, source=source, target=target, out=folder, time=time, device=device, progress=progress)

    # The first that are short enough to take in at a glance, however well they come out.
    shown = ([pair for pair in test if 25 <= len(pair.source) <= 70] or test)[:EXAMPLES]
    translator = Translator.load(folder, device=device)
    examples = list(zip(shown, translator.translate([pair.source for pair in shown]), strict=True))
    scores, memory = evaluate(folder, data_set, device=device), f"{data_set}:train"
    log.info("Trying the training pairs as a memory.")
    with _quietly():
        memory_scores = evaluate(folder, data_set, device=device, memory=memory)
        pairs = (pair.tidied() for part in locate(memory, source, target) for pair in part.contents().pairs)
        approved = dict(filter(all, pairs))
        remembering = translator.with_memory(translator.memory.with_corpora(memory))
    asked = dict(list(approved.items())[:: max(1, len(approved) // ASKED)][:ASKED])
    counts = _came_back(translator, asked), _came_back(remembering, asked)
    return Demonstration(folder, data_set, examples, scores, memory_scores, len(asked), counts)


def _came_back(translator: Translator, approved: dict[str, str]) -> int:
    found = zip(translator.n_best(approved), approved.values(), strict=True)
    return sum(tidy(best.text) == target for (best,), target in found)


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
