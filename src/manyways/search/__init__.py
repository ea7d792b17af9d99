"""Beam search and sampling, over any decodable model."""
