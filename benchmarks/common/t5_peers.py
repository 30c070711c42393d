"""Translate a file with a T5 in one toolkit, and print the seconds that it took once the model was loaded.

Each call is a process of its own. Every toolkit gets a line whole, and batches sorted by length.
`workers` is the number of batches that are decoded at once.
"""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from unittest.mock import patch

from dragoman.runtime.machine import usable_cores

T5_SMALL, PREFIX, MAX_LENGTH = "google-t5/t5-small", "translate English to German: ", 256
CORES = usable_cores()
Translate = Callable[[list[str]], list[str]]


def transformers(name: str, beam: int, batch: int, workers: int) -> Translate:
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    torch.set_num_threads(max(1, CORES // workers))
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)

    def generate(encoded: dict) -> list[str]:
        output = model.generate(**encoded, num_beams=beam, early_stopping=True, max_length=MAX_LENGTH)
        return tokenizer.batch_decode(output, skip_special_tokens=True)

    def translate(lines: list[str]) -> list[str]:
        texts = sorted((PREFIX + line for line in lines), key=lambda text: -len(tokenizer.tokenize(text)))
        batches = [
            tokenizer(texts[i : i + batch], padding=True, return_tensors="pt") for i in range(0, len(texts), batch)
        ]
        with ThreadPoolExecutor(workers) as pool:
            found = dict(zip(texts, chain.from_iterable(pool.map(generate, batches)), strict=True))
        return [found[PREFIX + line] for line in lines]

    return translate


def ctranslate2(_: str, beam: int, compute_type: str, batch: int, workers: int) -> Translate:
    """Load the folder `stock`, which is what CTranslate2's own converter makes of the model."""
    from ctranslate2 import Translator
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor("stock/spiece.model")
    threads = max(1, CORES // workers)
    translator = Translator("stock", compute_type=compute_type, inter_threads=workers, intra_threads=threads)

    def translate(lines: list[str]) -> list[str]:
        sources = [[*pieces.encode(PREFIX + line, out_type=str), "</s>"] for line in lines]
        results = translator.translate_batch(
            sources, beam_size=beam, max_batch_size=batch, max_decoding_length=MAX_LENGTH
        )
        return [pieces.decode(result.hypotheses[0]) for result in results]

    return translate


def dragoman(name: str, beam: int, fast: bool, without: str = "") -> Translate:
    """Load the model. `without` switches off one part, to show what that part gives."""
    from dragoman import Translator
    from dragoman.runtime.machine import keep_freed_memory
    from dragoman.translation.options import search_config

    if without != "allocator":
        keep_freed_memory(shared=not fast or without == "CTranslate2")  # As the command does.
    if without == "earlier stop":
        patch("dragoman.inference.backends.ctranslate2.FINISHED_SHARE", 1.0).start()
    if without == "shortlist":
        patch("dragoman.inference.backends.ctranslate2.CONVERSION", "without shortlist").start()
        patch("dragoman.interop.families.t5.shortlist_share", return_value=1.0).start()
    if without == "pruning":
        patch(
            "dragoman.translation.translator.search_config",
            lambda *arguments: replace(search_config(*arguments), beam_threshold=None),
        ).start()
    translator = Translator.load(name, target="de", device="cpu", fast=fast)
    if without == "CTranslate2":  # Our own engine, in int8.
        translator = Translator(replace(translator._model, backend=translator._model.backend._torch_backend))
    return lambda lines: translator.translate(lines, beam=beam, split=False)


def main() -> None:
    model, file, (toolkit, *arguments) = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
    translate, lines = globals()[toolkit](model, *arguments), Path(file).read_text(encoding="utf-8").split("\n")[:-1]
    began = time.perf_counter()
    translations = translate(lines)
    print(json.dumps({"seconds": time.perf_counter() - began, "translations": translations}))


if __name__ == "__main__":
    main()
