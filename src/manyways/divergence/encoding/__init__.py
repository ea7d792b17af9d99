"""A pretrained multilingual encoder, and what its states say of a pair."""
