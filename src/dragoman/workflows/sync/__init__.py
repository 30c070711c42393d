"""Keep all of a project's translations up to date with their sources."""
