"""The paper's experiments, run on the product's own trainer, and a view of its attention."""
