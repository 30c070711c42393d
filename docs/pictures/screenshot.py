"""Photograph the editor of a running server. Give its address, such as http://127.0.0.1:5000.

The picture is of t5-small from English to German, with a glossary that has "report" as "Bericht".
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCUMENT = """\
The administrator can change your password at any time.

Click **Save** to keep the [report](report.md).

The administrator can delete your report at any time.

You can't undo this.

The administrator can change your address at any time.
"""
CORRECTION = "Die Verwaltung darf Ihr Kennwort jederzeit ändern."
TYPED_START = "Die Verwaltung darf den "


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 830})
        page.set_default_timeout(120_000)
        page.goto(sys.argv[1])
        page.locator("#output[aria-busy=false]").wait_for()
        page.set_input_files("#file", {"name": "guide.md", "mimeType": "text/markdown", "buffer": DOCUMENT.encode()})
        page.locator(".editor .status", has_text="review.").wait_for()

        fields = page.locator(".target")
        fields.nth(0).fill(CORRECTION)
        page.keyboard.press("Enter")
        page.locator(".row").last.get_by_text("Guided").wait_for()
        fields.nth(2).fill(TYPED_START)
        page.locator(".completion").wait_for()
        page.locator(".alternatives").wait_for()
        page.screenshot(path=Path(__file__).with_name("web-page.png"))


if __name__ == "__main__":
    main()
