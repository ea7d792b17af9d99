"""Hugging Face models behind our protocols. Importing transformers takes seconds, so the rest of
the package imports these modules only once it has met such a model."""
