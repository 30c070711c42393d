"""Training, section 5 of the paper. Start at `loop.py`; `learner.py` is one step of it."""
