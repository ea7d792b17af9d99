"""Everything that holds a tensor: our networks, Hugging Face's, and search."""
