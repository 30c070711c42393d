"""Time the page's editor on a long document, in Chromium, which shares the server's cores."""

import statistics
import time
from collections import defaultdict

from playwright.sync_api import Page

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.clients import serving
from benchmarks.common.files import read_pairs
from benchmarks.common.page import open_page, upload_lines, wait_until_translated
from benchmarks.common.reporting import Row, print_table
from dragoman.formats.pairs import Pair

Samples = dict[str, list[float]]  # Milliseconds, by what was timed.

KEYS_PER_ROW = 8
KEY_MILLISECONDS = 120  # Between the keys of a quick typist.
READING_MILLISECONDS = 500  # In a row, before the typing begins.
SCROLL_FRAMES = 100

# This leaves a promise of the time from the next key until the screen shows what a selector matches.
TIME_NEXT_KEY = """selector => {
    window.timing = new Promise(resolve => addEventListener("keydown", async key => {
        do await new Promise(requestAnimationFrame);
        while (!document.querySelector(selector) && performance.now() - key.timeStamp < 5000);
        setTimeout(() => resolve(performance.now() - key.timeStamp));
    }, {once: true, capture: true}));
}"""
TIME_SCROLLING = """async count => {
    const frames = [];
    for (let frame = 0; frame < count; frame++) {
        const began = performance.now();
        scrollBy(0, 100);
        await new Promise(requestAnimationFrame);
        frames.push(performance.now() - began);
    }
    return frames;
}"""
TIME_SENTENCE = """async q => {
    const began = performance.now();
    const fields = {q, source: "en", target: document.getElementById("target").value};
    await (await fetch("translate", {method: "POST", body: new URLSearchParams(fields)})).json();
    return performance.now() - began;
}"""
SENTENCE = "One sentence by `/translate`"


def time_key(page: Page, key: str, selector: str) -> float:
    page.evaluate(TIME_NEXT_KEY, selector)
    page.keyboard.press(key)
    return page.evaluate("timing")


def work_on_rows(page: Page, pairs: list[Pair], first_number: int) -> Samples:
    """Type the start of each row's reference, wait for a completion, and confirm."""
    samples: Samples = defaultdict(list)
    page.locator(f".row[data-number='{first_number}'] .target").click()
    for number, pair in enumerate(pairs, first_number):
        page.wait_for_timeout(READING_MILLISECONDS)
        samples[SENTENCE].append(page.evaluate(TIME_SENTENCE, pair.source))
        first_word, *_ = pair.target.split()
        page.keyboard.press("Control+a")
        page.evaluate(TIME_NEXT_KEY, ".completion:not([hidden])")
        page.keyboard.insert_text(first_word)
        page.keyboard.press("Space")
        samples["A completion"].append(page.evaluate("timing"))
        for _ in range(KEYS_PER_ROW):
            samples["A key"].append(time_key(page, "e", "body"))
            page.wait_for_timeout(KEY_MILLISECONDS)
        page.locator(".row.active .target").fill(pair.target)
        samples["Confirming a row"].append(time_key(page, "Enter", f".row.active[data-number='{number + 1}']"))
    samples["A frame of scrolling"] = page.evaluate(TIME_SCROLLING, SCROLL_FRAMES)
    return samples


def timing_rows(state: str, samples: Samples) -> list[Row]:
    rows = []
    for name, milliseconds in samples.items():
        median = statistics.median(milliseconds)
        row = {
            "The document": state,
            "Until the screen shows it": name,
            "Median, ms": f"{median:.0f}",
            "Nine in ten, ms": f"{statistics.quantiles(milliseconds, n=10, method='inclusive')[-1]:.0f}",
            "Relative to one sentence": f"{median / statistics.median(samples[SENTENCE]):.2f}",
        }
        rows.append(row)
    return rows


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English.")
    parser.add_input("corpus", toys.test_set, "A corpus from English, whose first sources are the document.")
    parser.add_target()
    parser.add_size("--lines", full=5000, toy=12, help="The length of the document.")
    parser.add_size("--rows", full=15, toy=2, help="How many rows to edit, during the translation and again after it.")
    parser.add_argument("--fast", action="store_true", help="As for `dragoman serve`.")
    arguments = parser.parse()
    pairs = read_pairs(arguments.corpus, arguments.to)[: arguments.lines]
    count = arguments.rows
    flags = ["--fast"] if arguments.fast else []

    with serving(arguments.model, *flags, target=arguments.to) as server, open_page(server) as page:
        began = time.perf_counter()
        upload_lines(page, [pair.source for pair in pairs])
        page.locator(".row .target").first.wait_for()
        first_seconds = time.perf_counter() - began
        during = work_on_rows(page, pairs[:count], first_number=1)
        state = "Being translated" if page.locator(".editor progress").is_visible() else "Translated meanwhile"
        wait_until_translated(page)
        all_seconds = time.perf_counter() - began
        after = work_on_rows(page, pairs[count : 2 * count], first_number=count + 1)

        began = time.perf_counter()
        with page.expect_download():
            page.locator(".editor [data-kind=document]").click()
        download_seconds = time.perf_counter() - began
        began = time.perf_counter()
        page.reload()
        page.locator(".row .target").first.wait_for()
        reload_seconds = time.perf_counter() - began

    seconds = {
        "Its first rows": first_seconds,
        "All its rows": all_seconds,
        "Its download": download_seconds,
        "Its first rows after a reload": reload_seconds,
    }
    print_table(
        [
            {f"{len(pairs):,} lines": name, "Seconds": f"{value:.2f}", "Relative to all": f"{value / all_seconds:.3f}"}
            for name, value in seconds.items()
        ]
    )
    print_table(timing_rows(state, during) + timing_rows("Translated", after))


if __name__ == "__main__":
    main()
