"""Tell that a sheet was sorted without its key column, after which every row would seem to be corrected."""

from collections.abc import Sequence

from dragoman.review.keys import RowKey, printed_checksum, text_checksum
from dragoman.review.places import segment_place_of
from dragoman.review.returned import ReturnedRow


def are_parted_from_keys(rows: Sequence[ReturnedRow]) -> bool:
    """Tell whether the sources, confidences or translations of some rows stand beside each other's keys."""
    keyed = [(row, row.key) for row in rows if row.key]
    sources = [(printed_checksum([row.source]), key.source_checksum) for row, key in keyed]
    confidences = [(row.confidence, str(key.draft.confidence)) for row, key in keyed]
    return _are_exchanged(sources) or _are_exchanged(confidences) or _are_targets_exchanged(keyed)


def _are_exchanged(values: list[tuple[str, str]]) -> bool:
    """Tell whether several rows have a value that another row has lost. Each pair is a value and what its key says."""
    differing = [(value, expected) for value, expected in values if value != expected and expected]
    lost = {expected for _, expected in differing}
    return len([value for value, _ in differing if value in lost]) > 1


def _are_targets_exchanged(keyed: list[tuple[ReturnedRow, RowKey]]) -> bool:
    """Tell whether several rows have a translation that another row has lost, and not just within paragraphs.

    A reviewer may well exchange two translations in order to reorder a paragraph, or do so and confirm them.
    """
    changed = [(text_checksum(row.target), row, key) for row, key in keyed if row.is_changed and not row.is_settled]
    lost = {key.target_checksum for _, _, key in changed}
    lost_in_paragraph = {(key.target_checksum, segment_place_of(key.place)) for _, _, key in changed}
    moved = [(checksum, row, key) for checksum, row, key in changed if row.target and checksum in lost]
    return len(moved) > 1 and any(
        (checksum, segment_place_of(key.place)) not in lost_in_paragraph and not row.new_verdict
        for checksum, row, key in moved
    )
