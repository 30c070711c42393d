"""Translate a file with a T5 in one toolkit, and print the translations and the seconds that they took once loaded.

Each toolkit gets a line whole, and sorts the lines by length.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

from dragoman.runtime.machine import usable_cores
from dragoman.text.lines import read_lines

PREFIX = "translate English to German: "
MAX_LENGTH = 256

Translate = Callable[[list[str]], list[str]]


def load_ctranslate2(folder: str, weights: str, beam: int, batch_sentences: int) -> Translate:
    """Load what CTranslate2's own converter made. It decodes a batch on each core, which is its quickest way."""
    from ctranslate2 import Translator
    from sentencepiece import SentencePieceProcessor

    tokenizer = SentencePieceProcessor(f"{folder}/spiece.model")
    translator = Translator(folder, compute_type=weights, inter_threads=usable_cores(), intra_threads=1)

    def translate(lines: list[str]) -> list[str]:
        sources = [[*tokenizer.encode(PREFIX + line, out_type=str), "</s>"] for line in lines]
        results = translator.translate_batch(
            sources, beam_size=beam, max_batch_size=batch_sentences, max_decoding_length=MAX_LENGTH
        )
        return [tokenizer.decode(result.hypotheses[0]) for result in results]

    return translate


def load_dragoman(model: str, weights: str, beam: int) -> Translate:
    from dragoman import Translator
    from dragoman.runtime.machine import keep_freed_memory

    fast = weights == "int8"
    keep_freed_memory(shared=not fast)  # As `dragoman translate` does.
    translator = Translator.load(model, target="de", device="cpu", fast=fast)
    return lambda lines: translator.translate(lines, beam=beam, split=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolkit", choices=("ctranslate2", "dragoman"))
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    parser.add_argument("--weights", choices=("float32", "int8"), required=True)
    parser.add_argument("--beam", type=int, required=True)
    parser.add_argument("--batch", type=int, help="The sentences in a batch of CTranslate2.")
    arguments = parser.parse_args()
    if arguments.toolkit == "ctranslate2":
        translate = load_ctranslate2(arguments.model, arguments.weights, arguments.beam, arguments.batch)
    else:
        translate = load_dragoman(arguments.model, arguments.weights, arguments.beam)

    lines = read_lines(arguments.file)
    began = time.perf_counter()
    translations = translate(lines)
    print(json.dumps({"seconds": time.perf_counter() - began, "translations": translations}))


if __name__ == "__main__":
    main()
