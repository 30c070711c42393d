"""Word documents.

`document` has the format's functions, and the package `office` has what PowerPoint shares. `paragraph_reader` turns a
paragraph into a fragment, whose codes hold what `markup` defines, and `paragraph_writer` turns it back.

`paragraph_blocks` finds the blocks, and `content` says what each shows. `carrying` writes a paragraph of an earlier
translation, whose links, notes and pictures `binding` makes the source's. All four read a paragraph's `inventory`.
"""
