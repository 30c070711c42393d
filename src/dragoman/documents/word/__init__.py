"""Word documents.

`document` has the format's functions, and the package `office` has what PowerPoint shares. `document_reader` goes
through the parts. `paragraph_reader` turns a paragraph into a fragment, whose codes hold what `markup` defines, and
`paragraph_writer` turns it back. `styles`, `fields` and `controls` tell which text is prose, and `untranslated` counts
the rest. `labels` are the texts outside paragraphs, such as alt text.

`paragraph_blocks` finds the blocks, and `content` says what each shows. `carrying` writes a paragraph of an earlier
translation, whose links, notes and pictures `binding` makes the source's. All four read a paragraph's `inventory`.
`label_blocks` does their work for labels.
"""
