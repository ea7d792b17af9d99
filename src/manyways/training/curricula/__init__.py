"""Curricula, which decide what may be drawn as training goes on, and the noise score for them."""
