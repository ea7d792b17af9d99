"""Tables of experiments: described in TOML, run step by step, stored as JSON."""
