"""Run axe-core on a page, where that package is in a folder of NODE_PATH."""

import os
from pathlib import Path

import pytest


def serious_findings(page):
    """Return each rule that axe-core finds seriously broken, with the first element that breaks it."""
    folders = filter(None, os.environ.get("NODE_PATH", "").split(os.pathsep))
    scripts = [script for folder in folders for script in Path(folder).glob("axe-core/axe.min.js")]
    if not scripts:
        pytest.skip("needs Node's package axe-core in NODE_PATH")
    page.evaluate(scripts[0].read_text(encoding="utf-8"))  # A page's policy would refuse a script element.
    violations = page.evaluate("axe.run()")["violations"]
    return {rule["id"]: rule["nodes"][0]["html"] for rule in violations if rule["impact"] in ("serious", "critical")}
