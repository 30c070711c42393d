"""PowerPoint presentations.

`document` has the format's functions, and the package `office` has what Word shares. `parts` finds what each slide
shows, `texts` finds the paragraphs and labels in that, and `unread` counts the rest. `inheritance` tells what a shape
takes from its layout and master.

`paragraph_reader` turns a paragraph into a fragment, and `paragraph_writer` turns it back. `fitting` shrinks text that
has outgrown its box, by the estimates of `measuring`. `content` says what a paragraph shows, and `carrying` writes one
of an earlier translation.
"""
