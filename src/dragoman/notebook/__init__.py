"""Show results and progress in Jupyter. IPython is imported only by a program that already runs in it."""
