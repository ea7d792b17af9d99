"""Teaching a model the formality switch."""
