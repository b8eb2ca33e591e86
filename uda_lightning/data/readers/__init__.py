"""One reader per family of datasets; each returns a `Domains`."""
