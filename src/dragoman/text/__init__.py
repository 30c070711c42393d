"""Text as people write it: lines, sentences and subwords."""
