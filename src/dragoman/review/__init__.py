"""The review file, in which a person corrects translations, and the counts of what needs review."""
