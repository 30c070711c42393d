"""The search that keeps all its state on a GPU. Start at `engine.py`. `HostEngine` is its plain twin."""
