"""The search that keeps all its state on a GPU. Start at `engine.py`.

`HostEngine` does the same search in plain Python.
"""
