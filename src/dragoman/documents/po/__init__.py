"""gettext's PO catalogues, which are filled in place."""
