"""Tables of experiments, each described by one file."""
