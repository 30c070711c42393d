"""An app's strings, as JSON, Android's XML or Apple's .strings.

Each format defines a `Syntax`, which parses a file into the nodes of `tree` and says how a value is escaped. `document`
does the rest for all of them, with `plurals` for the target's plural forms and `merging` for an existing translation.
"""
