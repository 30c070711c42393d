"""Subtitles, in SRT and WebVTT.

`document` has `extract` and `render`. `cues` finds a file's cues, and `cue_text` reads the text of one as a fragment.
`cue_groups` joins the cues that a sentence runs over, and `sharing` divides its translation among them again.
"""
