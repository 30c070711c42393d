"""The Transformer, section 3 of the paper. Start at `transformer.py`.

Only `Transformer.encode` and `decode` run the layers, so a change to a layer counts in training, search and scoring.
Fast paths are swapped in from outside this package, which keeps its code plain.
"""
