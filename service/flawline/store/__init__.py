"""The roll database, and the journal that stands before it. The formats are in docs/formats.md."""
