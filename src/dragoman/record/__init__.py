"""The record of what each translation was made from and who made it, and what follows from that for the next run.

A file is brought up to date in these steps, of which only the fourth needs a model:

1. `keyed` or `prose` lists the source's units, and the translations that the output has already.
2. `tracing` asks the record which source each of those was made for, and by whom.
3. `rules` decides what stays, what moves and what is translated again.
4. `updating` has the rest translated, and returns the new file with its new record.
5. `store` writes the people's text, the files and the lock, in an order that a kill can't harm.
"""
