"""Work down a test set in the page's editor, confirm each reference, and count the characters to change.

The server has no memory, so all that it learns comes from the confirmed rows. A row counts as it is when the person
enters it, without its suggestions and completions.
"""

from collections import Counter
from typing import NamedTuple

from playwright.sync_api import Page
from rapidfuzz.distance import Levenshtein

from benchmarks.common import toys
from benchmarks.common.arguments import Parser
from benchmarks.common.clients import serving
from benchmarks.common.files import read_pairs
from benchmarks.common.page import open_page, upload_lines, wait_until_translated
from benchmarks.common.reporting import Row, percentage, print_table

READING_MILLISECONDS = 300  # From the last key to the confirmation.

# A person reads and types for seconds. This waits only until the page has nothing more to ask the server.
COUNT_REQUESTS = """() => {
    const send = fetch;
    let pendingCount = 0;
    let lastTime = 0;
    window.fetch = (...request) => {
        pendingCount += 1;
        return send(...request).finally(() => { pendingCount -= 1; lastTime = performance.now(); });
    };
    window.untilIdle = async () => {
        lastTime = performance.now();
        while (pendingCount > 0 || performance.now() - lastTime < 80) await new Promise(go => setTimeout(go, 10));
    };
}"""
READ_ROWS = """async () => {
    const { shelf } = await import("./static/documents/shelf.js");
    window.rows = shelf.find(location.hash.split("=")[1]).rows;
    return rows.map(row => [row.fields.line, row.text]);
}"""
READ_ROW = "index => [rows[index].text, Boolean(rows[index].leader), Boolean(rows[index].guided?.draft)]"


class Outcome(NamedTuple):
    kind: str
    reference: str
    first_draft: str
    entered: str  # The row's text when the person came to it.


def work_down(page: Page, references: list[str]) -> list[Outcome]:
    """Return the outcome of each line that has one row. A line of several sentences has no reference for each."""
    page.evaluate(COUNT_REQUESTS)
    rows = page.evaluate(READ_ROWS)
    row_counts = Counter(line for line, _ in rows)
    outcomes = []
    for index, (line, first_draft) in enumerate(rows):
        if row_counts[line] > 1:
            continue
        field = page.locator(f".row[data-number='{index + 1}'] .target")
        field.focus()
        entered, is_equal, is_guided = page.evaluate(READ_ROW, index)
        kind = "Left as they were"
        if is_equal:
            kind = "Equal to a confirmed row"
        elif is_guided:
            kind = "Guided"
        outcomes.append(Outcome(kind, references[line - 1], first_draft, entered))

        page.keyboard.press("Control+a")
        page.keyboard.insert_text(references[line - 1])
        page.wait_for_timeout(READING_MILLISECONDS)
        page.evaluate("untilIdle()")
        page.keyboard.press("Enter")
        page.evaluate("untilIdle()")
        if page.evaluate("index => !rows[index].isConfirmed", index):  # A check doubts the reference.
            field.press("Enter")
            page.evaluate("untilIdle()")
    return outcomes


def summary(name: str, outcomes: list[Outcome]) -> Row:
    before = [Levenshtein.distance(outcome.first_draft, outcome.reference) for outcome in outcomes]
    after = [Levenshtein.distance(outcome.entered, outcome.reference) for outcome in outcomes]
    return {
        "Rows": name,
        "Count": f"{len(outcomes):,}",
        "Characters to change in the first drafts": f"{sum(before):,}",
        "As entered": f"{sum(after):,}",
        "Saved": percentage(sum(before) - sum(after), sum(before)),
        "Rows that got better": f"{sum(new < old for old, new in zip(before, after, strict=True)):,}",
        "Worse": f"{sum(new > old for old, new in zip(before, after, strict=True)):,}",
    }


def main() -> None:
    parser = Parser(__doc__)
    parser.add_input("model", toys.model, "A model from English.")
    parser.add_input("corpus", toys.test_set, "A test set from English, in the order of its document.")
    parser.add_target()
    parser.add_size("--lines", full=2000, toy=8, help="The most lines to work down.")
    parser.add_argument("--fast", action="store_true", help="As for `dragoman serve`.")
    arguments = parser.parse()
    pairs = read_pairs(arguments.corpus, arguments.to)[: arguments.lines]
    flags = ["--fast"] if arguments.fast else []

    with serving(arguments.model, *flags, target=arguments.to) as server, open_page(server) as page:
        upload_lines(page, [pair.source for pair in pairs])
        wait_until_translated(page)
        outcomes = work_down(page, [pair.target for pair in pairs])

    rows = [summary("All", outcomes)]
    for kind in sorted({outcome.kind for outcome in outcomes}):
        rows.append(summary(kind, [outcome for outcome in outcomes if outcome.kind == kind]))
    print_table(rows)
    print(f"{len(pairs) - len(outcomes):,} of {len(pairs):,} lines had other than one row, and were passed over.\n")


if __name__ == "__main__":
    main()
