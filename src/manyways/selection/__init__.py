"""Finding the text that is most like a sample."""
