"""Photograph the web page of a running server. Give its address, such as http://127.0.0.1:5000."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

TEXT = "A woman in a red jacket is holding a small dog. Two children are playing in the snow."
HOVERED_WORD = 5  # The page marks the source words that this word of the translation comes from.


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 520})
        page.goto(sys.argv[1])
        page.fill("#input", TEXT)
        page.locator("#alternatives button").first.wait_for()
        page.locator("#output span").nth(HOVERED_WORD).hover()
        page.screenshot(path=Path(__file__).with_name("web-page.png"))


if __name__ == "__main__":
    main()
