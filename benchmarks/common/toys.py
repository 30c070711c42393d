"""These functions generate the corpora, documents and models of `--toy`, each on first use, in a temporary folder."""

import itertools
import random
import tempfile
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path

import polib
from sentencepiece import SentencePieceTrainer

import dragoman
from benchmarks.common.documents import WORD_BODY, packed_as_word
from benchmarks.common.files import write_lines, write_pairs

ROLES = {"train": slice(24, None), "valid": slice(0, 12), "test": slice(12, 24)}
SETTINGS = {
    "model.d_model": 32,
    "model.d_ff": 64,
    "model.heads": 2,
    "model.encoder_layers": 1,
    "model.decoder_layers": 1,
    "vocabulary.size": 500,
    "training.batch_tokens": 256,
    "training.precision": "float32",
    "decoding.length_margin": 4,
}
STEPS = 3

LANGUAGES = "en", "de", "fr", "ko"
SUBJECTS = [
    ("The dog", "Der Hund", "Le chien", "개가"),
    ("The cat", "Die Katze", "Le chat", "고양이가"),
    ("The child", "Das Kind", "Le gamin", "아이가"),
    ("The bird", "Der Vogel", "Le merle", "새가"),
    ("A woman", "Eine Frau", "Une femme", "여자가"),
]
VERBS = [
    ("sleeps", "schläft", "dort", "잔다"),
    ("sings", "singt", "chante", "노래한다"),
    ("waits", "wartet", "attend", "기다린다"),
    ("plays", "spielt", "joue", "논다"),
]
PLACES = [
    ("here", "hier", "ici", "여기서"),
    ("outside", "draußen", "dehors", "밖에서"),
    ("in the garden", "im Garten", "au jardin", "정원에서"),
    ("at the station", "am Bahnhof", "à la gare", "역에서"),
]
TIMES = [
    ("today", "heute", "ce jour", "오늘"),
    ("often", "oft", "souvent", "자주"),
    ("again", "wieder", "encore", "다시"),
    ("rarely", "selten", "rarement", "드물게"),
]


def pairs(target: str, span: str = "") -> list[tuple[str, str]]:
    """Return 320 pairs, translated word for word. With `span`, every other pair ends in it."""
    sentences = list(itertools.product(SUBJECTS, VERBS, PLACES, TIMES))
    random.Random(0).shuffle(sentences)

    def text(number: int, language: str) -> str:
        words = [phrase[LANGUAGES.index(language)] for phrase in sentences[number]]
        return " ".join([*words, span] if span and number % 2 else words) + "."

    return [(text(number, "en"), text(number, target)) for number in range(len(sentences))]


@cache
def root() -> tempfile.TemporaryDirectory:
    """Return the folder of all toys, which lasts until this process exits. Forked processes share it."""
    return tempfile.TemporaryDirectory()


def empty_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=root().name))


def generated(fill: Callable[[Path], None]) -> Callable[[], Path]:
    """Turn a function that fills a folder into one that returns the folder, filling it the first time."""

    @wraps(fill)
    def folder() -> Path:
        path = Path(root().name, fill.__name__)
        if not path.exists():
            path.mkdir()
            fill(path)
        return path

    return folder


@generated
def corpora(folder: Path) -> None:
    """Write a small corpus in the layout of each real one."""
    for role, part in ROLES.items():
        write_pairs(folder / "multi30k" / role, pairs("de")[part], "de")
        write_pairs(folder / "korean" / f"pydocs-{role}", pairs("ko", "``len(x)``")[part], "ko")
        write_lines(folder / "tatoeba" / f"{role}.tsv.gz", map("\t".join, pairs("de")[part]))
    write_lines(folder / "korean" / "tatoeba-kor.txt", map("\t".join, pairs("ko")))
    for year, role in ((2013, "valid"), (2014, "test")):
        write_pairs(folder / "wmt" / f"newstest{year}", pairs("de")[ROLES[role]], "de", ".gz")
    messages = folder / "locale" / "fr" / "LC_MESSAGES"
    messages.mkdir(parents=True)
    catalogue(pairs("fr", "%s"), "fr").save_as_mofile(str(messages / "toy.mo"))


def catalogue(messages: list[tuple[str, str]], language: str) -> polib.POFile:
    file = polib.POFile()
    file.metadata = {"Content-Type": "text/plain; charset=UTF-8", "Language": language}
    file.extend(polib.POEntry(msgid=source, msgstr=target) for source, target in messages)
    return file


@generated
def documents(folder: Path) -> None:
    """Write a few messages as a compiled catalogue, and as XLIFF, subtitles, Markdown and Word."""
    messages = pairs("de")[:4]
    catalogue(messages, "de").save_as_mofile(str(folder / "messages.mo"))
    unit = '<unit id="{}"><segment><source>{}</source><target>{}</target></segment></unit>'
    units = [unit.format(number, *pair) for number, pair in enumerate(messages)]
    head = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file id="1">'
    write_lines(folder / "messages.xlf", [head, *units, "</file></xliff>"])
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{0},900\n{1}\n"
    write_lines(folder / "subtitles.srt", [cue.format(number, *pair) for number, pair in enumerate(messages, 1)])
    write_lines(folder / "list.md", [f"- **{source}** `code` [{source}](a.md)" for source, _ in messages])
    body = "".join(f"<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>{source}</w:t></w:r></w:p>" for source, _ in messages)
    (folder / "letter.docx").write_bytes(packed_as_word(body.join(WORD_BODY)))


def wmt() -> Path:
    return corpora() / "wmt"


def korean() -> Path:
    return corpora() / "korean"


def sentences() -> Path:
    return corpora() / "multi30k" / "test.en"


@generated
def model(folder: Path) -> None:
    """Train a model just long enough that it translates the toy corpus from English to German."""
    train, valid = (corpora() / "multi30k" / role for role in ("train", "valid"))
    dragoman.train(train, valid=valid, source="en", target="de", out=folder, steps=150, settings=SETTINGS, device="cpu")


@generated
def t5(folder: Path) -> None:
    """Write a tiny T5 with the files and task prefix of t5-small, trained just enough to end its translations."""
    import torch
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    prefix = "translate English to German: "
    SentencePieceTrainer.train(
        sentence_iterator=(prefix + side for pair in pairs("de") for side in pair),
        model_prefix=folder / "spiece",
        vocab_size=100,
        hard_vocab_limit=False,
        minloglevel=2,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
    )
    tokenizer = T5Tokenizer.from_pretrained(folder)
    config = T5Config(
        vocab_size=len(tokenizer),
        d_model=16,
        d_kv=8,
        d_ff=32,
        num_layers=1,
        num_heads=2,
        dropout_rate=0,
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": prefix}},
    )
    torch.manual_seed(0)
    network = T5ForConditionalGeneration(config)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.03)
    sources, targets = zip(*pairs("de")[ROLES["train"]][:8], strict=True)
    batch = tokenizer([prefix + each for each in sources], text_target=targets, padding=True, return_tensors="pt")
    for _ in range(60):
        network(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
