"""Divergent pairs made from equivalent ones, so that nobody has to label any."""
