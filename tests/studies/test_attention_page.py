"""The attention page, in headless Chromium."""

import numpy as np
import pytest

from dragoman.studies.attention.view import Attention

MARKUP = ['</script><img src=x onerror="alert(1)">', " <!--", " {{7*7}}"]


@pytest.fixture
def view():
    """Three encoder layers, two decoder layers and four heads, with weights that differ everywhere."""
    source, target = [" 비가", " 온(3/3)", "다", *MARKUP, "</s>"], [" It", " rains", "</s>"]

    def weights(layers, queries, keys):
        return np.random.default_rng(layers + len(keys)).dirichlet(np.ones(len(keys)), (layers, 4, len(queries)))

    arrays = weights(3, source, source), weights(2, target, target), weights(2, target, source)
    return Attention("".join(source[:-1]), "It rains", source, target, *arrays)


@pytest.fixture
def opened(page, view, tmp_path):
    view.save(tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())
    return page


def assert_shows(page, side, expected):
    shown = [int(text.removesuffix("%")) for text in page.locator(f"#{side} data").all_text_contents()]
    assert shown == pytest.approx(100 * expected, abs=0.6)


def test_tokens_read_as_text_and_markup_stays_text(opened, view):
    assert opened.locator("#keys bdi").all_text_contents() == [
        "비가",
        "온(3/3)",
        "·다",
        *map(str.strip, MARKUP),
        "</s>",
    ]
    assert view.source in opened.locator("h1").text_content()
    assert not opened.locator("img").count()


def test_pointing_at_a_token_shows_its_weights_in_the_chosen_kind_layer_and_head(opened, view):
    opened.locator("#queries button").nth(1).hover()
    assert_shows(opened, "keys", view.cross[-1, :, 1].mean(axis=0))
    assert opened.locator("#links path").count() == len(view.source_tokens)

    opened.get_by_label("Kind").select_option("encoder_self")
    opened.locator("#layer").select_option(label="3")
    opened.locator("#head").select_option(label="2")
    opened.locator("#queries button").nth(4).hover()
    assert_shows(opened, "keys", view.encoder_self[2, 1, 4])
    opened.locator("#keys button").nth(0).hover()
    assert_shows(opened, "queries", view.encoder_self[2, 1, :, 0])

    opened.mouse.move(0, 0)
    opened.get_by_label("Kind").select_option("decoder_self")  # It has no third layer.
    opened.locator("#queries button").nth(2).focus()
    assert opened.locator("#keys bdi").all_text_contents() == ["<start>", "It", "rains"]
    assert_shows(opened, "keys", view.decoder_self[1, 1, 2])


def test_all_heads_are_drawn_and_a_click_chooses_one(opened, view):
    assert opened.locator("#heads canvas").count() == 2 * (4 + 1)
    head = opened.get_by_role("button", name="Layer 1, head 3")
    pixels = head.locator("canvas").evaluate("c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]")
    assert (np.array(pixels[3::4]) / 255) ** 2 == pytest.approx(view.cross[0, 2].flatten(), abs=0.01)
    head.click()
    assert head.get_attribute("aria-pressed") == "true"
    opened.locator("#queries button").nth(0).hover()
    assert_shows(opened, "keys", view.cross[0, 2, 0])


def test_a_notebook_can_show_two_at_once(page, view):
    page.set_content(2 * view._repr_html_())
    for number in (0, 1):
        frame = page.locator("iframe").nth(number).content_frame
        frame.locator("#queries button").nth(number).hover()
        assert_shows(frame, "keys", view.cross[-1, :, number].mean(axis=0))


@pytest.mark.parametrize("width", [760, 1300])
def test_a_notebooks_frame_shows_the_whole_page(page, view, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.set_content(view._repr_html_())
    frame = page.locator("iframe").content_frame
    for kind in ("cross", "encoder_self"):
        frame.locator("#kind").select_option(kind)
        assert frame.locator("main").evaluate("main => main.getBoundingClientRect().bottom <= innerHeight")


def test_after_back_the_selectors_agree_with_the_picture(opened, view):
    opened.select_option("#kind", "encoder_self")
    opened.select_option("#layer", index=0)
    opened.goto("about:blank")
    opened.go_back()
    kind, layer = opened.input_value("#kind"), opened.locator("#layer").evaluate("select => select.selectedIndex")
    opened.locator("#queries button").nth(1).hover()
    assert_shows(opened, "keys", getattr(view, kind)[layer, :, 1].mean(axis=0))
