"""Fine-tuning a Hugging Face model, in the same loop as our own."""
