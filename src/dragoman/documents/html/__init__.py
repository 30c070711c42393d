"""HTML pages.

`document` has `extract` and `render`. `tokens` cuts a page into tags and text, `runs` makes segments of the tokens, and
`attributes` finds and changes the attributes that are translated. `blocks` has `blocks` and `carry_over`, and
`normal_form` spells a block's content.
"""
