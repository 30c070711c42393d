"""Ids in, ids out: beam search, and the backends that run a model for it.

A backend on PyTorch searches with an `Engine`. `HostEngine` keeps its beams in plain Python, and a CPU uses it.
`DeviceEngine` keeps them as tensors of a fixed shape, so that a GPU can replay a step as a graph. Logits processors and
guidance work with both engines.
"""
