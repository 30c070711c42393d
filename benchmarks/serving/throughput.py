"""Measure a server's throughput and latency, against `Translator` called directly. The clients share its cores."""

import asyncio
import statistics
from functools import partial
from typing import NamedTuple

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.clients import Server, connect, serving, translate_all
from benchmarks.common.files import read_pairs, thin_out
from benchmarks.common.measuring import seconds_of, summed_memory, take_turns
from benchmarks.common.reporting import Row, print_table, ratios, spread
from dragoman import Translator
from dragoman.runtime.machine import keep_freed_memory

CLIENTS = 32
SINGLE_LINES = 50  # The number of lines that are sent where there is only one client.
IDLE_SECONDS = 0.02  # Idle OpenMP threads spin for a while, and would slow the next measurement.
ARRIVAL_SECONDS = 0.1  # Between the sentences that are sent beside a long request.


class Latencies(NamedTuple):
    """The seconds of each sentence."""

    direct: list[float]
    served: list[float]


def direct_rate(translator: Translator, lines: list[str]) -> float:
    return len(lines) / seconds_of(translator.n_best, lines)


def served_rate(server: Server, lines: list[str], clients: int) -> float:
    return len(lines) / seconds_of(asyncio.run, translate_all(server, lines, clients))


async def time_sentences(server: Server, translator: Translator, lines: list[str]) -> Latencies:
    latencies = Latencies(direct=[], served=[])
    async with connect(server) as client:
        for line in lines:
            latencies.direct.append(seconds_of(translator.n_best, [line]))
            await asyncio.sleep(IDLE_SECONDS)
            latencies.served.append(await client.translate(line))
            await asyncio.sleep(IDLE_SECONDS)
    return latencies


async def time_beside_long_request(server: Server, lines: list[str]) -> list[float]:
    """Send all the lines as one text, and return the seconds of the single sentences that are sent meanwhile."""
    seconds = []
    async with connect(server) as long_client, connect(server) as client:
        long_request = asyncio.create_task(long_client.translate("\n".join(lines)))
        for line in lines:
            await asyncio.sleep(ARRIVAL_SECONDS)
            if seconds and long_request.done():
                break
            seconds.append(await client.translate(line))
        await long_request
    return seconds


def throughput_rows(server: Server, translator: Translator, lines: list[str], runs: int) -> list[Row]:
    direct = "`Translator`, on all the lines at once"
    tasks = {
        direct: partial(direct_rate, translator, lines),
        f"{CLIENTS} clients": partial(served_rate, server, lines, CLIENTS),
        "One client": partial(served_rate, server, thin_out(lines, SINGLE_LINES), 1),
    }
    rates = take_turns(tasks, runs)
    rows = []
    for name in tasks:
        row = {
            "Caller": name,
            "Sentences a second": spread(rates[name], ",.0f"),
            "Relative to `Translator`": ratios(rates[name], rates[direct]),
        }
        rows.append(row)
    return rows


def latency_rows(server: Server, translator: Translator, lines: list[str]) -> list[Row]:
    latencies = asyncio.run(time_sentences(server, translator, thin_out(lines, SINGLE_LINES)))
    cases = {
        "`Translator`": latencies.direct,
        "The server": latencies.served,
        "The server, beside a long request": asyncio.run(time_beside_long_request(server, lines)),
    }
    rows = []
    for name, seconds in cases.items():
        median = statistics.median(seconds)
        row = {
            "One sentence through": name,
            "Median, ms": f"{1000 * median:.1f}",
            "Relative to `Translator`": f"{median / statistics.median(latencies.direct):.2f}",
        }
        rows.append(row)
    return rows


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English to German.")
    parser.add_input("corpus", toys.test_set, "A corpus from English to German, whose sources are sent.")
    parser.add_runs()
    parser.add_size("--lines", full=1000, toy=12, help="How many sentences to send.")
    parser.add_argument("--fast", action="store_true", help="As for `dragoman serve`.")
    parser.add_argument("--device", default="cpu", help="As for `dragoman serve`.")
    arguments = parser.parse()
    lines = [pair.source for pair in thin_out(read_pairs(arguments.corpus), arguments.lines)]
    flags = [f"--device={arguments.device}"]
    if arguments.fast:
        flags.append("--fast")

    keep_freed_memory(shared=not arguments.fast)
    translator = Translator.load(arguments.model, target="de", device=arguments.device, fast=arguments.fast)
    with serving(arguments.model, *flags) as server:
        warm_up_lines = thin_out(lines, 2 * SINGLE_LINES)
        direct_rate(translator, warm_up_lines)
        served_rate(server, warm_up_lines, CLIENTS)

        print_table(throughput_rows(server, translator, lines, arguments.runs))
        print_table(latency_rows(server, translator, lines))
        print(f"The server and its workers hold {summed_memory(server.process) / 1e9:.2f} GB.\n")


if __name__ == "__main__":
    main()
