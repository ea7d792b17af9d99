"""LLMs as engines. `engine` prompts and checks; `local` and `remote` run the model."""
