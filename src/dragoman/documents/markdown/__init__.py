"""Markdown documents.

`document` has `extract` and `render`, and `parser` sets up markdown-it for them. `inline_reader` turns the tokens of a
paragraph into a fragment, `inline_writer` turns a fragment back into Markdown, and `prose` locates it in the file.
"""
