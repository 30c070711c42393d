"""Training on packed batches of a fixed shape, which a GPU replays as CUDA graphs. Start at `step.py`."""
