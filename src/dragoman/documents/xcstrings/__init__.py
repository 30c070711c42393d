"""Fill in one language of an Xcode string catalogue, whose syntax is in `formats.xcstrings`.

`slots` decides which texts the target language needs, `reading` makes segments of them, and `document` writes them.
"""
