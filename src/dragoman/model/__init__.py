"""The Transformer, section 3 of the paper. Start at `transformer.py`.

Only `Transformer.encode` and `decode` run the layers, so a change to a layer counts in training, search and scoring.
Fast paths are swapped in from outside this package, which keeps its code plain.

The attentions, the feed-forward network and the positions are each built from the class that a setting names. Users
register subclasses under names of their own, as docs/lab.md shows.
"""
