"""The page that translates as one types, in a real browser."""

from playwright.sync_api import expect

from dragoman.warnings import WarningKind
from tests.accessibility import serious_findings
from tests.server.pages import clipboard_text, needs_chromium

DOG, HUND = "The dog sleeps in the garden.", "Der Hund schläft im Garten."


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
    assert clipboard_text(page) == first.text
    expect(page.locator("#alternatives button").first).to_have_text(second.text)
    page.keyboard.press("Tab")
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
    expect(page.locator(".editor .name")).to_have_text("<img src=x>.pdf")
    assert not page.locator("body img, body script").count()


def test_half_composed_hangul_is_not_sent(visit, server):
    page, sent = visit(server), []
    needs_chromium(page)
    page.clock.install()
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data_json["q"]))
    keyboard = page.context.new_cdp_session(page)
    for stages in ("ㅂ비", "ㄱ가"):
        for stage in stages:
            keyboard.send("Input.imeSetComposition", {"text": stage, "selectionStart": 1, "selectionEnd": 1})
            page.clock.run_for(5000)
        keyboard.send("Input.insertText", {"text": stages[-1]})
    with page.expect_request(lambda request: request.method == "POST" and request.post_data_json["q"] == "비가"):
        page.clock.run_for(5000)
    assert set(sent) == {"비", "비가"}


def test_languages_and_warnings(visit, server):
    page = visit(server)
    assert page.locator("#target option").all_text_contents() == ["German", "Portuguese (BR)"]
    page.get_by_label("Translate from").select_option("auto")
    page.fill("#input", "the dog and " * 100)
    expect(page.locator("#warnings")).to_contain_text(WarningKind.WAS_SPLIT)
    expect(page.locator("#source option").first).to_have_text("Detected: English")
    page.get_by_label("Translate from").select_option("Korean")
    assert page.locator("#target option").all_text_contents() == ["English"]


def test_it_asks_for_the_key(visit, guarded):
    page = visit(guarded)
    page.fill("#input", DOG)
    problem = page.locator("#key-field").get_by_role("alert")
    expect(problem).to_have_text("Enter the server's key.")
    page.get_by_label("API key").press_sequentially("barley")
    page.keyboard.press("Enter")
    expect(problem).to_have_text("This key is wrong.")
    page.keyboard.press("Control+a")
    page.keyboard.type("sésame")
    page.keyboard.press("Enter")
    expect(page.locator("#output")).to_have_text(HUND)
    expect(problem).to_be_hidden()
    expect(page.locator("#error")).to_be_hidden()


def test_it_fits_a_phone_and_follows_dark_mode(visit, server):
    page = visit(server)
    page.set_viewport_size({"width": 320, "height": 640})
    page.fill("#input", f"{DOG} https://example.org/{'a' * 200}")
    expect(page.locator("#output")).to_contain_text("example.org")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert page.locator("#input").evaluate("area => area.scrollHeight <= area.clientHeight")
    needs_chromium(page)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 31)")


def test_the_apis_description_needs_no_other_host(visit, server):
    expect(visit(server, "/docs").get_by_text("/translate_file").first).to_be_visible()


def test_the_sentences_that_need_review_are_marked_in_an_alternative_too(visit, server):
    page, text = visit(server), f"🦉 {DOG} The %s eats."
    page.fill("#input", text)
    expect(page.locator("#review")).to_have_text("1 of 2 sentences needs review.")
    expect(page.locator("#output .doubtful")).to_contain_text("%s")
    assert page.locator("#output").text_content() == f"🦉 {HUND} {page.locator('.doubtful').text_content()}"
    page.locator("#alternatives button").first.click()
    expect(page.locator("#output .doubtful").last).to_contain_text("%s")
    assert not serious_findings(page)


def test_it_catches_up_with_a_server_that_was_restarted_otherwise(visit, server, guarded):
    """The address stays, and what answers at it changes: first nothing, and then a server with a key."""
    page, behind = visit(server), [None]
    needs_chromium(page)

    def answer(route):
        if not behind[0]:
            return route.abort()
        path = route.request.url.removeprefix(server.url)
        reply = behind[0].request(route.request.method, path, data=route.request.post_data_buffer)
        return route.fulfill(status=reply.status_code, body=reply.content)

    page.route("**", answer)
    expect(page.locator("#connection")).to_contain_text("can't be reached")
    behind[0] = guarded
    expect(page.locator("#target option")).to_have_text(["German"])  # Nobody has touched the page.
    expect(page.locator("#connection")).to_be_hidden()
    page.fill("#input", DOG)
    page.get_by_label("API key").fill("sésame")
    page.keyboard.press("Enter")
    expect(page.locator("#output")).to_have_text(HUND)


def test_on_a_phone_an_error_and_a_words_source_are_in_view(visit, server):
    page = visit(server)
    page.set_viewport_size({"width": 320, "height": 480})
    page.fill("#input", f"A man eats.\n{f'{DOG} ' * 30}")
    page.locator("#output span", has_text="Mann").hover()
    expect(page.locator("#peek mark")).to_be_in_viewport()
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
    expect(page.locator("#busy")).to_be_hidden()
    page.route("**/translate", lambda route: route.fulfill(status=400, json={"error": "No."}))
    page.fill("#input", DOG)
    expect(page.locator("#error")).to_have_text("No.")
    assert page.locator("#copy").is_disabled()


def test_an_expired_link_says_what_to_do(visit, server):
    page = visit(server)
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
