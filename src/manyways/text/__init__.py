"""Plain text: subwords, sentences and language codes."""
