"""This module opens a server's web page in Chromium, and sends it a document."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from benchmarks.common.clients import Server

PATIENCE_MILLISECONDS = 1_800_000


@contextmanager
def open_page(server: Server) -> Iterator[Page]:
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        sys.exit("Chromium isn't on the PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.goto(f"http://127.0.0.1:{server.port}")
        page.locator("#output[aria-busy=false]").wait_for()
        yield page


def upload_lines(page: Page, lines: list[str]) -> None:
    content = "\n".join(lines).encode()
    page.set_input_files("#file", {"name": "lines.txt", "mimeType": "text/plain", "buffer": content})


def wait_until_translated(page: Page) -> None:
    page.locator(".editor .card .status", has_text="review.").wait_for()
