"""Train a model folder from a corpus. `train.py` joins the steps, so start there."""
