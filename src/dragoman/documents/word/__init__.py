"""Word documents.

`document` has `extract` and `render`, and `archive` reads and writes the ZIP file around the XML. `paragraph_reader`
turns a paragraph into a fragment, whose codes hold what `markup` defines, and `paragraph_writer` turns it back.
"""
