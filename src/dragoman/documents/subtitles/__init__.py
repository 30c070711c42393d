"""Subtitles, in SRT and WebVTT.

`document` has the format's functions. `cues` finds a file's cues, `cue_text` reads the text of one as a fragment, and
`cue_writer` replaces it. `cue_groups` joins the cues that a sentence runs over, and `sharing` divides its translation
among them again.
"""
