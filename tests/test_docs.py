import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_to_the_files_headings_and_definitions_that_they_name(page):
    for label, file, anchor in re.findall(r"\[([^]]+)\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / file if file else page
        assert path.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
        if path.suffix == ".py":
            defined = re.findall(r"(?:def|class) (\w+)", path.read_text("utf-8"))
            assert set(re.findall(r"`(\w+)`", label)) <= set(defined)
