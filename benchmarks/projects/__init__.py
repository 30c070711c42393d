"""These scripts measure `dragoman sync`."""
