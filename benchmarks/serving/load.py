"""Load a server with 10,000 mixed requests, bad ones included, and then with ten times what it can carry."""

import asyncio
import json
import random
import statistics
import sys
import time
from collections import Counter
from urllib.parse import urlencode, urlsplit

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.clients import Client, Reply, Server, closed_loop, serving
from dragoman import Translator
from dragoman.text.lines import read_lines

CLIENTS, STAGES, OVERLOAD = 32, 5, 10
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"
BAD = {
    "broken JSON": b'{"q": "A dog',
    "no language": b'{"q": "A dog", "source": "en", "target": "xx"}',
    "not UTF-8": b"q=\xff&source=en&target=de",
    "deep": b'{"q": ' + b"[" * 10_000,
    "many texts": json.dumps({"q": ["a"] * 2000, "source": "en", "target": "de"}).encode(),
    "too large": b" " * (2 << 20),
}
WEIGHTS = {"JSON": 20, "form": 10, "query": 10, "list": 5, "html": 5, "auto": 5, "aligned": 5, "file": 2}
WEIGHTS |= {"detect": 10, "leave": 4} | dict.fromkeys(BAD, 4)


async def mixed_request(client: Client, kind: str, lines: list[str]) -> tuple[Reply | None, list[str]]:
    """Send one kind of request, and return the reply and the translation of each line that was sent."""
    fields = {"q": lines[0], "source": "en", "target": "de"}
    if kind in BAD or kind == "detect":
        return await client.send(*(("/translate", BAD[kind]) if kind in BAD else ("/detect", b"q=A+dog"))), []
    if kind == "leave":
        asking = asyncio.create_task(client.translate(lines * 20))
        await asyncio.sleep(0.02)
        asking.cancel()
        client.close()
        return None, []
    if kind == "file":
        head = '--x\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
        body = head + "\n".join(lines) + "\r\n--x--\r\n"
        reply = await client.send("/translate_file?source=en&target=de", body.encode(), MULTIPART)
        if reply.status != 200:
            return reply, []
        download = await client.send(urlsplit(reply.json["translatedFileUrl"]).path, b"", method="GET")
        return download, download.body.decode().splitlines()
    if kind == "form":
        reply = await client.send("/translate", urlencode(fields).encode(), FORM)
    elif kind == "query":
        reply = await client.send(f"/translate?{urlencode(fields)}", b"")
    else:
        more = {"list": {"q": lines}, "html": {"q": f"<p>{lines[0]}", "format": "html"}, "auto": {"source": "auto"}}
        reply = await client.translate(**fields | more.get(kind, {}), alignment=kind == "aligned")
    found = reply.json.get("translatedText", [])
    return reply, found if isinstance(found, list) else [found.removeprefix("<p>")]


async def mixed(server: Server, expected: dict[str, str], requests: int) -> None:
    """Send a random mix of requests, and exit if the server fails on any."""
    chance, lines, others = random.Random(0), list(expected), set(expected.values())
    statuses, texts, memory = Counter(), Counter(), []

    async def work(client: Client, kinds) -> None:
        for kind in kinds:
            sent = chance.sample(lines, 3)
            reply, found = await mixed_request(client, kind, sent)
            statuses[reply.status if reply else "left"] += 1
            for line, text in zip(sent, found, strict=False):
                texts["as offline" if text == expected[line] else "another's" if text in others else "different"] += 1
        client.close()

    for _ in range(STAGES):
        kinds = iter(chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=requests // STAGES))
        await asyncio.gather(*(work(Client(server), kinds) for _ in range(CLIENTS)))
        memory.append(f"{server.gigabytes:.3f}")
    print(f"Statuses: {dict(statuses)}. Translations: {dict(texts)}. GB after each fifth: {', '.join(memory)}")
    if any(status != "left" and status >= 500 for status in statuses):
        sys.exit("The server answered with an internal error.")


async def overload(server: Server, lines: list[str], duration: float) -> None:
    """Send requests at a fixed rate, whether or not the earlier ones have been answered."""

    async def rate() -> float:
        began = time.perf_counter()
        return len(await closed_loop(server, lines, CLIENTS)) / (time.perf_counter() - began)

    async def send(line: str) -> Reply | None:
        client = idle.pop() if idle else Client(server)
        try:
            reply = await client.translate(line)
        except (ConnectionError, asyncio.IncompleteReadError):  # Past its limit, the server closes connections.
            return None
        idle.append(client)
        return reply

    before, idle, sent, memory = await rate(), [], [], [server.gigabytes]
    began = time.perf_counter()
    while (seconds := time.perf_counter() - began) < duration:
        due = range(len(sent), round(OVERLOAD * before * seconds))
        sent += [asyncio.create_task(send(lines[index % len(lines)])) for index in due]
        if seconds > 2 * len(memory):
            memory.append(server.gigabytes)
        await asyncio.sleep(0.005)
    replies = [reply for reply in await asyncio.gather(*sent) if reply]
    for client in idle:
        client.close()
    print(f"At {OVERLOAD * before:,.0f} requests a second: {memory[0]:.3f} GB before, and at most {max(memory):.3f}")
    for status, count in Counter(reply.status for reply in replies).items():
        median = statistics.median(reply.seconds for reply in replies if reply.status == status)
        print(f"{count:,} of status {status}, in a median of {1000 * median:,.0f} ms")
    print(f"{len(sent) - len(replies):,} had their connection closed")
    print(f"Sentences a second: {before:.0f} before, and {await rate():.0f} after")


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("text", toys.sentences, "A file of English sentences.")
    parser.add_input("model", toys.model, "An English to German model.", type=model_name)
    parser.add_argument("--fast", action="store_true", help="As for `dragoman serve`.")
    arguments = parser.parse()
    requests, duration = (150, 0.1) if arguments.toy else (10_000, 20)
    lines = [line for line in read_lines(arguments.text) if not set(line) & set("<>&")]
    translator = Translator.load(arguments.model, target="de", device="cpu", fast=arguments.fast)
    expected = {line: found[0].text for line, found in zip(lines, translator.n_best(lines), strict=True)}
    with serving(arguments.model, arguments.fast) as server:
        asyncio.run(mixed(server, expected, requests))
        asyncio.run(overload(server, lines, duration))


if __name__ == "__main__":
    main()
