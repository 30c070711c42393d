"""The record of what each translation was made from and who made it, and what follows from that for the next run."""
