"""Writing models for other engines."""
