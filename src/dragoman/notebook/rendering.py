"""Render HTML for a notebook's cell. It has no script and no style sheet, and takes the colours of the notebook."""

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


def render_output(template: str, **values: Any) -> str:
    """Render a template beside this file. Every value is escaped, so users' text stays text."""
    return as_output(_templates().get_template(template).render(values))


def as_output(html: str) -> str:
    """Wrap HTML so that the notebook doesn't typeset what stands between two dollar signs as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Every command imports this file, and few need it.

    return Environment(
        loader=PackageLoader("dragoman.notebook"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
