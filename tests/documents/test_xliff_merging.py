"""A translation of an earlier XLIFF file stays with its source, or else is an orphan."""

import random
from dataclasses import replace
from typing import NamedTuple

import pytest
from lxml import etree

from dragoman.documents.segments import FileMark
from tests.documents.xliff_files import FILES, ROOTS, marked, marks, read, texts_of, translations, unit, write, xliff

each_version = pytest.mark.parametrize("version", [1, 2])


def ids_in(content):
    return [element.get("id") for element in etree.fromstring(content).iter("{*}trans-unit", "{*}unit")]


def opens(*ids_and_targets):
    return [unit(unit_id, "Open", target) for unit_id, target in ids_and_targets]


def test_final_translations_stay_with_their_sources_when_a_sentence_is_added_above_them():
    dog = ("A dog runs.", "Ein Köter flitzt.")
    man = ("A man sits.", "Ein Herr hockt.", "final", "Keep this wording.")
    document = read(
        xliff(unit(1, "A girl sings."), unit(2, dog[0]), unit(3, man[0])), xliff(unit(1, *dog), unit(2, *man))
    )
    merged = write(document)
    assert unit(2, *dog) in merged
    assert unit(3, *man) in merged
    assert texts_of(merged, "note") == ["Keep this wording."]
    assert not document.orphans


@pytest.mark.parametrize(
    ("new_units", "expected"),
    [
        ([unit(1, "New"), *opens((2, ""), (3, "")), unit(4, "End")], [None, "A", "B", "Ende"]),
        ([*opens((2, ""), (1, "")), unit(3, "End")], ["B", "A", "Ende"]),
        ([*opens((2, "")), unit(3, "End")], ["B", "Ende"]),
        ([unit(1, "Close"), *opens((2, "")), unit(3, "End")], [None, "B", "Ende"]),
        ([*opens((1, ""), (2, "")), unit(3, "End"), *opens((4, ""))], ["A", "B", "Ende", None]),
    ],
    ids=["shifted", "swapped", "removed", "edited", "added"],
)
def test_equal_sources_keep_their_ids_or_else_their_order(new_units, expected):
    earlier = xliff(*opens((1, "A"), (2, "B")), unit(3, "End", "Ende"))
    assert translations(read(xliff(*new_units), earlier)) == expected


def test_neighbours_tell_which_of_two_renumbered_equal_sources_is_gone():
    earlier = xliff(*opens((1, "A")), unit(2, "Door", "Tür"), *opens((3, "B")))
    assert translations(read(xliff(unit(1, "Door"), *opens((2, ""))), earlier)) == ["Tür", "B"]


def test_names_tell_equal_sources_apart():
    def named(unit_id, name, target=""):
        return unit(unit_id, "Open", target).replace("><source", f' resname="{name}"><source')

    earlier = xliff(named(1, "verb", "Öffnen"), named(2, "state", "Offen"))
    assert translations(read(xliff(named(1, "state"), named(2, "verb")), earlier)) == ["Offen", "Öffnen"]


def test_a_unit_takes_the_inputs_context_and_developer_notes_and_keeps_the_rest():
    def with_context(content, line, description):
        context = (
            f'<context-group purpose="location"><context context-type="linenumber">{line}</context></context-group>'
        )
        return content.replace("</trans-unit>", f'{context}<note from="description">{description}</note></trans-unit>')

    old = with_context(unit(1, "Open", "Auf", note="Short!"), 10, "A button").replace('"1"', '"1" approved="yes"')
    header = (
        '<header><phase-group><phase phase-name="p" process-name="review"/></phase-group><note>Formal.</note></header>'
    )
    earlier = xliff(old).replace("<body>", header + "<body>")
    merged = write(read(xliff(with_context(unit(5, "Open"), 20, "A menu")), earlier))
    assert '<trans-unit id="5" approved="yes">' in merged
    assert header in merged
    assert texts_of(merged, "context") == ["20"]
    assert texts_of(merged, "note") == ["Formal.", "Short!", "A menu"]


def test_renumbered_codes_are_renumbered_in_the_target_and_its_own_codes_make_way():
    old = unit(1, '<g id="1">A</g> <ph id="2">%s</ph>', '<ph id="2">%s</ph> <g id="1">a</g><x id="3"/>')
    merged = write(read(xliff(unit(1, '<g id="2">A</g> <ph id="3">%s</ph>')), xliff(old)))
    assert '<ph id="3">%s</ph> <g id="2">a</g><x id="3-earlier-1"/></target>' in merged


def test_renumbered_codes_of_version_2_refer_to_the_inputs_data():
    def with_data(number, target=""):
        code = f'<ph id="{number}" dataRef="d{number}"/>'
        data = f'<originalData><data id="d{number}">%s</data></originalData>'
        return unit(1, f"Go {code}", target and code + target, version=2).replace("<segment", data + "<segment")

    merged = write(read(xliff(with_data(2), version=2), xliff(with_data(1, " los"), version=2)))
    assert merged == xliff(with_data(2, " los"), version=2)


def test_the_renumbered_sentences_of_trados_keep_their_states():
    def trados(first, target="", state=""):
        states = f'<sdl:seg-defs><sdl:seg id="{first}"{state}/><sdl:seg id="{first + 1}"/></sdl:seg-defs>'
        sources = f"<source>Go. Stop.</source><seg-source>{marked('Go.', 'Stop.', first=first)}</seg-source>"
        target = target and f"<target>{marked(target, '', first=first)}</target>"
        return xliff(f'<trans-unit id="u{first}">{sources}{target}{states}</trans-unit>')

    confirmed = ' conf="Translated"'
    document = read(trados(2), trados(1, "Los.", confirmed))
    assert marks(document) == [FileMark.APPROVED, None]
    assert [segment.key for segment in document.segments] == [segment.key for segment in read(trados(2)).segments]


