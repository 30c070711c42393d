"""File formats that hold both languages, such as PO, XLIFF, TMX and tables, for corpora and documents alike."""
