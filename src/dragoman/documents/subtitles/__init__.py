"""Subtitles, in SRT and WebVTT."""
