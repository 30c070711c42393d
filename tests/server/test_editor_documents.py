"""Sending, keeping and downloading documents, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.accessibility import serious_findings
from tests.samples import docx, paragraph, run, source_of
from tests.server.pages import Editor, as_upload, by_command, needs_chromium
from tests.server.servers import LONG_TEXT, serving
from tests.toys import FORMAT_1

DOG, HUND = "The dog sleeps in the garden.", "Der Hund schläft im Garten."
ODD = "Quux zorbs flarns."  # The toy model can make nothing of it, so its row is marked.

# Each has the marked sentence, a sentence with formatting, and what the finished file must hold.
DOCUMENTS = {
    "a.docx": (
        docx(document=paragraph(run("The "), run("dog", "<w:b/>"), run(f" sleeps. {ODD}")) + paragraph(run(ODD))),
        '<w:rPr><w:b/><w:lang w:val="de-DE"/></w:rPr><w:t xml:space="preserve">Mops</w:t>',
    ),
    "a.md": (f"The **dog** sleeps. {ODD}\n\n- {ODD}\n".encode(), "Der **Mops** schläft. Alles gut.\n\n- Alles gut.\n"),
    "a.srt": (
        b"1\n00:00:01,000 --> 00:00:04,000\nThe <i>dog</i> sleeps.\n\n"
        + f"2\n00:00:05,000 --> 00:00:09,000\n{ODD}\n".encode(),
        "Der <i>Mops</i> schläft.\n\n2\n00:00:05,000 --> 00:00:09,000\nAlles gut.\n",
    ),
    "a.po": (
        f'msgid "The <b>dog</b> sleeps."\nmsgstr ""\n\nmsgid "{ODD}"\nmsgstr ""\n\nmsgid "Up"\nmsgstr "Auf"\n'.encode(),
        f'msgstr "Der <b>Mops</b> schläft."\n\nmsgid "{ODD}"\nmsgstr "Alles gut."\n\nmsgid "Up"\nmsgstr "Auf"\n',
    ),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_the_download_has_the_edits_and_equals_the_commands_with_the_review_file(visit, server, tmp_path, name):
    content, expected = DOCUMENTS[name]
    editor = Editor.open(visit(server), name, content)
    editor.field(1).fill(editor.text(1).replace("Hund", "Mops"))
    editor.press("F8")
    expect(editor.field(2)).to_be_focused()
    editor.confirm(2, "Alles gut.")

    download_name, translation = editor.download()
    assert download_name == name.replace(".", ".de.")
    assert expected in source_of(translation)
    for button in ("Review file (Excel)", "Review file (XLIFF)"):
        assert by_command(tmp_path, name, content, editor.download(button)) == translation


def test_no_edit_is_lost_to_a_reload_and_a_restart_in_the_middle_of_the_translation(visit, tmp_path, fast_cache):
    flags = FORMAT_1, "--fast", "--workers=1"
    source_lines = LONG_TEXT.splitlines()[:300]
    with serving(tmp_path, *flags, cache=fast_cache) as server:
        page = visit(server)
        editor = Editor(page)
        with server.paused():
            page.set_input_files("#file", as_upload("a.txt", "\n".join(source_lines)))
            expect(editor.find("progress")).to_have_attribute("value", "0")
        editor.field(2).wait_for()
    editor.confirm(1, "Allein bestätigt.")
    editor.write(2, "Halb getip")
    editor.click("Download")

    with serving(tmp_path, *flags, cache=fast_cache, port=server.port):
        page.reload()
        editor.when_translated().expect_state(1, "Confirmed")
        expect(editor.find(".row")).to_have_count(len(source_lines))
        assert editor.texts(".source") == source_lines
        assert editor.texts()[:2] == ["Allein bestätigt.", "Halb getip"]
        assert editor.download()[1].decode().splitlines() == editor.texts()


def test_a_reply_that_breaks_off_is_taken_up_where_it_stopped(visit, server):
    page = visit(server)
    needs_chromium(page)
    source_lines = LONG_TEXT.splitlines()[:20]
    whole = server.post(
        "/editor/rows", files={"file": ("a.txt", "\n".join(source_lines))}, data={"source": "en", "target": "de"}
    )
    first_lines = b"".join(whole.content.splitlines(keepends=True)[:2])
    page.route("**/editor/rows", lambda route: route.fulfill(body=first_lines + b'{"rows": [{"se'), times=1)
    page.set_input_files("#file", as_upload("a.txt", "\n".join(source_lines)))
    editor = Editor(page)
    expect(editor.find("progress")).to_have_attribute("value", "0.2")
    assert editor.when_translated().texts(".source") == source_lines


def test_a_lost_network_is_named_and_the_download_can_be_tried_again(visit, server):
    editor = Editor.open(visit(server), "a.txt", DOG)
    editor.write(1, "Der Mops döst.")
    editor.page.route("**/editor/download", lambda route: route.abort(), times=1)
    editor.click("Download")
    expect(editor.find(".outcome")).to_contain_text("can't be reached")
    assert editor.download() == ("a.de.txt", "Der Mops döst.\n".encode())


def test_another_tab_has_the_edits_another_browser_has_nothing_and_clearing_leaves_nothing(visit, server, browser):
    first = Editor.open(visit(server), "a.txt", f"{DOG}\n{ODD}")
    address = first.page.url.removeprefix(server.url)
    second = Editor(visit(server, address)).when_translated()
    second.write(2, "Im zweiten.")
    first.page.bring_to_front()
    first.write(1, "Im ersten.")
    expect(first.find(".target")).to_have_text(["Im ersten.", "Im zweiten."])
    expect(second.root.get_by_role("button", name="Undo")).to_be_enabled()
    first.write(2, "Später.")
    expect(second.root.get_by_role("button", name="Undo")).to_be_disabled()  # It would erase the later edit.

    stranger = browser.new_page()
    stranger.goto(first.page.url)
    expect(stranger.locator("#missing")).to_contain_text("doesn't have that document")
    stranger.context.close()

    first.leave()
    expect(first.page.locator("#documents")).to_contain_text("This browser keeps these documents")
    first.page.get_by_role("button", name="Remove all").click()
    expect(second.root).to_have_count(0)
    count_records = """async () => {
        const result = request => new Promise(resolve => request.onsuccess = () => resolve(request.result));
        const database = await result(indexedDB.open("dragoman"));
        const count = store => result(database.transaction(store).objectStore(store).count());
        return Promise.all([...database.objectStoreNames].map(count));
    }"""
    assert first.page.evaluate(count_records) == [0, 0, 0, 0]


def test_a_browser_that_keeps_nothing_says_so_and_the_editor_works(visit, server):
    page = visit(server)
    page.add_init_script("IDBFactory.prototype.open = () => { throw new DOMException('No.', 'SecurityError'); }")
    page.reload()
    expect(page.locator("#storage-problem")).to_contain_text("can't keep your work")
    expect(page.locator("#output")).to_have_attribute("aria-busy", "false")
    assert Editor.open(page, "a.txt", DOG).download()[1].decode() == f"{HUND}\n"


def test_several_files_get_cards_that_say_what_happened_while_the_typing_stays_put(visit, server):
    page = visit(server)
    page.set_viewport_size({"width": 320, "height": 480})
    uploads = [as_upload("a.md", DOG), as_upload("empty.txt", ""), as_upload("a.pdf", "%PDF"), as_upload("a.odt", "PK")]
    uploads.append(as_upload("large.txt", "a" * (5 * 2**20 + 1)))
    with server.paused():
        page.set_input_files("#file", uploads)
        page.get_by_label("Translate to").select_option("Portuguese (BR)")
        page.set_input_files("#file", [as_upload("a.md", DOG), as_upload("b.md", DOG)])
        page.fill("#input", DOG)
        page.evaluate("scrollTo(0, 0)")
    cards = page.locator("#cards .card")
    expect(cards.locator(".status", has_text="review.")).to_have_count(3)
    assert page.evaluate("scrollY") == 0
    expect(page.locator("#input")).to_be_focused()

    languages = cards.filter(has_text="a.md").locator(".languages")
    expect(languages).to_have_text(["English to Portuguese (BR)", "English to German"])
    expect(cards.filter(has_text="empty.txt")).to_contain_text("Nothing was translated")
    expect(cards.filter(has_text="a.pdf")).to_contain_text("Translate the document that it was made from.")
    expect(cards.filter(has_text="a.odt")).to_contain_text("A .odt file can't be translated. Save it as")
    expect(cards.filter(has_text="large.txt")).to_contain_text("limit of 5 MiB")
    assert not serious_findings(page)
    page.reload()
    expect(cards.locator(".status", has_text="review.")).to_have_count(3)


def test_a_dropped_folder_is_named_as_one(visit, server, tmp_path):
    page = visit(server)
    needs_chromium(page)
    mouse = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": step, "x": 100, "y": 100, "data": data})
    expect(page.locator(".editor .card")).to_contain_text("If it is a folder, open it and send the files in it.")


def test_an_old_encoding_and_wrapped_lines_have_controls(visit, server):
    page = visit(server)
    wrapped = "The dog sleeps in the garden. The cat sings at home. A man\n"
    wrapped += "waits in the garden. The child plays at home. The bird sings\nin the café.\n\n"
    page.set_input_files("#file", as_upload("a.txt", (wrapped * 6).encode("cp1252")))
    editor = Editor(page)
    expect(editor.find(".card")).to_contain_text("Choose the encoding")
    assert "--" not in editor.find(".card").inner_text()
    editor.root.get_by_label("Encoding").select_option("windows-1252")
    assert "A man" in editor.when_translated().texts(".source")
    editor.root.get_by_label("Join the lines").click()
    expect(editor.row(3).locator(".source")).to_have_text("A man waits in the garden.")
    assert "The bird sings in the café." in editor.when_translated().texts(".source")
    editor.leave()
    expect(page.locator("#cards .card")).to_have_count(1)


def test_a_file_waits_for_the_key(visit, guarded):
    page = visit(guarded)
    page.set_input_files("#file", as_upload("a.txt", DOG))
    expect(page.locator("#key-problem")).to_have_text("Enter the server's key.")
    page.get_by_label("API key").fill("sésame")
    assert Editor(page).when_translated().texts() == [HUND]
    expect(page.locator("#key-problem")).to_be_hidden()
