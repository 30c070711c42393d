"""These scripts measure the speed and memory of training."""
