"""Training a model: `run` takes a request to a model folder, and `loop` makes the updates."""
