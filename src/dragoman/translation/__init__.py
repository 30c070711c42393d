"""The path of a sentence, with a file for each stage. `stages.py` joins them, so start there."""