@each_version
def test_orphans_stay_unless_they_are_removed(version):
    changed = unit(1, "Keep", "Behalten", note="Ask.", version=version)
    gone = unit(2, "Gone", "Weg", note="Bye.", version=version)
    content = xliff(unit(1, "Delete", version=version), version=version)
    document = read(content, xliff(changed, gone, version=version))
    described = [(orphan.name, orphan.source, orphan.comment, orphan.must_go) for orphan in document.orphans]
    assert described == [("1", "Keep", "", True), ("2", "Gone", "Bye.", False)]
    assert document.orphans[1].translation[:2] == ("Weg", FileMark.APPROVED)
    assert (len(document.segments), document.kept_count) == (1, 1)

    kept = write(document)
    assert gone in kept
    assert texts_of(kept, "note") == ["Ask.", "dragoman: Earlier, “Keep” was translated as “Behalten”.", "Bye."]
    assert write(read(content, kept)) == kept

    removed = write(replace(document, removed_orphans=[orphan.id for orphan in document.orphans]))
    assert (texts_of(removed, "target"), texts_of(removed, "note")) == (["DELETE"], ["Ask."])


def test_one_of_the_orphans_of_a_unit_can_be_removed():
    segment = "<segment><source>{}</source><target>{}</target></segment>"
    gone = f'<unit id="2">{segment.format("One.", "Eins.")}{segment.format("Two.", "Zwei.")}</unit>'
    document = read(xliff(unit(1, "Go", version=2), version=2), xliff(gone, version=2))
    assert texts_of(write(replace(document, removed_orphans=[document.orphans[0].id])), "target") == ["GO", "Zwei."]


def test_a_unit_that_is_gone_gives_up_its_id_and_not_its_note_to_a_unit_that_moved_up():
    earlier = xliff(unit(1, "Gone", "Weg", note="Bye."), unit(2, "Stay", "Bleib"))
    merged = write(read(xliff(unit(1, "Stay")), earlier))
    assert unit(1, "Stay", "Bleib") in merged
    assert unit("1-earlier-1", "Gone", "Weg", note="Bye.") in merged


def test_a_draft_gives_way_to_the_inputs_reviewed_translation():
    document = read(xliff(unit(1, "Go", "Los")), xliff(unit(1, "Go", "Geh", "needs-review-translation")))
    assert translations(document) == ["Los"]
    assert [(orphan.translation.text, orphan.must_go) for orphan in document.orphans] == [("Geh", True)]
    assert "“Geh”" in write(document)


class Entry(NamedTuple):
    word: str
    serial: int  # It is in the translation and in the note, and so tells equal sources apart.


def export(entries, version, generator, is_translated):
    """Write entries as a tool would that numbers its units and codes afresh, and groups and names its files anew."""
    code = {1: '<x id="{}"/>', 2: '<ph id="{}"/>'}[version]
    units = []
    for number, entry in enumerate(entries, generator.randrange(3)):
        first, second = (code.format(code_id) for code_id in generator.sample(range(1, 5), 2))
        source = f"{first} {entry.word} {second}"
        if is_translated:
            units.append(
                unit(number, source, f"{second} T{entry.serial} {first}", "final", f"N{entry.serial}", version)
            )
        else:
            units.append(unit(number, source, version=version))
        if generator.random() < 0.3:
            units[-1] = f'<group id="g{number}">{units[-1]}</group>'
    cut = generator.randrange(len(units) + 1)
    files = zip(generator.sample("abc", 2), [units[:cut], units[cut:]], strict=True)
    return ROOTS[version].format("".join(FILES[version].format(name, "".join(part)) for name, part in files if part))


def edit(entries, generator):
    entries = list(entries)
    for serial in range(100, 100 + generator.randrange(4)):
        action = generator.choice(["insert", "delete", "move"])
        entry = Entry(generator.choice(["open", f"new{serial}"]), serial)
        if action != "insert" and len(entries) > 1:
            entry = entries.pop(generator.randrange(len(entries)))
        if action != "delete":
            entries.insert(generator.randrange(len(entries) + 1), entry)
    return entries


@each_version
def test_a_translation_stays_with_its_source_however_a_file_is_exported_again(version):
    generator = random.Random(version)
    for _ in range(60):
        old_entries = [Entry(generator.choice(["open", "shut", f"word{serial}"]), serial) for serial in range(6)]
        entries = edit(old_entries, generator)
        content = export(entries, version, generator, is_translated=False)
        document = read(content, export(old_entries, version, generator, is_translated=True))
        merged = write(document)
        again = read(content, merged)
        assert write(again) == merged

        old_words = {f"{{m1}} T{entry.serial} {{m0}}": entry.word for entry in old_entries}
        kept_words = [old_words.get(text) for text in translations(again)]
        for word in {entry.word for entry in entries}:
            counts = [[entry.word for entry in side].count(word) for side in (entries, old_entries)]
            assert kept_words.count(word) == min(counts)
        for entry, word, mark in zip(entries, kept_words, marks(again), strict=True):
            assert (word, mark) in [(entry.word, FileMark.APPROVED), (None, FileMark.UNREVIEWED)]
        check_notes_and_ids(merged, len(old_entries))


def check_notes_and_ids(merged, old_count):
    root = etree.fromstring(merged)
    for serial in range(old_count):
        texts = ["".join(element.itertext()) for element in root.iter("{*}trans-unit", "{*}unit")]
        (text,) = [text for text in texts if f"T{serial}" in text]
        assert f"N{serial}" in text
        assert merged.count(f"N{serial}") == 1
    for file in root:
        ids = ids_in(etree.tostring(file))
        assert len(ids) == len(set(ids))
