"""Read a glossary: a table like any corpus, but one in which no row may be dropped."""

import logging
from importlib import import_module
from pathlib import Path

from dragoman.corpus.formats import READERS
from dragoman.corpus.formats.columns import Sides
from dragoman.corpus.pairs import Pair
from dragoman.errors import DragomanError
from dragoman.text.glossary import MAX_TERMS, Glossary
from dragoman.text.lines import format_suffix

log = logging.getLogger(__name__)


def read_glossary(path: Path, source: str, target: str) -> Glossary:
    reader = "workbook" if READERS.get(format_suffix(path)) == "workbook" else "delimited"
    terms: dict[str, str] = {}
    rows: dict[str, int] = {}
    try:
        for table in import_module(f"dragoman.corpus.formats.{reader}").tables(path, Sides(source, target)):
            blank = []
            for row in table.rows:
                if not isinstance(unit := table.unit(row), Pair):
                    raise DragomanError(f"{path}, row {row.number} has more cells than the others. Quote its terms.")
                term, translation = unit.tidied()
                if not (term and translation):
                    blank.append(row.number)
                elif terms.setdefault(term, translation) != translation:
                    raise DragomanError(
                        f"{path} gives {term!r} two translations, in rows {rows[term]} and {row.number}. Keep one."
                    )
                rows.setdefault(term, row.number)
                if len(terms) > MAX_TERMS:
                    break
            if blank:
                log.warning(
                    f"Rows of {path} left out for a blank side: {len(blank):,}, the first being row {blank[0]}."
                )
            log.info(f"Read the glossary {path} as {table.layout}.")
    except DragomanError as error:  # A glossary has no option for its columns, so its header must settle them.
        cause, option, _ = str(error).partition("--columns")
        remedy = f"Head its two columns {source} and {target}."
        raise DragomanError(f"{cause.rpartition('. ')[0]}. {remedy}") if option else error from None
    if not terms:
        raise DragomanError(f"{path} has no terms. Put a term and its translation in each row.")
    return Glossary(terms)
