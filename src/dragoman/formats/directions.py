"""Choose among the directions of a file that holds several, as a review file of a whole project does."""

from collections.abc import Iterable

from dragoman.errors import DragomanError
from dragoman.formats.pairs import Sides
from dragoman.text.languages import Languages, language_code


def choose_direction(directions: Iterable[Languages], sides: Sides, name: str) -> Languages | None:
    """Return the declared direction that is nearest to the one asked for, or None if none has its languages."""
    declared = list(dict.fromkeys(directions))
    equal = [direction for direction in declared if tuple(map(language_code, direction)) == sides.languages]
    same = [direction for direction in declared if sides.order_of(*direction) == "same"]
    opposite = [direction for direction in declared if sides.order_of(*direction) == "reversed"]
    fitting = equal or same or opposite
    if len(fitting) > 1 and not equal:
        names = " and ".join(f"{source} to {target}" for source, target in fitting)
        raise DragomanError(f"{name} has both {names}. Say which is meant with --from and --to.")
    return next(iter(fitting), None)
