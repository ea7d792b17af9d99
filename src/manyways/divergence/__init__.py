"""Finding, marking and repairing the pairs that differ in meaning."""
