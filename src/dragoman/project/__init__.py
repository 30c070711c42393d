"""A project: its settings in `dragoman.toml`, and the files that they name."""
