"""The page of `compare --page`, in headless Chromium."""

import re
from pathlib import Path

import pytest

from dragoman import compare
from dragoman.evaluation.changes import changes_page
from dragoman.evaluation.significance import Comparison, Estimate, SystemScores
from dragoman.formats.pairs import Pair
from tests.accessibility import serious_findings
from tests.toys import toy_pairs

REFERENCES = [pair.target for pair in toy_pairs()[:40]]


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page() as page:
        yield page


@pytest.fixture
def show(page, tmp_path, monkeypatch):
    """Compare files, of which the first has the references, and open the page."""
    monkeypatch.chdir(tmp_path)

    def show(files, **options):
        for name, lines in files.items():
            Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        comparison = compare(*files, page="changes.html", **options)
        page.goto((tmp_path / "changes.html").as_uri())
        return comparison

    return show


def spoiled(indexes):
    return ["Es regnet heute nicht." if index in indexes else line for index, line in enumerate(REFERENCES)]


def test_each_system_has_a_verdict_its_intervals_and_its_name_on_its_rows(show, page):
    comparison = show(
        {
            "test.de": REFERENCES,
            "may": spoiled(range(15)),
            "<b>june": spoiled([39]),
            "july": spoiled(range(35)),
            "alike": spoiled(range(15, 30)),
            "copy": spoiled(range(15)),
        }
    )
    assert [verdict.partition(":")[0] for verdict in page.locator(".verdict").all_inner_texts()] == [
        "<b>june is better than may",
        "july is worse than may",
        "alike is not clearly better or worse than may",
        "copy gives the same translations as may.",
    ]
    for system, row in zip(comparison.systems, page.locator("tbody tr").all_inner_texts(), strict=True):
        assert row.startswith(system.name)
        shown = [float(number) for cell in re.findall(r"(\S+) \((\S+) to (\S+)\)", row) for number in cell]
        expected = [number for score in (system.bleu, system.chrf) for number in (score.score, score.low, score.high)]
        assert shown == pytest.approx(expected, abs=0.051)
    assert page.locator("dl").first.locator("dt bdi").all_inner_texts() == ["may", "<b>june"]
    assert page.locator("dl").last.locator("dt bdi").all_inner_texts() == ["may", "alike"]


@pytest.mark.parametrize(
    ("bleu", "chrf", "verdict"),
    [
        (
            (32.5, 0.01),
            (29.0, 0.3),
            "not clearly better or worse than old: its BLEU is 2.5 higher and its chrF is 1.0 lower, "
            "but the gap in chrF may be chance.",
        ),
        (
            (30.01, 0.4),
            (28.0, 0.049),
            "not clearly better or worse than old: its BLEU is about the same and its chrF is 2.0 lower, "
            "but the gap in BLEU may be chance.",
        ),
        (
            (27.0, 0.01),
            (31.0, 0.01),
            "better by one score and worse by the other than old: its BLEU is 3.0 lower and its chrF is 1.0 higher, "
            "and neither gap is likely to be chance.",
        ),
        (
            (39.0, 0.05),
            (38.0, 0.2),
            "not clearly better or worse than old: its BLEU is 9.0 higher and its chrF is 8.0 higher, "
            "but both gaps may be chance.",
        ),
    ],
)
def test_a_verdict_needs_both_gaps_to_be_significant_and_to_agree(page, bleu, chrf, verdict):
    baseline = Estimate(30, low=20, high=40, p_value=None)
    estimates = [Estimate(score, low=20, high=40, p_value=p_value) for score, p_value in (bleu, chrf)]
    comparison = Comparison([SystemScores("old", baseline, baseline), SystemScores("new", *estimates)], 40, "", "")
    pairs = [Pair("", line) for line in REFERENCES]
    page.set_content(changes_page(comparison, pairs, [REFERENCES, spoiled(range(6))], "de"))
    assert page.inner_text(".verdict") == f"new is {verdict}"


def test_a_few_sentences_give_no_verdict_whatever_the_bootstrap_says(show, page):
    comparison = show({"test.de": REFERENCES[:5], "old": spoiled(range(5))[:5], "new": REFERENCES[:5]})
    assert comparison.systems[1].bleu.is_significant
    assert "in only 5 sentences, which is too few to tell" in page.inner_text(".verdict")


def test_arabic_runs_from_the_right_even_if_it_begins_with_a_latin_word(show, page):
    files = {
        "test.tsv": ["en\tar", "Linux is free.\tLinux نظام حر ومجاني."],
        "old": ["Linux حر."],
        "new": ["Linux نظام."],
    }
    show(files, source="en", target="ar")
    directions = page.locator("dd").evaluate_all("cells => cells.map(cell => getComputedStyle(cell).direction)")
    assert directions == ["ltr", "rtl", "rtl", "rtl"]


@pytest.mark.parametrize(
    ("references", "language", "scheme", "width"), [("test.deu", "de", "light", 1200), ("test.gold", "", "dark", 320)]
)
def test_the_page_fits_the_screen_and_has_no_serious_fault_of_access(show, page, references, language, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 700})
    show({references: REFERENCES, "old" * 30: spoiled(range(4)), "new": spoiled(range(4, 8))})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("dd").first.get_attribute("lang") == language
    assert serious_findings(page) == {}
