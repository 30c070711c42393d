"""Editing rows, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.accessibility import serious_findings
from tests.server.pages import Editor, clipboard_text, needs_chromium
from tests.server.servers import EN_DE

DOG, HUND = "The dog sleeps in the garden.", "Der Hund schläft im Garten."
CAT, KATZE = "The cat sings at home.", "Die Katze singt zu Hause."
BOLD = "The **dog** sleeps in the garden.\n"
ODD = "Quux zorbs 17 flarns."  # The toy model can make nothing of it, so its row is marked.


def lines(*texts):
    return "".join(f"{text}\n" for text in texts)


def test_the_keyboard_goes_through_the_marked_rows_which_give_their_reasons(visit, server):
    editor = Editor.open(visit(server), "a.txt", lines(DOG, ODD, CAT, "Zorb 5 quux?"))
    assert editor.texts(".source") == [DOG, ODD, CAT, "Zorb 5 quux?"]
    expect(editor.find(".card .status")).to_have_text("2 of 4 rows need review.")
    editor.press("F8")
    expect(editor.field(2)).to_be_focused()
    for reason in server.translate(ODD).json()["reasons"]:
        expect(editor.row(2).locator(".reasons")).to_contain_text(reason["message"])

    editor.press("Control+Enter")
    editor.expect_state(2, "Confirmed")
    expect(editor.field(4)).to_be_focused()
    editor.press("Alt+ArrowUp", "Enter", "Control+Enter")
    expect(editor.find(".card .status")).to_have_text("0 of 4 rows need review. 3 confirmed.")
    expect(editor.find(".message")).to_have_text("None of the rows that are shown needs review.")


def test_a_filter_and_a_search_choose_the_rows_and_undo_finds_a_hidden_one(visit, server):
    editor = Editor.open(visit(server), "a.txt", lines(DOG, ODD, CAT))
    shown = editor.find(".row:visible .source")
    editor.confirm(1, "Der Dackel döst.")
    editor.find(".filter").select_option("Need review")
    expect(shown).to_have_text([ODD])
    editor.find(".filter").select_option("All rows")
    editor.find(".search").fill("KATZE")
    expect(shown).to_have_text([CAT])
    expect(editor.find(".count")).to_have_text("1 of 3 shown")

    editor.click("Undo")
    expect(editor.field(1)).to_be_focused()
    editor.expect_state(1, "Edited")
    while editor.root.get_by_role("button", name="Undo").is_enabled():
        editor.press("Control+z")
    assert editor.text(1) == HUND
    while editor.root.get_by_role("button", name="Redo").is_enabled():
        editor.press("Control+y")
    assert editor.text(1) == "Der Dackel döst."
    editor.expect_state(1, "Confirmed")


def test_chips_survive_deleting_and_cutting_and_can_be_moved(visit, server):
    editor = Editor.open(visit(server), "a.md", BOLD)
    assert editor.text(1) == "Der <m0>Hund</m0> schläft im Garten."
    editor.press("Tab")
    editor.field(1).click()
    editor.press("End", *["Backspace"] * len("Hund/ schläft im Garten."))
    assert editor.text(1) == "Der <m0></m0>"
    expect(editor.row(1).locator(".reasons")).to_contain_text("A pair of tags has no words between them.")
    editor.page.keyboard.type("Mops")
    assert editor.text(1) == "Der <m0>Mops</m0>"

    editor.press("Control+a", "Control+x")
    assert editor.text(1) == "<m0></m0>"
    editor.press("Enter")
    expect(editor.row(1).locator(".reasons")).to_have_text("There is no translation.")
    editor.press("Control+v")
    assert editor.text(1) == "Der <m0>Mops</m0>"

    editor.write(1, "Ein ")
    editor.press("F9")
    editor.page.keyboard.type("Pudel")
    editor.row(1).locator(".chips button").last.click()
    editor.page.keyboard.type(" döst.")
    assert editor.text(1) == "Ein <m0>Pudel</m0> döst."
    assert editor.download() == ("a.de.md", "Ein **Pudel** döst.\n".encode())


def test_a_placeholder_may_be_typed_and_one_that_is_typed_by_chance_moves_nothing(visit, server):
    editor = Editor.open(visit(server), "a.txt", "The %d sleeps.")
    editor.write(1, "Der %d ist 100%d")
    assert editor.text(1) == "Der %d ist 100%d"
    expect(editor.row(1).locator(".reasons")).to_contain_text("%d")
    editor.press("Backspace")
    assert editor.text(1) == "Der %d ist 100"


def test_a_key_that_is_deleted_again_leaves_a_row_marked_or_confirmed(visit, server):
    editor = Editor.open(visit(server), "a.txt", ODD)
    for state in ("Needs review", "Confirmed"):
        editor.field(1).click()
        editor.press("End", "x")
        expect(editor.row(1).locator(".state")).to_contain_text("Edited")
        editor.press("Backspace")
        editor.expect_state(1, state)
        editor.press("Enter")


def test_a_tag_that_was_removed_as_text_is_marked_and_stops_the_download_by_its_row(visit, server):
    editor = Editor.open(visit(server), "a.po", 'msgid "The %s sleeps."\nmsgstr ""\n')
    editor.field(1).click()
    editor.root.get_by_label("Edit them as text").check()
    editor.press("Control+a")
    editor.page.keyboard.type("Der %d schläft.")
    expect(editor.row(1).locator(".reasons")).to_contain_text("%d")
    editor.click("Download")
    expect(editor.find(".outcome")).to_contain_text("can't hold what is written in row 1")


def test_a_check_that_fails_after_a_quick_confirmation_marks_the_row_until_it_is_confirmed_again(visit, server):
    editor = Editor.open(visit(server), "a.txt", lines(DOG, CAT))
    editor.field(1).fill("Der Hund schläft 12 Stunden.")
    editor.press("Enter")
    editor.expect_state(1, "Needs review · Edited")
    expect(editor.row(1).locator(".reasons")).to_contain_text("12")
    editor.press("Shift+F8", "Enter")
    editor.expect_state(1, "Confirmed")


def test_a_confirmed_row_reaches_equal_rows_with_their_own_tags_but_not_a_touched_one(visit, server):
    content = f"{BOLD}\nThe cat sings.[^1] The [dog](a.html) sleeps in the garden.\n\n{BOLD}"
    editor = Editor.open(visit(server), "a.md", content)
    editor.field(4).fill("Mein <m0>Hund</m0> ruht.")
    editor.field(1).fill("Der <m0>Mops</m0> döst.")
    editor.press("Enter")
    editor.expect_state(3, "As row 1")
    _, translation = editor.download()
    assert (
        translation.decode()
        == "Der **Mops** döst.\n\nDie Katze singt.[^1] Der [Mops](a.html) döst.\n\nMein **Hund** ruht.\n"
    )


def test_a_confirmed_row_guides_near_rows_but_not_the_one_that_is_entered_until_it_is_undone(visit, server):
    near = ["The dog sleeps in the garden today.", "The dog sleeps in the garden often."]
    editor = Editor.open(visit(server), "a.txt", lines(DOG, *near, CAT))
    drafts = editor.texts()
    with server.paused():  # No draft can be ready in time.
        editor.field(1).fill("Der Hund wartet im Garten.")
        editor.press("Enter")
    expect(editor.row(3).locator(".state")).to_contain_text("Guided by your rows")
    expect(editor.find(".match h3")).to_have_text("86% like row 1")
    expect(editor.find(".match ins")).to_have_text("today")
    assert editor.text(2) == drafts[1]
    assert editor.text(4) == KATZE
    editor.find(".match button").click()
    assert editor.text(2) == "Der Hund wartet im Garten."

    editor.press("Control+z", "Control+z")
    expect(editor.row(3).locator(".state")).not_to_contain_text("Guided")
    assert editor.texts()[1:] == drafts[1:]


def test_the_next_row_is_guided_as_it_is_entered_if_the_person_has_paused_before_confirming(visit, server):
    editor = Editor.open(visit(server), "a.txt", lines(DOG, "The dog sleeps in the garden today."))

    def is_guided_draft(response):
        return response.url.endswith("/drafts") and "Der Hund wartet" in response.text()

    with editor.page.expect_response(is_guided_draft):
        editor.field(1).fill("Der Hund wartet im Garten.")
    editor.page.evaluate("new Promise(resolve => setTimeout(resolve, 200))")  # The page reads the reply.
    assert "Guided" not in editor.row(2).inner_text()
    editor.press("Enter")
    expect(editor.field(2)).to_be_focused()
    expect(editor.row(2).locator(".state")).to_contain_text("Guided by your rows")


def test_a_completion_an_alternative_and_a_term_are_each_one_press(visit, server):
    page = visit(server)
    page.get_by_label("Translate to").select_option("Portuguese (BR)")  # This direction has the glossary.
    editor = Editor.open(page, "a.txt", lines(CAT, DOG))
    editor.write(1, "Die Kat")
    expect(editor.find(".completion .rest")).to_have_text("ze singt zu Hause.")
    editor.press("Tab")
    assert editor.text(1) == KATZE

    alternative = editor.find(".alternatives button").last
    text = alternative.text_content()
    alternative.click()
    assert editor.text(1) == text != KATZE

    editor.write(2, "Ein ")
    expect(editor.row(2).locator(".reasons")).to_contain_text("Dackel")
    editor.click("dog → Dackel")
    assert editor.text(2) == "Ein Dackel"
    expect(editor.field(2)).to_be_focused()


def test_a_syllable_is_composed_beside_a_chip_and_its_enter_confirms_nothing(visit, server):
    editor = Editor.open(visit(server), "a.md", BOLD)
    needs_chromium(editor.page)
    editor.field(1).click()
    editor.press("Control+a")
    keyboard = editor.page.context.new_cdp_session(editor.page)
    for stages in ("ㄱ개", "ㄱ가"):
        for stage in stages:
            keyboard.send("Input.imeSetComposition", {"text": stage, "selectionStart": 1, "selectionEnd": 1})
        editor.field(1).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
        keyboard.send("Input.insertText", {"text": stages[-1]})
    assert editor.text(1) == "개가<m0></m0>"
    expect(editor.row(1).locator(".state")).to_contain_text("Edited")


def test_typed_text_opens_as_shown_and_its_corrections_keep_their_languages_and_can_be_withdrawn(visit, correcting):
    page = visit(correcting)
    source = "The bird plays on the street."
    page.fill("#input", f"🦉 {source}\n- {ODD}")
    page.locator("#alternatives button").first.click()
    shown = page.locator("#output").text_content()
    page.click("#correct")
    editor = Editor(page).when_translated()
    editor.click("Copy")
    expect(editor.find(".outcome")).to_have_text("Copied.")
    assert clipboard_text(page) == shown
    editor.expect_state(2, "Needs review")

    editor.write(1, "🦉 Der Spatz spielt.")
    editor.leave()
    page.click("#correct")
    assert editor.when_translated().text(1) == "🦉 Der Spatz spielt."
    assert "Spatz" not in correcting.file.read_text()
    editor.field(1).press("Enter")
    editor.expect_state(1, "Confirmed · Saved on the server")
    assert correcting.post("/translate", json={"q": f"🦉 {source}"} | EN_DE).json()["origin"] == "memory"

    editor.field(1).click()
    editor.click("Withdraw from the server")
    editor.expect_state(1, "Confirmed")
    editor.press("x", "Control+z")
    editor.confirm(2, "- Es sind 17.")  # The server gets its changes in order, so this shows that the undo is through.
    editor.expect_state(2, "Confirmed · Saved on the server")
    assert "Spatz" not in correcting.file.read_text()


def test_a_files_rows_reach_the_server_only_when_asked_and_undo_takes_them_back(visit, server, correcting):
    assert not Editor.open(visit(server), "a.txt", DOG).find(".shares").is_visible()
    editor = Editor.open(visit(correcting), "a.txt", lines("My friend eats often.", "A man plays often."))
    editor.confirm(1, "Vertraulich.")
    editor.root.get_by_label("Save the rows that I confirm").check()
    editor.confirm(2, "Öffentlich.")
    editor.expect_state(2, "Confirmed · Saved on the server")
    assert "Öffentlich." in correcting.file.read_text()
    editor.press("Control+z")
    editor.expect_state(2, "Edited")
    assert "Öffentlich." not in correcting.file.read_text()
    assert "Vertraulich." not in correcting.file.read_text()


def test_a_source_with_two_contexts_is_not_saved_and_a_withdrawal_outlasts_a_lost_network(visit, correcting):
    messages = {"animal": "A bat", "sport": "A bat", "other": "A woman eats again."}
    content = "".join(f'msgctxt "{context}"\nmsgid "{text}"\nmsgstr ""\n\n' for context, text in messages.items())
    editor = Editor.open(visit(correcting), "a.po", content)
    editor.root.get_by_label("Save the rows that I confirm").check()
    editor.confirm(1, "Eine Fledermaus")
    expect(editor.row(1)).to_contain_text("It isn't saved on the server")
    editor.confirm(3, "Sie speist.")
    editor.expect_state(3, "Confirmed · Saved on the server")

    editor.page.route("**/withdraw", lambda route: route.abort())
    editor.click("Withdraw from the server")
    expect(editor.row(3)).to_contain_text("haven't changed yet")
    editor.page.reload()
    editor.page.unroute("**/withdraw")
    editor.expect_state(3, "Confirmed")
    assert "Sie speist." not in correcting.file.read_text()
    assert "Fledermaus" not in correcting.file.read_text()
    expect(editor.root.get_by_label("Save the rows that I confirm")).not_to_be_checked()


def test_markup_stays_text_in_rows_matches_and_what_is_pasted(visit, server):
    markup = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
    editor = Editor.open(visit(server), "<b>.txt", lines(f"{DOG[:-1]} {markup}", f"{DOG[:-1]} today {markup}"))
    editor.field(1).click()
    editor.press("Control+a", "Control+c", "Control+v", "Control+b", "Enter")
    expect(editor.find(".match button")).to_contain_text("<img src=x")
    editor.find(".search").fill(markup)
    assert not editor.page.locator("body img, body script, body b").count()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (320, "dark")])
def test_it_fits_the_screen_follows_the_texts_direction_and_has_no_serious_finding(visit, server, width, scheme):
    page = visit(server)
    page.set_viewport_size({"width": width, "height": 640})
    if scheme == "dark":
        needs_chromium(page)
        page.emulate_media(color_scheme=scheme)
    editor = Editor.open(page, "a.md", f"{BOLD}\n{ODD} https://example.org/{'a' * 200}\n\nThe **dog** sleeps at home.")
    editor.field(1).fill("<m0>הכלב</m0> ישן בגינה.")
    editor.press("Enter")
    editor.write(editor.find(".row").count(), "Der ")
    expect(editor.find(".completion")).to_be_visible()
    expect(editor.find(".alternatives")).to_be_visible()
    expect(editor.field(1)).to_have_css("direction", "rtl")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not serious_findings(page)
