"""Markdown documents.

`document` has `extract` and `render`, and `parser` sets up markdown-it for them. `inline_reader` turns the tokens of a
paragraph into a fragment, `inline_writer` turns a fragment back into Markdown, and `prose` locates it in the file.
`copied` has the lines that are never translated, and `embedded_html` the blocks of HTML. `blocks` has `blocks` and
`carry_over`, and `normal_form` spells a paragraph's content.
"""
