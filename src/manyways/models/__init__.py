"""Networks, tokenizers and the model folder."""
