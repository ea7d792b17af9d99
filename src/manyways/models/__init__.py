"""All of a model that needs no torch: its folder, manifest and tokenizer, and downloading it."""
