"""The densest uploads take less memory than the server reserves for them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.slow.dense_uploads import UPLOADS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells a process's peak memory."),
]

ROOT = Path(__file__).parents[2]
UPLOAD_KIB = 24


@pytest.fixture(scope="module")
def used_shares():
    """The share of its reservation that each upload takes."""
    command = [sys.executable, "-m", "tests.slow.dense_uploads", str(UPLOAD_KIB)]
    results = json.loads(subprocess.check_output(command, cwd=ROOT))
    return {name: result["used"] / result["reserved"] for name, result in results.items()}


@pytest.mark.parametrize("upload", UPLOADS)
def test_an_upload_stays_within_its_reservation(used_shares, upload):
    assert 0 < used_shares[upload] <= 1
