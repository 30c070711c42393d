"""Read a glossary: a table like any corpus, but one in which no row may be dropped."""

import logging
from collections import defaultdict
from pathlib import Path

from dragoman.data.bilingual_files import reader_for
from dragoman.errors import DragomanError
from dragoman.formats.pairs import Sides
from dragoman.protect.glossary import MAX_TERM_CHARACTERS, MAX_TERMS, Glossary

log = logging.getLogger(__name__)


def read_glossary(path: Path, source: str, target: str) -> Glossary:
    if not hasattr(reader := reader_for(path), "tables"):
        raise DragomanError(f"{path} can't be a glossary. Save it as TSV, CSV or xlsx.")
    sides = Sides(source, target, remedy=f"Head one column {source}, and one {target}.")
    terms: dict[str, str] = {}
    rows: dict[str, int] = {}
    for table in reader.tables(path, sides):
        left_out: dict[str, list[int]] = defaultdict(list)
        for row in table.rows:
            if (unit := table.unit(row)) == "extra_cells":
                raise DragomanError(
                    f"{path}, row {row.number} has more cells than the others. Take the extra ones out, or put a term "
                    "that has a comma in quote marks."
                )
            if unit == "above_header":
                left_out["being above the header"].append(row.number)
                continue
            term, translation = unit.tidied()
            if max(len(term), len(translation)) > MAX_TERM_CHARACTERS:
                raise DragomanError(f"{path}, row {row.number}: a term may have 1 to {MAX_TERM_CHARACTERS} characters.")
            if not (term and translation):
                left_out["a blank side, or two separators in a row"].append(row.number)
            elif terms.setdefault(term, translation) != translation:
                raise DragomanError(
                    f"{path} gives {term!r} two translations, in rows {rows[term]} and {row.number}. Keep one."
                )
            rows.setdefault(term, row.number)
            if len(terms) > MAX_TERMS:
                break
        for reason, numbers in left_out.items():
            log.warning(f"Rows of {path} left out for {reason}: {len(numbers):,}, the first being row {numbers[0]}.")
        log.info(f"Read the glossary {path} as {table.layout}.")
    if not terms:
        raise DragomanError(f"{path} has no terms. Put a term and its translation in each row.")
    return Glossary(terms, source)
