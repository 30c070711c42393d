"""An app's strings, as JSON, YAML, Android's XML or Apple's .strings.

Each format defines a `Syntax`, which parses a file into the nodes of `tree` and says how a value is escaped. `document`
does the rest for all of them. It reads the `source`, with the target's forms of its `plurals`. For an existing
translation, `merging` compares the two trees, `orphans` lists what has no source, and `editing` makes the new tree.
"""
