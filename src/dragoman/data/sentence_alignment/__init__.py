"""Find which sentences of a text translate which of another, with no model and no dictionary.

An alignment is a series of beads. A bead is a few consecutive sentences with the sentences that translate them.

`aligner` makes a few passes, and learns from each how to score the next: `scoring` has the priors and the lengths,
`lexicon` the words, and `search` weighs every path.
"""
