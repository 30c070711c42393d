"""What Word documents and PowerPoint presentations have in common.

Both are ZIP files of XML parts. `archive` reads such a file within limits, `content_types` says what each part is, and
`relationships` says what it refers to. `editing` writes the file again with some parts changed.

Both hold text in runs, each with its formatting and its language, which `runs` turns into inline codes and back.
`comparing` leaves out of a text or an address what programs respell when they save a file.
"""
