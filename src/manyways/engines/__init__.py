"""What runs a model. `protocol` says what an engine does, and `registry` opens one by name."""
