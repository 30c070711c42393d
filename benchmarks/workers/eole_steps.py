"""Run `eole train` on the batches of `batches.json`, and print the steps' seconds. This runs in Eole's environment."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import eole.train_single
from eole.bin.main import main
from eole.inputters.text_utils import tensorify

DRAGOMAN_PAD = 0
DRAGOMAN_END = 1
EOLE_END = 3


def eole_ids(ids: list[int]) -> list[int]:
    """Drop Dragoman's padding, and give its end token Eole's id for that token. Our id means padding to Eole."""
    unpadded = [token for token in ids if token != DRAGOMAN_PAD]
    return [EOLE_END if token == DRAGOMAN_END else token for token in unpadded]


def eole_batch(batch: dict, vocabs: dict) -> dict:
    start = vocabs["tgt"][vocabs["decoder_start_token"]]
    examples = []
    for source, target in zip(batch["source"], batch["target"], strict=True):
        example = {
            "src": {"src_ids": eole_ids(source)},
            "tgt": {"tgt_ids": [start, *eole_ids(target)]},
            "cid": "multi30k",
            "cid_line_number": 0,
            "sco": 1,
        }
        examples.append((example, 0))
    return tensorify(vocabs, examples, "cpu")


def time_batches(warm_up: list[dict], timed: list[dict]) -> Iterator[tuple[dict, int]]:
    """Yield each batch with its bucket's number. Print the time when Eole asks for a batch after the last."""
    for batch in warm_up:
        yield batch, 0
    began = time.perf_counter()
    for batch in timed:
        yield batch, 0
    print(time.perf_counter() - began)


def build_dataset(config: object, transforms: object, vocabs: dict, task: str, **_: object) -> Iterator | None:
    """Stand in for Eole's `build_dynamic_dataset_iter`."""
    if task != "train":
        return None
    batches = json.loads(Path("batches.json").read_text())
    warm_up = [eole_batch(batch, vocabs) for batch in batches["warm_up"]]
    timed = [eole_batch(batch, vocabs) for batch in batches["timed"]]
    return time_batches(warm_up, timed)


if __name__ == "__main__":
    eole.train_single.build_dynamic_dataset_iter = build_dataset
    sys.argv = ["eole", "train", "-config", sys.argv[1]]
    main()
