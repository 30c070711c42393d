"""XLIFF files, which are filled in place."""
