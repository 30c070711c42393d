"""Xcode's string catalogues, which hold the source and every translation of an app's strings in one JSON file.

`catalogue` reads the file, and `localizations` the tree that a string has in one language. `patching` writes what has
changed, and `corpus` reads two languages as pairs.
"""
