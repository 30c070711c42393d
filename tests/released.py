"""A check on the files that a release wrote."""

import json


def assert_keeps(record, path):
    """Assert that a record has every value of the JSON file that it was read from. It may have newer keys too."""
    _assert_contains(record.model_dump(mode="json"), json.loads(path.read_text("utf-8")))


def _assert_contains(read, stored):
    if isinstance(stored, dict):
        for key, value in stored.items():
            _assert_contains(read[key], value)
    elif isinstance(stored, list):
        for read_item, stored_item in zip(read, stored, strict=True):
            _assert_contains(read_item, stored_item)
    else:
        assert read == stored
