"""HTML pages.

`document` has `extract` and `render`. `tokens` cuts a page into tags and text, `runs` gathers those into segments, and
`attributes` finds and changes the attributes that are translated.
"""
