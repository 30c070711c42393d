"""The web page, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from dragoman.warnings import WarningKind
from tests.server.servers import LONG_TEXT

DOG, HUND = "The dog sleeps in the garden.", "Der Hund schläft im Garten."
expect.set_options(timeout=20_000)


@pytest.fixture
def visit(browser):
    """A script's error, a dialog, a breach of the page's policy or a request to another host fails the test."""
    context, troubles = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def visit(server, path="/"):
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.url) or troubles.append(request.url))
        page.goto(server.url + path)
        if path == "/":
            expect(page.locator("#output")).to_have_attribute("aria-busy", "false")
        return page

    yield visit
    context.close()
    assert not troubles


def test_by_keyboard_alone_it_translates_shows_sources_copies_and_lists_alternatives(visit, server, translator):
    page, text = visit(server), f"🦉 {DOG}"
    page.keyboard.type(text)
    expect(page.locator("#output")).to_have_text(f"🦉 {HUND}")
    first, second = translator.n_best([text], 2, align=True)[0]
    for key in ("Tab", "Tab", "Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#output .lit")).to_have_text("Hund")
    assert page.locator("#backdrop mark").text_content() == text[slice(*first.alignment[1].source)]

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == first.text
    expect(page.locator("#alternatives button").first).to_have_text(second.text)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#output")).to_have_text(second.text)


def test_pointing_at_a_word_lights_its_source_until_the_text_changes(visit, server, translator):
    page = visit(server)
    page.fill("#input", DOG)
    page.locator("#output span", has_text="Garten").hover()
    link = translator.n_best([DOG], align=True)[0][0].alignment[4]
    assert page.locator("#backdrop mark").text_content() == DOG[slice(*link.source)]
    page.fill("#input", "")
    expect(page.locator("#output")).to_be_empty()
    expect(page.locator("mark")).to_have_count(0)


def test_markup_stays_text(visit, server):
    page, markup = visit(server), '<img src=x onerror="alert(1)"></textarea><script>alert(2)</script>'
    page.fill("#input", f"{DOG} {markup}")
    expect(page.locator("#output")).to_contain_text('<img src=x onerror="alert(1)">')
    expect(page.locator("#alternatives")).to_contain_text("<img")
    page.locator("#output span").first.hover()
    page.set_input_files("#file", {"name": "<img src=x>.pdf", "mimeType": "text/plain", "buffer": b"a"})
    expect(page.locator("#files .status")).to_contain_text("<img src=x>.pdf: The file's name must end in")
    assert not page.locator("body img, body script").count()


def test_half_composed_hangul_is_not_sent(visit, server):
    page, sent = visit(server), []
    page.clock.install()
    page.on("request", lambda request: sent.append(request.post_data_json["q"]))
    keyboard = page.context.new_cdp_session(page)
    for stages in ("ㅂ비", "ㄱ가"):
        for stage in stages:
            keyboard.send("Input.imeSetComposition", {"text": stage, "selectionStart": 1, "selectionEnd": 1})
            page.clock.run_for(5000)
        keyboard.send("Input.insertText", {"text": stages[-1]})
    with page.expect_request(lambda request: request.post_data_json["q"] == "비가"):
        page.clock.run_for(5000)
    assert set(sent) == {"비", "비가"}


def test_languages_warnings_and_files(visit, server):
    page = visit(server)
    assert page.locator("#target option").all_text_contents() == ["German", "Portuguese (BR)"]
    page.get_by_label("Translate from").select_option("auto")
    page.fill("#input", "the dog and " * 100)
    expect(page.locator("#warnings")).to_contain_text(WarningKind.WAS_SPLIT)
    expect(page.locator("#source option").first).to_have_text("Detected: English")

    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name="Translate files").press("Enter")
    choosing.value.set_files({"name": "개.txt", "mimeType": "text/plain", "buffer": DOG.encode()})
    with page.expect_download() as downloading:
        page.get_by_role("link", name="Download").click()
    assert downloading.value.path().read_text("utf-8") == f"{HUND}\n"
    page.get_by_label("Translate from").select_option("Korean")
    assert page.locator("#target option").all_text_contents() == ["English"]


def test_it_asks_for_the_key(visit, guarded):
    page = visit(guarded)
    page.fill("#input", DOG)
    expect(page.get_by_role("alert")).to_contain_text("needs an API key")
    page.get_by_label("API key").fill("sésame")
    page.keyboard.press("Enter")
    expect(page.locator("#output")).to_have_text(HUND)
    expect(page.locator("#error")).to_be_hidden()


def test_it_fits_a_phone_and_follows_dark_mode(visit, server):
    page = visit(server)
    page.set_viewport_size({"width": 320, "height": 640})
    page.fill("#input", f"{DOG} https://example.org/{'a' * 200}")
    expect(page.locator("#output")).to_contain_text("example.org")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert page.locator("#input").evaluate("area => area.scrollHeight <= area.clientHeight")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 31)")


def test_the_apis_description_needs_no_other_host(visit, server):
    expect(visit(server, "/docs").get_by_text("/translate_file").first).to_be_visible()


def test_the_sentences_that_need_review_are_marked_in_text_and_listed_for_a_file(visit, server):
    page, text = visit(server), f"🦉 {DOG} The %s eats."
    page.fill("#input", text)
    expect(page.locator("#review")).to_have_text("1 of 2 sentences needs review.")
    expect(page.locator("#output .doubtful")).to_contain_text("%s")
    assert page.locator("#output").text_content() == f"🦉 {HUND} {page.locator('.doubtful').text_content()}"
    page.set_input_files(
        "#file", {"name": "a.txt", "mimeType": "text/plain", "buffer": f"{DOG}\n<i> %s eats.".encode()}
    )
    expect(page.locator("#files .summary")).to_have_text("1 of 2 sentences needs review, in line 2.")
    expect(page.locator("#files td").nth(1)).to_have_text("<i> %s eats.")


def test_it_catches_up_with_a_server_that_was_restarted_otherwise(visit, server, guarded):
    """The address stays, and what answers at it changes: first nothing, and then a server with a key."""
    page, behind = visit(server), [None]

    def answer(route):
        if not behind[0]:
            return route.abort()
        path = route.request.url.removeprefix(server.url)
        reply = behind[0].request(route.request.method, path, data=route.request.post_data_buffer)
        return route.fulfill(status=reply.status_code, body=reply.content)

    page.route("**", answer)
    page.fill("#input", DOG)
    expect(page.locator("#error")).to_contain_text("can't be reached")
    behind[0] = guarded
    page.get_by_label("API key").fill("sésame")
    page.keyboard.press("Enter")
    expect(page.locator("#output")).to_have_text(HUND)
    assert page.locator("#target option").all_text_contents() == ["German"]


def test_on_a_phone_an_error_a_files_result_and_a_words_source_are_in_view(visit, server):
    page = visit(server)
    page.set_viewport_size({"width": 320, "height": 480})
    page.fill("#input", f"A man eats.\n{f'{DOG} ' * 30}")
    page.locator("#output span", has_text="Mann").hover()
    expect(page.locator("#peek mark")).to_be_in_viewport()
    page.evaluate("scrollTo(0, 0)")
    page.set_input_files("#file", {"name": "a.pdf", "mimeType": "text/plain", "buffer": b"a"})
    expect(page.locator("#files .problem")).to_be_in_viewport()
    page.route("**/translate", lambda route: route.fulfill(status=400, json={"error": "No."}))
    page.fill("#input", f"{DOG} " * 30)
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#error")).to_be_in_viewport()


def test_slow_work_shows_and_nothing_stale_can_be_copied(visit, server):
    page = visit(server)
    page.fill("#input", DOG)
    expect(page.locator("#copy")).to_be_enabled()
    with server.paused():
        page.fill("#input", "The cat sings.")
        assert page.locator("#copy").is_disabled()
        expect(page.locator("#busy")).to_be_visible()
        page.set_input_files("#file", {"name": "a.txt", "mimeType": "text/plain", "buffer": LONG_TEXT.encode()})
        expect(page.locator("#files progress")).to_have_attribute("value", "0")
    expect(page.locator("#busy")).to_be_hidden()
    expect(page.locator("#files progress")).to_be_hidden()
    page.route("**/translate", lambda route: route.fulfill(status=400, json={"error": "No."}))
    page.fill("#input", DOG)
    expect(page.locator("#error")).to_have_text("No.")
    assert page.locator("#copy").is_disabled()


def test_several_files_are_each_translated_and_an_expired_link_says_what_to_do(visit, server):
    page = visit(server)
    dropped = page.evaluate_handle("""() => {
        const data = new DataTransfer();
        for (const name of ["a.md", "b.json"]) data.items.add(new File(['{"a": "The dog sleeps."}'], name));
        return data;
    }""")
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("link", name="Download")).to_have_count(2)
    page.route("**/download_file/*", lambda route: route.fulfill(status=404))
    page.get_by_role("link", name="a.md").click()
    expect(page.locator("#files .problem")).to_have_text("The translation of a.md has expired. Send the file again.")
    page.unroute("**/download_file/*")
    page.goto(f"{server.url}/download_file/gone")
    assert page.inner_text("body").startswith("There is no such file.")


def test_an_alternative_has_its_sources_and_lists_and_languages_stay(visit, server):
    page = visit(server)
    page.get_by_label("Translate to").select_option("Portuguese (BR)")
    page.reload()
    expect(page.locator("#target")).to_have_value("pt-BR")
    page.fill("#input", "- The cat sings.\n12. A man eats.")
    expect(page.locator("#output")).to_have_text("- Die Katze singt.\n12. Ein Mann isst.")
    page.locator("#alternatives button").first.click()
    page.locator("#output span").first.hover()
    expect(page.locator("#backdrop mark")).to_be_in_viewport()
