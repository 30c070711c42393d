"""Find the unit of the input that each unit of an earlier file has become.

Units are paired by their sources, as many tools number their units afresh at each export. Names, ids and order only
decide among units whose sources are equal.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from dragoman.documents.xliff.keys import file_name, unit_name, units_in
from dragoman.documents.xliff.notes import stated_meaning
from dragoman.documents.xliff.sources import Source, source_words
from dragoman.formats.safe_xml import Element
from dragoman.formats.xliff_segments import file_of


@dataclass(eq=False, slots=True)
class Unit:
    element: Element
    index: int  # Among the units of its tree.
    source: Source
    file: str  # The name of its `<file>`. For an old unit, it is the name that the input has for that file.
    id: str
    partner: "Unit | None" = None  # The unit of the other tree that has the same source.
    heir: "Unit | None" = None  # For an old unit with no partner, the new unit that has its place with another source.
    before: Source = ()  # The nearest source before it that both trees have once.
    after: Source = ()


Likeness = Callable[[Unit], Hashable]


def pair_units(old_root: Element, new_root: Element) -> list[Unit]:
    """Return the earlier file's units, each with its partner or its heir if it has one."""
    old_units = _describe_units(old_root)
    new_units = _describe_units(new_root)
    old_groups = _group(old_units, lambda unit: unit.source)
    new_groups = _group(new_units, lambda unit: unit.source)
    _follow_renamed_files(old_units, new_units, new_groups)

    landmarks = {source for source, group in old_groups.items() if len(group) == len(new_groups.get(source, ())) == 1}
    _note_neighbours(old_units, landmarks)
    _note_neighbours(new_units, landmarks)
    shifted_ids = _shifted_ids(old_units, new_units)
    for source, old_group in old_groups.items():
        if source in landmarks:
            _pair_in_order(old_group, new_groups[source])
        elif source in new_groups:
            _pair_equal_sources(old_group, new_groups[source], shifted_ids)

    _find_heirs(old_units, new_units)
    return old_units


def _describe_units(root: Element) -> list[Unit]:
    units = []
    for index, element in enumerate(units_in(root)):
        units.append(Unit(element, index, source_words(element), file_name(file_of(element)), element.get("id", "")))
    return units


def _group(units: Iterable[Unit], likeness: Likeness) -> dict[Hashable, list[Unit]]:
    """Group the units that have no partner yet."""
    groups = defaultdict(list)
    for unit in units:
        if unit.partner is None:
            groups[likeness(unit)].append(unit)
    return dict(groups)


def _follow_renamed_files(old_units: list[Unit], new_units: list[Unit], new_groups: dict[Hashable, list[Unit]]) -> None:
    """Give the old units of a file that is gone the name of an added file, if that has half of their sources."""
    old_files = _group(old_units, lambda unit: unit.file)
    new_names = {unit.file for unit in new_units}
    added_files: dict[Hashable, deque[str]] = {}  # For each source, the added file of each unit that has it.
    for source, group in new_groups.items():
        added_files[source] = deque(unit.file for unit in group if unit.file not in old_files)

    for name, units in old_files.items():
        if name in new_names:
            continue
        votes = Counter(added_files[unit.source].popleft() for unit in units if added_files.get(unit.source))
        for new_name, vote_count in votes.most_common(1):
            if 2 * vote_count >= len(units):
                for unit in units:
                    unit.file = new_name


def _note_neighbours(units: list[Unit], landmarks: set[Hashable]) -> None:
    for previous, unit in pairwise(units):
        unit.before = previous.source if previous.source in landmarks else previous.before
    for following, unit in pairwise(reversed(units)):
        unit.after = following.source if following.source in landmarks else following.after


def _shifted_ids(old_units: list[Unit], new_units: list[Unit]) -> set[Hashable]:
    """Return the ids that have passed from one unit to another, unlike the id of a unit whose source was edited."""
    old_counts = Counter(unit.source for unit in old_units)
    new_counts = Counter(unit.source for unit in new_units)
    new_by_id = _group(new_units, _file_and_id)
    shifted_ids = set()
    for key, namesakes in _group(old_units, _file_and_id).items():
        if len(namesakes) != 1 or len(new_by_id.get(key, ())) != 1:
            continue
        old_source = namesakes[0].source
        new_source = new_by_id[key][0].source
        old_source_stays = new_counts[old_source] >= old_counts[old_source]
        new_source_was_there = old_counts[new_source] >= new_counts[new_source]
        if old_source != new_source and (old_source_stays or new_source_was_there):
            shifted_ids.add(key)
    return shifted_ids


def _pair_equal_sources(old_units: list[Unit], new_units: list[Unit], shifted_ids: set[Hashable]) -> None:
    """Pair units of one source: first those that their developer calls the same, and then the rest."""
    old_ids = Counter(map(_file_and_id, old_units))
    new_ids = Counter(map(_file_and_id, new_units))
    trusts_ids = old_ids == new_ids or shifted_ids.isdisjoint(old_ids + new_ids)
    new_by_label = _group(new_units, _label)
    for label, namesakes in _group(old_units, _label).items():
        if label and label in new_by_label:
            _pair_by_place(namesakes, new_by_label[label], trusts_ids)
    _pair_by_place(old_units, new_units, trusts_ids)


def _pair_by_place(old_units: list[Unit], new_units: list[Unit], trusts_ids: bool) -> None:
    if trusts_ids:
        _pair_alike(old_units, new_units, _file_and_id)
    # As many units as before keep their order. Otherwise their neighbours tell which were added or removed.
    _pair_alike(old_units, new_units, lambda unit: unit.file, only_as_many=True)
    _pair_alike(old_units, new_units, lambda unit: None, only_as_many=True)
    _pair_alike(old_units, new_units, lambda unit: (unit.before, unit.after))
    _pair_alike(old_units, new_units, lambda unit: unit.before)
    _pair_alike(old_units, new_units, lambda unit: unit.after)
    _pair_alike(old_units, new_units, lambda unit: None)


def _pair_alike(old_units: list[Unit], new_units: list[Unit], likeness: Likeness, only_as_many: bool = False) -> None:
    new_groups = _group(new_units, likeness)
    for key, old_group in _group(old_units, likeness).items():
        new_group = new_groups.get(key, [])
        if len(old_group) == len(new_group) or not only_as_many:
            _pair_in_order(old_group, new_group)


def _pair_in_order(old_units: list[Unit], new_units: list[Unit]) -> None:
    for old, new in zip(old_units, new_units, strict=False):
        old.partner = new
        new.partner = old


def _find_heirs(old_units: list[Unit], new_units: list[Unit]) -> None:
    """Among the units with no partner, find those whose name or id is the same, and whose source has thus changed."""
    old_units = [unit for unit in old_units if unit.id]
    for likeness in (_file_and_name, _file_and_id):
        new_groups = _group(new_units, likeness)
        for key, old_group in _group(old_units, likeness).items():
            for old, new in zip(old_group, new_groups.get(key, []), strict=False):
                old.heir = new
        heirs = {unit.heir for unit in old_units}
        old_units = [unit for unit in old_units if unit.heir is None]
        new_units = [unit for unit in new_units if unit not in heirs]


def _file_and_id(unit: Unit) -> Hashable:
    return unit.file, unit.id


def _file_and_name(unit: Unit) -> Hashable:
    return unit.file, unit_name(unit.element)


def _label(unit: Unit) -> Hashable:
    """Return a unit's name and stated meaning. A name that only repeats the id says nothing."""
    name = unit_name(unit.element)
    if name == unit.id:
        return stated_meaning(unit.element)
    return name, *stated_meaning(unit.element)
