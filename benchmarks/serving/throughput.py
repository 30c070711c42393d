"""Measure a server's throughput and latency, against `Translator` called directly."""

import asyncio
import statistics

from benchmarks.common import toys
from benchmarks.common.arguments import Parser, model_name
from benchmarks.common.clients import Client, Server, closed_loop, serving
from benchmarks.common.measuring import ratios, seconds_of, spread
from dragoman import Translator
from dragoman.runtime.machine import keep_freed_memory
from dragoman.text.lines import read_lines

CLIENTS, SINGLE_LINES = 32, 50
PAUSE = 0.02  # Idle OpenMP threads spin for a while, and would slow the other side's turn.


def rate(server: Server, lines: list[str], clients: int) -> float:
    return len(lines) / seconds_of(asyncio.run, closed_loop(server, lines, clients))


async def latencies(server: Server, translator: Translator, lines: list[str]) -> tuple[float, float]:
    """Return the median milliseconds of a direct call, and of what the server adds to it for the same sentence."""
    client, direct, added = Client(server), [], []
    for line in lines:
        direct.append(seconds_of(translator.n_best, [line]))
        await asyncio.sleep(PAUSE)
        added.append((await client.translate(line)).seconds - direct[-1])
        await asyncio.sleep(PAUSE)
    client.close()
    return 1000 * statistics.median(direct), 1000 * statistics.median(added)


async def beside_a_long_request(server: Server, lines: list[str]) -> tuple[float, list[float]]:
    long = asyncio.create_task(Client(server).translate("\n".join(lines)))
    client, short = Client(server), []
    for line in lines:
        await asyncio.sleep(0.1)
        if short and long.done():
            break
        short.append(1000 * (await client.translate(line)).seconds)
    assert (await long).status == 200
    return long.result().seconds, short


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("text", toys.sentences, "A file of English sentences.")
    parser.add_input("model", toys.model, "An English to German model.", type=model_name)
    parser.add_argument("--fast", action="store_true", help="As for `dragoman serve`.")
    parser.add_argument("--device", default="cpu", help="As for `dragoman serve`.")
    arguments = parser.parse()
    lines = read_lines(arguments.text)
    few = lines[:: max(1, len(lines) // SINGLE_LINES)]
    keep_freed_memory(shared=not arguments.fast)
    translator = Translator.load(arguments.model, target="de", device=arguments.device, fast=arguments.fast)
    with serving(arguments.model, arguments.fast, f"--device={arguments.device}") as server:
        translator.n_best(few)
        rate(server, 2 * few, CLIENTS)
        runs = [
            (
                len(lines) / seconds_of(translator.n_best, lines),
                rate(server, lines, CLIENTS),
                rate(server, few, 1),
                *asyncio.run(latencies(server, translator, few)),
            )
            for _ in range(arguments.runs)
        ]
        offline, many, one, direct, added = zip(*runs, strict=True)
        print(f"Sentences a second: offline {spread(offline)}; {CLIENTS} clients {spread(many)}; one {spread(one)}")
        print(f"{CLIENTS} clients over one: {ratios(many, one)}; over offline: {ratios(many, offline)}")
        print(f"Milliseconds for a sentence: {spread(direct)} directly, and the server adds {spread(added)}")
        seconds, short = asyncio.run(beside_a_long_request(server, lines))
        print(f"Beside all the lines as one text, which took {seconds:.1f} s, a sentence took {spread(short)} ms")
        print(f"The server and its workers hold {server.gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
