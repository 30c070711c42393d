"""Use the web page as a person does."""

import pytest
from playwright.sync_api import expect

import dragoman
from tests.toys import FORMAT_1, until

_TEXTS = """elements => elements.map(element => {
    const parts = [...element.childNodes].map(node => node.dataset?.code ?? node.textContent);
    return parts.join("").replaceAll("\\uFEFF", "");
})"""


def is_chromium(page):
    return page.context.browser.browser_type.name == "chromium"


def needs_chromium(page):
    if not is_chromium(page):
        pytest.skip("Playwright can do this only in Chromium.")


def clipboard_text(page):
    """Paste into a field of our own, which needs no permission, and go back."""
    page.evaluate("""() => {
        window.lastFocused = document.activeElement;
        document.body.appendChild(Object.assign(document.createElement("textarea"), {id: "pasted"})).focus();
    }""")
    page.keyboard.press("Control+v")
    text = page.input_value("#pasted")
    page.evaluate("pasted.remove(); lastFocused.focus()")
    return text


def as_upload(name, content):
    if isinstance(content, str):
        content = content.encode()
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


class Editor:
    """The editor of the document that a page shows. Rows are numbered from 1, as they are there."""

    def __init__(self, page):
        self.page = page
        self.root = page.locator(".editor")

    @classmethod
    def open(cls, page, name, content):
        page.set_input_files("#file", as_upload(name, content))
        return cls(page).when_translated()

    def when_translated(self):
        expect(self.find(".card .status")).to_contain_text("review.")
        return self

    def find(self, selector):
        return self.root.locator(selector)

    def row(self, number):
        return self.find(f".row[data-number='{number}']")

    def field(self, number):
        return self.row(number).locator(".target")

    def texts(self, selector=".target"):
        """Return the text of each row, with its chips as their codes."""
        return self.find(selector).evaluate_all(_TEXTS)

    def text(self, number):
        return self.field(number).evaluate_all(_TEXTS)[0]

    def expect_state(self, number, state):
        expect(self.row(number).locator(".state")).to_have_text(state)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def click(self, name):
        self.root.get_by_role("button", name=name, exact=True).click()

    def leave(self):
        self.root.get_by_role("link", name="Text and documents").click()

    def write(self, number, text):
        """Type a text over a row's translation."""
        self.field(number).click()
        self.press("Control+a")
        self.page.keyboard.type(text)

    def confirm(self, number, text):
        self.write(number, text)
        self.press("Enter")

    def download(self, button="Download"):
        """Press a button, and return the name and the content of the file that it gives."""
        if is_chromium(self.page):
            with self.page.expect_download() as downloading:
                self.click(button)
            return downloading.value.suggested_filename, downloading.value.path().read_bytes()

        # Firefox doesn't tell Playwright of a download that the page has made itself.
        folder = self.page.context.browser.downloads
        self.click(button)
        until(lambda: [path.stat().st_size > 0 for path in folder.iterdir() if path.suffix != ".part"] == [True])
        (path,) = folder.iterdir()
        content = path.read_bytes()
        path.unlink()
        return path.name, content


def by_command(folder, name, content, review):
    """Return what `translate` makes of a document, with a review file as its memory."""
    review_name, review_content = review
    (folder / name).write_bytes(content)
    (folder / review_name).write_bytes(review_content)
    output = folder / f"{review_name}-{name}"
    dragoman.translate_file(FORMAT_1, folder / name, output, memory=folder / review_name)
    return output.read_bytes()
