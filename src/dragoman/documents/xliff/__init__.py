"""XLIFF files, which are filled in place.

Here a "segment" is our own `Segment`. XLIFF's is called an "element": a `<trans-unit>` of version 1, or a `<segment>`
of version 2. A "unit" is that `<trans-unit>`, or the `<unit>` around that `<segment>`. A "slot" takes one translation,
and is an element or one of its sentences. A "fill" is a translation that we wrote into a slot.

When the result replaces an earlier file, "old" units are that file's, and "new" units are the input's.
"""
