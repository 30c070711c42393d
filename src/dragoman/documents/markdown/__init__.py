"""Markdown documents.

`document` has `extract` and `render`, and `parser` sets up markdown-it for them. `inline_reader` turns the tokens of a
paragraph into a fragment, `inline_writer` turns that back into Markdown, and `prose` finds its place in the file.
"""
