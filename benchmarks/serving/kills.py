"""Kill a server 20 times while four clients send it corrections, and check that none that it acknowledged is lost."""

import asyncio
import json
import random
import sys
from contextlib import suppress
from itertools import count

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.clients import Client, Server, serving

CLIENTS = 4


def text_of(number: int) -> str:
    """Return a text without digits, which the memory would take for another's with its number replaced."""
    return "Case " + "".join(chr(ord("a") + int(digit)) for digit in str(number))


async def correct_until_killed(server: Server, numbers: count, acknowledged: list[int]) -> None:
    async def work(client: Client) -> None:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            for number in numbers:
                fields = {"q": text_of(number), "s": f"Fall {number}", "source": "en", "target": "de"}
                if (await client.send("/suggest", json.dumps(fields).encode())).status == 200:
                    acknowledged.append(number)

    working = asyncio.gather(*(work(Client(server)) for _ in range(CLIENTS)))
    await asyncio.sleep(random.uniform(0.2, 1))
    server.process.kill()
    await working


async def lost(server: Server, acknowledged: list[int]) -> int:
    client, missing = Client(server), 0
    for start in range(0, len(acknowledged), 500):
        block = acknowledged[start : start + 500]
        texts = (await client.translate(list(map(text_of, block)))).json["translatedText"]
        missing += sum(text != f"Fall {number}" for text, number in zip(texts, block, strict=True))
    client.close()
    return missing


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model.", type=model_name)
    arguments = parser.parse()
    kills, numbers, acknowledged, missing = 1 if arguments.toy else 20, count(), [], 0
    flags = f"--corrections={toys.empty_folder() / 'corrections.tsv'}", "--workers=1"
    for turn in range(kills + 1):
        with serving(arguments.model, True, *flags) as server:
            missing += asyncio.run(lost(server, acknowledged))
            if turn < kills:
                asyncio.run(correct_until_killed(server, numbers, acknowledged))
    print(f"Kills: {kills}. Corrections acknowledged: {len(acknowledged):,}. Lost: {missing:,}.")
    sys.exit(bool(missing or not acknowledged))


if __name__ == "__main__":
    main()
