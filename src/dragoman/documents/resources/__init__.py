"""An app's strings, as JSON, Android's XML or Apple's .strings."""
