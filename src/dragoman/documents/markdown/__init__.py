"""Markdown and MDX documents.

`document` has `extract` and `render`. A page's `dialect` decides what `templates` or `mdx` hide behind `masks`, and how
`parser` sets up markdown-it, with the rules of `links`, `site_blocks` and `other_parsers`. `reader` turns the tokens
into the parts of a `skeleton`.

`inline_reader` turns a paragraph into a fragment, `inline_writer` turns one back with the help of `escaping`, and
`prose` locates it in the file. `copied` has the lines that stay but for their `labels`, such as `front_matter`, and
`embedded_html` the blocks of HTML. `headings` keeps the ids that `anchors` finds. `blocks` has `blocks` and
`carry_over`, and `normal_form` spells a paragraph's content. `untranslated` counts the strings in code that stay
though their `wording` is that of prose.
"""
