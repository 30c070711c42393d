"""The public functions. Each combines the package's other parts into one job."""
