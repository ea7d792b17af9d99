"""One home for each file format."""
